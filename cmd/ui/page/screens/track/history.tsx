import type { HistoryRow } from '../../../../../controllers/engine/index.ts';
import type { TrackView } from '../../../protocol/views.ts';
import { Age } from '../../parts/age.tsx';
import { Notice } from '../../parts/notice.tsx';
import { StateOf } from '../../parts/state.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { ActionButton } from './actions.tsx';

export function History({ track: { history, forbidden } }: { track: TrackView }) {
  if (history.length === 0)
    return (
      <Notice tone="idle" title="Nothing has been applied yet">
        Each revision appears here, with how it ended.
      </Notice>
    );
  const columns: Column<HistoryRow>[] = [
    { title: 'Revision', class: 'first', cell: ({ revision }) => <code>{revision}</code> },
    { title: 'Outcome', cell: ({ outcome }) => <StateOf state={outcome ?? 'Unknown'} /> },
    {
      title: 'Commit',
      class: 'wide',
      cell: ({ subject, details }) => (
        <>
          {subject} <div class="quiet">{details}</div>
        </>
      ),
    },
    { title: 'Author', cell: ({ author }) => author },
    { title: 'When', class: 'end quiet', cell: ({ time }) => <Age time={time} /> },
    {
      title: 'Action',
      class: 'end',
      cell: (row) =>
        !row.pin ? (
          <span class="quiet">Not applied</span>
        ) : row === history.find(({ pin }) => pin) ? (
          <span class="quiet">Latest</span>
        ) : (
          <ActionButton action="rollback" to={row.pin} refusal={forbidden.rollback} />
        ),
    },
  ];
  return (
    <Table label="History" columns={columns} rows={history} keyOf={(row) => String(history.indexOf(row))} />
  );
}
