import { FileText, X } from "lucide-preact";
import { asWords, Button, formatDate, IconButton } from "../../ui";
import { Flag } from "../Flag";
import { openPatient, openSource } from "../place";
import { type ChartNode, type Dot, field, reading, typeName } from "./model";

const SHOWN_ELSEWHERE = ["name", "test_name", "visit_type", "value", "unit", "flag", "notes"];
const DATES = ["date", "end_date", "onset", "deceased"];
const MAX_REPEATS = 50;

/** `patient` is given in the clinic's graph, where the banner does not say whose record this is. */
type Props = { dot: Dot; inClinic: boolean; patient?: ChartNode; onClose: () => void };

export function NodeCard({ dot: { node, records }, inClinic, patient, onClose }: Props) {
  const names = Object.keys(node.metadata).filter(
    (name) =>
      !SHOWN_ELSEWHERE.includes(name) &&
      !(name === "date" && field(node, name) === field(node, "onset")),
  );
  const isShared = inClinic && !patient && node.type !== "disease_reference";
  const sources = isShared ? [] : sourcesOf(node);
  return (
    <section class="node-card stack" aria-label="Selected record" tabIndex={0}>
      <header>
        <span class="eyebrow row">
          <i class="swatch" style={{ background: node.color }} />
          {typeName(node.type)}
        </span>
        <IconButton small icon={X} label="Close the record" onClick={onClose} />
        <h3>{node.label}</h3>
      </header>
      {patient && patient !== node && (
        <p>
          In the chart of <strong>{patient.label}</strong>
        </p>
      )}
      {reading(node) && (
        <p class="row">
          <strong class="node-reading">{reading(node)}</strong>
          <Flag flag={field(node, "flag")} abnormal={node.abnormal} />
        </p>
      )}
      <dl>
        {names.map((name) => (
          <div key={name}>
            <dt>{name === "mrn" ? "MRN" : asWords(name)}</dt>
            <dd>{DATES.includes(name) ? formatDate(field(node, name)) : field(node, name)}</dd>
          </div>
        ))}
      </dl>
      <div class="row">
        {patient && (
          <Button small variant="primary" onClick={() => openPatient(patient.id)}>
            Open chart
          </Button>
        )}
        {sources.map((source, index) => (
          <Button small key={index} icon={FileText} onClick={() => openSource(source, patient?.id)}>
            {sources.length > 1 ? `Source ${index + 1}` : "Open source"}
          </Button>
        ))}
      </div>
      {records.length > 1 && <Repeats records={records.slice(1)} />}
    </section>
  );
}

function Repeats({ records }: { records: ChartNode[] }) {
  return (
    <div>
      <h4 class="eyebrow">Earlier</h4>
      {records.slice(0, MAX_REPEATS).map((record) => {
        const [source] = sourcesOf(record);
        return (
          <button
            key={record.id}
            type="button"
            class="list-row"
            disabled={!source}
            onClick={() => source && openSource(source)}
          >
            <span class="muted numeric grow">{formatDate(field(record, "date")) || "No date"}</span>
            <span class="truncate">{reading(record) || field(record, "status")}</span>
            <Flag flag={field(record, "flag")} abnormal={record.abnormal} />
          </button>
        );
      })}
      {records.length > MAX_REPEATS && (
        <p class="muted small">{records.length - MAX_REPEATS} older ones are in the timeline.</p>
      )}
    </div>
  );
}

function sourcesOf({ source_pdf: pdf, source_page: page, sources, label, quote }: ChartNode) {
  return (sources ?? (pdf ? [{ pdf, page: page ?? 1 }] : [])).map((source, index) => ({
    ...source,
    title: label,
    quote: (index === 0 && quote) || "",
  }));
}
