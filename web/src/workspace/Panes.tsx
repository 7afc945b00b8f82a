import { signal } from "@preact/signals";
import {
  CalendarDays,
  ChartLine,
  Cloud,
  FileText,
  MessageSquare,
  TextSearch,
  Users,
  Waypoints,
} from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useErrorBoundary, useRef } from "preact/hooks";
import { Failed, onDemand, type Tab, Tabs } from "../ui";
import { Chat } from "./chat/Chat";
import { CloudPane } from "./cloud/CloudPane";
import { GraphPane } from "./graph/GraphPane";
import { NotesPane } from "./notes/NotesPane";
import { PatientList } from "./patient/PatientList";
import { openView, patientId, source, view } from "./place";
import { TimelinePane } from "./timeline/TimelinePane";
import { TrendsPane } from "./trends/TrendsPane";

type View = Tab<string> & { content: ComponentChildren };

const Viewer = onDemand(() => import("./document/Viewer"));
const CHAT = { id: "chat", label: "Ask", icon: MessageSquare };

const narrow = matchMedia("(width < 960px)");
const isNarrow = signal(narrow.matches);
narrow.addEventListener("change", () => {
  isNarrow.value = narrow.matches;
});

/** The chat beside the chart's views, or on a narrow screen as one of them. */
export function Panes({ chartKey }: { chartKey: string }) {
  const views = viewsOf(patientId.value);
  const tabs = isNarrow.value ? [CHAT, ...views] : views;
  const selected = (tabs.find(({ id }) => id === view.value) ?? tabs[0] ?? CHAT).id;
  return (
    <div class={isNarrow.value ? "panes" : "panes side-by-side"}>
      <Chat hidden={isNarrow.value && selected !== CHAT.id} />
      <div class="pane-tabs">
        <Tabs label="Views" tabs={tabs} selected={selected} onSelect={openView} />
      </div>
      {views.map(({ id, label, content }) => (
        <Pane key={`${chartKey} ${id}`} label={label} shown={id === selected}>
          {content}
        </Pane>
      ))}
    </div>
  );
}

/** Loads nothing until it is first shown, and then keeps its state. */
function Pane(props: { label: string; shown: boolean; children: ComponentChildren }) {
  const [fault, retry] = useErrorBoundary((error) => reportError(error));
  const wasShown = useRef(false);
  wasShown.current ||= props.shown;
  return (
    <div class="pane" role="tabpanel" aria-label={props.label} hidden={!props.shown}>
      {fault ? (
        <Failed message="This view met a fault in MedGate." onRetry={retry} />
      ) : (
        wasShown.current && props.children
      )}
    </div>
  );
}

function viewsOf(id: string | undefined): View[] {
  const graph = <GraphPane patientId={id} />;
  const views: View[] = id
    ? [
        { id: "graph", label: "Graph", icon: Waypoints, content: graph },
        {
          id: "timeline",
          label: "Timeline",
          icon: CalendarDays,
          content: <TimelinePane patientId={id} />,
        },
        { id: "trends", label: "Trends", icon: ChartLine, content: <TrendsPane patientId={id} /> },
      ]
    : [
        { id: "patients", label: "Patients", icon: Users, content: <PatientList /> },
        { id: "clinic", label: "Clinic graph", icon: Waypoints, content: graph },
      ];
  views.push(
    { id: "notes", label: "Notes", icon: TextSearch, content: <NotesPane patientId={id} /> },
    { id: "cloud", label: "What the cloud sees", icon: Cloud, content: <CloudPane /> },
  );
  if (source.value) {
    const content = <Viewer source={source.value} />;
    views.push({ id: "document", label: "Document", icon: FileText, content });
  }
  return views;
}
