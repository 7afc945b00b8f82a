/** The models on offer, and the one that the next question goes to. */

import { computed, signal } from "@preact/signals";
import { api, call, type Schemas } from "../../api/client";

export const LOCAL = "local";

export const models = signal<Schemas["ModelInfo"][]>([]);
const preferred = signal(localStorage.getItem("model"));

export const model = computed(() => {
  const available = models.value.filter((one) => one.available);
  return available.find(({ id }) => id === preferred.value) ?? available[0];
});

export async function loadModels(): Promise<void> {
  models.value = (await call(api.GET("/api/models"))).models;
}

export function chooseModel(id: string): void {
  preferred.value = id;
  localStorage.setItem("model", id);
}

export function modelName(id: string): string {
  return models.value.find((one) => one.id === id)?.name ?? id;
}
