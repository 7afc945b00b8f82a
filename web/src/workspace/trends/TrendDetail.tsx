import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { asWords, Badge, Button, type Column, counted, formatDate, Loaded, Table } from "../../ui";
import { Flag } from "../Flag";
import { openItem } from "../place";
import { Plot } from "./Plot";
import type { Point, Trend } from "./scales";

const ROWS = 50;
const COLUMNS: Column<Point>[] = [
  {
    header: "Date",
    cell: (point) => (
      <button
        type="button"
        class="link numeric"
        title={point.source}
        onClick={() => openItem(point)}
      >
        {formatDate(point.date) || "No date"}
      </button>
    ),
  },
  {
    header: "Result",
    cell: ({ value, flag, abnormal, status }) => (
      <span class="row">
        {value}
        <Flag flag={flag} abnormal={abnormal} />
        {status && <Badge>{asWords(status)}</Badge>}
      </span>
    ),
  },
  { header: "Range", cell: (point) => <span class="muted">{point.reference_range}</span> },
];

export function TrendDetail({ patientId, summary }: { patientId: string; summary: Trend }) {
  const [rows, setRows] = useState(ROWS);
  const query = { patient_id: patientId, trend_id: summary.id };
  const whole = useLoad(
    async (signal) =>
      summary.count > summary.points.length
        ? call(api.GET("/api/chart/trend", { params: { query }, signal }))
        : summary,
    [],
  );
  return (
    <div class="pane-body">
      <Loaded of={whole}>
        {(trend) => (
          <>
            <section class="card">
              <h2>{trend.name}</h2>
              <p class="muted small">
                {trend.points.length < trend.count && `The latest ${trend.points.length} of `}
                {counted(trend.count, "result")}
                {trend.unit && `, in ${trend.unit}`}
              </p>
              {trend.points.some(({ figures, at }) => figures.length && at) && (
                <Plot trend={trend} />
              )}
            </section>
            <Table
              label="Results, newest first"
              columns={COLUMNS}
              rows={trend.points.toReversed().slice(0, rows)}
              rowKey={(_, index) => index}
            />
            {rows < trend.points.length && (
              <Button onClick={() => setRows(rows + 4 * ROWS)}>Show earlier</Button>
            )}
          </>
        )}
      </Loaded>
    </div>
  );
}
