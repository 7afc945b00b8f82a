/** The records of one type, and one record field by field. */

import { useState } from "preact/hooks";
import { api, call, type Schemas } from "../../api/client";
import { useLoad } from "../../api/hooks";
import { Dialog, formatDate } from "../../ui";
import { Pager } from "../parts/Layout";
import { useCursors } from "../parts/useCursors";
import { Cells, FieldRows, Rows, Wide } from "./Cells";
import { type Comparing, labelOf } from "./viewers";

export function RecordRows(props: { comparing: Comparing; resourceType: string }) {
  const { comparing, resourceType: resource_type } = props;
  const { cursor: offset = 0, back, forward } = useCursors(resource_type);
  const body = { ...comparing, resource_type, offset };
  const page = useLoad(
    (signal) => call(api.POST("/api/portal/compare/records", { body, signal })),
    [offset],
    { keep: true },
  );
  return (
    <Rows of={page} across={comparing}>
      {({ records, total }) => {
        const end = offset + records.length;
        return (
          <>
            {records.map((record) => (
              <Record key={record.key} record={record} comparing={comparing} />
            ))}
            {total > records.length && (
              <Wide across={comparing}>
                <Pager
                  onBack={back}
                  onNext={end < total ? () => page.loading || forward(end) : undefined}
                >
                  {offset + 1} to {end} of {total.toLocaleString("en")}. Those treated unlike the
                  rest come first.
                </Pager>
              </Wide>
            )}
          </>
        );
      }}
    </Rows>
  );
}

function Record({ record, comparing }: { record: Schemas["RecordRow"]; comparing: Comparing }) {
  const [open, setOpen] = useState(false);
  return (
    <tr class="portal-record">
      <th scope="row">
        {record.name ? (
          <button type="button" class="portal-link" onClick={() => setOpen(true)}>
            {record.name}
          </button>
        ) : (
          <span class="muted">A record that none of them gets</span>
        )}
        <div class="muted small">{formatDate(record.date)}</div>
        {open && (
          <Dialog title={record.name} onClose={() => setOpen(false)}>
            <section class="table portal-matrix" aria-label="Field by field" tabIndex={0}>
              <table>
                <thead>
                  <tr>
                    <th scope="col">Field</th>
                    {comparing.viewers.map((viewer, at) => (
                      <th key={at} scope="col" class={`portal-${record.cells[at]?.state}`}>
                        {labelOf(viewer)}
                      </th>
                    ))}
                  </tr>
                </thead>
                <tbody>
                  <FieldRows comparing={comparing} recordKey={record.key} />
                </tbody>
              </table>
            </section>
          </Dialog>
        )}
      </th>
      <Cells cells={record.cells} />
    </tr>
  );
}
