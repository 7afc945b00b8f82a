/** Dates and counts as the app writes them. A month is always a word, so no date is ambiguous. */

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");

/** A FHIR date, as precise as it was recorded, and on the day that the record gives. */
export function formatDate(date: string | null | undefined): string {
  const [, year, month, day] = /^(\d{4})(?:-(\d\d))?(?:-(\d\d))?/.exec(date ?? "") ?? [];
  if (!year) return date ?? "";
  return [day && Number(day), month && MONTHS[Number(month) - 1], year].filter(Boolean).join(" ");
}

/** A moment in the reader's time zone, from ISO text or from seconds since 1970. */
export function formatMoment(moment: string | number): string {
  const at = new Date(typeof moment === "number" ? moment * 1000 : moment);
  const time = at.toLocaleTimeString([], { hour: "2-digit", minute: "2-digit" });
  return `${at.getDate()} ${MONTHS[at.getMonth()]} ${at.getFullYear()}, ${time}`;
}

export function counted(count: number, noun: string, plural = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
}

/** `lab_result` or `prior-auth` as words with a capital. */
export function asWords(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll(/[_-]/g, " ");
}
