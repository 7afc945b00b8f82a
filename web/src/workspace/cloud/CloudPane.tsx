import { ArrowDownLeft, ArrowUpRight, Cloud } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { asWords, Button, counted, Empty, Notice, Select } from "../../ui";
import { conversationId, turns } from "../chat/conversation";
import { LOCAL, modelName } from "../chat/models";
import { type ChatEvent, eventsOf, type Turn } from "../chat/turn";
import { SentBytes } from "./SentBytes";
import { Tokens } from "./Tokens";
import "./cloud.css";

export function CloudPane() {
  const asked = turns.value.filter((turn) => eventsOf(turn, "deidentified_query").length);
  const [picked, setPicked] = useState({ among: 0, index: 0 });
  const [raw, setRaw] = useState(false);
  const index = picked.among === asked.length ? picked.index : asked.length - 1;
  const turn = asked[index];
  if (!turn || !conversationId.value) {
    return (
      <Empty icon={Cloud} title="Nothing has been sent">
        Ask a question, and this shows what the model was given: each message with its identifiers
        replaced, and the exact bytes that left.
      </Empty>
    );
  }
  const options = asked.map(({ question }, at) => ({
    value: String(at),
    label: `${at + 1}. ${question.slice(0, 90)}`,
  }));
  return (
    <>
      <div class="toolbar cloud-tools">
        <Select
          aria-label="Which question"
          options={options}
          value={String(index)}
          onValue={(at) => setPicked({ among: asked.length, index: Number(at) })}
        />
        <Button aria-pressed={!raw} onClick={() => setRaw(false)}>
          Rounds
        </Button>
        <Button aria-pressed={raw} onClick={() => setRaw(true)}>
          Exact bytes
        </Button>
      </div>
      <section class="pane-body" aria-label="What was sent" tabIndex={0}>
        {raw ? (
          <SentBytes conversationId={conversationId.value} turn={turn} />
        ) : (
          <Rounds turn={turn} />
        )}
      </section>
    </>
  );
}

function Rounds({ turn }: { turn: Turn }) {
  const isLocal = turn.model === LOCAL;
  const model = isLocal ? "a model" : modelName(turn.model);
  return (
    <>
      {isLocal && (
        <Notice tone="success">
          No language model was used, so nothing was sent anywhere. These are the steps that it took
          here.
        </Notice>
      )}
      <ol class="plain rounds">
        {turn.events.map((event, index) => (
          <Round key={index} event={event} model={model} isLocal={isLocal} />
        ))}
        {turn.written && !isLocal && (
          <Step title={`${model} answered, before names were restored`} text={turn.written} />
        )}
      </ol>
    </>
  );
}

function Round({ event, model, isLocal }: { event: ChatEvent; model: string; isLocal: boolean }) {
  const to = isLocal ? "" : `, sent to ${model}`;
  switch (event.type) {
    case "deidentified_query":
      return (
        <Step out title={`Your question, de-identified${to}`} text={event.content}>
          {Object.entries(event.token_summary).map(([token, kind]) => (
            <span key={token}>
              <code class="token">{token}</code> {asWords(kind)}
            </span>
          ))}
        </Step>
      );
    case "gatekeeper_query": {
      const asks = isLocal ? "The gatekeeper was asked" : `${model} asked the gatekeeper`;
      return <Step round={event.turn} title={asks} text={event.content} />;
    }
    case "gatekeeper_response":
      return (
        <Step out round={event.turn} title={`The gatekeeper's reply${to}`} text={event.content} />
      );
    case "web_search_query":
      return <Step out round={event.turn} title="Sent to the search engine" text={event.content} />;
    case "web_search_result": {
      const title = `${counted(event.num_results, "web result")}${to}`;
      return <Step out round={event.turn} title={title} text={event.content} />;
    }
    default:
      return null;
  }
}

type StepProps = {
  title: string;
  text: string;
  round?: number;
  /** It goes out from MedGate, and does not come in. */
  out?: boolean;
  children?: ComponentChildren[];
};

function Step({ title, text, round, out, children }: StepProps) {
  return (
    <li>
      <span class={`round-mark ${out ? "tone-accent" : "tone-neutral"}`}>
        {out ? <ArrowUpRight /> : <ArrowDownLeft />}
      </span>
      <h3>
        {title} {round && <span class="muted small">Round {round}</span>}
      </h3>
      <div class="card">
        <Tokens text={text} />
        {!!children?.length && <p class="row muted small token-key">{children}</p>}
      </div>
    </li>
  );
}
