/** What a rule can take out of the records that it allows. */

import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Checkbox, SelectField } from "../../ui";
import { Chips, Choices } from "../parts/Lists";
import { categoriesOf, namesIn, useRules } from "./inForce";

type Rule = Schemas["Rule"];
type Mask = NonNullable<Rule["maskFields"]>[string];
export type EditingRule = { rule: Rule; set: (settings: Partial<Rule>) => void };

export const NO_LIMITS: Partial<Rule> = {
  allowFields: null,
  redactFields: [],
  maskFields: {},
  denyIfCategory: [],
  deidentify: "none",
};
const MASKS: [Mask, string][] = [
  ["stars", "Show as ***"],
  ["synthetic-id", "Replace with a made-up id"],
  ["shift-date", "Shift these dates"],
];
const DEIDENTIFY = [
  { value: "none", label: "Only for external callers" },
  { value: "tokens", label: "Always: identifiers become tokens, dates are shifted" },
  { value: "strict", label: "Always, strictly: dates are cut to the year" },
];

export function RuleLimits({ rule, set }: EditingRule) {
  const rules = useRules();
  const types = namesIn(rule.resourceType);
  const { data: paths } = useLoad(
    (signal) => call(api.GET("/api/portal/rules/fields", { params: { query: { types } }, signal })),
    [types.join()],
  );
  const masks = Object.entries(rule.maskFields ?? {});
  const setMasked = (mask: Mask, fields: string[]) => {
    const others = masks.filter(([, other]) => other !== mask);
    set({ maskFields: Object.fromEntries([...others, ...fields.map((path) => [path, mask])]) });
  };
  return (
    <>
      <Choices
        label="Withhold these categories"
        hint="Whatever the patient says, and from every record that these callers read."
        names={[...categoriesOf(rules), ...rules.confidentiality_labels]}
        value={rule.denyIfCategory ?? []}
        onValue={(denyIfCategory) => set({ denyIfCategory })}
      />
      <SelectField
        label="De-identify"
        options={DEIDENTIFY}
        value={rule.deidentify ?? "none"}
        onValue={(level) => set({ deidentify: level as Rule["deidentify"] })}
      />
      <Checkbox
        label="Keep only the fields that I list"
        value={!!rule.allowFields}
        onValue={(only) => set({ allowFields: only ? [] : null })}
      />
      {rule.allowFields && (
        <Chips
          label="Fields to keep"
          suggestions={paths}
          value={rule.allowFields}
          onValue={(allowFields) => set({ allowFields })}
        />
      )}
      <Chips
        label="Fields to remove"
        hint="Such as address.city. This does not read notes: to keep a name out of those, de-identify."
        suggestions={paths}
        value={rule.redactFields ?? []}
        onValue={(redactFields) => set({ redactFields })}
      />
      <div class="portal-columns">
        {MASKS.map(([mask, label]) => (
          <Chips
            key={mask}
            label={label}
            suggestions={paths}
            value={masks.filter(([, other]) => other === mask).map(([path]) => path)}
            onValue={(fields) => setMasked(mask, fields)}
          />
        ))}
      </div>
    </>
  );
}
