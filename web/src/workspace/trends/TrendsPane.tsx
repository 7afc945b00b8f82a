import { ChartLine } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Checkbox, Empty, formatDate, Loaded, SearchField } from "../../ui";
import { Sparkline } from "./Plot";
import type { Trend } from "./scales";
import { TrendDetail } from "./TrendDetail";
import "./trends.css";

const isAbnormal = (trend: Trend) => !!trend.points.at(-1)?.abnormal;
const isSeries = (trend: Trend) => trend.points.filter(({ figures }) => figures.length).length > 1;
const interest = (trend: Trend) => 2 * Number(isAbnormal(trend)) + Number(isSeries(trend));

export function TrendsPane({ patientId }: { patientId: string }) {
  const query = { patient_id: patientId };
  const all = useLoad(
    (signal) => call(api.GET("/api/chart/trends", { params: { query }, signal })),
    [],
  );
  return (
    <Loaded of={all}>
      {({ trends }) =>
        trends.length ? (
          <Trends patientId={patientId} trends={trends} />
        ) : (
          <Empty icon={ChartLine} title="No results or vital signs are recorded" />
        )
      }
    </Loaded>
  );
}

function Trends({ patientId, trends }: { patientId: string; trends: Trend[] }) {
  const [typed, setTyped] = useState("");
  const [onlyAbnormal, setOnlyAbnormal] = useState(false);
  const [picked, setPicked] = useState<Trend>();
  const found = trends
    .filter((trend) => trend.name.toLowerCase().includes(typed.trim().toLowerCase()))
    .filter((trend) => !onlyAbnormal || isAbnormal(trend))
    .sort((a, b) => interest(b) - interest(a));
  const selected = found.find((trend) => trend === picked) ?? found[0];
  return (
    <>
      <div class="toolbar">
        <SearchField label="Find a test" value={typed} onValue={setTyped} />
        <Checkbox
          label="Abnormal when last measured"
          value={onlyAbnormal}
          onValue={setOnlyAbnormal}
        />
      </div>
      {selected ? (
        <div class="trends">
          <section class="trend-list" aria-label="Tests">
            {found.map((trend) => (
              <button
                key={trend.id}
                type="button"
                class="list-row"
                title={trend.name}
                aria-current={trend === selected}
                onClick={() => setPicked(trend)}
              >
                <span class="grow">
                  <span class="truncate entry-name">{trend.name}</span>
                  <Latest trend={trend} />
                </span>
                <Sparkline trend={trend} />
              </button>
            ))}
          </section>
          <TrendDetail key={selected.id} patientId={patientId} summary={selected} />
        </div>
      ) : (
        <Empty icon={ChartLine} title="No test fits" />
      )}
    </>
  );
}

function Latest({ trend }: { trend: Trend }) {
  const last = trend.points.at(-1);
  return (
    <span class="truncate small muted">
      <span class={last?.abnormal ? "abnormal-value" : ""}>
        {last?.value} {trend.unit} {last?.abnormal && `(${last.flag || "abnormal"})`}
      </span>{" "}
      · {formatDate(last?.date.slice(0, 7))}
    </span>
  );
}
