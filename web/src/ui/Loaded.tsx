import { CircleAlert, RotateCw } from "lucide-preact";
import type { ComponentChildren, ComponentType } from "preact";
import { type Load, useLoad } from "../api/hooks";
import { Button } from "./Button";
import { Empty, Loading } from "./States";

type Props<Data> = { of: Load<Data>; label?: string; children: (data: Data) => ComponentChildren };

/** A load's data, or else its spinner or its error. */
export function Loaded<Data>({ of: load, label, children }: Props<Data>) {
  if (load.error) return <Failed message={load.error} onRetry={load.reload} />;
  if (load.data === undefined) return <Loading label={label} />;
  return <>{children(load.data)}</>;
}

export function Failed({ message, onRetry }: { message: string; onRetry: () => void }) {
  const retry = (
    <Button icon={RotateCw} onClick={onRetry}>
      Try again
    </Button>
  );
  return (
    <Empty icon={CircleAlert} title="This could not be loaded" action={retry}>
      <span role="alert">{message}</span>
    </Empty>
  );
}

/** A component whose code is fetched when it is first shown. */
export function onDemand<Props extends object>(
  fetchCode: () => Promise<{ default: ComponentType<Props> }>,
) {
  return function OnDemand(props: Props) {
    const code = useLoad(fetchCode, []);
    // A browser remembers a failed import, and after an upgrade the old file is gone.
    const reload = () => location.reload();
    return <Loaded of={{ ...code, reload }}>{({ default: Real }) => <Real {...props} />}</Loaded>;
  };
}
