import { useLayoutEffect } from "preact/hooks";
import { ApiError, api, call } from "../api/client";
import { useLoad } from "../api/hooks";
import { Failed } from "../ui";
import { followChart } from "./chat/conversation";
import { Panes } from "./Panes";
import { Banner } from "./patient/Banner";
import { ClosedChart } from "./patient/BreakGlass";
import { patientId } from "./place";
import "./workspace.css";

export function Workspace() {
  const id = patientId.value;
  useLayoutEffect(followChart, []);
  const banner = useLoad(async (signal) => (id ? readBanner(id, signal) : undefined), [id]);
  if (banner.error) return <Failed message={banner.error} onRetry={banner.reload} />;
  if (id && banner.data === null) return <ClosedChart patientId={id} onOpened={banner.reload} />;
  return (
    <>
      {id ? (
        <Banner banner={banner.data ?? undefined} onChange={banner.reload} />
      ) : (
        <h1 class="visually-hidden">Workspace</h1>
      )}
      <Panes chartKey={`${id} ${!!banner.data?.glass_broken}`} />
    </>
  );
}

/** Null for a chart that is absent or closed, which the server does not tell apart. */
function readBanner(patient_id: string, signal: AbortSignal) {
  const request = api.GET("/api/chart/banner", { params: { query: { patient_id } }, signal });
  return call(request).catch((error) => {
    if (error instanceof ApiError && error.status === 404) return null;
    throw error;
  });
}
