/** One question, and what its events add up to. */

import type { Schemas } from "../../api/client";

export type ChatEvent = Schemas["PastQuestion"]["events"][number];
export type Citation = Schemas["FinalResponse"]["citations"][number];
type EventOf<Type> = Extract<ChatEvent, { type: Type }>;

export type Turn = {
  question: string;
  model: string;
  /** All but the chunks. */
  events: ChatEvent[];
  /** The reply so far: restored for the clinician, and as the model wrote it. */
  draft: string;
  written: string;
  running: boolean;
  /** Why the server gave no stream, or why the stream broke. */
  refusal?: string;
  withheld?: boolean;
  /** The server's number for a past question. */
  number?: number | null;
};

export function newTurn(question: string, model: string): Turn {
  return { question, model, events: [], draft: "", written: "", running: false };
}

export function withEvent(turn: Turn, event: ChatEvent): Turn {
  if (event.type === "cloud_response_chunk") {
    return { ...turn, draft: turn.draft + event.restored, written: turn.written + event.content };
  }
  // What a model says before it calls a tool is not its answer.
  const isCall = event.type === "gatekeeper_query" || event.type === "web_search_query";
  return { ...turn, ...(isCall && { draft: "", written: "" }), events: [...turn.events, event] };
}

export function eventsOf<Type extends ChatEvent["type"]>(turn: Turn, type: Type): EventOf<Type>[] {
  return turn.events.filter((event): event is EventOf<Type> => event.type === type);
}

export function patientsOf(turn: Turn): string[] {
  return eventsOf(turn, "deidentified_query")[0]?.patient_ids ?? [];
}
