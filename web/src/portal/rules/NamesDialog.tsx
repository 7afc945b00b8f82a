/** The policy's roles and purposes, and the categories that need a patient's opt-in. */

import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { insist } from "../parts/FormDialog";
import { Chips, Choices } from "../parts/Lists";
import { asName, named } from "../words";
import { ChangeDialog } from "./ChangeDialog";
import { categoriesOf, type Rules, useRules } from "./inForce";
import { merged } from "./merge";

export function NamesDialog({ onClose }: { onClose: () => void }) {
  const rules = useRules();
  const [original] = useState(() => namesOf(rules.policy));
  const [names, setNames] = useState(original);
  const set = (settings: Partial<typeof names>) => setNames((old) => ({ ...old, ...settings }));
  const propose = ({ policy }: Rules) => {
    const { roles, purposes, optIn } = merged(original, names, namesOf(policy));
    insist(
      roles.includes("compliance") || !policy.roles.includes("compliance"),
      "Keep the role compliance: this portal needs it.",
    );
    const entries = Object.entries(optIn).map(([category, exceptPurposes]) => ({
      category,
      exceptPurposes,
    }));
    return { policy: { ...policy, roles, purposes, optIn: entries } };
  };
  return (
    <ChangeDialog title="Roles, purposes and opt-ins" propose={propose} onClose={onClose}>
      <Chips
        label="Roles"
        hint="A new role gets nothing until a rule covers it."
        tidy={asName}
        value={names.roles}
        onValue={(roles) => set({ roles })}
      />
      <Chips
        label="Purposes"
        tidy={asName}
        value={names.purposes}
        onValue={(purposes) => set({ purposes })}
      />
      <Choices
        label="Withhold until the patient opts in"
        names={categoriesOf(rules)}
        value={Object.keys(names.optIn)}
        onValue={(chosen) =>
          set({ optIn: Object.fromEntries(chosen.map((one) => [one, names.optIn[one] ?? []])) })
        }
      />
      {Object.entries(names.optIn).map(([category, except]) => (
        <Choices
          key={category}
          label={`${named(category)} needs no opt-in for`}
          names={names.purposes}
          value={except}
          onValue={(purposes) => set({ optIn: { ...names.optIn, [category]: purposes } })}
        />
      ))}
    </ChangeDialog>
  );
}

function namesOf({ roles, purposes, optIn = [] }: Schemas["Policy"]) {
  const exceptions: Record<string, string[]> = {};
  for (const { category, exceptPurposes = [] } of optIn) {
    // A category that is listed twice is excepted only where both entries say so.
    const earlier = exceptions[category] ?? exceptPurposes;
    exceptions[category] = earlier.filter((purpose) => exceptPurposes.includes(purpose));
  }
  return { roles, purposes, optIn: exceptions };
}
