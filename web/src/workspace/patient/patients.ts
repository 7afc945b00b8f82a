import { api, call, type Schemas } from "../../api/client";
import { useLoad, useSettled } from "../../api/hooks";
import { asWords, formatDate } from "../../ui";

/** The patients who fit what is being typed. `isStale` while they are those for earlier text. */
export function usePatients(typed: string | undefined, limit: number) {
  const query = useSettled(typed, 120);
  const found = useLoad(
    async (signal) =>
      query === undefined
        ? undefined
        : call(api.POST("/api/patients/search", { body: { query, limit }, signal })),
    [query],
    { keep: true },
  );
  return { ...found, isStale: found.loading || query !== typed };
}

/** What tells one patient from another of the same name. */
export function identifiersOf({ birth_date, sex, mrn }: Schemas["Candidate"]): string {
  const parts = [birth_date && `Born ${formatDate(birth_date)}`, sex && asWords(sex)];
  return [...parts, mrn && (/^MRN/i.test(mrn) ? mrn : `MRN ${mrn}`)].filter(Boolean).join(" · ");
}
