import { Search } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Badge, Notice } from "../../ui";
import { openPatient } from "../place";
import { identifiersOf, usePatients } from "./patients";
import "./patient.css";

const MAX_SUGGESTIONS = 8;

export function PatientSearch() {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState("");
  const [stepped, setStepped] = useState<number>();
  const [focused, setFocused] = useState(false);
  const isOpen = focused && typed.trim() !== "";
  const found = usePatients(typed.trim() ? typed : undefined, MAX_SUGGESTIONS);
  const patients = found.data?.patients ?? [];
  // Enter alone never picks one of several people with one name.
  const active = found.isStale ? -1 : (stepped ?? (patients[0]?.namesake ? -1 : 0));

  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      if (!(event.ctrlKey || event.metaKey) || event.key !== "k") return;
      event.preventDefault();
      input.current?.focus();
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);

  const type = (text: string) => {
    setTyped(text);
    setStepped(undefined);
  };
  const pick = (id: string) => {
    type("");
    input.current?.blur();
    openPatient(id);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      setStepped(Math.max(0, Math.min(patients.length - 1, active + step)));
    } else if (event.key === "Enter" && patients[active]) pick(patients[active].patient_id);
    else if (event.key === "Escape") type("");
  };
  return (
    <div class="patient-search search-field">
      <Search />
      <input
        ref={input}
        class="control"
        type="text"
        role="combobox"
        aria-label="Find a patient"
        aria-expanded={isOpen}
        aria-controls="found-patients"
        aria-activedescendant={isOpen && patients[active] ? `found-patient-${active}` : undefined}
        placeholder="Find a patient by name, birth date or MRN"
        autocomplete="off"
        spellcheck={false}
        value={typed}
        onInput={(event) => type(event.currentTarget.value)}
        onFocus={() => setFocused(true)}
        onBlur={() => setFocused(false)}
        onKeyDown={onKeyDown}
      />
      <kbd>{navigator.userAgent.includes("Mac") ? "⌘K" : "Ctrl K"}</kbd>
      <div class="patient-suggestions" hidden={!isOpen}>
        <div id="found-patients" role="listbox" aria-label="Patients" hidden={!patients.length}>
          {patients.map((patient, index) => (
            <button
              key={patient.patient_id}
              id={`found-patient-${index}`}
              type="button"
              role="option"
              class="list-row"
              tabIndex={-1}
              aria-selected={index === active}
              onMouseDown={(event) => event.preventDefault()}
              onClick={() => pick(patient.patient_id)}
            >
              <span class="grow">
                <strong>{patient.name}</strong>
                <br />
                <span class="muted small">{identifiersOf(patient)}</span>
              </span>
              {patient.namesake && <Badge tone="warning">Same name</Badge>}
            </button>
          ))}
        </div>
        {found.error && <Notice tone="danger">{found.error}</Notice>}
        <p class="muted small" role="status">
          {!patients.length && !found.error && (found.isStale ? "Searching…" : "No patient fits.")}
          {found.data?.more && "Others fit too. Add a birth date or an MRN."}
        </p>
      </div>
    </div>
  );
}
