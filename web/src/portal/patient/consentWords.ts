/** A consent in sentences that can be read back to the patient. */

import type { Schemas } from "../../api/client";
import { counted, formatDate } from "../../ui";
import { dayOf, inSentence, spaced } from "../words";

const AND = new Intl.ListFormat("en-GB");

export function sentences(terms: Schemas["ConsentTerms"]): string {
  const { deny = [], optIn = [], purposes = [] } = terms;
  const withheld = terms.denyAll ? ["the whole chart"] : categories(deny);
  const period = [
    terms.start && `from ${formatDate(dayOf(terms.start))}`,
    terms.end && `to the end of ${formatDate(dayOf(terms.end, 1))}`,
  ].filter(Boolean);
  return [
    said(withheld, optIn, purposes),
    terms.refuseExternal && "Send nothing to an external model or agent.",
    period.length && `This holds ${period.join(" ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function chartSentences(terms: Schemas["Terms"]): string {
  const withheld = [
    ...categories(terms.categories),
    ...terms.resource_types.map((type) => `every ${spaced(type).toLowerCase()}`),
    ...(terms.records ? [counted(terms.records, "named record")] : []),
  ];
  return said(terms.everything ? ["the whole chart"] : withheld, terms.opted_in, terms.purposes);
}

function said(withheld: string[], optedIn: string[], purposes: string[]): string {
  const purpose = AND.format(purposes.map(inSentence)) || "every purpose";
  return [
    withheld.length && `Withhold ${AND.format(withheld)} for ${purpose}.`,
    optedIn.length && `Opt in to releasing ${categories(optedIn)} for ${purpose}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

function categories(names: string[]): string[] {
  return names.length ? [`${AND.format(names.map(inSentence))} records`] : [];
}
