import { useEffect, useState } from "preact/hooks";
import { Button, counted, Dialog } from "../ui";
import { refreshSession, session, signOut } from "./session";

const ACTIVITY = ["pointerdown", "keydown", "wheel"];
const WARNING_SECONDS = 60;

// In storage, so that work in one tab keeps the others signed in.
const noteActivity = () => localStorage.setItem("active", String(Date.now()));
const secondsIdle = () => (Date.now() - Number(localStorage.getItem("active"))) / 1000;

/** Keeps the session alive while someone works, and clears the screen once they have left. */
export function IdleGuard({ idleSeconds }: { idleSeconds: number }) {
  const [secondsLeft, setSecondsLeft] = useState<number>();
  useEffect(() => {
    const warning = Math.min(WARNING_SECONDS, idleSeconds / 4);
    let toldServer = Date.now();
    const onActivity = () => {
      if (secondsIdle() >= idleSeconds) return;
      noteActivity();
      if (Date.now() - toldServer < warning * 500) return;
      toldServer = Date.now();
      // If the server cannot be reached, the next real request says so.
      refreshSession().catch(() => {});
    };
    const clock = setInterval(() => {
      // The server counts from its last request, and may stop early, so we stop a little sooner.
      const left = Math.ceil(idleSeconds - warning - secondsIdle());
      setSecondsLeft(left <= warning ? left : undefined);
      if (left > 0) return;
      clearInterval(clock);
      // Even with no server to tell, the chart leaves the screen.
      const known = session.value;
      signOut("idle").catch(() => {
        session.value = known && { ...known, user: null };
      });
    }, 1000);
    noteActivity();
    for (const name of ACTIVITY) addEventListener(name, onActivity, { capture: true });
    return () => {
      clearInterval(clock);
      for (const name of ACTIVITY) removeEventListener(name, onActivity, { capture: true });
    };
  }, [idleSeconds]);

  if (secondsLeft === undefined) return null;
  const stay = () => {
    noteActivity();
    setSecondsLeft(undefined);
  };
  const action = (
    <Button variant="primary" type="submit">
      Stay signed in
    </Button>
  );
  return (
    <Dialog title="Are you still there?" onClose={stay} onSubmit={stay} actions={action}>
      <p>To protect patient records, you will be signed out in {counted(secondsLeft, "second")}.</p>
    </Dialog>
  );
}
