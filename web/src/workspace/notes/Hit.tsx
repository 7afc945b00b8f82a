import { FileText } from "lucide-preact";

import type { Schemas } from "../../api/client";
import { Badge, counted, formatDate } from "../../ui";
import { openSource } from "../place";
import { Passage } from "./Passage";

const FOUND_BY = { vector: "meaning", text: "words", graph: "related terms" };

type Props = { hit: Schemas["Result"]; query: string; named: boolean };

export function Hit({ hit, query, named }: Props) {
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
      <p class="passage">
        <Passage text={passage.text} mentions={hit.entities} query={query} />
      </p>
      <p class="muted small">
        Page {passage.page} · found by {hit.source_methods.map((one) => FOUND_BY[one]).join(", ")}
        {copies.length > 0 && ` · also in ${counted(copies.length, "earlier note")}`}
      </p>
    </article>
  );
}
