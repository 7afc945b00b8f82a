import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { Checkbox, TextField } from "../../ui";
import { FormDialog, insist } from "../parts/FormDialog";
import { type Grant, GrantFields } from "./Grant";

type User = Schemas["User"];

const NOBODY = { name: "", full_name: "", role: "", purposes: [] as string[], disabled: false };

export function UserDialog({ user, onClose }: { user?: User; onClose: () => void }) {
  const [form, setForm] = useState(user ?? NOBODY);
  const [password, setPassword] = useState("");
  const set = (fields: Partial<User> | Grant) => setForm((old) => ({ ...old, ...fields }));
  const save = async () => {
    insist(form.role && form.purposes.length, "Choose a role and at least one purpose.");
    if (user) {
      // Only what was changed here, so that another officer's change stands.
      const changed = Object.entries(form).filter(([key, value]) => user[key as "name"] !== value);
      const asked = { params: { path: { name: user.name } }, body: Object.fromEntries(changed) };
      if (changed.length) await call(api.PATCH("/api/portal/users/{name}", asked));
    } else {
      const { disabled: _, ...body } = { ...form, password };
      await call(api.POST("/api/portal/users", { body }));
    }
    onClose();
  };
  return (
    <FormDialog
      title={user ? `Edit ${user.name}` : "Add a user"}
      verb={user ? "Save" : "Add"}
      onSubmit={save}
      onClose={onClose}
    >
      {!user && (
        <TextField label="User name" required value={form.name} onValue={(name) => set({ name })} />
      )}
      <TextField
        label="Full name"
        value={form.full_name}
        onValue={(full_name) => set({ full_name })}
      />
      <GrantFields grant={form} onValue={set} />
      {user ? (
        <>
          <Checkbox
            label="Disabled: cannot sign in"
            value={form.disabled}
            onValue={(disabled) => set({ disabled })}
          />
          <p class="muted small">Any change signs this user out.</p>
        </>
      ) : (
        <Password value={password} onValue={setPassword} />
      )}
    </FormDialog>
  );
}

export function PasswordDialog({ user, onClose }: { user: User; onClose: () => void }) {
  const [password, setPassword] = useState("");
  const save = async () => {
    const asked = { params: { path: { name: user.name } }, body: { password } };
    await call(api.POST("/api/portal/users/{name}/password", asked));
    onClose();
  };
  return (
    <FormDialog
      title={`Set a password for ${user.name}`}
      verb="Set"
      onSubmit={save}
      onClose={onClose}
    >
      <Password value={password} onValue={setPassword} />
      <p class="muted small">This signs the user out.</p>
    </FormDialog>
  );
}

function Password(props: { value: string; onValue: (value: string) => void }) {
  return (
    <TextField
      label="Password"
      hint="A long phrase is best. They can change it once signed in."
      type="password"
      autocomplete="new-password"
      required
      {...props}
    />
  );
}
