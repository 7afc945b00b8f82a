import { TextSearch } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Button, counted, Empty, Loaded, Loading, Notice, SearchField } from "../../ui";
import { Hit } from "./Hit";
import "./notes.css";

const MAX_HITS = 20;

export function NotesPane({ patientId }: { patientId?: string }) {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  const body = { query, patient_id: patientId, limit: MAX_HITS };
  const found = useLoad(
    async (signal) => (query ? call(api.POST("/api/search", { body, signal })) : undefined),
    [query],
  );
  const search = (event: Event) => {
    event.preventDefault();
    if (typed.trim() === query) found.reload();
    setQuery(typed.trim());
  };
  const scope = patientId ? "this patient's notes" : "all notes and the reference library";
  return (
    <>
      <form class="toolbar" onSubmit={search}>
        <SearchField label={`Search ${scope}`} value={typed} onValue={setTyped} />
        <Button type="submit">Search</Button>
      </form>
      <div class="pane-body">
        {!query ? (
          <Empty icon={TextSearch} title={`Search ${scope}`}>
            Use your own words, such as “chest pain on exertion”. Passages are found by their words,
            their meaning and the clinical terms in them.
          </Empty>
        ) : found.loading ? (
          <Loading label="Searching…" />
        ) : (
          <Loaded of={found}>
            {(hits) => hits && <Hits hits={hits} query={query} named={!patientId} />}
          </Loaded>
        )}
      </div>
    </>
  );
}

function Hits({ hits, ...rest }: { hits: Schemas["Results"]; query: string; named: boolean }) {
  return (
    <>
      {hits.charts_pending && (
        <Notice tone="warning">Some charts are not indexed yet, so they were not searched.</Notice>
      )}
      {hits.vectors_pending && (
        <Notice>
          Search by meaning is not ready for every note. Words and terms were searched.
        </Notice>
      )}
      {hits.unread > 0 && (
        <Notice tone="warning">
          {counted(hits.unread, "attachment")} could not be read, and so not searched.
        </Notice>
      )}
      {hits.results.map((hit, index) => (
        <Hit key={index} hit={hit} {...rest} />
      ))}
      {!hits.results.length && (
        <Empty icon={TextSearch} title="No note matches">
          Try fewer words, or another name for the same thing.
        </Empty>
      )}
    </>
  );
}
