import type { TrackRef } from '../../../protocol/requests.ts';
import { type ClusterTracks, covers, runAlike, type TrackSummary } from '../../../protocol/views.ts';
import { trackAddress, trackLabel } from '../../app/addresses.ts';
import { Age } from '../../parts/age.tsx';
import { RootCauseLink } from '../../parts/root-cause.tsx';
import { StateOfTrack } from '../../parts/state.tsx';
import { type Column, Table } from '../../parts/table.tsx';
import { LastSeen } from '../../parts/target.tsx';

export const Name = ({ namespace = 'cluster', name }: Omit<TrackRef, 'context'>) => (
  <>
    <span class="scope">{namespace}/</span>
    {name}
  </>
);

const Revision = ({ revision, chart }: TrackSummary) => (
  <span class="revision">
    {revision && <code>{revision}</code>} {chart && <span class="tag idle">{chart}</span>}
  </span>
);

const Cause = ({ cause, subject, blockedBy }: TrackSummary) => (
  <>
    <span class={cause ? 'clamped' : 'clamped quiet'} title={cause || subject}>
      {cause || subject}
    </span>
    <RootCauseLink blockedBy={blockedBy} />
  </>
);

const COLUMNS: Column<TrackSummary>[] = [
  {
    title: 'Track',
    class: 'first',
    cell: ({ ref }) => (
      <a class="name" href={trackAddress(ref)}>
        <Name namespace={ref.namespace} name={ref.name} />
      </a>
    ),
  },
  { title: 'State', cell: StateOfTrack },
  { title: 'Cause, or last commit', class: 'wide', cell: Cause },
  { title: 'Revision', cell: Revision },
  {
    title: 'In sync',
    class: 'end minor',
    cell: ({ inSync, total }) => total !== undefined && `${inSync}/${total}`,
  },
  { title: 'Age', class: 'end quiet', cell: ({ since }) => <Age time={since} isSpan /> },
];

export const TrackTable = ({ tracks }: { tracks: TrackSummary[] }) => (
  <Table label="Tracks" columns={COLUMNS} rows={tracks} keyOf={({ ref }) => trackAddress(ref)} />
);

/** A namespace may be called `cluster`. */
const keyOf = ({ ref }: TrackSummary) => `${ref.namespace ?? ''}/${ref.name}`;

export const InCluster = (track: TrackSummary) => (
  <div class="cell">
    <a
      href={trackAddress(track.ref)}
      aria-label={`${trackLabel(track.ref)} in ${track.cluster?.name ?? track.ref.context}: ${track.displayState}`}
    >
      <StateOfTrack {...track} />
    </a>
    <Revision {...track} />
    {track.images && <code>{track.images}</code>}
    <span class="quiet">
      <Age time={track.since} isSpan />
    </span>
    {track.cluster && <LastSeen {...track.cluster} />}
    {track.cause && <Cause {...track} />}
  </div>
);

/** A row for each name that a cluster has among `tracks`, and a column for each cluster. */
export function SideBySide({ clusters, tracks }: { clusters: ClusterTracks[]; tracks: TrackSummary[] }) {
  const indexes = clusters.map(
    (cluster) =>
      new Map(cluster.tracks.filter((track) => !track.cluster).map((track) => [keyOf(track), track])),
  );
  const differs = (row: TrackSummary) =>
    indexes.some((index) => !runAlike(index.get(keyOf(row)) ?? row, row));
  const columns: Column<TrackSummary>[] = [
    {
      title: 'Track',
      class: 'first',
      cell: (row) => (
        <>
          <span class="name">
            <Name namespace={row.ref.namespace} name={row.ref.name} />
          </span>{' '}
          {differs(row) && <span class="tag busy">differs</span>}
        </>
      ),
    },
    ...clusters.map((cluster, position) => ({
      title: cluster.context,
      class: 'cluster',
      cell: (row: TrackSummary) => {
        const track = indexes[position]?.get(keyOf(row));
        return track ? (
          <InCluster {...track} />
        ) : (
          <span class="quiet">{covers(cluster, row.ref.namespace) ? 'Not here' : 'Not known'}</span>
        );
      },
    })),
  ];
  const rows = [...new Map(tracks.map((track) => [keyOf(track), track])).values()];
  return <Table label="Tracks" columns={columns} rows={rows} keyOf={keyOf} />;
}
