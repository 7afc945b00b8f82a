import { ChevronDown, ChevronRight, ShieldOff } from "lucide-preact";
import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Badge, Empty, Select } from "../../ui";
import { useRules } from "../rules/inForce";
import { DESTINATIONS, spaced } from "../words";
import { Band, FieldRows, Reasons, Rows, Status } from "./Cells";
import { RecordRows } from "./Records";
import { type Comparing, labelOf, pairsIn, type Viewer, viewerOf } from "./viewers";

const COLUMNS = 4;
const PERSONAL = ["name", "birthDate", "gender", "telecom", "address", "identifier"];

export function SideBySide({ patient_id }: { patient_id: string }) {
  const pairs = pairsIn(useRules().policy);
  const [chosen, setChosen] = useState(pairs.slice(0, COLUMNS));
  const [destination, setDestination] = useState<Viewer["destination"]>("trusted");
  const body = { patient_id, viewers: chosen.map((pair) => viewerOf(pair, destination)) };
  const options = pairs.map((pair) => ({ value: pair, label: labelOf(viewerOf(pair, "trusted")) }));
  if (!chosen.length) return <Empty icon={ShieldOff} title="No rule allows anyone anything" />;
  return (
    <>
      <div class="row">
        <p class="grow muted">
          What each caller would get now, and the rule or consent behind each difference.
        </p>
        <Select
          aria-label="Destination"
          options={DESTINATIONS}
          value={destination}
          onValue={(value) => setDestination(value as Viewer["destination"])}
        />
      </div>
      <div class="table portal-matrix">
        <table aria-label="The chart as each caller gets it">
          <thead>
            <tr>
              <th scope="col">As seen by</th>
              {chosen.map((pair, at) => (
                <th key={at} scope="col">
                  <Select
                    aria-label={`Caller in column ${at + 1}`}
                    options={options}
                    value={pair}
                    onValue={(value) => setChosen(chosen.with(at, value))}
                  />
                </th>
              ))}
            </tr>
          </thead>
          <Compared key={JSON.stringify(body)} {...body} />
        </table>
      </div>
    </>
  );
}

function Compared(body: Comparing) {
  const compared = useLoad((signal) => call(api.POST("/api/portal/compare", { body, signal })), []);
  return (
    <tbody>
      <Rows of={compared} across={body}>
        {({ standings, types, patient_key }) => (
          <>
            <tr>
              <th scope="row">Whole chart</th>
              {standings.map(({ open, reasons }, at) => (
                <td key={at}>
                  <Badge tone={open ? "success" : "danger"}>{open ? "Open" : "Closed"}</Badge>
                  <Reasons reasons={reasons} />
                </td>
              ))}
            </tr>
            {patient_key && (
              <>
                <Band across={body}>Who the patient is</Band>
                <FieldRows comparing={body} recordKey={patient_key} only={PERSONAL} />
              </>
            )}
            <Band across={body}>Records</Band>
            {types.map((row) => (
              <TypeRows key={row.resource_type} comparing={body} {...row} />
            ))}
          </>
        )}
      </Rows>
    </tbody>
  );
}

function TypeRows(props: Schemas["TypeRow"] & { comparing: Comparing }) {
  const { resource_type, records, tallies, comparing } = props;
  const [open, setOpen] = useState(false);
  return (
    <>
      <tr>
        <th scope="row">
          <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
            {open ? <ChevronDown /> : <ChevronRight />}
            {spaced(resource_type)}
          </button>
        </th>
        {tallies.map((tally, at) => (
          <Tally key={at} records={records} {...tally} />
        ))}
      </tr>
      {open && <RecordRows comparing={comparing} resourceType={resource_type} />}
    </>
  );
}

function Tally({ records, whole, withheld, reasons }: Schemas["Tally"] & { records: number }) {
  const state = whole === records ? "whole" : withheld === records ? "withheld" : "changed";
  const [shown, all] = [records - withheld, records].map((count) => count.toLocaleString("en"));
  return (
    <td class={`portal-${state}`}>
      <Status state={state}>{`${shown} of ${all}`}</Status>
      <Reasons
        reasons={reasons.map(({ reason }) => reason)}
        counts={reasons.map((one) => (one.records < records ? one.records : 0))}
      />
    </td>
  );
}
