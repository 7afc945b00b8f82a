import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { Checkbox, SelectField, TextField } from "../../ui";
import { insist } from "../parts/FormDialog";
import { Chips, Choices, Group } from "../parts/Lists";
import { DESTINATIONS } from "../words";
import { ChangeDialog } from "./ChangeDialog";
import { namesIn, type Rules, useRules } from "./inForce";
import { merged } from "./merge";
import { type EditingRule, NO_LIMITS, RuleLimits } from "./RuleLimits";

type Rule = Schemas["Rule"];

const NEW_RULE: Rule = { id: "", role: [], purpose: [], resourceType: [], effect: "filter" };
const LAST = "";
const EFFECTS = [
  { value: "allow", label: "Allow these records whole" },
  { value: "filter", label: "Allow them, with limits" },
  { value: "deny", label: "Deny them" },
];

export function RuleDialog(props: { rule?: Rule; onClose: () => void }) {
  const { policy } = useRules();
  const [original] = useState(props.rule);
  const [rule, setRule] = useState(original ?? NEW_RULE);
  // The id of the rule that this one is moved in front of.
  const [before, setBefore] = useState(original ? undefined : LAST);
  const set = (settings: Partial<Rule>) => setRule((old) => ({ ...old, ...settings }));
  const others = policy.rules.filter(({ id }) => id !== original?.id);
  const next = others[policy.rules.findIndex(({ id }) => id === original?.id)];

  const propose = (latest: Rules) => {
    const rules = [...latest.policy.rules];
    const at = rules.findIndex(({ id }) => id === original?.id);
    const [theirs] = at < 0 ? [] : rules.splice(at, 1);
    insist(theirs || !original, "Someone else has removed this rule.");
    const result = checked(original && theirs ? merged(original, rule, theirs) : rule, rules);
    const place = before === undefined ? at : rules.findIndex(({ id }) => id === before);
    rules.splice(place < 0 ? rules.length : place, 0, result);
    return { policy: { ...latest.policy, rules } };
  };
  return (
    <ChangeDialog
      title={original ? `Edit the rule ${original.id}` : "Add a rule"}
      propose={propose}
      onClose={props.onClose}
    >
      <div class="portal-columns">
        <TextField
          label="Name"
          hint="Audit rows cite the rule by this name."
          required
          autofocus
          value={rule.id}
          onValue={(id) => set({ id })}
        />
        <SelectField
          label="Place in the order"
          hint="The first rule that fits decides."
          value={before ?? next?.id ?? LAST}
          onValue={setBefore}
          options={[
            ...others.map(({ id }, at) => ({ value: id, label: `${at + 1}: before ${id}` })),
            { value: LAST, label: `${others.length + 1}: last` },
          ]}
        />
      </div>
      <TextField
        label="Description"
        value={rule.description ?? ""}
        onValue={(description) => set({ description })}
      />
      <Coverage rule={rule} set={set} />
      <h3 class="portal-divider">What they get</h3>
      <SelectField
        label="Effect"
        options={EFFECTS}
        value={rule.effect}
        onValue={(effect) => set({ effect: effect as Rule["effect"] })}
      />
      {rule.effect === "filter" && <RuleLimits rule={rule} set={set} />}
      {rule.effect !== "deny" && <Powers rule={rule} set={set} />}
    </ChangeDialog>
  );
}

function Coverage({ rule, set }: EditingRule) {
  const { policy, resource_types } = useRules();
  const types = namesIn(rule.resourceType);
  return (
    <>
      <h3 class="portal-divider">Whom and what it covers</h3>
      <Choices
        label="Roles"
        any="Any role"
        names={policy.roles}
        value={namesIn(rule.role)}
        onValue={(role) => set({ role })}
      />
      <Choices
        label="Purposes"
        any="Any purpose"
        names={policy.purposes}
        value={namesIn(rule.purpose)}
        onValue={(purpose) => set({ purpose })}
      />
      <SelectField
        label="Destination"
        options={[{ value: "*", label: "Trusted or external" }, ...DESTINATIONS]}
        value={rule.destination ?? "*"}
        onValue={(destination) => set({ destination: destination as Rule["destination"] })}
      />
      <Checkbox
        label="Every type of record"
        value={types.includes("*")}
        onValue={(all) => set({ resourceType: all ? "*" : [] })}
      />
      {!types.includes("*") && (
        <Chips
          label="Record types"
          hint="FHIR's names, such as Condition, Observation, or DocumentReference for notes."
          suggestions={resource_types}
          value={types}
          onValue={(resourceType) => set({ resourceType })}
        />
      )}
    </>
  );
}

function Powers({ rule, set }: EditingRule) {
  const coversPatient = namesIn(rule.resourceType).some((type) => ["*", "Patient"].includes(type));
  return (
    <Group label="These callers also">
      {coversPatient && (
        <>
          <Checkbox
            label="Can find a patient by name, birth date or record number"
            value={!!rule.findByIdentity}
            onValue={(findByIdentity) => set({ findByIdentity })}
          />
          <Checkbox
            label="Can break the glass: override consent in an emergency"
            value={!!rule.breakGlass}
            onValue={(breakGlass) => set({ breakGlass })}
          />
        </>
      )}
      <Checkbox
        label="Are told how much was withheld, which can reveal a diagnosis"
        value={rule.explain === "counts"}
        onValue={(counts) => set({ explain: counts ? "counts" : "notice" })}
      />
    </Group>
  );
}

function checked(rule: Rule, others: Rule[]): Rule {
  const id = rule.id.trim();
  insist(id, "Give the rule a name.");
  insist(!others.some((other) => other.id === id), `Another rule is named ${id}.`);
  insist(namesIn(rule.role).length, "Choose at least one role.");
  insist(namesIn(rule.purpose).length, "Choose at least one purpose.");
  insist(namesIn(rule.resourceType).length, "Add at least one record type.");
  return { ...rule, id, ...(rule.effect === "filter" ? {} : NO_LIMITS) };
}
