import { Search } from "lucide-preact";
import type { ComponentChildren, ComponentProps } from "preact";
import { useId } from "preact/hooks";
import "./fields.css";

type Labelled = { label: string; hint?: string; error?: string };
type Controlled<Value> = { value: Value; onValue: (value: Value) => void };
type TextInput = Controlled<string> & {
  type?: "text" | "password" | "date" | "number" | "email";
  autocomplete?: "username" | "current-password" | "new-password";
} & Pick<
    ComponentProps<"input">,
    | "placeholder"
    | "required"
    | "disabled"
    | "autofocus"
    | "min"
    | "max"
    | "minLength"
    | "maxLength"
  >;
export type Option = { value: string; label: string; disabled?: boolean };
type Wiring = { id: string; "aria-describedby": string; "aria-invalid": boolean };

function Field(props: Labelled & { children: (wiring: Wiring) => ComponentChildren }) {
  const { label, hint, error, children } = props;
  const id = useId();
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {children({ id, "aria-describedby": `${id}-note`, "aria-invalid": !!error })}
      <p id={`${id}-note`} class={error ? "field-error" : "muted"} hidden={!(error || hint)}>
        {error || hint}
      </p>
    </div>
  );
}

export function TextField({ label, hint, error, onValue, type, ...input }: Labelled & TextInput) {
  return (
    <Field label={label} hint={hint} error={error}>
      {(wiring) => (
        <input
          class="control"
          type={type as "text"}
          autocomplete="off"
          onInput={(event) => onValue(event.currentTarget.value)}
          {...wiring}
          {...input}
        />
      )}
    </Field>
  );
}

type AreaProps = Labelled & Controlled<string> & ComponentProps<"textarea">;

export function TextArea({ label, hint, error, onValue, ...area }: AreaProps) {
  return (
    <Field label={label} hint={hint} error={error}>
      {(wiring) => (
        <textarea
          class="control"
          rows={3}
          spellcheck={false}
          onInput={(event) => onValue(event.currentTarget.value)}
          {...wiring}
          {...area}
        />
      )}
    </Field>
  );
}

type SelectProps = Controlled<string> & { options: Option[]; disabled?: boolean };

/** A select with no visible label, for a toolbar or a table. */
export function Select(props: SelectProps & ({ "aria-label": string } | Wiring)) {
  const { options, onValue, ...select } = props;
  return (
    <select class="control" onChange={(event) => onValue(event.currentTarget.value)} {...select}>
      {options.map(({ value, label, disabled }) => (
        <option key={value} value={value} disabled={disabled}>
          {label}
        </option>
      ))}
    </select>
  );
}

export function SelectField({ label, hint, error, ...select }: Labelled & SelectProps) {
  return (
    <Field label={label} hint={hint} error={error}>
      {(wiring) => <Select {...wiring} {...select} />}
    </Field>
  );
}

export function Checkbox(props: Controlled<boolean> & { label: string; disabled?: boolean }) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        checked={props.value}
        disabled={props.disabled}
        onChange={(event) => props.onValue(event.currentTarget.checked)}
      />
      {props.label}
    </label>
  );
}

/** Spell checking is off, since some browsers send what is typed to their maker. */
export function SearchField({ label, value, onValue }: Controlled<string> & { label: string }) {
  return (
    <div class="search-field">
      <Search />
      <input
        class="control"
        type="search"
        aria-label={label}
        placeholder={label}
        autocomplete="off"
        spellcheck={false}
        value={value}
        onInput={(event) => onValue(event.currentTarget.value)}
      />
    </div>
  );
}
