import { Download, ShieldCheck } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, Button, counted, Empty, formatMoment, Loaded, Loading, saveFile } from "../../ui";
import { turns } from "../chat/conversation";
import { eventsOf, type Turn } from "../chat/turn";
import { Tokens } from "./Tokens";

type Sent = Schemas["SentRequests"]["requests"][number];

export function SentBytes({ conversationId, turn }: { conversationId: string; turn: Turn }) {
  const sent = useLoad(
    async (signal) => (turn.running ? undefined : readSent(conversationId, turn, signal)),
    [conversationId, turn.running || turn],
  );
  if (turn.running) return <Loading label="The bytes are listed when the answer ends." />;
  return (
    <Loaded of={sent}>
      {(requests) =>
        requests?.length ? (
          requests.map((request, index) => (
            <Request key={request.audit_id} request={request} number={index + 1} />
          ))
        ) : (
          <Empty icon={ShieldCheck} title="No request is on record for this question" />
        )
      }
    </Loaded>
  );
}

async function readSent(conversation_id: string, turn: Turn, signal: AbortSignal) {
  const path = { conversation_id };
  const past = await call(
    api.GET("/api/conversations/{conversation_id}", { params: { path }, signal }),
  );
  // The server also keeps attempts that "Ask again" has replaced on screen, so count from the end.
  const isAlike = (other: { question: string }) => other.question === turn.question;
  const later = turns.value
    .slice(turns.value.indexOf(turn))
    .filter((one) => isAlike(one) && eventsOf(one, "deidentified_query").length);
  const number = turn.number ?? past.turns.filter(isAlike).at(-later.length)?.number;
  if (number == null) return [];
  const params = { path, query: { turn: number } };
  return (await call(api.GET("/api/conversations/{conversation_id}/sent", { params, signal })))
    .requests;
}

function Request({ request, number }: { request: Sent; number: number }) {
  const [tidy, setTidy] = useState(false);
  const { host, body, size, time, blocked, audit_id } = request;
  const isJson = body.startsWith("{");
  const save = () => saveFile(new Blob([body]), `request-${audit_id}.${isJson ? "json" : "txt"}`);
  return (
    <article class="card stack sent">
      <header class="row">
        <div class="grow">
          <h3>
            Request {number} to {host}
          </h3>
          <p class="muted small">
            {counted(size, "byte")} · {formatMoment(time)} · audit row {audit_id}
          </p>
        </div>
        {blocked && <Badge tone="danger">Blocked: none of it left</Badge>}
        {isJson && (
          <Button small aria-pressed={tidy} onClick={() => setTidy(!tidy)}>
            Indent
          </Button>
        )}
        <Button small icon={Download} onClick={save}>
          Save
        </Button>
      </header>
      <Tokens text={tidy ? JSON.stringify(JSON.parse(body), null, 2) : body} />
    </article>
  );
}
