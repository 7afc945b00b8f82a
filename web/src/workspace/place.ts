/** Where the clinician is: `#/patient/ID/VIEW` or `#/VIEW`, and the document that is open. */

import { computed, signal } from "@preact/signals";
import { go, route } from "../route";

export type Source = { pdf: string; page: number; title: string; quote: string };

export const patientId = computed(() =>
  route.value[0] === "patient" ? route.value[1] : undefined,
);
export const view = computed(() => route.value[patientId.value ? 2 : 0]);

const opened = signal<{ source: Source; patientId?: string; from?: string }>();

/** A document belongs to the chart from which it was opened, and shows under no other banner. */
export const source = computed(() =>
  opened.value?.patientId === patientId.value ? opened.value?.source : undefined,
);

export function openView(name?: string): void {
  go(...(patientId.value ? ["patient", patientId.value] : []), ...(name ? [name] : []));
}

export function openPatient(id: string, name?: string): void {
  go("patient", id, ...(name ? [name] : []));
}

/** With `of`, it first turns to that patient's chart. */
export function openSource(source: Source, of?: string | null): void {
  if (of && of !== patientId.value) openPatient(of);
  const from = view.value === "document" ? opened.value?.from : view.value;
  opened.value = { source, patientId: patientId.value, from };
  openView("document");
}

/** Opens the page behind an item of the banner, the timeline or a trend. */
export function openItem(item: Omit<Source, "title"> & { source: string }): void {
  openSource({ ...item, title: item.source });
}

export function closeSource(): void {
  const from = opened.value?.from;
  opened.value = undefined;
  openView(from);
}
