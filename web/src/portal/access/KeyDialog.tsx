import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { SelectField, TextField } from "../../ui";
import { FormDialog, insist } from "../parts/FormDialog";
import { Chips } from "../parts/Lists";
import { DESTINATIONS } from "../words";
import { type Grant, GrantFields } from "./Grant";

type Destination = Schemas["KeyWanted"]["destination"];

const LIVES = [
  { value: "1", label: "In a day" },
  { value: "30", label: "In 30 days" },
  { value: "90", label: "In 90 days" },
  { value: "365", label: "In a year" },
  { value: "", label: "Never" },
];

export function KeyDialog(props: { onIssued: (secret: string) => void; onClose: () => void }) {
  const [subject, setSubject] = useState("");
  const [grant, setGrant] = useState<Grant>({ role: "", purposes: [] });
  const [destination, setDestination] = useState<Destination>("external");
  const [patients, setPatients] = useState<string[]>([]);
  const [days, setDays] = useState("365");
  const create = async () => {
    insist(grant.role && grant.purposes.length, "Choose a role and at least one purpose.");
    const limits = { patients: patients.length ? patients : null, days: Number(days) || null };
    const body = { subject, destination, ...grant, ...limits };
    props.onIssued((await call(api.POST("/api/portal/keys", { body }))).secret);
    props.onClose();
  };
  return (
    <FormDialog title="Create a key" verb="Create" onSubmit={create} onClose={props.onClose}>
      <TextField
        label="Holder"
        hint="The audit log shows this name."
        required
        value={subject}
        onValue={setSubject}
      />
      <GrantFields grant={grant} onValue={setGrant} />
      <SelectField
        label="Destination"
        hint="An agent that runs on a cloud model is external."
        options={DESTINATIONS}
        value={destination}
        onValue={(value) => setDestination(value as Destination)}
      />
      <Chips
        label="Only these patients' ids"
        hint="With none, it reaches every patient."
        value={patients}
        onValue={setPatients}
      />
      <SelectField label="Expires" options={LIVES} value={days} onValue={setDays} />
    </FormDialog>
  );
}
