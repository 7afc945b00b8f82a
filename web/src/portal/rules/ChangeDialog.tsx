/** Every change of the rules goes from its form, through a review, into force. */

import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { ApiError, api, call, type Schemas } from "../../api/client";
import { useAction } from "../../api/hooks";
import { Failed, Loading, Notice } from "../../ui";
import { FormDialog } from "../parts/FormDialog";
import { ChangeList, Effects, Warnings } from "./Changes";
import { type Rules, useRules } from "./inForce";

type Proposal = Schemas["Proposal"];
type Props = {
  title: string;
  /** The change, made to whichever rules are in force by then. It throws if the form is wrong. */
  propose: (rules: Rules) => Omit<Proposal, "based_on">;
  onClose: () => void;
  /** The form. With none, the review comes first. */
  children?: ComponentChildren;
};

export function ChangeDialog({ title, propose, onClose, children: form }: Props) {
  const rules = useRules();
  const [review, setReview] = useState<{ body: Proposal; preview: Schemas["Preview"] }>();
  const [meanwhile, setMeanwhile] = useState<Schemas["SavedVersion"][]>([]);
  const [opened] = useState(rules.version);

  const preview = async (of: Rules): Promise<void> => {
    const body = { ...propose(of), based_on: of.version };
    try {
      setReview({ body, preview: await call(api.POST("/api/portal/rules/preview", { body })) });
    } catch (error) {
      await catchUp(error);
    }
  };
  const catchUp = async (error: unknown) => {
    if (!(error instanceof ApiError && error.status === 409)) throw error;
    const latest = await call(api.GET("/api/portal/rules"));
    const { versions } = await call(api.GET("/api/portal/rules/history"));
    rules.update(latest);
    setMeanwhile(versions.filter(({ version }) => version > opened));
    await preview(latest);
  };
  const save = async (body: Proposal) => {
    try {
      rules.update(await call(api.POST("/api/portal/rules", { body })));
      onClose();
    } catch (error) {
      await catchUp(error);
    }
  };
  const first = useAction(() => preview(rules));
  useEffect(() => void (form || first.run()), []);

  const waiting = first.error ? <Failed message={first.error} onRetry={first.run} /> : <Loading />;
  return (
    <FormDialog
      wide
      title={title}
      verb={form && !review ? "Review the change" : "Put in force"}
      disabled={review ? !review.preview.changes.length : !form}
      onSubmit={() => (review ? save(review.body) : preview(rules))}
      onBack={form && review ? () => setReview(undefined) : undefined}
      onClose={onClose}
    >
      {review ? <Review {...review.preview} meanwhile={meanwhile} /> : (form ?? waiting)}
    </FormDialog>
  );
}

function Review(props: Schemas["Preview"] & { meanwhile: Schemas["SavedVersion"][] }) {
  return (
    <>
      {props.meanwhile.map(({ version, saved_by, changes }) => (
        <div key={version} class="stack">
          <Notice tone="warning">
            While you were editing, {saved_by} put version {version} in force. Nothing of yours is
            saved yet. Check your change against theirs, and put it in force if it still holds.
          </Notice>
          <h3>What {saved_by} changed</h3>
          <ChangeList changes={changes} />
        </div>
      ))}
      <Warnings warnings={props.warnings} />
      <h3 tabIndex={-1} ref={focusOnce}>
        What will change
      </h3>
      <ChangeList changes={props.changes} />
      <Effects effects={props.effects} />
    </>
  );
}

function focusOnce(heading: HTMLElement | null) {
  heading?.focus({ preventScroll: true });
  heading?.parentElement?.scrollTo(0, 0);
}
