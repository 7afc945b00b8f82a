import { X } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { IconButton } from "./Button";
import "./dialog.css";

type Props = {
  title: string;
  onClose: () => void;
  /** Called when a submit button among the actions, or Enter, is pressed. */
  onSubmit?: () => void;
  actions?: ComponentChildren;
  wide?: boolean;
  children: ComponentChildren;
};

/** A modal dialog, open for as long as it is rendered. */
export function Dialog({ title, onClose, onSubmit, actions, wide, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const opener = document.activeElement as HTMLElement | null;
    dialog.current?.showModal();
    return () => queueMicrotask(() => opener?.focus());
  }, []);
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit?.();
  };
  return (
    <dialog
      ref={dialog}
      class={wide ? "dialog wide" : "dialog"}
      aria-labelledby={titleId}
      onClose={onClose}
    >
      <form onSubmit={submit}>
        <h2 id={titleId}>{title}</h2>
        <div class="dialog-body stack">{children}</div>
        {actions && <div class="dialog-actions row">{actions}</div>}
        <IconButton icon={X} label="Close" onClick={onClose} />
      </form>
    </dialog>
  );
}
