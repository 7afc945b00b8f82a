import { ArrowUp, Square } from "lucide-preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useLoad } from "../../api/hooks";
import { Button, IconButton, Select } from "../../ui";
import { patientId } from "../place";
import { ask, conversationId, isRunning, stop, turns, unsent } from "./conversation";
import { chooseModel, LOCAL, loadModels, model, models } from "./models";

export function Composer() {
  const area = useRef<HTMLTextAreaElement>(null);
  const offer = useLoad(loadModels, []);
  const canSend = unsent.value.trim() !== "" && !isRunning.value && !offer.loading;
  useLayoutEffect(() => {
    if (!area.current) return;
    area.current.style.height = "";
    if (unsent.value) area.current.style.height = `${area.current.scrollHeight}px`;
  }, [unsent.value]);
  useLayoutEffect(() => {
    // On a tablet, focus would raise the keyboard over the chart.
    if (matchMedia("(pointer: fine)").matches) area.current?.focus();
  }, [patientId.value, turns.value.length]);

  const send = (event: Event) => {
    event.preventDefault();
    if (!canSend) return;
    ask(unsent.value.trim());
    unsent.value = "";
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Enter" && !event.shiftKey && !event.isComposing) send(event);
    if (event.key === "Escape") stop();
  };
  const options = models.value.map(({ id, name, available }) => ({
    value: id,
    label: available ? name : `${name} (not set up)`,
    disabled: !available,
  }));
  return (
    <form class="composer" onSubmit={send}>
      <textarea
        ref={area}
        rows={2}
        aria-label="Question"
        placeholder={invitation()}
        spellcheck={false}
        value={unsent.value}
        onInput={(event) => {
          unsent.value = event.currentTarget.value;
        }}
        onKeyDown={onKeyDown}
      />
      <div class="composer-foot">
        {offer.error ? (
          <Button small variant="danger" onClick={offer.reload}>
            The models did not load. Try again
          </Button>
        ) : (
          <Select
            aria-label="Model"
            options={options}
            value={model.value?.id ?? ""}
            onValue={chooseModel}
          />
        )}
        <span class="muted small grow truncate">
          {model.value?.id === LOCAL ? "Nothing leaves MedGate" : "Identifiers are removed first"}
        </span>
        {isRunning.value ? (
          <IconButton key="stop" variant="secondary" icon={Square} label="Stop" onClick={stop} />
        ) : (
          <IconButton
            type="submit"
            variant="primary"
            icon={ArrowUp}
            label="Ask"
            disabled={!canSend}
          />
        )}
      </div>
    </form>
  );
}

function invitation(): string {
  if (conversationId.value) return "Ask a follow-up…";
  return patientId.value ? "Ask about this patient…" : "Ask about a patient by name or MRN…";
}
