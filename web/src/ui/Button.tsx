import type { LucideIcon } from "lucide-preact";
import type { ComponentProps } from "preact";
import { Spinner } from "./States";
import "./button.css";

type Props = ComponentProps<"button"> & {
  variant?: "primary" | "secondary" | "quiet" | "danger";
  icon?: LucideIcon;
  small?: boolean;
  busy?: boolean;
};

export function Button({ variant = "secondary", icon: Icon, small, busy, ...rest }: Props) {
  return (
    <button
      type="button"
      {...rest}
      class={`button ${variant} ${small ? "compact" : ""} ${rest.class ?? ""}`}
      disabled={busy || rest.disabled}
    >
      {busy ? <Spinner /> : Icon && <Icon />}
      {rest.children}
    </button>
  );
}

export function IconButton({ label, ...rest }: Props & { label: string; icon: LucideIcon }) {
  return <Button variant="quiet" {...rest} class="icon-only" aria-label={label} title={label} />;
}
