import { FileSignature, Pencil, Plus, RotateCcw } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { route } from "../../route";
import { Badge, Button, Empty, formatDate, formatMoment, Loaded, type Tone } from "../../ui";
import { FormDialog } from "../parts/FormDialog";
import { Section } from "../parts/Layout";
import { named } from "../words";
import { ConsentDialog } from "./ConsentDialog";
import { chartSentences, sentences } from "./consentWords";

type Consent = Schemas["Consent"];
type Open = { dialog: "form" | "revoke"; consent?: Consent };

export function Consents(body: { patient_id: string }) {
  const consents = useLoad(
    (signal) => call(api.POST("/api/portal/consents/list", { body, signal })),
    [],
  );
  const [open, setOpen] = useState<Open>();
  const close = () => {
    setOpen(undefined);
    consents.reload();
  };
  return (
    <Loaded of={consents}>
      {({ recorded, in_chart }) => (
        <>
          <Section
            title="Recorded here"
            about="A consent counts from the very next request. Where two disagree, the one that withholds wins."
            actions={
              <Button variant="primary" icon={Plus} onClick={() => setOpen({ dialog: "form" })}>
                Record a consent
              </Button>
            }
          >
            {recorded.map((one) => (
              <Recorded
                key={one.consent.id}
                {...one}
                isReplaced={recorded.some(({ replaces }) => replaces === one.consent.id)}
                onOpen={(dialog) => setOpen({ dialog, consent: one.consent })}
              />
            ))}
            {!recorded.length && (
              <div class="card">
                <Empty icon={FileSignature} title="No consent has been recorded here" />
              </div>
            )}
          </Section>
          {in_chart.length > 0 && (
            <Section
              title="In the chart"
              about="These came with the patient's records. Change them in the system that they came from."
            >
              {in_chart.map((one) => (
                <InChart {...one} key={one.key} id={one.key} />
              ))}
            </Section>
          )}
          {open?.dialog === "form" && (
            <ConsentDialog
              {...body}
              from={open.consent}
              replacing={standing(open.consent, recorded)}
              onClose={close}
            />
          )}
          {open?.dialog === "revoke" && open.consent && (
            <Revoke consent={open.consent} onClose={close} />
          )}
        </>
      )}
    </Loaded>
  );
}

type RecordedProps = Schemas["RecordedConsent"] & {
  isReplaced: boolean;
  onOpen: (dialog: Open["dialog"]) => void;
};

function Recorded({ consent, recorded, revoked, isReplaced, onOpen }: RecordedProps) {
  const [status, tone] = isReplaced ? ["Replaced", "neutral" as const] : statusOf(consent);
  const history = [
    recorded && `Recorded by ${recorded.by}, ${formatMoment(recorded.time)}.`,
    revoked && `${status} by ${revoked.by}, ${formatMoment(revoked.time)}.`,
  ];
  return (
    <article class={cardClass(consent.id)}>
      <Badge tone={tone}>{status}</Badge>
      <div class="grow">
        <p class={consent.revoked ? "muted" : ""}>{sentences(consent)}</p>
        <p class="muted small">{history.join(" ")}</p>
      </div>
      {consent.revoked ? (
        <Button small icon={RotateCcw} onClick={() => onOpen("form")}>
          Restore
        </Button>
      ) : (
        <div class="row">
          <Button small icon={Pencil} onClick={() => onOpen("form")}>
            Change
          </Button>
          <Button small variant="danger" onClick={() => onOpen("revoke")}>
            Revoke
          </Button>
        </div>
      )}
    </article>
  );
}

function InChart({
  id,
  date,
  status,
  terms,
}: Omit<Schemas["ChartConsent"], "key"> & { id: string }) {
  return (
    <article class={cardClass(id)}>
      <Badge tone={terms.length ? "success" : "neutral"}>
        {terms.length ? "In force" : "No effect"}
      </Badge>
      <div class="grow">
        <p>{terms.map(chartSentences).join(" ") || "It restricts nothing today."}</p>
        <p class="muted small">
          {[named(status), formatDate(date), id].filter(Boolean).join(" · ")}
        </p>
      </div>
    </article>
  );
}

function Revoke({ consent, onClose }: { consent: Consent; onClose: () => void }) {
  const revoke = async () => {
    const params = { path: { consent_id: consent.id } };
    await call(api.POST("/api/portal/consents/{consent_id}/revoke", { params }));
    onClose();
  };
  return (
    <FormDialog
      title="Revoke this consent?"
      verb="Revoke"
      danger
      onSubmit={revoke}
      onClose={onClose}
    >
      <p>{sentences(consent)}</p>
      <p class="muted">This stops applying at once. It stays on record, and you can restore it.</p>
    </FormDialog>
  );
}

/** The consent itself or, if it was replaced, whichever stands in its place today. */
function standing(
  consent: Consent | undefined,
  all: Schemas["RecordedConsent"][],
): Consent | undefined {
  if (!consent?.revoked) return consent;
  return standing(all.find(({ replaces }) => replaces === consent.id)?.consent, all);
}

function statusOf({ revoked, start, end }: Consent): [string, Tone] {
  if (revoked) return ["Revoked", "neutral"];
  if (end && Date.parse(end) <= Date.now()) return ["Lapsed", "neutral"];
  return start && Date.parse(start) > Date.now() ? ["Not yet", "warning"] : ["In force", "success"];
}

/** The one that a link from the side-by-side view names stands out. */
function cardClass(id: string): string {
  return `card portal-consent ${route.value[3] === id ? "portal-named" : ""}`;
}
