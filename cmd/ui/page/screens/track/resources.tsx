import { useMemo } from 'preact/hooks';
import type { TrackRef } from '../../../protocol/requests.ts';
import type { ResourceRow, TrackView } from '../../../protocol/views.ts';
import { resourceAddress, trackAddress, useQuery } from '../../app/addresses.ts';
import { Notes } from '../../parts/diff.tsx';
import { Choice, matches, Search } from '../../parts/filters.tsx';
import { Graph } from '../../parts/graph.tsx';
import { Incomplete, Notice, ObstacleNotice } from '../../parts/notice.tsx';
import { StateOf } from '../../parts/state.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { Tabs } from '../../parts/tabs.tsx';
import { healthOf, inOrder, keyOf, messageOf, textsOf, timingOf } from './rows.ts';
import { treeOf } from './tree.ts';

const columnsFor = (track: TrackRef): Column<ResourceRow>[] => [
  {
    title: 'Name',
    class: 'first',
    cell: (row) => (
      <>
        <a class="name" href={row.inner ? trackAddress(row.inner.ref) : resourceAddress(track, row.child)}>
          {row.namespace !== track.namespace && row.namespace && <span class="scope">{row.namespace}/</span>}
          {row.name}
        </a>{' '}
        {timingOf(row) && <span class="tag idle">{timingOf(row)}</span>}
      </>
    ),
  },
  { title: 'Kind', cell: ({ kind }) => kind },
  { title: 'Sync', cell: ({ sync }) => <StateOf state={sync.state} /> },
  { title: 'Health', cell: (row) => <StateOf state={healthOf(row)} /> },
  { title: 'Message', class: 'wide', cell: (row) => <span class="clamped">{messageOf(row)}</span> },
  {
    title: 'File',
    class: 'quiet minor path',
    // An inner track's name leads to the track.
    cell: ({ file, inner, child }) =>
      inner && file ? <a href={resourceAddress(track, child)}>{file}</a> : file,
  },
];

/** A graph needs a wide screen. */
const defaultLook = () => (matchMedia('(max-width: 760px)').matches ? 'list' : 'graph');

export function Resources({ track }: { track: TrackView }) {
  const { parameters, addressWith } = useQuery();
  const { q, kind, look = defaultLook() } = parameters;
  const { obstacle, rows, isComplete, podsObstacle } = track.resources;
  const sorted = useMemo(() => inOrder(rows), [rows]);
  if (obstacle)
    return (
      <ObstacleNotice
        obstacle={obstacle}
        place={obstacle.kind === 'no-access' ? undefined : track.cluster?.name}
      />
    );
  const shown = sorted.filter((row) => (!kind || row.kind === kind) && (!q || matches(q, ...textsOf(row))));
  const looks = ['Graph', 'List'].map((label) => {
    const value = label.toLowerCase();
    return { label, href: addressWith({ look: value }), isCurrent: look === value };
  });
  return (
    <section class="stack" aria-label="Resources" aria-busy={!isComplete}>
      <Notes notes={track.notApplied.map((message) => `Not applied: ${message}`)} tone="warn" />
      <Incomplete what="Pods" obstacle={podsObstacle} />
      {rows.length > 0 && (
        <div class="toolbar">
          <Tabs label="Graph or list" tabs={looks} look="segments" />
          {shown.length < rows.length && (
            <span class="quiet">
              {shown.length} of {rows.length}
            </span>
          )}
          <Search label="Search resources" />
          <Choice name="kind" label="Kind" all="All kinds" options={rows.map((row) => row.kind)} />
        </div>
      )}
      {shown.length === 0 ? (
        <Notice tone="idle" title={rows.length > 0 ? 'No resource matches' : 'The track has no resources'}>
          {rows.length > 0
            ? 'Try another search or kind.'
            : 'They appear as they are applied. The Sources tab has the folder that it reads.'}
        </Notice>
      ) : look === 'list' ? (
        <Table label="Resources" columns={columnsFor(track.ref)} rows={shown} keyOf={keyOf} />
      ) : (
        <Graph label="Graph of the resources" {...treeOf(track, shown, q)} isTree />
      )}
    </section>
  );
}
