import { Activity, ClipboardList, History, MessageSquare, Pill } from "lucide-preact";
import { patientId } from "../place";
import { ask } from "./conversation";
import { model } from "./models";
import { PastConversations } from "./PastConversations";

const STARTERS = [
  { icon: ClipboardList, label: "Pre-visit summary", question: "Give me a pre-visit summary." },
  { icon: History, label: "What changed", question: "What changed since the last visit?" },
  { icon: Activity, label: "Abnormal results", question: "Which results are abnormal?" },
  {
    icon: Pill,
    label: "Medications and allergies",
    question: "List the current medications and allergies.",
  },
];

export function Starters() {
  return (
    <div class="starters">
      <span class="state-icon tone-accent">
        <MessageSquare />
      </span>
      <h2>{patientId.value ? "Ask about this chart" : "Ask about any patient"}</h2>
      <p class="muted">
        {!patientId.value && "Open a chart, or name the patient in your question. "}
        Answers cite the page that each fact comes from. Names, dates and numbers that identify
        someone are replaced before a model sees anything.
      </p>
      {patientId.value && (
        <div class="starter-grid">
          {STARTERS.map(({ icon: Icon, label, question }) => (
            <button key={label} type="button" disabled={!model.value} onClick={() => ask(question)}>
              <Icon />
              {label}
            </button>
          ))}
        </div>
      )}
      <PastConversations recent />
    </div>
  );
}
