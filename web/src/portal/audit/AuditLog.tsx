import { ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useAction, useSettled } from "../../api/hooks";
import { Button, Checkbox, counted, Notice, SelectField, TextField } from "../../ui";
import { Screen } from "../parts/Layout";
import { useRules } from "../rules/inForce";
import { KINDS, optionsOf, startOfDay } from "../words";
import { AuditRows } from "./AuditRows";

const UNFILTERED = { subject: "", role: "", kind: "", what: "", from: "", to: "", lookups: false };
const ANY = { value: "", label: "Any" };
const RESULTS = Object.entries(KINDS).map(([value, { label }]) => ({ value, label }));
const AUDIT_ID = /^[0-9a-f-]{36}$/;

export function AuditLog() {
  const { policy } = useRules();
  const [filters, setFilters] = useState(UNFILTERED);
  const field = (name: Exclude<keyof typeof filters, "lookups">) => ({
    value: filters[name],
    onValue: (value: string) => setFilters((old) => ({ ...old, [name]: value })),
  });
  const [verified, setVerified] = useState<Schemas["Verified"]>();
  const verify = useAction(async () => {
    setVerified(undefined);
    setVerified(await call(api.POST("/api/portal/audit/verify")));
  });
  return (
    <Screen
      title="Audit log"
      about="Every request, whether it was allowed or not, and every change. For one patient's rows, open the patient."
      actions={
        <Button variant="primary" icon={ShieldCheck} busy={verify.busy} onClick={verify.run}>
          Verify the log
        </Button>
      }
    >
      {verify.busy && <Notice>Checking every row. A long log takes a while.</Notice>}
      {verify.error && <Notice tone="danger">{verify.error}</Notice>}
      {verified?.fault && (
        <Notice tone="danger">
          <strong>The log is not as it was written.</strong> {verified.fault} Keep the database and
          its checkpoints as they are, and tell your security team.
        </Notice>
      )}
      {verified && !verified.fault && (
        <Notice tone="success">
          The log is whole: {counted(verified.rows ?? 0, "row")}, with none changed, removed or
          reordered.
        </Notice>
      )}
      <div class="portal-audit-filters">
        <TextField label="Who" placeholder="Part of a name" {...field("subject")} />
        <SelectField label="Role" options={[ANY, ...optionsOf(policy.roles)]} {...field("role")} />
        <TextField label="Action or audit id" placeholder="consent" {...field("what")} />
        <SelectField label="Result" options={[ANY, ...RESULTS]} {...field("kind")} />
        <TextField type="date" label="From" {...field("from")} />
        <TextField type="date" label="To" {...field("to")} />
      </div>
      <div class="row">
        <Checkbox
          label="Include officers' own look-ups"
          value={filters.lookups}
          onValue={(lookups) => setFilters({ ...filters, lookups })}
        />
        <Button
          small
          variant="quiet"
          hidden={filters === UNFILTERED}
          onClick={() => setFilters(UNFILTERED)}
        >
          Clear the filters
        </Button>
      </div>
      <AuditRows search={searchFor(useSettled(filters, 400))} />
    </Screen>
  );
}

function searchFor({ what, kind, from, to, ...rest }: typeof UNFILTERED): Schemas["AuditSearch"] {
  return {
    ...rest,
    ...(AUDIT_ID.test(what.trim()) ? { audit_id: what, lookups: true } : { action: what }),
    kind: (kind as Schemas["AuditRow"]["kind"]) || null,
    since: startOfDay(from),
    until: startOfDay(to, 1),
  };
}
