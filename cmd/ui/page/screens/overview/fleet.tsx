// A hub's tracks in other clusters: a row for each application, and a column for each cluster.
import { groupBy } from '../../../../../internal/group-by.ts';
import { runAlike, type TrackSummary } from '../../../protocol/views.ts';
import { trackAddress } from '../../app/addresses.ts';
import { Paged } from '../../parts/paged.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { InCluster, Name } from './tables.tsx';

const CLUSTERS_AT_FIRST = 6;

type Application = [TrackSummary, ...TrackSummary[]];

const applicationOf = ({ ref, cluster }: TrackSummary) =>
  `${ref.namespace ?? ''}/${cluster?.application ?? ''}`;

const differs = ([first, ...others]: Application) => others.some((other) => !runAlike(other, first));

const APPLICATION: Column<Application> = {
  title: 'Application',
  class: 'first',
  cell: (row) => (
    <>
      <span class="name">
        <Name namespace={row[0].ref.namespace} name={row[0].cluster?.application ?? ''} />
      </span>{' '}
      {differs(row) && <span class="tag busy">differs</span>}
    </>
  ),
};

interface FleetProps {
  /** All that run in other clusters. */
  tracks: TrackSummary[];
  /** What the filters leave of them, with problems first. They choose the rows and columns, which are then whole. */
  shown: TrackSummary[];
  withContext: boolean;
}

export function Fleet({ tracks, shown, withContext }: FleetProps) {
  const clusterOf = ({ ref, cluster }: TrackSummary) =>
    [cluster?.name, ...(withContext ? [ref.context] : [])].join(' of ');
  const applications = new Map(groupBy(tracks, applicationOf).map((row) => [applicationOf(row[0]), row]));
  const rows = [...new Set(shown.map(applicationOf))].flatMap((key) => {
    const row = applications.get(key);
    return row ? [row] : [];
  });
  const columnFor = (name: string): Column<Application> => ({
    title: name,
    class: 'cluster',
    cell(row) {
      const here = row.filter((track) => clusterOf(track) === name);
      if (here.length === 0) return <span class="quiet">Not here</span>;
      return here.map((track) => <InCluster key={trackAddress(track.ref)} {...track} />);
    },
  });
  return (
    <section class="stack" aria-labelledby="fleet">
      <h2 id="fleet">Applications by cluster</h2>
      <Paged
        name="clusters"
        items={[...new Set(shown.map(clusterOf))]}
        size={CLUSTERS_AT_FIRST}
        what="clusters"
      >
        {(names) => (
          <Table
            label="Applications"
            columns={[APPLICATION, ...names.toSorted().map(columnFor)]}
            rows={rows}
            keyOf={([first]) => applicationOf(first)}
          />
        )}
      </Paged>
    </section>
  );
}
