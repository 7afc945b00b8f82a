/** Light or dark: the device's choice, until the reader makes one. */

import { computed, effect, signal } from "@preact/signals";

const device = matchMedia("(prefers-color-scheme: dark)");
const deviceIsDark = signal(device.matches);
const chosen = signal(localStorage.getItem("theme"));

export const isDark = computed(() => (chosen.value ? chosen.value === "dark" : deviceIsDark.value));

export function switchTheme(): void {
  chosen.value = isDark.value ? "light" : "dark";
  localStorage.setItem("theme", chosen.value);
}

device.addEventListener("change", () => {
  deviceIsDark.value = device.matches;
});
effect(() => {
  document.documentElement.dataset.theme = isDark.value ? "dark" : "light";
});
