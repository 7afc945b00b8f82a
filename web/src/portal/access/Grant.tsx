/** The fields that say what a user or a key may do. */

import type { Schemas } from "../../api/client";
import { Notice, SelectField } from "../../ui";
import { Choices } from "../parts/Lists";
import { allowsAnything, useRules } from "../rules/inForce";
import { optionsOf } from "../words";

export type Grant = Pick<Schemas["KeyWanted"], "role" | "purposes">;

export function GrantFields(props: { grant: Grant; onValue: (grant: Grant) => void }) {
  const { grant, onValue } = props;
  const { policy } = useRules();
  const unchosen = { value: "", label: "Choose…", disabled: true };
  return (
    <>
      <SelectField
        label="Role"
        options={[unchosen, ...optionsOf(policy.roles)]}
        value={grant.role}
        onValue={(role) => onValue({ role, purposes: usualPurposes(policy, role) })}
      />
      {grant.role === "compliance" ? (
        <Notice tone="warning">This role can do all that you can do in this portal.</Notice>
      ) : (
        <Choices
          label="Purposes"
          hint="The first that you tick is the default."
          names={policy.purposes}
          value={grant.purposes}
          onValue={(purposes) => onValue({ role: grant.role, purposes })}
        />
      )}
    </>
  );
}

function usualPurposes(policy: Schemas["Policy"], role: string): string[] {
  if (role === "compliance") return ["medgate:portal"];
  return policy.purposes.filter((purpose) => allowsAnything(policy, role, purpose)).slice(0, 1);
}
