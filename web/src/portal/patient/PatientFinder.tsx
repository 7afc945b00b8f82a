import { Search, UserRoundSearch, UserRoundX } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Button, Empty, formatDate, Loaded, SearchField, Table } from "../../ui";
import { PatientLink } from "../parts/Layout";

/** It searches when asked, not at each key: everyone whom it shows gets an audit row. */
export function PatientFinder() {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    setQuery(typed.trim());
  };
  return (
    <>
      <form class="row portal-finder" onSubmit={submit}>
        <SearchField label="Name, birth date, MRN or id" value={typed} onValue={setTyped} />
        <Button type="submit" variant="primary" icon={Search}>
          Find
        </Button>
      </form>
      {query ? (
        <Found query={query} />
      ) : (
        <div class="card">
          <Empty icon={UserRoundSearch} title="Find a patient">
            You also find those whose consent hides them from everyone else. Each search is written
            to the audit log.
          </Empty>
        </div>
      )}
    </>
  );
}

function Found(body: { query: string }) {
  const found = useLoad(
    (signal) => call(api.POST("/api/portal/patients/find", { body, signal })),
    [body.query],
  );
  const nobody = (
    <div class="card">
      <Empty icon={UserRoundX} title="No patient matches">
        Check the spelling, or try a birth date or a record number.
      </Empty>
    </div>
  );
  return (
    <Loaded of={found}>
      {({ patients, more }) => (
        <>
          <Table
            label="Patients found"
            rows={patients}
            rowKey={({ patient_id }) => patient_id}
            empty={nobody}
            columns={[
              { header: "Name", cell: (person) => <PatientLink person={person} /> },
              { header: "Born", cell: ({ birth_date }) => formatDate(birth_date) },
              { header: "MRN", cell: ({ mrn }) => mrn },
              { header: "Id", cell: ({ patient_id }) => <code>{patient_id}</code> },
            ]}
          />
          {more && <p class="muted small">More may match. Add another name to narrow them down.</p>}
        </>
      )}
    </Loaded>
  );
}
