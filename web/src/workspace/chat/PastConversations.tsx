import { History, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useAction, useLoad } from "../../api/hooks";
import { Button, Empty, formatMoment, IconButton, Loaded, Notice } from "../../ui";
import { patientId } from "../place";
import { conversationId, reopen, startAnew } from "./conversation";

type Props = { recent?: boolean; onOpened?: () => void };

/** The clinician's conversations about the open chart, or about anyone. `recent` gives a few. */
export function PastConversations({ recent, onOpened }: Props) {
  const [doomed, setDoomed] = useState<string>();
  const query = { patient_id: patientId.value, limit: recent ? 3 : 100 };
  const past = useLoad(
    (signal) => call(api.GET("/api/conversations", { params: { query }, signal })),
    [query.patient_id],
  );
  const open = useAction((id: string) => reopen(id).then(onOpened));
  const erase = useAction(async (conversation_id: string) => {
    const params = { path: { conversation_id } };
    await call(api.DELETE("/api/conversations/{conversation_id}", { params }));
    if (conversation_id === conversationId.value) startAnew();
    past.reload();
  });
  if (recent && !past.data?.conversations.length) return null;
  return (
    <div class="past">
      {recent && <h3 class="eyebrow">Recent conversations</h3>}
      {(open.error || erase.error) && <Notice tone="danger">{open.error || erase.error}</Notice>}
      {past.data?.conversations.length === 0 && (
        <Empty icon={History} title="No past conversations">
          Your questions are kept here, encrypted, until they expire.
        </Empty>
      )}
      <Loaded of={past}>
        {({ conversations }) =>
          conversations.map(({ id, title, patients, updated }) => (
            <div key={id} class="past-row">
              <button
                type="button"
                class="list-row grow"
                aria-current={id === conversationId.value}
                onClick={() => open.run(id)}
              >
                <span class="grow">
                  <span class="truncate">{title}</span>
                  <span class="truncate muted small">
                    {[...patients.map(({ name }) => name), formatMoment(updated)].join(" · ")}
                  </span>
                </span>
              </button>
              {doomed === id ? (
                <Button small variant="danger" busy={erase.busy} onClick={() => erase.run(id)}>
                  Delete for good
                </Button>
              ) : (
                !recent && <IconButton icon={Trash2} label="Delete" onClick={() => setDoomed(id)} />
              )}
            </div>
          ))
        }
      </Loaded>
    </div>
  );
}
