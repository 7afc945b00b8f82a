import { ArrowLeftRight, ChevronDown, KeyRound, LogOut, Moon, Sun } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, call } from "../api/client";
import { useAction } from "../api/hooks";
import { href } from "../route";
import { asWords, Badge, Button, IconButton, Notice } from "../ui";
import logo from "./logo.svg";
import { PasswordDialog } from "./PasswordDialog";
import { signOut, startOver, type User } from "./session";
import { isDark, switchTheme } from "./theme";

type Props = { user: User; demo: boolean; children: ComponentChildren };

export function TopBar({ user, demo, children }: Props) {
  const other = user.persona === "officer" ? "clinician" : "officer";
  const become = useAction(async () => {
    await call(api.POST("/api/session/persona", { body: { persona: other } }));
    startOver();
  });
  return (
    <header class="top-bar">
      <div class="top-bar-side">
        <a class="brand" href={href()}>
          <img src={logo} alt="" width="24" height="24" />
          MedGate
        </a>
        {demo && <Badge tone="warning">Synthetic patients</Badge>}
      </div>
      {children}
      <div class="top-bar-side">
        {become.error && <Notice tone="danger">{become.error}</Notice>}
        {demo && (
          <Button variant="quiet" icon={ArrowLeftRight} busy={become.busy} onClick={become.run}>
            {other === "officer" ? "Switch to privacy officer" : "Switch to clinician"}
          </Button>
        )}
        <IconButton
          icon={isDark.value ? Sun : Moon}
          label={isDark.value ? "Use the light theme" : "Use the dark theme"}
          onClick={switchTheme}
        />
        <Account user={user} />
      </div>
    </header>
  );
}

function Account({ user }: { user: User }) {
  const [changing, setChanging] = useState(false);
  const leave = useAction(() => signOut("out"));
  return (
    <>
      <Button variant="quiet" popovertarget="account">
        <span class="visually-hidden">Account</span>
        <span class="avatar" aria-hidden="true">
          {[...user.name][0]?.toUpperCase()}
        </span>
        <span class="account-name truncate">{user.name}</span>
        <ChevronDown />
      </Button>
      <div id="account" class="account-menu" popover="auto">
        <p>
          <strong>{user.name}</strong>
          <br />
          <span class="muted small">
            {asWords(user.role)}
            {user.workspace && ` · for ${user.purpose}`}
          </span>
        </p>
        {user.has_password && (
          <button type="button" class="list-row" onClick={() => setChanging(true)}>
            <KeyRound /> Change password
          </button>
        )}
        <button type="button" class="list-row" onClick={leave.run}>
          <LogOut /> Sign out
        </button>
        {leave.error && <Notice tone="danger">{leave.error}</Notice>}
      </div>
      {changing && <PasswordDialog onClose={() => setChanging(false)} />}
    </>
  );
}
