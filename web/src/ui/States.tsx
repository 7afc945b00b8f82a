import { CircleAlert, CircleCheck, Info, type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import "./states.css";

export type Tone = "neutral" | "accent" | "success" | "warning" | "danger";
type Toned = { tone?: Tone; children: ComponentChildren };

const ICONS = {
  neutral: Info,
  accent: Info,
  success: CircleCheck,
  warning: TriangleAlert,
  danger: CircleAlert,
};

export function Badge({ tone = "neutral", children }: Toned) {
  return <span class={`badge tone-${tone}`}>{children}</span>;
}

export function Notice({ tone = "neutral", children }: Toned) {
  const Icon = ICONS[tone];
  return (
    <div class={`notice tone-${tone}`} role={tone === "danger" ? "alert" : "status"}>
      <Icon />
      <div class="grow">{children}</div>
    </div>
  );
}

export function Spinner() {
  return <span class="spinner" aria-hidden="true" />;
}

export function Loading({ label = "Loading…" }: { label?: string }) {
  return (
    <div class="state loading" role="status">
      <Spinner />
      <p>{label}</p>
    </div>
  );
}

type EmptyProps = {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
  action?: ComponentChildren;
};

export function Empty({ icon: Icon, title, children, action }: EmptyProps) {
  return (
    <div class="state">
      <span class="state-icon">
        <Icon />
      </span>
      <strong>{title}</strong>
      {children && <p>{children}</p>}
      {action}
    </div>
  );
}
