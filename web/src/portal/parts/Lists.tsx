/** Form controls for several names at once. */

import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useState } from "preact/hooks";
import { Checkbox } from "../../ui";
import { named } from "../words";
import "./lists.css";

type ListProps = {
  label: string;
  hint?: string;
  value: readonly string[];
  onValue: (value: string[]) => void;
};

export function Group(props: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <fieldset class="portal-group">
      <legend>{props.label}</legend>
      {props.children}
      {props.hint && <p class="muted small">{props.hint}</p>}
    </fieldset>
  );
}

/** With `any`, the label of a box that stands for `*`. A chosen name is shown even if unknown. */
export function Choices(props: ListProps & { names: readonly string[]; any?: string }) {
  const { value, onValue, any } = props;
  const isAny = value.includes("*");
  const names = [...new Set([...props.names, ...value])].filter((name) => name !== "*");
  return (
    <Group label={props.label} hint={props.hint}>
      <div class="portal-choices">
        {any && <Checkbox label={any} value={isAny} onValue={(on) => onValue(on ? ["*"] : [])} />}
        {names.map((name) => (
          <Checkbox
            key={name}
            label={named(name)}
            value={isAny || value.includes(name)}
            disabled={isAny}
            onValue={(on) => onValue(on ? [...value, name] : value.filter((one) => one !== name))}
          />
        ))}
      </div>
    </Group>
  );
}

type ChipsProps = ListProps & {
  suggestions?: readonly string[];
  tidy?: (typed: string) => string;
};

/** What is typed is added at Enter, and on leaving the field, so that none of it is lost. */
export function Chips({ label, hint, value, onValue, suggestions = [], tidy }: ChipsProps) {
  const id = useId();
  const [typed, setTyped] = useState("");
  const add = () => {
    const spelt = (text: string) =>
      tidy?.(text) ?? suggestions.find((one) => squeezed(one) === squeezed(text)) ?? text.trim();
    const added = typed.split(",").map(spelt).filter(Boolean);
    if (added.length) onValue([...new Set([...value, ...added])]);
    setTyped("");
  };
  const addAtEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <div class="control portal-chips">
        {value.map((one) => (
          <span key={one} class="badge tone-accent">
            {one}
            <button
              type="button"
              aria-label={`Remove ${one}`}
              onClick={() => onValue(value.filter((other) => other !== one))}
            >
              <X />
            </button>
          </span>
        ))}
        <input
          id={id}
          type="text"
          list={`${id}-list`}
          autocomplete="off"
          spellcheck={false}
          placeholder="Add…"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
          onKeyDown={addAtEnter}
          onBlur={add}
        />
      </div>
      <datalist id={`${id}-list`}>
        {suggestions.map((one) => !value.includes(one) && <option key={one} value={one} />)}
      </datalist>
      {hint && <p class="muted">{hint}</p>}
    </div>
  );
}

function squeezed(text: string): string {
  return text.replaceAll(" ", "").toLowerCase();
}
