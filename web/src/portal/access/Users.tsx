import { KeySquare, Pencil, Plus, UsersRound } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, Button, Empty, formatDate, IconButton, Loaded, SearchField, Table } from "../../ui";
import { Screen, TwoLines } from "../parts/Layout";
import { dayOf, forPurposes, named } from "../words";
import { PasswordDialog, UserDialog } from "./UserDialog";

type User = Schemas["User"];
type Open = { dialog: "user"; user?: User } | { dialog: "password"; user: User };

export function Users() {
  const users = useLoad((signal) => call(api.GET("/api/portal/users", { signal })), []);
  const [typed, setTyped] = useState("");
  const [open, setOpen] = useState<Open>();
  const close = () => {
    setOpen(undefined);
    users.reload();
  };
  const fits = ({ name, full_name, role }: User) =>
    `${name} ${full_name} ${role}`.toLowerCase().includes(typed.trim().toLowerCase());
  return (
    <Screen
      title="Users"
      about="Those who sign in with a MedGate password. People who use single sign-on get their role from your identity provider."
      actions={
        <Button variant="primary" icon={Plus} onClick={() => setOpen({ dialog: "user" })}>
          Add a user
        </Button>
      }
    >
      <div class="row portal-finder">
        <SearchField label="Filter by name or role" value={typed} onValue={setTyped} />
      </div>
      <Loaded of={users}>
        {(found) => <UserTable users={found.users.filter(fits)} onOpen={setOpen} />}
      </Loaded>
      {open?.dialog === "user" && <UserDialog user={open.user} onClose={close} />}
      {open?.dialog === "password" && <PasswordDialog user={open.user} onClose={close} />}
    </Screen>
  );
}

function UserTable({ users, onOpen }: { users: User[]; onOpen: (open: Open) => void }) {
  return (
    <Table
      label="Users"
      rows={users}
      rowKey={({ name }) => name}
      empty={
        <div class="card">
          <Empty icon={UsersRound} title="No users to show" />
        </div>
      }
      columns={[
        {
          header: "User",
          cell: ({ name, full_name }) => (
            <TwoLines below={full_name && name}>
              <strong>{full_name || name}</strong>
            </TwoLines>
          ),
        },
        {
          header: "Role",
          cell: ({ role, purposes }) => (
            <TwoLines below={forPurposes(purposes)}>{named(role)}</TwoLines>
          ),
        },
        {
          header: "State",
          cell: ({ disabled }) =>
            disabled ? <Badge>Disabled</Badge> : <Badge tone="success">Active</Badge>,
        },
        { header: "Added", cell: ({ created }) => formatDate(dayOf(created)) },
        {
          header: "Change",
          align: "end",
          cell: (user) => (
            <span class="numeric">
              <IconButton
                icon={KeySquare}
                label={`Set a password for ${user.name}`}
                onClick={() => onOpen({ dialog: "password", user })}
              />
              <IconButton
                icon={Pencil}
                label={`Edit ${user.name}`}
                onClick={() => onOpen({ dialog: "user", user })}
              />
            </span>
          ),
        },
      ]}
    />
  );
}
