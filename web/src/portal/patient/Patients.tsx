import { Columns4, FileSignature, Search, Send } from "lucide-preact";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { go, route } from "../../route";
import { Button, formatDate, Loaded, Notice, type Tab, Tabs } from "../../ui";
import { Screen } from "../parts/Layout";
import { Consents } from "./Consents";
import { Disclosures } from "./Disclosures";
import { PatientFinder } from "./PatientFinder";
import { SideBySide } from "./SideBySide";

const VIEWS = { views: SideBySide, consents: Consents, disclosures: Disclosures };
const TABS: Tab<keyof typeof VIEWS>[] = [
  { id: "views", label: "Side by side", icon: Columns4 },
  { id: "consents", label: "Consents", icon: FileSignature },
  { id: "disclosures", label: "Disclosures", icon: Send },
];

export function Patients() {
  const [, patientId] = route.value;
  if (patientId) return <Patient key={patientId} patient_id={patientId} />;
  return (
    <Screen
      title="Patients"
      about="See a chart as each role gets it, record consents, and account for disclosures."
    >
      <PatientFinder />
    </Screen>
  );
}

function Patient(body: { patient_id: string }) {
  const person = useLoad(
    (signal) => call(api.POST("/api/portal/patients/identify", { body, signal })),
    [],
  );
  return <Loaded of={person}>{(found) => <Chart {...found} />}</Loaded>;
}

function Chart({ patient_id, name, birth_date, mrn }: Schemas["Person"]) {
  const tab = TABS.find(({ id }) => id === route.value[2])?.id ?? "views";
  const View = VIEWS[tab];
  const identifiers = [
    birth_date && `Born ${formatDate(birth_date)}`,
    mrn?.replace(/^(?!MRN)/i, "MRN "),
  ];
  return (
    <Screen
      title={name ?? "No such chart"}
      about={[...identifiers, `Id ${patient_id}`].filter(Boolean).join(" · ")}
      actions={
        <Button icon={Search} onClick={() => go("patients")}>
          Find another patient
        </Button>
      }
    >
      {name === null ? (
        <>
          <Notice>
            No chart has this id now. The log still accounts for one that was deleted.
          </Notice>
          <Disclosures patient_id={patient_id} />
        </>
      ) : (
        <>
          <Tabs
            label="About this patient"
            tabs={TABS}
            selected={tab}
            onSelect={(id) => go("patients", route.value[1] ?? patient_id, id)}
          />
          <View patient_id={patient_id} />
        </>
      )}
    </Screen>
  );
}
