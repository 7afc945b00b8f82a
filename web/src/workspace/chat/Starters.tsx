import {
  Activity,
  ClipboardList,
  History,
  MessageSquare,
  Pill,
  Stethoscope,
  Users,
} from "lucide-preact";
import { session } from "../../shell/session";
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

const IN_THE_DEMO = [
  {
    icon: Stethoscope,
    label: "John Smith's headaches",
    question: "Tell me about John Smith, he's been having headaches",
  },
  { icon: Users, label: "Two Robert Garcias", question: "What is Robert Garcia taking?" },
];

export function Starters({ listPast }: { listPast: boolean }) {
  const starters = patientId.value ? STARTERS : session.value?.demo && IN_THE_DEMO;
  return (
    <div class="starters">
      <span class="state-icon">
        <MessageSquare />
      </span>
      <h2>{patientId.value ? "Ask about this chart" : "Ask about any patient"}</h2>
      <p class="muted">
        {!patientId.value && "Open a chart, or name the patient in your question. "}
        Answers cite the page that each fact comes from. Identifiers are replaced before anything
        goes to a model.
      </p>
      {starters && (
        <div class="starter-grid">
          {starters.map(({ icon: Icon, label, question }) => (
            <button key={label} type="button" disabled={!model.value} onClick={() => ask(question)}>
              <Icon />
              {label}
            </button>
          ))}
        </div>
      )}
      {listPast && <PastConversations recent />}
    </div>
  );
}
