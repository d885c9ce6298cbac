import type { TrackView } from '../../../protocol/views.ts';
import { type Column, Facts, Table } from '../../parts/table.tsx';

const COLUMNS: Column<TrackView['inputs'][number]>[] = [
  { title: 'Other input', cell: ({ kind }) => kind },
  { title: 'Name', class: 'wide', cell: ({ name }) => name },
  { title: 'Revision', class: 'end', cell: ({ revision }) => <code>{revision}</code> },
];

export const Sources = ({ track: { source, inputs } }: { track: TrackView }) => (
  <>
    <div class="panel">
      <Facts facts={source} />
    </div>
    {inputs.length > 0 && (
      <Table label="Other inputs" columns={COLUMNS} rows={inputs} keyOf={({ kind, name }) => kind + name} />
    )}
  </>
);
