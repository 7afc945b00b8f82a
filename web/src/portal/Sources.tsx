import { Database } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { api, call, type Schemas } from "../api/client";
import { useLoad } from "../api/hooks";
import { Badge, Empty, formatMoment, Loaded, Table, type Tone } from "../ui";
import { Screen, Section, TwoLines } from "./parts/Layout";

type Source = Schemas["SourceOverview"];

const REFRESH_MILLISECONDS = 5000;
const KINDS = {
  files: "Imported files",
  live: "FHIR server, read live",
  synced: "FHIR server, copied",
  sql: "SQL table, read in place",
};
const STATES: Record<Source["state"], [string, Tone]> = {
  imported: ["Imported", "success"],
  synced: ["Synced", "success"],
  live: ["Live", "accent"],
  "never-synced": ["Never synced", "warning"],
  unfinished: ["Running or cut off", "warning"],
  failed: ["Failed", "danger"],
};

export function Sources() {
  const sources = useLoad((signal) => call(api.GET("/api/portal/sources", { signal })), []);
  const indexing = useLoad(
    (signal) => call(api.GET("/api/portal/sources/indexing", { signal })),
    [],
  );
  // It asks again only while the counts move, so that an idle session still ends.
  useEffect(() => {
    const timer = setTimeout(() => {
      sources.reload();
      indexing.reload();
    }, REFRESH_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [JSON.stringify([sources.data, indexing.data])]);
  return (
    <Screen
      title="Sources"
      about="Where the records come from. Your administrator connects and syncs them."
    >
      <Loaded of={sources}>{(rows) => <SourceTable sources={rows} />}</Loaded>
      <Section
        title="Indexing"
        about="How much of the stored records a search across patients can find."
      >
        <Loaded of={indexing}>
          {({ charts, charts_pending, documents, vectors_pending }) => (
            <>
              <div class="portal-columns">
                <Meter label="Charts searchable by words" of={charts} left={charts_pending} />
                <Meter
                  label="Documents searchable by meaning"
                  of={documents}
                  left={vectors_pending}
                />
              </div>
              {charts_pending + vectors_pending > 0 && (
                <p class="muted small">
                  If this is not moving, ask your administrator to run <code>medgate index</code>.
                </p>
              )}
            </>
          )}
        </Loaded>
      </Section>
    </Screen>
  );
}

function SourceTable({ sources }: { sources: Source[] }) {
  return (
    <Table
      label="Sources"
      rows={sources}
      rowKey={({ name }) => name}
      empty={
        <div class="card">
          <Empty icon={Database} title="There are no records yet">
            Your administrator adds them with <code>medgate import</code> or{" "}
            <code>medgate source add</code>.
          </Empty>
        </div>
      }
      columns={[
        {
          header: "Source",
          cell: ({ name, address }) => (
            <TwoLines below={address}>
              <strong>{name}</strong>
            </TwoLines>
          ),
        },
        { header: "Kind", cell: ({ kind = "files" }) => KINDS[kind] },
        {
          header: "State",
          cell: ({ state, failure }) => (
            <TwoLines below={failure}>
              <Badge tone={STATES[state][1]}>{STATES[state][0]}</Badge>
            </TwoLines>
          ),
        },
        { header: "Last sync", cell: (source) => <LastSync {...source} /> },
        {
          header: "Patients",
          align: "end",
          cell: ({ patients }) => patients?.toLocaleString("en") ?? "–",
        },
      ]}
    />
  );
}

function LastSync({ synced, counts = {} }: Source) {
  const done = Object.entries(counts).map(
    ([what, count]) => `${count.toLocaleString("en")} ${what}`,
  );
  return <TwoLines below={done.join(", ")}>{synced ? formatMoment(synced) : "–"}</TwoLines>;
}

function Meter({ label, of: total, left }: { label: string; of: number; left: number }) {
  const [done, all] = [total - left, total].map((count) => count.toLocaleString("en"));
  return (
    <label class="card stack">
      <span class="row">
        <strong class="grow">{label}</strong>
        <span class="muted numeric">{total ? `${done} of ${all}` : "None yet"}</span>
      </span>
      <progress class="portal-meter" max={total || 1} value={total - left} />
    </label>
  );
}
