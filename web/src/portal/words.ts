/** The policy's names as an officer would say them. */

import type { Schemas } from "../api/client";
import { asWords, type Option, type Tone } from "../ui";

const NAMES = new Map(
  Object.entries({
    "*": "Any",
    hiv: "HIV",
    sti: "STI",
    "gender-affirming": "Gender-affirming care",
    "prior-auth": "Prior authorisation",
    "medgate:portal": "The portal",
    "confidentiality-restricted": "Labelled restricted",
    "confidentiality-very-restricted": "Labelled very restricted",
  }),
);

export const KINDS: Record<Schemas["AuditRow"]["kind"], { label: string; tone: Tone }> = {
  disclosure: { label: "Disclosed", tone: "accent" },
  transmission: { label: "Sent out", tone: "warning" },
  refusal: { label: "Refused", tone: "danger" },
  failure: { label: "Nothing released", tone: "neutral" },
  administration: { label: "Administration", tone: "neutral" },
};

export const DESTINATIONS: Option[] = [
  { value: "trusted", label: "Trusted: inside the organisation" },
  { value: "external", label: "External: never gets identifiers" },
];

/** A role, purpose or category. */
export function named(name: string): string {
  return NAMES.get(name) ?? asWords(name);
}

export function inSentence(name: string): string {
  return named(name).replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
}

export function listed(names: readonly string[]): string {
  return names.map(named).join(", ");
}

export function forPurposes(names: readonly string[]): string {
  return `for ${names.includes("*") ? "any purpose" : names.map(inSentence).join(", ")}`;
}

export function optionsOf(names: readonly string[]): Option[] {
  return names.map((value) => ({ value, label: named(value) }));
}

/** `MedicationRequest` or `birthDate` as words. */
export function spaced(name: string): string {
  return asWords(name.replaceAll(/\B[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`));
}

/** What was typed, as the name of a role, purpose or category. */
export function asName(typed: string): string {
  const plain = typed.normalize("NFKD").replaceAll(/\p{M}/gu, "").toLowerCase();
  return (plain.match(/[a-z0-9]+/g) ?? []).join("-");
}

/** The first few of many, and how many more there are. */
export function some(values: readonly string[], most: number): string {
  const more = values.length - most;
  if (more <= 1) return values.join(", ");
  return `${values.slice(0, most).join(", ")} and ${more.toLocaleString("en")} more`;
}

/** When a day from a date field begins for the reader, or with `later` a day after it. */
export function startOfDay(day: string, later = 0): string | null {
  const at = new Date(`${day}T00:00`);
  at.setDate(at.getDate() + later);
  return Number.isNaN(at.getTime()) ? null : at.toISOString();
}

/** The reader's day at a moment, or with `earlier` that many milliseconds before it. */
export function dayOf(moment: string | number | null | undefined, earlier = 0): string {
  if (!moment) return "";
  const at = new Date((typeof moment === "number" ? moment * 1000 : Date.parse(moment)) - earlier);
  return new Date(at.getTime() - at.getTimezoneOffset() * 60_000).toISOString().slice(0, 10);
}
