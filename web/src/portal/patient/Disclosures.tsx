import { Download, Send } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call } from "../../api/client";
import { useAction, useLoad, useSettled } from "../../api/hooks";
import {
  Badge,
  Button,
  Empty,
  formatMoment,
  Loaded,
  Notice,
  saveFile,
  Table,
  TextField,
} from "../../ui";
import { AuditRows } from "../audit/AuditRows";
import { Section, TwoLines } from "../parts/Layout";
import { KINDS, named, startOfDay } from "../words";

export function Disclosures({ patient_id }: { patient_id: string }) {
  const [day, setDay] = useState("");
  const body = { patient_id, since: startOfDay(useSettled(day, 500)) };
  const recipients = useLoad(
    (signal) => call(api.POST("/api/portal/disclosures", { body, signal })),
    [body.since],
  );
  const download = useAction(async () => {
    const asked = { body: { patient_id, since: startOfDay(day) }, parseAs: "blob" } as const;
    saveFile(await call(api.POST("/api/portal/disclosures/csv", asked)), "disclosures.csv");
  });
  const nobody = (
    <div class="card">
      <Empty icon={Send} title="No one has had this record">
        {day && "Clear the date to look further back."}
      </Empty>
    </div>
  );
  return (
    <>
      <Section
        title="Who has had this record"
        about="Linked and merged records count too. The export has every row, and names no other patient."
        actions={
          <div class="portal-filters">
            <TextField type="date" label="Since" value={day} onValue={setDay} />
            <Button variant="primary" icon={Download} busy={download.busy} onClick={download.run}>
              Export as CSV
            </Button>
          </div>
        }
      >
        {download.error && <Notice tone="danger">{download.error}</Notice>}
        <Loaded of={recipients}>
          {(rows) => (
            <Table
              label="Recipients"
              rows={rows}
              rowKey={(_, index) => index}
              empty={nobody}
              columns={[
                {
                  header: "Who",
                  cell: ({ latest: { subject, role, purpose, destination } }) => (
                    <TwoLines below={`${named(role)} · ${named(purpose)} · ${destination}`}>
                      {subject}
                    </TwoLines>
                  ),
                },
                {
                  header: "Through",
                  cell: ({ latest: { model, host } }) => <TwoLines below={host}>{model}</TwoLines>,
                },
                {
                  header: "Result",
                  cell: ({ latest: { kind, emergency } }) => (
                    <div class="row">
                      <Badge tone={KINDS[kind].tone}>{KINDS[kind].label}</Badge>
                      {emergency && <Badge tone="danger">Emergency</Badge>}
                    </div>
                  ),
                },
                { header: "Last time", cell: ({ latest }) => formatMoment(latest.time) },
                { header: "Times", align: "end", cell: ({ times }) => times.toLocaleString("en") },
              ]}
            />
          )}
        </Loaded>
      </Section>
      <Section title="Row by row">
        <AuditRows search={body} />
      </Section>
    </>
  );
}
