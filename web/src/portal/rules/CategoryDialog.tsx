import { FileUp, Plus, Trash2 } from "lucide-preact";
import { useRef, useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useAction } from "../../api/hooks";
import { Button, IconButton, Notice, SelectField, TextArea, TextField } from "../../ui";
import { insist } from "../parts/FormDialog";
import { asName, named } from "../words";
import { ChangeDialog } from "./ChangeDialog";
import { categoriesOf, type Rules, useRules } from "./inForce";
import { merged } from "./merge";
import { SYSTEM_OPTIONS, SYSTEMS } from "./systems";

type Mapping = Schemas["CategoryMapping"];
type CodeList = { system: string; codes: string; prefixes: string };

const NEW_LIST: CodeList = { system: SYSTEM_OPTIONS[0]?.value ?? "", codes: "", prefixes: "" };

export function CategoryDialog({ name, onClose }: { name?: string; onClose: () => void }) {
  const [original = {}] = useState(useRules().mappings.categories?.[name ?? ""]);
  const [typedName, setTypedName] = useState("");
  const [terms, setTerms] = useState(original.terms?.join("\n") ?? "");
  const [lists, setLists] = useState(() => listsOf(original));

  const propose = (rules: Rules) => {
    const key = name ?? asName(typedName);
    insist(key, "Give the category a name, in letters or digits.");
    insist(name || !categoriesOf(rules).includes(key), "There is a category of that name.");
    const mine = { ...codesOf(lists), terms: split(terms, /[\n,;]/) };
    const marks = [mine.terms, ...Object.values(mine.codes), ...Object.values(mine.prefixes)];
    insist(marks.flat().length, "Add at least one word or code.");
    const { categories = {} } = rules.mappings;
    const mapping = merged<Mapping>(original, mine, categories[key] ?? {});
    return { mappings: { ...rules.mappings, categories: { ...categories, [key]: mapping } } };
  };
  return (
    <ChangeDialog
      title={name ? `Additions to ${named(name)}` : "Add a category"}
      propose={propose}
      onClose={onClose}
    >
      {!name && (
        <TextField label="Name" required maxLength={64} value={typedName} onValue={setTypedName} />
      )}
      <TextArea
        label="Words and phrases"
        hint="One a line, in any case. A * at either end stands for any letters, as in epilep*."
        rows={5}
        value={terms}
        onValue={setTerms}
      />
      {lists.map((list, at) => (
        <Codes
          key={at}
          list={list}
          onValue={(...changed) => setLists(lists.toSpliced(at, 1, ...changed))}
        />
      ))}
      <AddCodes onAdd={(added) => setLists((old) => [...old, ...added])} />
    </ChangeDialog>
  );
}

function Codes({ list, onValue }: { list: CodeList; onValue: (...list: CodeList[]) => void }) {
  const isKnown = SYSTEMS.has(list.system);
  return (
    <div class="card stack">
      <div class="portal-filters">
        <SelectField
          label="Code system"
          options={[...SYSTEM_OPTIONS, { value: "", label: "Another…" }]}
          value={isKnown ? list.system : ""}
          onValue={(system) => onValue({ ...list, system })}
        />
        {!isKnown && (
          <TextField
            label="Its URL"
            required
            value={list.system}
            onValue={(system) => onValue({ ...list, system })}
          />
        )}
        <IconButton icon={Trash2} label="Remove these codes" onClick={() => onValue()} />
      </div>
      <div class="portal-columns">
        <TextArea
          label="Whole codes"
          hint="Separated by commas or lines."
          value={list.codes}
          onValue={(codes) => onValue({ ...list, codes })}
        />
        <TextArea
          label="Prefixes"
          hint="G40 covers every code that begins so."
          value={list.prefixes}
          onValue={(prefixes) => onValue({ ...list, prefixes })}
        />
      </div>
    </div>
  );
}

function AddCodes({ onAdd }: { onAdd: (lists: CodeList[]) => void }) {
  const picker = useRef<HTMLInputElement>(null);
  const upload = useAction(async (input: HTMLInputElement) => {
    const [file] = input.files ?? [];
    const text = await file?.text();
    input.value = "";
    if (text === undefined) return;
    const body = { value_set: parsed(text) };
    onAdd(listsOf(await call(api.POST("/api/portal/rules/value-set", { body }))));
  });
  return (
    <>
      <div class="row">
        <Button icon={Plus} onClick={() => onAdd([NEW_LIST])}>
          Add codes
        </Button>
        <Button icon={FileUp} busy={upload.busy} onClick={() => picker.current?.click()}>
          Load a FHIR ValueSet
        </Button>
        <input
          ref={picker}
          type="file"
          accept=".json"
          hidden
          onChange={(event) => upload.run(event.currentTarget)}
        />
      </div>
      {upload.error && <Notice tone="danger">{upload.error}</Notice>}
    </>
  );
}

function parsed(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("That file is not JSON. Export the value set in FHIR's JSON format.");
  }
}

function listsOf({ codes = {}, prefixes = {} }: Mapping): CodeList[] {
  return Object.keys({ ...codes, ...prefixes }).map((system) => ({
    system,
    codes: codes[system]?.join(", ") ?? "",
    prefixes: prefixes[system]?.join(", ") ?? "",
  }));
}

function codesOf(lists: CodeList[]) {
  const found: Record<"codes" | "prefixes", Record<string, string[]>> = { codes: {}, prefixes: {} };
  for (const list of lists) {
    const system = list.system.trim();
    for (const kind of ["codes", "prefixes"] as const) {
      // A site's own codes may hold spaces.
      const codes = split(list[kind], SYSTEMS.has(system) ? /[\s,;]/ : /[\n,;]/);
      const range = codes.find((code) => /^[A-Z]\d+[-–][A-Z]?\d|[*%]$/i.test(code));
      insist(!range || !SYSTEMS.has(system), `${range} would match nothing. List each prefix.`);
      if (codes.length)
        found[kind][system] = [...new Set([...(found[kind][system] ?? []), ...codes])];
    }
  }
  return found;
}

function split(text: string, separator: RegExp): string[] {
  return [...new Set(text.split(separator).map((part) => part.trim()))].filter(Boolean);
}
