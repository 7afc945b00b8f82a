import { FileSearch } from "lucide-preact";
import { Fragment } from "preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Button, Dialog, formatMoment, Loaded, Notice } from "../../ui";
import { Facts, PatientLink } from "../parts/Layout";
import { KINDS, named, some } from "../words";
import { actionName } from "./actions";

type Row = Schemas["AuditRow"];

export function RowDialog({ row, onClose }: { row: Row; onClose: () => void }) {
  const [showsPayload, setShowsPayload] = useState(false);
  const withheld = Object.entries(row.withheld).map(([what, count]) => `${what} (${count})`);
  return (
    <Dialog wide title={`Row ${row.sequence}: ${actionName(row.action)}`} onClose={onClose}>
      <Facts
        of={{
          Action: row.action,
          Result: `${KINDS[row.kind].label} (${row.outcome})`,
          When: `${formatMoment(row.time)} (${row.time})`,
          Who: row.subject,
          As: [named(row.role), named(row.purpose), row.destination].filter(Boolean).join(" · "),
          Account: row.account,
          Model: row.model,
          Host: row.host,
          Patients: row.patient_count > 0 && <People {...row} />,
          "Policy version": row.policy_version === 0 ? "The default" : row.policy_version,
          Rules: row.rules.join(", "),
          Consents: some(row.consents, 10),
          Withheld: withheld.join(", "),
          "Fields removed": some(row.fields_removed, 40),
          "Fields changed": some(row.fields_changed, 40),
          "Emergency access": row.glass_breaks.join(", "),
          "Audit id": <code>{row.id}</code>,
        }}
      />
      {row.has_payload && !showsPayload && (
        <div class="row">
          <Button icon={FileSearch} onClick={() => setShowsPayload(true)}>
            Show the request
          </Button>
          <span class="muted small">Reading it is written to the log.</span>
        </div>
      )}
      {showsPayload && row.outcome === "deny" && (
        <Notice tone="warning">This request was blocked, so it was never sent.</Notice>
      )}
      {showsPayload && <Payload sequence={row.sequence} />}
    </Dialog>
  );
}

function Payload(path: { sequence: number }) {
  const sent = useLoad(
    (signal) => call(api.GET("/api/portal/audit/{sequence}/payload", { params: { path }, signal })),
    [path.sequence],
  );
  return <Loaded of={sent}>{({ body }) => <pre class="card">{body}</pre>}</Loaded>;
}

export function People({ people, patient_count }: Row) {
  const others = patient_count - people.length;
  return (
    <>
      {people.map((person, at) => (
        <Fragment key={person.patient_id}>
          {at > 0 && ", "}
          <PatientLink person={person} />
        </Fragment>
      ))}
      {others > 0 && <span class="muted"> and {others.toLocaleString("en")} more</span>}
    </>
  );
}
