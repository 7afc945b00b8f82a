import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { openSource, source } from "../place";
import { renderMarkdown } from "./markdown";
import type { Citation } from "./turn";

type Props = { text: string; citations?: Citation[]; unsupported?: string[] };

export function openCitation(citation: Citation): void {
  openSource({ ...citation, title: citation.display });
}

/** An answer, with its citations as buttons and its unsupported numbers marked. */
export function Prose({ text, citations = [], unsupported = [] }: Props) {
  const nodes = useMemo(() => renderMarkdown(text), [text]);
  const numbers = unsupported.map((number) => number.replace(/[^\w\s]/g, "\\$&")).join("|");
  const unsupportedNumber = String.raw`(?<![\d.,])(?:${numbers})(?![.,]?\d)`;
  const marks = new RegExp(
    String.raw`( ?\[\d+\]${numbers && `|${unsupportedNumber}`}|\d{4}-\d\d-\d\d)`,
  );

  const marked = (part: string, index: number) => {
    if (index % 2 === 0) return part;
    if (unsupported.includes(part)) return <Unsupported number={part} />;
    if (!part.endsWith("]")) return <span class="unbroken">{part}</span>;
    const number = Number(part.trim().slice(1, -1));
    const citation = citations.find((one) => one.index === number);

    return (
      <span class="unbroken">
        &nbsp;{citation ? <Cite citation={citation} /> : <span class="cite">{number}</span>}
      </span>
    );
  };
  const draw = (node: Node): ComponentChildren => {
    if (!(node instanceof Element)) return (node.textContent ?? "").split(marks).map(marked);
    const tag = node.localName.replace(/^h\d$/, "h3");
    return h(tag, { start: node.getAttribute("start") }, ...[...node.childNodes].map(draw));
  };
  return <div class="prose">{nodes.map(draw)}</div>;
}

function Cite({ citation }: { citation: Citation }) {
  const open = source.value;
  const isOpen = open?.pdf === citation.pdf && open.quote === citation.quote;
  return (
    <button
      type="button"
      class="cite"
      aria-label={`Source ${citation.index}: ${citation.display}`}
      aria-current={isOpen && open.page === citation.page}
      title={`${citation.display}\n${citation.fact}`}
      onClick={() => openCitation(citation)}
    >
      {citation.index}
    </button>
  );
}

function Unsupported({ number }: { number: string }) {
  return (
    <mark class="unsupported" title="The cited records do not hold this number">
      {number}
    </mark>
  );
}
