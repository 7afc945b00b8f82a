import { Check, ChevronDown, ChevronRight, Siren } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { type Load, useAction, useLoad } from "../../api/hooks";
import { Badge, Button, Empty, formatMoment, Loaded, Notice, Tabs } from "../../ui";
import { Pager, PatientLink, Screen } from "../parts/Layout";
import { useCursors } from "../parts/useCursors";
import { AuditRows } from "./AuditRows";

export function Emergencies({ counts }: { counts: Load<Schemas["GlassBreakCounts"]> }) {
  const [tab, setTab] = useState<"waiting" | "reviewed">("waiting");
  const { cursor: offset = 0, back, forward } = useCursors(tab);
  const query = { reviewed: tab === "reviewed", offset };
  const accesses = useLoad(
    (signal) => call(api.GET("/api/portal/emergencies", { params: { query }, signal })),
    [tab, offset],
  );
  const end = offset + (accesses.data?.length ?? 0);
  const reload = () => {
    accesses.reload();
    counts.reload();
  };
  return (
    <Screen
      title="Break-glass"
      about="In an emergency a clinician can set a patient's consents aside for a while. Check each reason against what they then read."
    >
      <Tabs
        label="Emergency accesses"
        selected={tab}
        onSelect={setTab}
        tabs={[
          { id: "waiting", label: "To review", count: counts.data?.waiting },
          { id: "reviewed", label: "Reviewed", count: counts.data?.reviewed },
        ]}
      />
      <Loaded of={accesses}>
        {(found) => (
          <>
            {found.map((access) => (
              <Access key={access.id} access={access} onReviewed={reload} />
            ))}
            {!found.length && (
              <div class="card">
                <Empty
                  icon={Siren}
                  title={tab === "waiting" ? "Nothing to review" : "Nothing has been reviewed"}
                />
              </div>
            )}
            <Pager
              onBack={back}
              onNext={end < (counts.data?.[tab] ?? 0) ? () => forward(end) : undefined}
            />
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Access(props: { access: Schemas["GlassBreakToReview"]; onReviewed: () => void }) {
  const { id, patient, subject, started, expires, reason, reviewed_by } = props.access;
  const [open, setOpen] = useState(false);
  const review = useAction(async () => {
    const params = { path: { access_id: id } };
    await call(api.POST("/api/portal/emergencies/{access_id}/review", { params }));
    props.onReviewed();
  });
  return (
    <article class="card stack">
      <div class="portal-heading">
        <div class="grow">
          <h2>
            {subject} opened <PatientLink person={patient} />
          </h2>
          <p class="muted small">
            {formatMoment(started)}, for {Math.round((expires - started) / 60)} minutes
          </p>
        </div>
        {expires * 1000 > Date.now() && <Badge tone="danger">Still open</Badge>}
        {reviewed_by && <Badge tone="success">Reviewed by {reviewed_by}</Badge>}
      </div>
      <blockquote class="portal-quote">{reason}</blockquote>
      <div class="row">
        <Button
          icon={open ? ChevronDown : ChevronRight}
          aria-expanded={open}
          onClick={() => setOpen(!open)}
        >
          What was read
        </Button>
        {!reviewed_by && (
          <Button variant="primary" icon={Check} busy={review.busy} onClick={review.run}>
            Mark as reviewed
          </Button>
        )}
      </div>
      {review.error && <Notice tone="danger">{review.error}</Notice>}
      {open && <AuditRows search={{ glass_break: id, patient_id: patient.patient_id }} />}
    </article>
  );
}
