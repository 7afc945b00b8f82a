import { FileWarning, Siren, X } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { go } from "../../route";
import { session } from "../../shell/session";
import { asWords, Badge, Button, counted, formatDate, IconButton } from "../../ui";
import { Allergies } from "./Allergies";
import { BreakGlassDialog } from "./BreakGlass";
import { ItemsDialog } from "./ItemsDialog";

type Chart = Schemas["Banner"];

export function Banner({ banner, onChange }: { banner?: Chart; onChange: () => void }) {
  return (
    <section class="banner" aria-label="Patient" aria-busy={!banner}>
      {banner ? <Facts key={banner.patient_id} chart={banner} onChange={onChange} /> : <Waiting />}
    </section>
  );
}

function Waiting() {
  return <h1 class="muted">Opening the chart…</h1>;
}

function Facts({ chart, onChange }: { chart: Chart; onChange: () => void }) {
  const [dialog, setDialog] = useState<"unread" | "glass">();
  const close = () => setDialog(undefined);
  const age = chart.age === null ? "" : chart.age < 1 ? "Under 1 year" : counted(chart.age, "year");
  return (
    <>
      <div class="banner-name">
        <h1>{chart.name || "No name recorded"}</h1>
        <p class="row muted">
          {[age, chart.sex && asWords(chart.sex)].filter(Boolean).join(" · ")}
          {chart.deceased && (
            <Badge tone="danger">
              {chart.death_date ? `Died ${formatDate(chart.death_date)}` : "Deceased"}
            </Badge>
          )}
        </p>
      </div>
      <dl>
        <div>
          <dt class="eyebrow">Born</dt>
          <dd class="numeric">{formatDate(chart.birth_date) || "Not recorded"}</dd>
        </div>
        <div>
          <dt class="eyebrow">{chart.mrn ? "MRN" : "Record ID"}</dt>
          <dd>{chart.mrn || chart.patient_id}</dd>
        </div>
        <div>
          <dt class="eyebrow">Allergies</dt>
          <dd class="row">
            <Allergies chart={chart} />
          </dd>
        </div>
      </dl>
      <div class="row banner-actions">
        {chart.incomplete && (
          <Badge tone="warning">Import unfinished: records may be missing</Badge>
        )}
        {chart.unread.length > 0 && (
          <Button small icon={FileWarning} onClick={() => setDialog("unread")}>
            {chart.unread.length} could not be read
          </Button>
        )}
        {chart.glass_broken && <Badge tone="danger">Emergency access in force</Badge>}
        {!chart.glass_broken && session.value?.user?.may_break_glass && (
          <Button small variant="quiet" icon={Siren} onClick={() => setDialog("glass")}>
            Emergency access
          </Button>
        )}
        <IconButton icon={X} label="Close the chart" onClick={() => go()} />
      </div>
      {dialog === "unread" && (
        <ItemsDialog
          title="Records that could not be read"
          lead="Answers and searches do not cover these."
          items={chart.unread}
          describe={({ date, reason }) => [formatDate(date), reason]}
          onClose={close}
        />
      )}
      {dialog === "glass" && (
        <BreakGlassDialog patientId={chart.patient_id} onOpened={onChange} onClose={close} />
      )}
    </>
  );
}
