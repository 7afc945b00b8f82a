/** The screen is named after the `#`, which browsers never send, so no patient id reaches a log. */

import { signal } from "@preact/signals";

/** `#/audit/p1` is `["audit", "p1"]`. A component that reads it follows its changes. */
export const route = signal(current());

export function href(...segments: string[]): string {
  return `#/${segments.map(encodeURIComponent).join("/")}`;
}

export function go(...segments: string[]): void {
  location.hash = href(...segments);
  route.value = current();
}

function current(): string[] {
  try {
    return location.hash.split("/").slice(1).filter(Boolean).map(decodeURIComponent);
  } catch {
    return [];
  }
}

addEventListener("hashchange", () => {
  route.value = current();
});
