import { useState } from "preact/hooks";
import { api, call } from "../api/client";
import { useAction } from "../api/hooks";
import { route } from "../route";
import { Button, Notice, TextField, type Tone } from "../ui";
import logo from "./logo.svg";
import { type Session, startOver } from "./session";

const REASONS = new Map<string | undefined, [Tone, string]>([
  ["out", ["success", "You have signed out."]],
  ["idle", ["neutral", "You were signed out after a time without activity."]],
  ["ended", ["neutral", "Your session has ended."]],
  ["link", ["danger", "That sign-in link has expired, or was already used."]],
  ["refused", ["danger", "Single sign-on did not let you in. Try again."]],
  ["no-role", ["danger", "Your account has no role in MedGate. Ask your privacy officer."]],
  ["provider", ["danger", "Single sign-on is not working. Tell your administrator."]],
]);

export function SignIn({ ways: { has_accounts, provider, demo } }: { ways: Session }) {
  const reason = route.value[0] === "signin" ? REASONS.get(route.value[1]) : undefined;
  return (
    <main class="sign-in">
      <div class="card stack">
        <img src={logo} alt="" width="40" height="40" />
        <h1>Sign in to MedGate</h1>
        {reason && <Notice tone={reason[0]}>{reason[1]}</Notice>}
        {provider && (
          <a class={`button ${has_accounts ? "secondary" : "primary"}`} href="signin/oidc">
            Continue with {provider}
          </a>
        )}
        {provider && has_accounts && <p class="sign-in-or muted small">or</p>}
        {has_accounts && <PasswordForm />}
        {demo && (
          <p class="muted">
            Open the link that <code>medgate demo</code> printed. For another, press Enter in its
            terminal.
          </p>
        )}
        {!(demo || has_accounts || provider) && (
          <>
            <p class="muted">There are no accounts yet. To make the first, run on the server:</p>
            <pre>medgate user add NAME --role physician</pre>
          </>
        )}
      </div>
      <p class="muted small">Every access to a patient's record is audited.</p>
    </main>
  );
}

function PasswordForm() {
  const [name, setName] = useState("");
  const [password, setPassword] = useState("");
  const signIn = useAction(async (event: Event) => {
    event.preventDefault();
    await call(api.POST("/api/session", { body: { name, password } }));
    startOver(...(route.value[0] === "signin" ? [] : route.value));
  });
  return (
    <form class="stack" onSubmit={signIn.run}>
      <TextField
        label="User name"
        autocomplete="username"
        autofocus
        required
        value={name}
        onValue={setName}
      />
      <TextField
        label="Password"
        type="password"
        autocomplete="current-password"
        required
        value={password}
        onValue={setPassword}
      />
      {signIn.error && <Notice tone="danger">{signIn.error}</Notice>}
      <Button type="submit" variant="primary" busy={signIn.busy}>
        Sign in
      </Button>
    </form>
  );
}
