import { Layers, List, Route, Users } from "lucide-preact";
import { useEffect, useMemo, useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Button, counted, Loaded, onDemand } from "../../ui";
import { traversed } from "../chat/conversation";
import { DotList } from "./DotList";
import { drawingOf, type GraphView, legendOf, patientOf } from "./model";
import { NodeCard } from "./NodeCard";
import "./graph.css";

const Stage = onDemand(() => import("./Stage"));

const WHOLE_CHART = 25_000;
const FOLD_ABOVE = 150;
const DETAIL_TYPES = ["lab_result", "procedure", "immunization", "family_history", "allergy"];

export function GraphPane({ patientId }: { patientId?: string }) {
  const [inClinic, setInClinic] = useState(!patientId);
  const query = inClinic ? {} : { patient_id: patientId, limit: WHOLE_CHART };
  const graph = useLoad(
    (signal) => call(api.GET("/api/graph", { params: { query }, signal })),
    [inClinic, patientId],
  );
  const toggleClinic = patientId ? () => setInClinic(!inClinic) : undefined;
  return (
    <Loaded of={graph} label="Building the graph…">
      {(view) => <Graph view={view} inClinic={inClinic} onClinic={toggleClinic} />}
    </Loaded>
  );
}

function Graph(props: { view: GraphView; inClinic: boolean; onClinic?: () => void }) {
  const { view, inClinic, onClinic } = props;
  const isLarge = view.nodes.length > FOLD_ABOVE;
  const [fold, setFold] = useState(isLarge && !inClinic);
  const [hidden, setHidden] = useState(isLarge && inClinic ? DETAIL_TYPES : []);
  const [listed, setListed] = useState(false);
  const [lighting, setLighting] = useState(true);
  const [selected, setSelected] = useState<string>();

  const read = traversed.value;
  useEffect(() => setLighting(true), [read]);
  const legend = useMemo(() => legendOf(view), [view]);
  const drawing = useMemo(() => drawingOf(view, fold, hidden), [view, fold, hidden]);
  const readCount = useMemo(() => view.nodes.filter(({ id }) => read.has(id)).length, [view, read]);
  const lit = useMemo(() => {
    const dots = drawing.dots.filter((dot) => dot.records.some(({ id }) => read.has(id)));
    return new Set(lighting ? dots.map(({ id }) => id) : []);
  }, [drawing, read, lighting]);
  const dot = drawing.dots.find(({ id }) => id === selected);
  const toggle = (type: string) =>
    setHidden(hidden.includes(type) ? hidden.filter((one) => one !== type) : [...hidden, type]);

  return (
    <>
      <div class="toolbar">
        <Button small icon={List} aria-pressed={listed} onClick={() => setListed(!listed)}>
          List
        </Button>
        {!inClinic && (
          <Button small icon={Layers} aria-pressed={fold} onClick={() => setFold(!fold)}>
            Group repeats
          </Button>
        )}
        {onClinic && (
          <Button small icon={Users} aria-pressed={inClinic} onClick={onClinic}>
            Whole clinic
          </Button>
        )}
        <span class="grow" />
        {readCount > 0 && (
          <Button small icon={Route} aria-pressed={lighting} onClick={() => setLighting(!lighting)}>
            {readCount} read for this answer
          </Button>
        )}
        <span class="muted small numeric">
          {view.truncated && "Showing only "}
          {counted(view.nodes.length, "record")}
        </span>
      </div>
      <div class="graph">
        {listed && (
          <DotList dots={drawing.dots} lit={lit} selected={selected} onSelect={setSelected} />
        )}
        <div class="graph-stage">
          <Stage drawing={drawing} lit={lit} selected={selected} onSelect={setSelected} />
          {dot && (
            <NodeCard
              dot={dot}
              inClinic={inClinic}
              patient={inClinic ? patientOf(view, dot.node) : undefined}
              onClose={() => setSelected(undefined)}
            />
          )}
        </div>
      </div>
      <fieldset class="legend" aria-label="Types of record to show">
        {legend.map(({ type, name, color, count }) => (
          <button
            key={type}
            type="button"
            aria-pressed={!hidden.includes(type)}
            onClick={() => toggle(type)}
          >
            <i class="swatch" style={{ background: color }} />
            {name} <span class="muted numeric">{count.toLocaleString("en")}</span>
          </button>
        ))}
      </fieldset>
    </>
  );
}
