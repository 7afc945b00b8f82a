import type { ComponentChildren } from "preact";
import "./table.css";

export type Column<Row> = {
  header: string;
  cell: (row: Row) => ComponentChildren;
  align?: "end";
};

type Props<Row> = {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row, index: number) => string | number;
  /** Shown in place of a table with no rows. */
  empty?: ComponentChildren;
};

export function Table<Row>({ label, columns, rows, rowKey, empty }: Props<Row>) {
  if (!rows.length && empty) return <>{empty}</>;
  return (
    <section class="table" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            {columns.map(({ header, align }) => (
              <th key={header} scope="col" class={align}>
                {header}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, index) => (
            <tr key={rowKey(row, index)}>
              {columns.map(({ header, cell, align }) => (
                <td key={header} class={align}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}
