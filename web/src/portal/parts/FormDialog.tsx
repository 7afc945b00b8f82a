import type { ComponentChildren } from "preact";
import { useAction } from "../../api/hooks";
import { Button, Dialog, Notice } from "../../ui";

type Props = {
  title: string;
  /** The label of the button that does it. */
  verb: string;
  /** What it throws is shown beside the buttons, and the form stays as it was filled in. */
  onSubmit: () => Promise<unknown>;
  onClose: () => void;
  onBack?: () => void;
  danger?: boolean;
  disabled?: boolean;
  wide?: boolean;
  children: ComponentChildren;
};

export function FormDialog({ verb, onSubmit, onBack, danger, disabled, ...dialog }: Props) {
  const action = useAction(onSubmit);
  const actions = (
    <>
      {action.error && (
        <div class="portal-fault">
          <Notice tone="danger">{action.error}</Notice>
        </div>
      )}
      <Button onClick={onBack ?? dialog.onClose}>{onBack ? "Back" : "Cancel"}</Button>
      <Button
        type="submit"
        variant={danger ? "danger" : "primary"}
        busy={action.busy}
        disabled={disabled}
      >
        {verb}
      </Button>
    </>
  );
  return <Dialog {...dialog} actions={actions} onSubmit={action.run} />;
}

/** Stops a form's submission with a message, unless the condition holds. */
export function insist(condition: unknown, message: string): asserts condition {
  if (!condition) throw new Error(message);
}
