import { RotateCcw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, Button, formatMoment, Loaded } from "../../ui";
import { Pager, Screen } from "../parts/Layout";
import { useCursors } from "../parts/useCursors";
import { ChangeDialog } from "./ChangeDialog";
import { ChangeList } from "./Changes";
import { useRules } from "./inForce";

export function History() {
  const { version: inForce } = useRules();
  const { cursor: before, back, forward } = useCursors(inForce);
  const history = useLoad(
    (signal) =>
      call(api.GET("/api/portal/rules/history", { params: { query: { before } }, signal })),
    [before, inForce],
  );
  const oldest = history.data?.versions.at(-1)?.version ?? 1;
  return (
    <Screen
      title="History"
      about="Every version of the policy and the categories. Rolling back puts an earlier one in force as a new version, so nothing is lost."
    >
      <Loaded of={history}>
        {({ versions }) => (
          <>
            {versions.map(({ version, saved, saved_by, changes }) => (
              <Version key={version} version={version} note={`${saved_by}, ${formatMoment(saved)}`}>
                <ChangeList changes={changes} />
              </Version>
            ))}
            {oldest === 1 && <Version version={0} note="As MedGate was installed" />}
            <Pager onBack={back} onNext={oldest > 1 ? () => forward(oldest) : undefined} />
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Version(props: { version: number; note: string; children?: ComponentChildren }) {
  const { version } = props;
  const [restoring, setRestoring] = useState(false);
  const name = version ? `Version ${version}` : "The default";
  return (
    <section class="card stack" aria-label={name}>
      <div class="row">
        <h2>{name}</h2>
        <span class="grow muted">{props.note}</span>
        {version === useRules().version ? (
          <Badge tone="success">In force</Badge>
        ) : (
          <Button small icon={RotateCcw} onClick={() => setRestoring(true)}>
            Roll back to this
          </Button>
        )}
      </div>
      {props.children}
      {restoring && (
        <ChangeDialog
          title={`Roll back to ${name.toLowerCase()}`}
          propose={() => ({ restore: version })}
          onClose={() => setRestoring(false)}
        />
      )}
    </section>
  );
}
