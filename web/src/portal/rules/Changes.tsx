/** A change of the rules in words: what was edited, whom it affects, and what looks mistaken. */

import type { Schemas } from "../../api/client";
import { Badge, Notice, Table, type Tone } from "../../ui";
import { Facts, TwoLines } from "../parts/Layout";
import { inSentence, named, some, spaced } from "../words";
import { systemName } from "./systems";

type Change = Schemas["Change"];

const MOST_VALUES = 30;
const TONES: Record<Change["verb"], Tone> = {
  added: "success",
  removed: "danger",
  changed: "accent",
  moved: "neutral",
};
const SETTINGS: Record<string, string> = {
  role: "Roles",
  purpose: "Purposes",
  resourceType: "Record types",
  allowFields: "Keep only",
  redactFields: "Remove fields",
  maskFields: "Mask fields",
  denyIfCategory: "Withhold categories",
  deidentify: "De-identify",
  explain: "Tell the caller",
  exceptPurposes: "Except for",
  terms: "Words",
};

export function ChangeList({ changes }: { changes: Change[] }) {
  if (!changes.length) return <p class="muted">Nothing differs.</p>;
  return (
    <ul class="plain stack">
      {changes.map((change) => (
        <li key={`${change.verb} ${subject(change)}`} class="portal-change">
          <div class="row">
            <Badge tone={TONES[change.verb]}>{named(change.verb)}</Badge>
            <strong>{subject(change)}</strong>
          </div>
          <Facts
            of={Object.fromEntries(
              change.edits.map((edit) => [setting(edit.setting), <Values {...edit} key="" />]),
            )}
          />
        </li>
      ))}
    </ul>
  );
}

function Values({ removed, added }: Pick<Schemas["Edit"], "removed" | "added">) {
  const said = (values: string[]) =>
    some(
      values.map((value) => (value === "*" ? "any" : value)),
      MOST_VALUES,
    );
  return (
    <>
      {removed.length > 0 && <del>{said(removed)}</del>}
      {added.length > 0 && <ins>{said(added)}</ins>}
    </>
  );
}

export function Effects({ effects }: { effects: Schemas["Effect"][] }) {
  if (!effects.length) return null;
  const types = (names: string[]) => some(names.map(spaced), 6) || "–";
  return (
    <>
      <h3>Who gains and loses record types</h3>
      <Table
        label="Who gains and loses record types"
        rows={effects}
        rowKey={(_, index) => index}
        columns={[
          {
            header: "Caller",
            cell: ({ role, purpose, destination }) => (
              <TwoLines below={`for ${inSentence(purpose)}, ${destination}`}>
                {named(role)}
              </TwoLines>
            ),
          },
          { header: "Gains", cell: ({ gained }) => types(gained) },
          { header: "Loses", cell: ({ lost }) => types(lost) },
        ]}
      />
    </>
  );
}

export function Warnings({ warnings }: { warnings: string[] }) {
  if (!warnings.length) return null;
  return (
    <Notice tone="warning">
      <strong>This looks like a mistake</strong>
      <ul class="plain">
        {warnings.map((warning) => (
          <li key={warning}>{warning}</li>
        ))}
      </ul>
    </Notice>
  );
}

function subject({ part, name }: Change): string {
  return {
    rule: `Rule ${name}`,
    roles: "Roles",
    purposes: "Purposes",
    "opt-in": `Opt-in for ${named(name)}`,
    category: `Additions to ${named(name)}`,
    "complete-systems": "Fully mapped code systems",
  }[part];
}

function setting(name: string): string {
  const [, kind, system = ""] = /^(codes|prefixes) (.*)/s.exec(name) ?? [];
  return kind ? `${systemName(system)} ${kind}` : (SETTINGS[name] ?? spaced(name));
}
