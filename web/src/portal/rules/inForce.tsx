/** The policy and mappings in force, for any screen. */

import { type ComponentChildren, createContext } from "preact";
import { useContext, useState } from "preact/hooks";
import type { Schemas } from "../../api/client";

export type Rules = Schemas["RulesInForce"];
type InForce = Rules & { update: (rules: Rules) => void };

const Context = createContext<InForce | undefined>(undefined);

export function RulesProvider(props: { loaded: Rules; children: ComponentChildren }) {
  const [saved, update] = useState(props.loaded);
  const latest = saved.version > props.loaded.version ? saved : props.loaded;
  return <Context.Provider value={{ ...latest, update }}>{props.children}</Context.Provider>;
}

export function useRules(): InForce {
  return useContext(Context) as InForce;
}

export function categoriesOf(rules: Rules): string[] {
  return [
    ...new Set([...rules.built_in_categories, ...Object.keys(rules.mappings.categories ?? {})]),
  ];
}

/** A rule names one value, a list, or with nothing all of them. */
export function namesIn(selector: string | string[] = "*"): string[] {
  return [selector].flat();
}

/** Whether some rule is written to allow a role anything for a purpose. */
export function allowsAnything({ rules }: Schemas["Policy"], role: string, purpose: string) {
  const covers = (names: string[], name: string) => names.includes("*") || names.includes(name);
  return rules.some(
    (rule) =>
      rule.effect !== "deny" &&
      covers(namesIn(rule.role), role) &&
      covers(namesIn(rule.purpose), purpose),
  );
}
