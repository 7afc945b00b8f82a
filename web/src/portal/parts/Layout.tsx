/** The frame of a screen, and what several screens put in it. */

import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Schemas } from "../../api/client";
import { href } from "../../route";
import { Button } from "../../ui";

type Headed = {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children?: ComponentChildren;
};

export function Screen({ title, about, actions, children }: Headed) {
  return (
    <div class="portal-screen">
      <div class="portal-heading">
        <div class="grow">
          <h1>{title}</h1>
          <p class="muted">{about}</p>
        </div>
        <div class="row">{actions}</div>
      </div>
      {children}
    </div>
  );
}

export function Section({ title, about, actions, children }: Headed) {
  return (
    <section class="stack">
      <div class="portal-heading">
        <div class="grow">
          <h2>{title}</h2>
          <p class="muted">{about}</p>
        </div>
        {actions}
      </div>
      {children}
    </section>
  );
}

/** A table cell with a quieter second line. */
export function TwoLines({ children, below }: Record<"children" | "below", ComponentChildren>) {
  return (
    <>
      <div>{children}</div>
      <div class="muted small">{below}</div>
    </>
  );
}

/** Terms and their values. One with no value is left out. */
export function Facts({ of: facts }: { of: Record<string, ComponentChildren> }) {
  return (
    <dl class="portal-facts">
      {Object.entries(facts)
        .filter(([, value]) => value)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

type PagerProps = { onBack?: () => void; onNext?: () => void; children?: ComponentChildren };

export function Pager({ onBack, onNext, children }: PagerProps) {
  if (!onBack && !onNext) return null;
  return (
    <div class="row">
      <span class="grow muted small">{children}</span>
      <Button small icon={ChevronLeft} disabled={!onBack} onClick={onBack}>
        Previous
      </Button>
      <Button small disabled={!onNext} onClick={onNext}>
        Next
        <ChevronRight />
      </Button>
    </div>
  );
}

export function PatientLink({ person }: { person: Schemas["Person"] }) {
  return <a href={href("patients", person.patient_id)}>{person.name ?? person.patient_id}</a>;
}
