import type { EventRow, Events } from '../../protocol/views.ts';
import { Age } from './age.tsx';
import { Incomplete, Notice, ObstacleNotice } from './notice.tsx';
import { State } from './state.tsx';
import { type Column, Table } from './table.tsx';

const COLUMNS: Column<EventRow>[] = [
  {
    title: 'Reason',
    cell: ({ isWarning, reason }) => (
      <State tone={isWarning ? 'warn' : 'idle'} label={isWarning ? `Warning: ${reason}` : reason} />
    ),
  },
  { title: 'Object', cell: ({ object }) => object },
  {
    title: 'Message',
    class: 'wide',
    cell: ({ message, count }) => (count > 1 ? `${message} (${count} times)` : message),
  },
  { title: 'Last seen', class: 'end quiet', cell: ({ time }) => <Age time={time} /> },
];

export function EventList({ obstacle, rows }: Events) {
  if (rows.length > 0)
    return (
      <>
        <Incomplete what="Events" obstacle={obstacle} />
        <Table label="Events" columns={COLUMNS} rows={rows} keyOf={({ key }) => key} />
      </>
    );
  if (obstacle) return <ObstacleNotice obstacle={obstacle} />;
  return (
    <Notice tone="idle" title="No recent events">
      Kubernetes keeps them for about an hour. New ones appear here.
    </Notice>
  );
}
