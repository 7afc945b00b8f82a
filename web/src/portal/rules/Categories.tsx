import { Pencil, Plus, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad, useSettled } from "../../api/hooks";
import { Badge, Button, counted, IconButton, SelectField, Table, TextField } from "../../ui";
import { Screen, Section } from "../parts/Layout";
import { Chips } from "../parts/Lists";
import { named, some } from "../words";
import { CategoryDialog } from "./CategoryDialog";
import { ChangeDialog } from "./ChangeDialog";
import { categoriesOf, useRules } from "./inForce";
import { merged } from "./merge";
import { SYSTEM_OPTIONS, SYSTEMS, systemName } from "./systems";

type Open = { dialog: "edit" | "remove" | "systems"; name?: string };

export function Categories() {
  const rules = useRules();
  const [open, setOpen] = useState<Open>();
  const close = () => setOpen(undefined);
  const added = rules.mappings.categories ?? {};
  const isBuiltIn = (name: string) => rules.built_in_categories.includes(name);
  return (
    <Screen
      title="Categories"
      about="What counts as sensitive. Consents and rules withhold by category. The built-in ones come with their own words and codes, to which you can add."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setOpen({ dialog: "edit" })}>
          Add a category
        </Button>
      }
    >
      <Table
        label="Categories"
        rows={categoriesOf(rules)}
        rowKey={(name) => name}
        columns={[
          { header: "Category", cell: (name) => <strong>{named(name)}</strong> },
          {
            header: "Origin",
            cell: (name) =>
              isBuiltIn(name) ? <Badge>Built in</Badge> : <Badge tone="accent">Your own</Badge>,
          },
          { header: "Words you added", cell: (name) => some(added[name]?.terms ?? [], 5) || "–" },
          { header: "Codes you added", cell: (name) => codesIn(added[name]) || "–" },
          {
            header: "Change",
            align: "end",
            cell: (name) => (
              <span class="numeric">
                {added[name] && (
                  <IconButton
                    icon={Trash2}
                    label={`Remove ${isBuiltIn(name) ? "your additions to " : ""}${named(name)}`}
                    onClick={() => setOpen({ dialog: "remove", name })}
                  />
                )}
                <IconButton
                  icon={Pencil}
                  label={`Edit ${named(name)}`}
                  onClick={() => setOpen({ dialog: "edit", name })}
                />
              </span>
            ),
          },
        ]}
      />
      <Trial />
      <Section
        title="Fully mapped code systems"
        about="Where a category is withheld, so is a code that comes with no words, since it could mean anything. List a system here once all its sensitive codes are mapped."
        actions={
          <Button small icon={Pencil} onClick={() => setOpen({ dialog: "systems" })}>
            Edit the list
          </Button>
        }
      >
        <p class="card">{rules.mappings.completeSystems?.map(systemName).join(", ") || "None"}</p>
      </Section>
      {open?.dialog === "edit" && <CategoryDialog name={open.name} onClose={close} />}
      {open?.dialog === "systems" && <CompleteSystems onClose={close} />}
      {open?.dialog === "remove" && (
        <ChangeDialog
          title={`Remove what you added as ${named(open.name ?? "")}`}
          onClose={close}
          propose={({ mappings }) => {
            const kept = Object.entries(mappings.categories ?? {}).filter(([n]) => n !== open.name);
            return { mappings: { ...mappings, categories: Object.fromEntries(kept) } };
          }}
        />
      )}
    </Screen>
  );
}

function Trial() {
  const { version } = useRules();
  const [sample, setSample] = useState({ text: "", system: SYSTEM_OPTIONS[0]?.value, code: "" });
  const body = useSettled(sample);
  const isBlank = !body.text.trim() && !body.code.trim();
  const { data, error } = useLoad(
    async (signal) =>
      isBlank ? undefined : call(api.POST("/api/portal/rules/label", { body, signal })),
    [body, version],
  );
  return (
    <Section title="Try a phrase or a code" about="See which categories it falls in today.">
      <div class="card stack">
        <div class="portal-columns">
          <TextField
            label="Phrase"
            placeholder="Started on sertraline"
            value={sample.text}
            onValue={(text) => setSample({ ...sample, text })}
          />
          <SelectField
            label="Code system"
            options={SYSTEM_OPTIONS}
            value={sample.system ?? ""}
            onValue={(system) => setSample({ ...sample, system })}
          />
          <TextField
            label="Code"
            placeholder="F32.1"
            value={sample.code}
            onValue={(code) => setSample({ ...sample, code })}
          />
        </div>
        <div class="row portal-result" role="status">
          {isBlank && <span class="muted small">Its categories will show here.</span>}
          {error ?? (data?.length === 0 && <Badge>In no category</Badge>)}
          {data?.map((name) => (
            <Badge key={name} tone="warning">
              {named(name)}
            </Badge>
          ))}
        </div>
      </div>
    </Section>
  );
}

function CompleteSystems({ onClose }: { onClose: () => void }) {
  const [original] = useState(useRules().mappings.completeSystems ?? []);
  const [systems, setSystems] = useState(original);
  return (
    <ChangeDialog
      title="Fully mapped code systems"
      onClose={onClose}
      propose={({ mappings }) => ({
        mappings: {
          ...mappings,
          completeSystems: merged(original, systems, mappings.completeSystems),
        },
      })}
    >
      <Chips
        label="The systems' URLs"
        hint="Any code of theirs that is in no category will be released, even with no words."
        suggestions={[...SYSTEMS.keys()]}
        value={systems}
        onValue={setSystems}
      />
    </ChangeDialog>
  );
}

function codesIn({ codes = {}, prefixes = {} }: Schemas["CategoryMapping"] = {}): string {
  const said = (bySystem: typeof codes, noun: string, plural: string) =>
    Object.entries(bySystem).map(([system, { length }]) =>
      counted(length, `${systemName(system)} ${noun}`, `${systemName(system)} ${plural}`),
    );
  return [...said(codes, "code", "codes"), ...said(prefixes, "prefix", "prefixes")].join(", ");
}
