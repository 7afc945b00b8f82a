/** The conversation on screen. The banner always names a patient whom it is now about. */

import { batch, computed, effect, signal, untracked } from "@preact/signals";
import { api, call, messageOf } from "../../api/client";
import { openPatient, patientId, view } from "../place";
import { LOCAL, model } from "./models";
import { streamAnswer } from "./stream";
import { type ChatEvent, eventsOf, newTurn, type Turn, withEvent } from "./turn";

export const turns = signal<Turn[]>([]);
export const conversationId = signal<string>();
/** What is typed and not yet sent. */
export const unsent = signal("");
export const isRunning = computed(() => !!turns.value.at(-1)?.running);

const lastTraversals = computed(() => {
  const last = turns.value.at(-1);
  return JSON.stringify(last ? eventsOf(last, "graph_traversal").flatMap((one) => one.nodes) : []);
});
/** The nodes read for the last question. It goes by way of text, to change only when they do. */
export const traversed = computed(() => new Set<string>(JSON.parse(lastTraversals.value)));

let chart: string | undefined;
let request = new AbortController();

/** Opening another chart begins another conversation. */
export function followChart(): () => void {
  return effect(() => {
    if (patientId.value === chart) return;
    chart = patientId.value;
    untracked(startAnew);
    unsent.value = "";
  });
}

export function startAnew(): void {
  stop();
  turns.value = [];
  conversationId.value = undefined;
}

export function stop(): void {
  request.abort();
  if (isRunning.value) changeLast((turn) => ({ ...turn, running: false }));
}

/** A follow-up gives no patient, since the server knows whom the conversation has turned to. */
export async function ask(message: string, about = conversationId.value ? undefined : chart) {
  stop();
  request = new AbortController();
  const { signal } = request;
  const asked = model.value?.id ?? LOCAL;
  turns.value = [...turns.value, { ...newTurn(message, asked), running: true }];
  const body = { message, model: asked, conversation_id: conversationId.value, patient_id: about };
  let refusal: string | undefined;
  try {
    await streamAnswer(body, signal, (event) => signal.aborted || receive(event));
  } catch (error) {
    refusal = messageOf(error);
  }
  if (!signal.aborted) changeLast((turn) => ({ ...turn, running: false, refusal }));
}

/** Asks the last question again in its place, perhaps about a patient who has now been chosen. */
export function askAgain(about?: string): void {
  const last = turns.value.at(-1);
  turns.value = turns.value.slice(0, -1);
  if (last) ask(last.question, about);
}

export async function reopen(conversation_id: string): Promise<void> {
  const params = { path: { conversation_id } };
  const past = await call(api.GET("/api/conversations/{conversation_id}", { params }));
  batch(() => {
    startAnew();
    conversationId.value = past.id;
    turns.value = past.turns.map((turn) => ({ ...newTurn(turn.question, turn.model), ...turn }));
    turnTo(past.focus);
  });
}

function receive(event: ChatEvent): void {
  changeLast((turn) => withEvent(turn, event));
  if (event.type !== "deidentified_query") return;
  conversationId.value = event.conversation_id;
  turnTo(event.patient_ids);
}

function turnTo(focus: string[]): void {
  if (!focus[0] || (chart && focus.includes(chart))) return;
  chart = focus[0];
  openPatient(chart, view.value === "cloud" ? "cloud" : undefined);
}

function changeLast(change: (turn: Turn) => Turn): void {
  turns.value = turns.value.map((turn, at, all) => (at === all.length - 1 ? change(turn) : turn));
}
