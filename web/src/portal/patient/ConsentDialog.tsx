import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { Checkbox, Notice, TextField } from "../../ui";
import { FormDialog, insist } from "../parts/FormDialog";
import { Choices } from "../parts/Lists";
import { categoriesOf, useRules } from "../rules/inForce";
import { dayOf, named, startOfDay } from "../words";
import { sentences } from "./consentWords";

type Props = {
  patient_id: string;
  /** What the form starts from. */
  from?: Schemas["Consent"];
  /** The consent that ends when this one is saved. */
  replacing?: Schemas["Consent"];
  onClose: () => void;
};

export function ConsentDialog({ patient_id, from, replacing, onClose }: Props) {
  const rules = useRules();
  const [form, setForm] = useState({
    deny: from?.denyAll ? ["*"] : (from?.deny ?? []),
    optIn: from?.optIn ?? [],
    purposes: from ? (from.purposes?.length ? from.purposes : ["*"]) : [],
    refuseExternal: !!from?.refuseExternal,
    firstDay: dayOf(from?.start),
    lastDay: dayOf(from?.end, 1),
  });
  const set = (fields: Partial<typeof form>) => setForm((old) => ({ ...old, ...fields }));
  const terms = {
    denyAll: form.deny.includes("*"),
    deny: form.deny.filter((name) => name !== "*"),
    optIn: form.optIn,
    purposes: form.purposes.filter((name) => name !== "*"),
    refuseExternal: form.refuseExternal,
    // A time of day that the command line recorded stays, unless its day is changed.
    start: form.firstDay === dayOf(from?.start) ? from?.start : startOfDay(form.firstDay),
    end: form.lastDay === dayOf(from?.end, 1) ? from?.end : startOfDay(form.lastDay, 1),
  };
  const needsPurpose = form.deny.length + form.optIn.length > 0;
  const isComplete = needsPurpose ? form.purposes.length > 0 : form.refuseExternal;

  const save = async () => {
    const both = form.optIn.find((name) => terms.denyAll || form.deny.includes(name));
    insist(needsPurpose || form.refuseExternal, "Choose what the patient withholds or opts in to.");
    insist(isComplete, "Choose the purposes that this is for.");
    insist(!both, `${named(both ?? "")} cannot be both withheld and opted in to.`);
    insist(!terms.end || Date.parse(terms.end) > Date.now(), "The last day has already passed.");
    // It may be filed under a record that was merged into this one.
    const body = { patient_id: replacing?.patientId ?? patient_id, terms, replaces: replacing?.id };
    await call(api.POST("/api/portal/consents", { body }));
    onClose();
  };
  const optIns = rules.policy.optIn?.map(({ category }) => category) ?? [];
  return (
    <FormDialog
      wide
      title={from ? `${from.revoked ? "Restore" : "Change"} a consent` : "Record a consent"}
      verb="Put in force"
      onSubmit={save}
      onClose={onClose}
    >
      {replacing && replacing.id !== from?.id && (
        <Notice tone="warning">This takes the place of: {sentences(replacing)}</Notice>
      )}
      <Choices
        label="Withhold"
        any="The whole chart"
        names={categoriesOf(rules)}
        value={form.deny}
        onValue={(deny) => set({ deny })}
      />
      {optIns.length + form.optIn.length > 0 && (
        <Choices
          label="Opt in to releasing"
          hint="The policy withholds these until the patient agrees."
          names={optIns}
          value={form.optIn}
          onValue={(optIn) => set({ optIn })}
        />
      )}
      <Choices
        label="For these purposes"
        any="Every purpose"
        names={rules.policy.purposes}
        value={form.purposes}
        onValue={(purposes) => set({ purposes })}
      />
      <Checkbox
        label="Send nothing to an external model or agent, for any purpose, even in an emergency"
        value={form.refuseExternal}
        onValue={(refuseExternal) => set({ refuseExternal })}
      />
      <div class="portal-columns">
        <TextField
          type="date"
          label="First day"
          hint="Empty for now."
          max="9998-12-31"
          value={form.firstDay}
          onValue={(firstDay) => set({ firstDay })}
        />
        <TextField
          type="date"
          label="Last day"
          hint="Empty for until it is revoked."
          min={form.firstDay}
          max="9998-12-31"
          value={form.lastDay}
          onValue={(lastDay) => set({ lastDay })}
        />
      </div>
      <Notice tone={isComplete ? "accent" : "neutral"}>
        {isComplete ? sentences(terms) : "The consent will be read back to you here."}
      </Notice>
    </FormDialog>
  );
}
