import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/client";
import { asWords } from "../../ui";

type Mention = Schemas["Mention"];
type Props = { text: string; mentions: Mention[]; query: string };

/** Shorter words are mostly "the" and "of". The short terms that matter come as mentions. */
const LONG_WORD = /(\p{L}{4,})/u;

/** A passage with its clinical terms underlined, and with what the query matched marked. */
export function Passage({ text, mentions, query }: Props) {
  const asked = query
    .toLowerCase()
    .split(LONG_WORD)
    .filter((_, index) => index % 2);
  const isAsked = (word: string) => asked.some((one) => word.toLowerCase().startsWith(one));
  // Offsets count code points.
  const characters = [...text];
  const wordsIn = (start: number, end?: number) =>
    characters.slice(start, end).join("").split(LONG_WORD);
  const marked = (word: string) => (isAsked(word) ? <mark>{word}</mark> : word);

  const parts: ComponentChildren[] = [];
  let at = 0;
  // Of two mentions that overlap, the first and longer is shown.
  for (const mention of mentions.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const { start, end } = mention;
    if (start < at) continue;
    const words = wordsIn(start, end);
    const matched =
      words.some(isAsked) ||
      mentions.some((one) => one.matched && one.start < end && one.end > start);
    parts.push(
      wordsIn(at, start).map(marked),
      <Entity mention={{ ...mention, matched }} text={words.join("")} />,
    );
    at = end;
  }
  return <>{[...parts, wordsIn(at).map(marked)]}</>;
}

function Entity({ mention, text }: { mention: Mention; text: string }) {
  const doubts = [
    mention.negated && "negated",
    mention.uncertain && "uncertain",
    mention.experiencer !== "patient" && mention.experiencer,
  ].filter(Boolean);
  const title = [asWords(mention.type.toLowerCase()), mention.concept, ...doubts].join(" · ");
  if (!mention.matched) {
    return (
      <span class="entity" title={title}>
        {text}
      </span>
    );
  }
  return (
    <mark title={title}>
      {text}
      {doubts.length > 0 && <small>{doubts.join(", ")}</small>}
    </mark>
  );
}
