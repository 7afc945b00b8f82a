import { ShieldCheck, UserRound } from "lucide-preact";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, counted, Spinner } from "../../ui";
import { identifiersOf } from "../patient/patients";
import { openView, patientId } from "../place";
import { Answer } from "./Answer";
import { LOCAL, modelName } from "./models";
import { Prose } from "./Prose";
import { Trouble } from "./Trouble";
import { eventsOf, patientsOf, type Turn } from "./turn";

export function Exchange({ turn, isLast }: { turn: Turn; isLast: boolean }) {
  const [answer] = eventsOf(turn, "final_response");
  const patients = patientsOf(turn);
  const isOfOthers = patients.some((id) => id !== patientId.value);
  return (
    <article class="exchange" aria-busy={turn.running}>
      <p class="question">{turn.question}</p>
      {isOfOthers && patients.map((id) => <About key={id} patient_id={id} />)}
      {turn.running && !answer ? <Progress turn={turn} /> : <Summary turn={turn} />}
      {answer ? <Answer answer={answer} /> : turn.draft && <Prose text={turn.draft} />}
      {!answer && !turn.running && <Trouble turn={turn} isLast={isLast} />}
    </article>
  );
}

/** Names the patients of an answer, when the banner alone would mislead. */
function About(query: { patient_id: string }) {
  const { data } = useLoad(
    (signal) => call(api.GET("/api/chart/banner", { params: { query }, signal })),
    [query.patient_id],
  );
  return (
    <p class="about">
      <Badge tone="warning">
        <UserRound /> About {data ? `${data.name} · ${identifiersOf(data)}` : "another patient"}
      </Badge>
    </p>
  );
}

function Progress({ turn }: { turn: Turn }) {
  const last = turn.events.at(-1);
  let doing = turn.model === LOCAL ? "Reading the chart…" : `Waiting for ${modelName(turn.model)}…`;
  if (!last) doing = "Removing identifiers…";
  else if (turn.draft) doing = "Writing…";
  else if (last.type === "gatekeeper_query") doing = `Looking up: ${last.content}`;
  else if (last.type === "web_search_query") doing = `Searching the web: ${last.content}`;
  return (
    <p class="steps" role="status">
      <Spinner />
      <span class="truncate">{doing}</span>
    </p>
  );
}

function Summary({ turn }: { turn: Turn }) {
  if (!eventsOf(turn, "deidentified_query").length) return null;
  const lookups = eventsOf(turn, "gatekeeper_query").length;
  const searches = eventsOf(turn, "web_search_query").length;
  const steps = [
    turn.model === LOCAL ? "Answered inside MedGate" : "Sent de-identified",
    lookups && counted(lookups, "chart lookup"),
    searches && counted(searches, "web search", "web searches"),
  ];
  return (
    <button type="button" class="steps" onClick={() => openView("cloud")}>
      <ShieldCheck />
      {steps.filter(Boolean).join(" · ")}
    </button>
  );
}
