import { Users } from "lucide-preact";
import { useState } from "preact/hooks";
import type { Schemas } from "../../api/client";
import { href } from "../../route";
import {
  asWords,
  Badge,
  type Column,
  Empty,
  formatDate,
  Loaded,
  SearchField,
  Table,
} from "../../ui";
import { usePatients } from "./patients";

const MAX_ROWS = 50;
const COLUMNS: Column<Schemas["FoundPatient"]>[] = [
  {
    header: "Patient",
    cell: ({ patient_id, name, namesake }) => (
      <span class="row">
        <a class="link patient-link" href={href("patient", patient_id)}>
          {name || "No name recorded"}
        </a>
        {namesake && <Badge tone="warning">Same name</Badge>}
      </span>
    ),
  },
  {
    header: "Born",
    cell: ({ birth_date }) => <span class="numeric">{formatDate(birth_date)}</span>,
  },
  { header: "Sex", cell: ({ sex }) => asWords(sex ?? "") },
  { header: "MRN", cell: ({ mrn }) => mrn },
];

export function PatientList() {
  const [typed, setTyped] = useState("");
  const found = usePatients(typed, MAX_ROWS);
  const empty = typed ? (
    <Empty icon={Users} title="No patient fits">
      Try part of the name, the birth date or the MRN.
    </Empty>
  ) : (
    <Empty icon={Users} title="No patients yet">
      Records appear here once they are loaded with <code>medgate import</code>, if your role may
      see them.
    </Empty>
  );
  return (
    <>
      <div class="toolbar">
        <SearchField label="Filter the patients" value={typed} onValue={setTyped} />
      </div>
      <div class="pane-body">
        <Loaded of={found}>
          {({ patients, more }) => (
            <>
              <Table
                label="Patients found"
                columns={COLUMNS}
                rows={patients}
                rowKey={(patient) => patient.patient_id}
                empty={empty}
              />
              {more && <p class="muted small">There are more. Type to narrow the list.</p>}
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
