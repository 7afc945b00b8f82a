/** The kinds of caller that a chart can be shown as. */

import type { Schemas } from "../../api/client";
import { allowsAnything } from "../rules/inForce";
import { inSentence, named } from "../words";

export type Viewer = Schemas["Viewer"];
export type Comparing = Schemas["Comparing"];

const USUAL = [
  "physician treatment",
  "billing billing",
  "research research",
  "scheduling patient-outreach",
];

/** Each `role purpose` for which some rule allows something, the usual four first. */
export function pairsIn(policy: Schemas["Policy"]): string[] {
  const pairs = policy.roles.flatMap((role) =>
    policy.purposes
      .filter((one) => USUAL.includes(`${role} ${one}`) || allowsAnything(policy, role, one))
      .map((purpose) => `${role} ${purpose}`),
  );
  return [...new Set([...USUAL.filter((pair) => pairs.includes(pair)), ...pairs])];
}

export function viewerOf(pair: string, destination: Viewer["destination"]): Viewer {
  const [role = "", purpose = ""] = pair.split(" ");
  return { role, purpose, destination };
}

export function labelOf({ role, purpose }: Viewer): string {
  const isUsual = USUAL.includes(`${role} ${purpose}`);
  return isUsual ? named(role) : `${named(role)}, for ${inSentence(purpose)}`;
}
