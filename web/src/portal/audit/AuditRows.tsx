import { SearchX } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, counted, Empty, formatMoment, Loaded, Table } from "../../ui";
import { Pager, TwoLines } from "../parts/Layout";
import { useCursors } from "../parts/useCursors";
import { KINDS, named } from "../words";
import { actionName } from "./actions";
import { People, RowDialog } from "./RowDialog";

type Row = Schemas["AuditRow"];

const PAGE = 50;

export function AuditRows({ search }: { search: Schemas["AuditSearch"] }) {
  const subject = JSON.stringify(search);
  const { cursor, back, forward } = useCursors(subject);
  const page = useLoad((signal) => fullPage(search, cursor, signal), [subject, cursor]);
  const [open, setOpen] = useState<Row>();
  return (
    <Loaded of={page} label="Searching the log…">
      {({ rows, before, total }) => (
        <>
          <div class="portal-log">
            <RowTable rows={rows} ofOne={!!search.patient_id} onOpen={setOpen} />
          </div>
          <Pager onBack={back} onNext={before ? () => forward(before) : undefined}>
            Newest first. The whole log has {counted(total, "row")}.
          </Pager>
          {open && <RowDialog row={open} onClose={() => setOpen(undefined)} />}
        </>
      )}
    </Loaded>
  );
}

function RowTable(props: { rows: Row[]; ofOne: boolean; onOpen: (row: Row) => void }) {
  const { rows, ofOne, onOpen } = props;
  return (
    <Table
      label="Audit rows"
      rows={rows}
      rowKey={({ sequence }) => sequence}
      empty={
        <div class="card">
          <Empty icon={SearchX} title="No row matches" />
        </div>
      }
      columns={[
        {
          header: "Row",
          cell: (row) => (
            <button
              type="button"
              class="portal-link numeric"
              aria-label={`Open row ${row.sequence}`}
              onClick={() => onOpen(row)}
            >
              {row.sequence}
            </button>
          ),
        },
        { header: "When", cell: ({ time }) => <span class="numeric">{formatMoment(time)}</span> },
        {
          header: "Who",
          cell: ({ subject, role, purpose }) => (
            <TwoLines below={[role, purpose].filter(Boolean).map(named).join(" · ")}>
              {subject}
            </TwoLines>
          ),
        },
        {
          header: "Action",
          cell: ({ action, model, host, account }) => (
            <TwoLines below={[action, model, host, account].filter(Boolean).join(" · ")}>
              {actionName(action)}
            </TwoLines>
          ),
        },
        ...(ofOne ? [] : [{ header: "Patients", cell: (row: Row) => <People {...row} /> }]),
        {
          header: "Result",
          cell: ({ kind, outcome, glass_breaks }) => (
            <div class="row">
              <Badge tone={KINDS[kind].tone}>
                {outcome === "filter" ? "Disclosed in part" : KINDS[kind].label}
              </Badge>
              {glass_breaks.length > 0 && <Badge tone="danger">Emergency</Badge>}
            </div>
          ),
        },
      ]}
    />
  );
}

/** The server looks through a stretch of the log at a time, so this asks until the page is full. */
async function fullPage(
  search: Schemas["AuditSearch"],
  from: number | undefined,
  signal: AbortSignal,
) {
  let page: Schemas["AuditPage"] = { rows: [], before: from ?? null, total: 0 };
  do {
    const body = { ...search, before: page.before, limit: PAGE - page.rows.length };
    const next = await call(api.POST("/api/portal/audit/search", { body, signal }));
    page = { ...next, rows: [...page.rows, ...next.rows] };
  } while (page.before && page.rows.length < PAGE);
  return page;
}
