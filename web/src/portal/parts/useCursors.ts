import { useState } from "preact/hooks";

/** Where each page that was turned began. It starts again when `subject` changes. */
export function useCursors(subject: unknown) {
  const [turned, setTurned] = useState({ subject, cursors: [] as number[] });
  const cursors = turned.subject === subject ? turned.cursors : [];
  return {
    cursor: cursors.at(-1),
    back: cursors.length ? () => setTurned({ subject, cursors: cursors.slice(0, -1) }) : undefined,
    forward: (cursor: number) => setTurned({ subject, cursors: [...cursors, cursor] }),
  };
}
