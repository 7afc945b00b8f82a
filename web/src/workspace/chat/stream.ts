import { createParser } from "eventsource-parser";
import { api, call, type Schemas } from "../../api/client";
import type { ChatEvent } from "./turn";

/** Asks, and hands over each event as it arrives. Throws unless the answer came to its end. */
export async function streamAnswer(
  body: Schemas["Question"],
  signal: AbortSignal,
  onEvent: (event: ChatEvent) => void,
): Promise<void> {
  const stream = await call(api.POST("/api/query", { body, parseAs: "stream", signal }));
  const reader = stream?.pipeThrough(new TextDecoderStream()).getReader();
  let ended = false;
  const parser = createParser({
    onEvent({ data }) {
      const event: ChatEvent = JSON.parse(data);
      ended = event.type === "final_response" || event.type === "error";
      onEvent(event);
    },
  });
  for (;;) {
    const part = await reader?.read().catch(() => undefined);
    if (!part || part.done) break;
    parser.feed(part.value);
  }
  if (!ended) throw new Error("The connection was lost before the answer was complete.");
}
