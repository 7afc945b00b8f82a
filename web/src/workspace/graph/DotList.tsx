import { useState } from "preact/hooks";
import { Badge, SearchField } from "../../ui";
import type { Dot } from "./model";

type Props = { dots: Dot[]; lit: Set<string>; selected?: string; onSelect: (id: string) => void };

const MAX_ROWS = 200;

/** The graph for the keyboard, and for finding a record by name. */
export function DotList({ dots, lit, selected, onSelect }: Props) {
  const [query, setQuery] = useState("");
  const found = dots
    .filter(({ label }) => label.toLowerCase().includes(query.trim().toLowerCase()))
    .sort((a, b) => Number(lit.has(b.id)) - Number(lit.has(a.id)));
  return (
    <section class="dot-list" aria-label="Records in the graph">
      <div class="row">
        <SearchField label="Find a record" value={query} onValue={setQuery} />
      </div>
      <div class="dot-rows">
        {found.slice(0, MAX_ROWS).map(({ id, label, node }) => (
          <button
            key={id}
            type="button"
            class="list-row"
            title={label}
            aria-current={id === selected}
            onClick={() => onSelect(id)}
          >
            <i class="swatch" style={{ background: node.color }} />
            <span class="grow truncate">{label}</span>
            {lit.has(id) && <Badge tone="accent">Read</Badge>}
          </button>
        ))}
        {!found.length && <p class="muted small">No record has that name.</p>}
        {found.length > MAX_ROWS && (
          <p class="muted small">Type to find the other {found.length - MAX_ROWS}.</p>
        )}
      </div>
    </section>
  );
}
