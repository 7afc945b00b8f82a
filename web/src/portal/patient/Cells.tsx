/** The rows and cells of the side-by-side tables. */

import { Check, EyeOff, Scissors } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { api, call, type Schemas } from "../../api/client";
import { type Load, useLoad } from "../../api/hooks";
import { href, route } from "../../route";
import { Loaded } from "../../ui";
import { inSentence, spaced } from "../words";
import type { Comparing } from "./viewers";
import "./matrix.css";

type Cell = Schemas["Cell"];
type Across = { across: Comparing };

// Below a longer value, its reasons would be out of sight.
const LONG_VALUE = 200;
const STATES = {
  whole: { Icon: Check, label: "Released" },
  changed: { Icon: Scissors, label: "Changed" },
  withheld: { Icon: EyeOff, label: "Withheld" },
};
const FIELD_NAMES: Record<string, string> = {
  telecom: "Phone and email",
  identifier: "Identifiers",
  gender: "Sex",
  documentText: "Text",
  text: "Narrative",
};

export function Status(props: { state: Cell["state"]; children?: ComponentChildren }) {
  const { Icon, label } = STATES[props.state];
  return (
    <div class="portal-status">
      <Icon />
      {props.children ? <span class="visually-hidden">{label}: </span> : label}
      {props.children}
    </div>
  );
}

export function Reasons({ reasons, counts }: { reasons: Schemas["Reason"][]; counts?: number[] }) {
  return (
    <ul class="plain muted small portal-reasons">
      {reasons.map(({ by, id, says, category }, at) => (
        <li key={`${id} ${says}`}>
          {by === "rule" && <a href={href("policy", id)}>{id}</a>}
          {by === "consent" && (
            <a href={href("patients", route.value[1] ?? "", "consents", id)}>A consent</a>
          )}{" "}
          {category ? says.replace(category, inSentence(category)) : says}
          {!!counts?.[at] && ` (${counts[at].toLocaleString("en")})`}
        </li>
      ))}
    </ul>
  );
}

export function Cells({ cells }: { cells: Cell[] }) {
  return cells.map(({ state, value = "", reasons }, at) => (
    <td key={at} class={`portal-${state}`}>
      <Status state={state}>{value.length <= LONG_VALUE && value}</Status>
      <Reasons reasons={reasons} />
      {value.length > LONG_VALUE && <p class="portal-text">{value}</p>}
    </td>
  ));
}

export function Wide({ across, children }: Across & { children: ComponentChildren }) {
  return (
    <tr>
      <td colSpan={across.viewers.length + 1}>{children}</td>
    </tr>
  );
}

export function Band({ across, children }: Across & { children: string }) {
  return (
    <tr class="portal-band">
      <td colSpan={across.viewers.length + 1} class="eyebrow">
        {children}
      </td>
    </tr>
  );
}

/** A load's rows, or else one row with its spinner or its error. */
export function Rows<Data>(
  props: Across & { of: Load<Data>; children: (data: Data) => ComponentChildren },
) {
  const loaded = <Loaded of={props.of}>{props.children}</Loaded>;
  return props.of.data === undefined ? <Wide across={props.across}>{loaded}</Wide> : loaded;
}

export function FieldRows(props: { comparing: Comparing; recordKey: string; only?: string[] }) {
  const { comparing, recordKey: key, only } = props;
  const fields = useLoad(
    (signal) =>
      call(api.POST("/api/portal/compare/fields", { body: { ...comparing, key }, signal })),
    [key],
  );
  const shown = (rows: Schemas["FieldRow"][]) =>
    only?.flatMap((name) => rows.filter((row) => row.name === name)) ??
    rows.toSorted((a, b) => Number(b.name === "documentText") - Number(a.name === "documentText"));
  return (
    <Rows of={fields} across={comparing}>
      {(rows) =>
        shown(rows).map(({ name, cells }) => (
          <tr key={name}>
            <th scope="row">{FIELD_NAMES[name] ?? spaced(name)}</th>
            <Cells cells={cells} />
          </tr>
        ))
      }
    </Rows>
  );
}
