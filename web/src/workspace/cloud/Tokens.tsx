const TOKEN = /(\[[A-Z]+_\d+\])/;

/** De-identified text, with what stands in for an identifier picked out. */
export function Tokens({ text }: { text: string }) {
  const parts = text.split(TOKEN);
  return (
    <pre>
      {parts.map((part, index) =>
        index % 2 ? <span class={part.startsWith("[REF") ? "muted" : "token"}>{part}</span> : part,
      )}
    </pre>
  );
}
