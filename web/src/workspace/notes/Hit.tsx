import { FileText } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/client";
import { asWords, Badge, counted, formatDate } from "../../ui";
import { openSource } from "../place";

type Mention = Schemas["Mention"];

const FOUND_BY = { vector: "meaning", text: "words", graph: "related terms" };

export function Hit({ hit, named }: { hit: Schemas["Result"]; named: boolean }) {
  const { passage, metadata, copies } = hit;
  const open = () =>
    openSource({ ...passage, quote: passage.text }, named ? metadata.patient_id : null);
  return (
    <article class="card stack hit">
      <header class="row">
        <button type="button" class="link row" onClick={open}>
          <FileText />
          {metadata.title || passage.title}
        </button>
        {named && metadata.patient_id && <strong>{metadata.patient_name}</strong>}
        {metadata.reference_material && <Badge>Reference, not a patient's record</Badge>}
        <span class="grow" />
        <span class="muted small numeric">{formatDate(metadata.date)}</span>
      </header>
      <p class="passage">{withEntities(passage.text, hit.entities)}</p>
      <p class="muted small">
        Page {passage.page} · found by {hit.source_methods.map((one) => FOUND_BY[one]).join(", ")}
        {copies.length > 0 && ` · also in ${counted(copies.length, "earlier note")}`}
      </p>
    </article>
  );
}

/** Offsets count code points. Of two mentions that overlap, the first and longer is shown. */
function withEntities(text: string, mentions: Mention[]): ComponentChildren[] {
  const characters = [...text];
  const between = (start: number, end?: number) => characters.slice(start, end).join("");
  const parts: ComponentChildren[] = [];
  let at = 0;
  for (const mention of mentions.toSorted((a, b) => a.start - b.start || b.end - a.end)) {
    const { start, end } = mention;
    if (start < at) continue;
    const matched = mentions.some((one) => one.matched && one.start < end && one.end > start);
    const entity = <Entity mention={{ ...mention, matched }} text={between(start, end)} />;
    parts.push(between(at, start), entity);
    at = end;
  }
  return [...parts, between(at)];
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
