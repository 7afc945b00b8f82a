import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import {
  asWords,
  Badge,
  Button,
  type Column,
  counted,
  formatDate,
  formatMoment,
  Loaded,
  Table,
} from "../../ui";
import { Flag } from "../Flag";
import { openItem } from "../place";
import { Plot } from "./Plot";
import type { Point, Trend } from "./scales";

const ROWS = 50;
const columnsFor = ({ points }: Trend): Column<Point>[] => [
  {
    header: "Date",
    cell: (point) => (
      <button
        type="button"
        class="link numeric"
        title={point.source}
        onClick={() => openItem(point)}
      >
        {whenOf(point, points)}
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

/** The time is given where the day does not tell two results apart. */
function whenOf({ date, at }: Point, points: Point[]): string {
  const sharesItsDay = points.some((other) => other.date === date && other.at !== at);
  const hasTime = Date.parse(at) !== Date.parse(date);
  return sharesItsDay && hasTime ? formatMoment(at) : formatDate(date) || "No date";
}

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
              columns={columnsFor(trend)}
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
