/** The code systems that an officer is likely to need, by the URL that FHIR gives each. */

export const SYSTEMS = new Map([
  ["http://hl7.org/fhir/sid/icd-10-cm", "ICD-10-CM"],
  ["http://hl7.org/fhir/sid/icd-9-cm", "ICD-9-CM"],
  ["http://snomed.info/sct", "SNOMED CT"],
  ["http://loinc.org", "LOINC"],
  ["http://www.nlm.nih.gov/research/umls/rxnorm", "RxNorm"],
  ["http://www.ama-assn.org/go/cpt", "CPT"],
]);

export const SYSTEM_OPTIONS = [...SYSTEMS].map(([value, label]) => ({ value, label }));

export function systemName(url: string): string {
  return SYSTEMS.get(url) ?? url;
}
