/** The chart graph as the server sends it, and the part of it that is drawn. */

import type { Schemas } from "../../api/client";

export type GraphView = Schemas["GraphView"];
export type ChartNode = GraphView["nodes"][number];

/** One sphere. `records` is what it stands for, newest first. */
export type Dot = { id: string; label: string; node: ChartNode; records: ChartNode[] };
export type Drawing = {
  dots: Dot[];
  links: { source: string; target: string }[];
  isClinic: boolean;
};

const TYPE_NAMES: Record<string, [one: string, many: string]> = {
  patient: ["Patient", "Patients"],
  visit: ["Visit", "Visits"],
  condition: ["Condition", "Conditions"],
  medication: ["Medication", "Medications"],
  lab_result: ["Result", "Results"],
  procedure: ["Procedure", "Procedures"],
  allergy: ["Allergy", "Allergies"],
  immunization: ["Immunization", "Immunizations"],
  family_history: ["Family history", "Family history"],
  provider: ["Provider", "Providers"],
  disease_reference: ["Reference", "References"],
};
const FOLDED_TYPES = [
  "visit",
  "condition",
  "medication",
  "lab_result",
  "procedure",
  "immunization",
];

export const typeName = (type: string) => TYPE_NAMES[type]?.[0] ?? type;
export const field = (node: ChartNode, name: string) => String(node.metadata[name] ?? "");
export const reading = (node: ChartNode) => `${field(node, "value")} ${field(node, "unit")}`.trim();

export function legendOf({ nodes }: GraphView) {
  return Object.entries(TYPE_NAMES).flatMap(([type, [, name]]) => {
    const ofType = nodes.filter((node) => node.type === type);
    return ofType[0] ? [{ type, name, color: ofType[0].color, count: ofType.length }] : [];
  });
}

/** With `fold`, the repeats of a test, a drug or a kind of visit share one sphere. */
export function drawingOf(view: GraphView, fold: boolean, hiddenTypes: string[]): Drawing {
  const dots = new Map<string, Dot>();
  const dotOf = new Map<string, Dot>();
  const shown = view.nodes.filter((node) => !hiddenTypes.includes(node.type));
  for (const node of shown.sort((a, b) => field(b, "date").localeCompare(field(a, "date")))) {
    const name = field(node, "visit_type") || node.label;
    const key = fold && FOLDED_TYPES.includes(node.type) ? `${node.type}\n${name}` : node.id;
    const dot = dots.get(key) ?? { id: node.id, label: node.label, node, records: [] };
    if (dot.records.push(node) > 1) dot.label = `${name} ×${dot.records.length}`;
    dots.set(key, dot);
    dotOf.set(node.id, dot);
  }
  // Only the newest record's edges are kept, or each test would join every kind of visit.
  const links = new Map<string, Drawing["links"][number]>();
  for (const edge of view.edges) {
    const [source, target] = [dotOf.get(edge.source)?.id, dotOf.get(edge.target)?.id];
    if (source && target === edge.target) links.set(`${source}\n${target}`, { source, target });
  }
  const isClinic = view.nodes.filter(({ type }) => type === "patient").length !== 1;
  return { dots: [...dots.values()], links: [...links.values()], isClinic };
}

/** The patient whose record this is. Providers and references belong to no one. */
export function patientOf(view: GraphView, node: ChartNode): ChartNode | undefined {
  if (node.type === "patient") return node;
  if (node.type === "provider") return undefined;
  const from = view.edges.find(({ target }) => target === node.id)?.source;
  const parent = view.nodes.find(({ id }) => id === from);
  return parent && patientOf(view, parent);
}
