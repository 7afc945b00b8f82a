import { History, Plus } from "lucide-preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { Button, Dialog } from "../../ui";
import { Composer } from "./Composer";
import { isRunning, startAnew, turns } from "./conversation";
import { Exchange } from "./Exchange";
import { PastConversations } from "./PastConversations";
import { Starters } from "./Starters";
import "./chat.css";
import "./answer.css";

export function Chat({ hidden }: { hidden: boolean }) {
  const [browsing, setBrowsing] = useState(false);
  const close = () => setBrowsing(false);
  return (
    <section class="chat" aria-label="Conversation" hidden={hidden}>
      <header>
        <h2 class="grow">Conversation</h2>
        <Button small variant="quiet" icon={History} onClick={() => setBrowsing(true)}>
          Past
        </Button>
        <Button
          small
          variant="quiet"
          icon={Plus}
          disabled={!turns.value.length}
          onClick={startAnew}
        >
          New
        </Button>
      </header>
      <Thread browsing={browsing} />
      <Composer />
      {browsing && (
        <Dialog title="Past conversations" onClose={close}>
          <PastConversations onOpened={close} />
        </Dialog>
      )}
    </section>
  );
}

function Thread({ browsing }: { browsing: boolean }) {
  const thread = useRef<HTMLElement>(null);
  const all = turns.value;
  // A new question goes to the top and stays there, so that its answer is read from the start.
  useLayoutEffect(() => {
    thread.current?.querySelector(".exchange:last-of-type")?.scrollIntoView();
  }, [all.length]);
  return (
    <section ref={thread} class="thread" aria-label="Questions and answers" tabIndex={0}>
      {all.map((turn, index) => (
        <Exchange key={index} turn={turn} isLast={index === all.length - 1} />
      ))}
      {!all.length && <Starters listPast={!browsing} />}
      <p class="visually-hidden" role="status">
        {all.length > 0 && !isRunning.value && "The reply has ended."}
      </p>
    </section>
  );
}
