/** Who is signed in. */

import { signal } from "@preact/signals";
import { api, call, type Schemas } from "../api/client";
import { href } from "../route";

export type Session = Schemas["Session"];
export type User = Schemas["SignedIn"];

export const session = signal<Session>();

export async function refreshSession(): Promise<Session> {
  const now = await call(api.GET("/api/session"));
  const before = session.value?.user;
  // Another tab may have signed out, or in as someone else.
  if (before && before.subject !== now.user?.subject) startOver("signin", "ended");
  else session.value = now;
  return now;
}

export async function signOut(reason: "out" | "idle"): Promise<void> {
  await call(api.DELETE("/api/session"));
  startOver("signin", reason);
}

/** Loading the page again is the one sure way to leave nothing of a chart in its memory. */
export function startOver(...at: string[]): void {
  session.value = undefined;
  history.replaceState(null, "", href(...at));
  location.reload();
}

api.use({
  onResponse({ response }) {
    if (response.status === 401 && session.value?.user) startOver("signin", "ended");
  },
});
