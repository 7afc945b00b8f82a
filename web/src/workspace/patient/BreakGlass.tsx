import { Lock, Siren } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useAction } from "../../api/hooks";
import { go } from "../../route";
import { session } from "../../shell/session";
import { Button, Dialog, Empty, Notice, TextArea } from "../../ui";

type Props = { patientId: string; onOpened: () => void };

export function BreakGlassDialog({
  patientId,
  onOpened,
  onClose,
}: Props & { onClose: () => void }) {
  const [reason, setReason] = useState("");
  const open = useAction(async () => {
    await call(api.POST("/api/break-glass", { body: { patient_id: patientId, reason } }));
    onClose();
    onOpened();
  });
  const actions = (
    <>
      <Button onClick={onClose}>Cancel</Button>
      <Button type="submit" variant="danger" icon={Siren} busy={open.busy}>
        Break the glass
      </Button>
    </>
  );
  return (
    <Dialog title="Emergency access" onClose={onClose} onSubmit={open.run} actions={actions}>
      <p>
        This sets the patient's consent restrictions aside, for you alone and for a limited time. A
        privacy officer will review it.
      </p>
      <TextArea label="Reason" required value={reason} onValue={setReason} />
      {open.error && <Notice tone="danger">{open.error}</Notice>}
    </Dialog>
  );
}

export function ClosedChart(props: Props) {
  const [asking, setAsking] = useState(false);
  const actions = (
    <div class="row">
      <Button onClick={() => go()}>Back to the patients</Button>
      {session.value?.user?.may_break_glass && (
        <Button variant="danger" icon={Siren} onClick={() => setAsking(true)}>
          Emergency access
        </Button>
      )}
    </div>
  );
  return (
    <>
      <Empty icon={Lock} title="This chart cannot be opened" action={actions}>
        There is no such patient, or their chart is not open to you.
      </Empty>
      {asking && <BreakGlassDialog {...props} onClose={() => setAsking(false)} />}
    </>
  );
}
