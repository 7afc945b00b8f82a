import { useState } from "preact/hooks";
import { api, call } from "../api/client";
import { useAction } from "../api/hooks";
import { Button, Dialog, Notice, TextField } from "../ui";

export function PasswordDialog({ onClose }: { onClose: () => void }) {
  const [current, setCurrent] = useState("");
  const [next, setNext] = useState("");
  const [again, setAgain] = useState("");
  const [changed, setChanged] = useState(false);
  const change = useAction(async () => {
    if (next !== again) throw new Error("The two new passwords differ.");
    await call(api.POST("/api/session/password", { body: { current, new: next } }));
    setChanged(true);
  });
  if (changed) {
    return (
      <Dialog key="done" title="Password changed" onClose={onClose}>
        <p>Your other sessions have ended.</p>
      </Dialog>
    );
  }
  const secret = { type: "password", required: true, autocomplete: "new-password" } as const;
  const action = (
    <Button type="submit" variant="primary" busy={change.busy}>
      Change password
    </Button>
  );
  return (
    <Dialog title="Change your password" onClose={onClose} onSubmit={change.run} actions={action}>
      <TextField
        {...secret}
        label="Current password"
        autocomplete="current-password"
        value={current}
        onValue={setCurrent}
      />
      <TextField {...secret} label="New password" value={next} onValue={setNext} />
      <TextField {...secret} label="New password, again" value={again} onValue={setAgain} />
      {change.error && <Notice tone="danger">{change.error}</Notice>}
    </Dialog>
  );
}
