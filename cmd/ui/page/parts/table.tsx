import type { ComponentChildren } from 'preact';
import { Paged } from './paged.tsx';

export interface Column<Row> {
  title: string;
  /** `wide` takes the room that is left. `first` and `path` wrap once they are long. `minor` gives way at a narrow width. */
  class?: string;
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
}

export const Table = <Row,>({ label, columns, rows, keyOf }: TableProps<Row>) => (
  <Paged name={label} items={rows}>
    {(shown) => (
      <div class="panel scrolls" tabIndex={0} role="group" aria-label={label}>
        <table aria-label={label}>
          <thead>
            <tr>
              {columns.map((column) => (
                <th key={column.title} class={column.class} scope="col">
                  {column.title}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={keyOf(row)}>
                {columns.map((column) => (
                  <td key={column.title} class={column.class} data-title={column.title}>
                    {/first|path/.test(column.class ?? '') ? <div>{column.cell(row)}</div> : column.cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    )}
  </Paged>
);

/** A fact with no value is left out. */
export const Facts = ({ facts }: { facts: [label: string, value: ComponentChildren][] }) => (
  <dl class="facts">
    {facts.map(
      ([label, value], index) =>
        Boolean(value) && (
          <div key={index}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ),
    )}
  </dl>
);
