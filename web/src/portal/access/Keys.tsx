import { Copy, KeyRound, Plus } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import {
  Badge,
  Button,
  Checkbox,
  counted,
  Dialog,
  Empty,
  formatDate,
  Loaded,
  Notice,
  Table,
} from "../../ui";
import { FormDialog } from "../parts/FormDialog";
import { Screen, TwoLines } from "../parts/Layout";
import { dayOf, forPurposes, named } from "../words";
import { KeyDialog } from "./KeyDialog";

type Key = Schemas["KeyOnRecord"];

export function Keys() {
  const keys = useLoad((signal) => call(api.GET("/api/portal/keys", { signal })), []);
  const [open, setOpen] = useState<"new" | Key>();
  const [secret, setSecret] = useState("");
  const [showsEnded, setShowsEnded] = useState(false);
  const close = () => {
    setOpen(undefined);
    keys.reload();
  };
  return (
    <Screen
      title="Keys"
      about="A key lets an agent or a program call MedGate in one role, over MCP or REST."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setOpen("new")}>
          Create a key
        </Button>
      }
    >
      <Checkbox label="Show revoked and expired keys" value={showsEnded} onValue={setShowsEnded} />
      <Loaded of={keys}>
        {(all) => (
          <KeyTable keys={all.filter((key) => showsEnded || !endOf(key))} onRevoke={setOpen} />
        )}
      </Loaded>
      {open === "new" && <KeyDialog onIssued={setSecret} onClose={close} />}
      {typeof open === "object" && <Revoke of={open} onClose={close} />}
      {secret && !open && <Secret secret={secret} onClose={() => setSecret("")} />}
    </Screen>
  );
}

function KeyTable({ keys, onRevoke }: { keys: Key[]; onRevoke: (key: Key) => void }) {
  const day = (seconds: number | null) => (
    <span class="numeric">{formatDate(dayOf(seconds)) || "Never"}</span>
  );
  return (
    <Table
      label="Keys"
      rows={keys}
      rowKey={({ id }) => id}
      empty={
        <div class="card">
          <Empty icon={KeyRound} title="No key is in use">
            Give each agent a key of its own, so that the audit log can tell them apart.
          </Empty>
        </div>
      }
      columns={[
        {
          header: "Holder",
          cell: ({ id, subject }) => (
            <TwoLines below={id}>
              <strong>{subject}</strong>
            </TwoLines>
          ),
        },
        {
          header: "Role",
          cell: (key) => <TwoLines below={forPurposes(key.purposes)}>{named(key.role)}</TwoLines>,
        },
        {
          header: "Reach",
          cell: ({ destination, patient_count: count }) => (
            <TwoLines below={count === null ? "Every patient" : counted(count, "patient")}>
              {named(destination)}
            </TwoLines>
          ),
        },
        { header: "Created", cell: ({ created }) => day(created) },
        { header: "Expires", cell: ({ expires }) => day(expires) },
        {
          header: "Change",
          align: "end",
          cell: (key) =>
            endOf(key) ? (
              <Badge>{endOf(key)}</Badge>
            ) : (
              <Button small variant="danger" onClick={() => onRevoke(key)}>
                Revoke
              </Button>
            ),
        },
      ]}
    />
  );
}

function Revoke({ of: key, onClose }: { of: Key; onClose: () => void }) {
  const revoke = async () => {
    const params = { path: { key_id: key.id } };
    await call(api.POST("/api/portal/keys/{key_id}/revoke", { params }));
    onClose();
  };
  return (
    <FormDialog title="Revoke this key?" verb="Revoke" danger onSubmit={revoke} onClose={onClose}>
      <p>
        <strong>{key.subject}</strong> loses its access at once. This cannot be undone.
      </p>
    </FormDialog>
  );
}

function Secret({ secret, onClose }: { secret: string; onClose: () => void }) {
  const [isCopied, setCopied] = useState(false);
  const copy = useAction(async () => {
    await navigator.clipboard.writeText(secret);
    setCopied(true);
  });
  const actions = (
    <>
      <Button icon={Copy} onClick={copy.run}>
        {isCopied ? "Copied" : "Copy"}
      </Button>
      <Button variant="primary" onClick={onClose}>
        Done
      </Button>
    </>
  );
  return (
    <Dialog title="The new key" actions={actions} onClose={onClose}>
      <pre class="card portal-secret">{secret}</pre>
      <Notice tone="warning">Copy it now. MedGate cannot show it again.</Notice>
      {copy.error && <Notice tone="danger">Select the key, and copy it by hand.</Notice>}
    </Dialog>
  );
}

function endOf({ revoked, expires }: Key): string | undefined {
  if (revoked) return "Revoked";
  return expires && expires * 1000 <= Date.now() ? "Expired" : undefined;
}
