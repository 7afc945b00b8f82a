import { Pencil, Plus, ShieldOff, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { go, route } from "../../route";
import { Badge, Button, counted, Empty, IconButton, Table, type Tone } from "../../ui";
import { Facts, Screen, TwoLines } from "../parts/Layout";
import { forPurposes, inSentence, listed, named, some, spaced } from "../words";
import { ChangeDialog } from "./ChangeDialog";
import { Warnings } from "./Changes";
import { namesIn, useRules } from "./inForce";
import { NamesDialog } from "./NamesDialog";
import { RuleDialog } from "./RuleDialog";

type Rule = Schemas["Rule"];

const EFFECTS: Record<Rule["effect"], [string, Tone]> = {
  allow: ["Allow", "success"],
  filter: ["Limit", "accent"],
  deny: ["Deny", "danger"],
};

export function Policy() {
  const { policy, version, warnings } = useRules();
  const [open, setOpen] = useState<"names" | "new" | Rule>();
  const editing = policy.rules.find(({ id }) => id === route.value[1]);
  const close = () => setOpen(undefined);
  const optIns = (policy.optIn ?? []).map(({ category, exceptPurposes: except }) =>
    except?.length ? `${named(category)} (except for ${listed(except)})` : named(category),
  );
  return (
    <Screen
      title="Policy"
      about={`For each type of record, the first rule that fits the caller decides. What no rule allows is denied. ${version ? `Version ${version}` : "The default"} is in force.`}
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setOpen("new")}>
          Add a rule
        </Button>
      }
    >
      <Warnings warnings={warnings} />
      <div class="card portal-heading">
        <Facts
          of={{
            Roles: listed(policy.roles) || "None",
            Purposes: listed(policy.purposes) || "None",
            "Needs opt-in": optIns.join("; ") || "Nothing",
          }}
        />
        <Button small icon={Pencil} onClick={() => setOpen("names")}>
          Edit these
        </Button>
      </div>
      <RuleTable rules={policy.rules} onRemove={setOpen} />
      {editing && <RuleDialog key={editing.id} rule={editing} onClose={() => go("policy")} />}
      {open === "new" && <RuleDialog onClose={close} />}
      {open === "names" && <NamesDialog onClose={close} />}
      {typeof open === "object" && (
        <ChangeDialog
          title={`Remove the rule ${open.id}`}
          onClose={close}
          propose={({ policy }) => ({
            policy: { ...policy, rules: policy.rules.filter(({ id }) => id !== open.id) },
          })}
        />
      )}
    </Screen>
  );
}

function RuleTable({ rules, onRemove }: { rules: Rule[]; onRemove: (rule: Rule) => void }) {
  return (
    <Table
      label="Rules"
      rows={rules}
      rowKey={({ id }) => id}
      empty={
        <Empty icon={ShieldOff} title="There are no rules">
          Every request is denied until you add one.
        </Empty>
      }
      columns={[
        { header: "#", cell: (rule) => <span class="muted">{rules.indexOf(rule) + 1}</span> },
        {
          header: "Rule",
          cell: ({ id, description }) => (
            <TwoLines below={description}>
              <strong>{id}</strong>
            </TwoLines>
          ),
        },
        { header: "Who", cell: (rule) => <Who {...rule} /> },
        {
          header: "Record types",
          cell: ({ resourceType }) =>
            some(namesIn(resourceType).map(spaced), 2).replace("*", "All"),
        },
        {
          header: "Effect",
          cell: (rule) => (
            <TwoLines below={limits(rule)}>
              <Badge tone={EFFECTS[rule.effect][1]}>{EFFECTS[rule.effect][0]}</Badge>
            </TwoLines>
          ),
        },
        {
          header: "Change",
          align: "end",
          cell: (rule) => (
            <span class="numeric">
              <IconButton
                icon={Pencil}
                label={`Edit ${rule.id}`}
                onClick={() => go("policy", rule.id)}
              />
              <IconButton
                icon={Trash2}
                label={`Remove ${rule.id}`}
                onClick={() => onRemove(rule)}
              />
            </span>
          ),
        },
      ]}
    />
  );
}

function Who({ role, purpose, destination, tenant }: Rule) {
  const roles = namesIn(role);
  const where = destination === "*" ? "" : `, ${destination} only`;
  const tenants = namesIn(tenant).includes("*") ? "" : `, in tenant ${namesIn(tenant).join(", ")}`;
  return (
    <TwoLines below={forPurposes(namesIn(purpose)) + where + tenants}>
      {roles.includes("*") ? "Any role" : listed(roles)}
    </TwoLines>
  );
}

function limits(rule: Rule): string {
  const masks = Object.keys(rule.maskFields ?? {}).length;
  return [
    rule.allowFields && `keeps ${counted(rule.allowFields.length, "field")}`,
    rule.redactFields?.length && `removes ${counted(rule.redactFields.length, "field")}`,
    masks && `masks ${counted(masks, "field")}`,
    rule.denyIfCategory?.length && `withholds ${rule.denyIfCategory.map(inSentence).join(", ")}`,
    rule.deidentify !== "none" && "de-identifies",
    rule.breakGlass && "may break the glass",
  ]
    .filter(Boolean)
    .join(", ");
}
