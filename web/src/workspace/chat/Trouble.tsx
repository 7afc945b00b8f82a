import { ChevronRight, RotateCw } from "lucide-preact";
import type { Schemas } from "../../api/client";
import { Button, Notice } from "../../ui";
import { identifiersOf } from "../patient/patients";
import { patientId } from "../place";
import { askAgain } from "./conversation";
import { eventsOf, type Turn } from "./turn";

/** Why a question has no answer, and what to do about it. */
export function Trouble({ turn, isLast }: { turn: Turn; isLast: boolean }) {
  const [failure] = eventsOf(turn, "error");
  const problem = failure?.doubt ?? failure?.content ?? turn.refusal;
  if (failure?.candidates.length && isLast) {
    return <Chooser problem={problem} candidates={failure.candidates} />;
  }
  const doubted = failure?.doubt ? patientId.value : undefined;
  const unanswered = turn.withheld
    ? "The record or a consent has changed since this was answered, so it is no longer shown."
    : "Stopped before the answer was complete.";
  return (
    <>
      <Notice tone={problem ? "danger" : "neutral"}>{problem ?? unanswered}</Notice>
      {isLast && (
        <div class="row">
          <Button small icon={RotateCw} onClick={() => askAgain(doubted)}>
            {doubted ? "Ask about the open chart" : "Ask again"}
          </Button>
        </div>
      )}
    </>
  );
}

function Chooser({
  problem,
  candidates,
}: {
  problem?: string;
  candidates: Schemas["Candidate"][];
}) {
  return (
    <fieldset class="chooser" aria-label="Choose the patient">
      <Notice tone="warning">
        <strong>Which patient do you mean?</strong> {problem} Nothing has been sent.
      </Notice>
      {candidates.map((candidate) => (
        <button
          key={candidate.patient_id}
          type="button"
          class="list-row"
          onClick={() => askAgain(candidate.patient_id)}
        >
          <span class="grow">
            <strong>{candidate.name}</strong>
            <br />
            <span class="muted">{identifiersOf(candidate)}</span>
          </span>
          <ChevronRight />
        </button>
      ))}
    </fieldset>
  );
}
