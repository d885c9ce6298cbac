import { count } from '../../../../../internal/text.ts';
import type { ClusterTracks, TrackSummary } from '../../../protocol/views.ts';
import { trackLabel, useQuery } from '../../app/addresses.ts';
import { useLive } from '../../app/live.ts';
import { Screen } from '../../app/shell.tsx';
import { Choice, matches, Search } from '../../parts/filters.tsx';
import { Callout, Notice, ObstacleNotice } from '../../parts/notice.tsx';
import { Icon, rankOf, toneOf } from '../../parts/state.tsx';
import { Tabs } from '../../parts/tabs.tsx';
import { Decisions } from './decisions.tsx';
import { Fleet } from './fleet.tsx';
import { trackTexts } from './search.ts';
import { SideBySide, TrackTable } from './tables.tsx';

const problemsFirst = (a: TrackSummary, b: TrackSummary) =>
  rankOf(a.displayState) - rankOf(b.displayState) || (trackLabel(a.ref) < trackLabel(b.ref) ? -1 : 1);

const scopeOf = ({ ref }: TrackSummary) => ref.namespace ?? '(cluster)';

/** @param found What the search and the namespace leave. */
function Filters({ tracks, found }: { tracks: TrackSummary[]; found: TrackSummary[] }) {
  const { parameters, addressWith } = useQuery();
  const displayStates = [...new Set(tracks.map(({ displayState }) => displayState))];
  const tabs = [undefined, ...displayStates].map((state) => ({
    href: addressWith({ state }),
    label: state ? (
      <>
        <Icon tone={toneOf(state)} /> {state}
      </>
    ) : (
      'All'
    ),
    isCurrent: parameters.state === state,
    count: found.filter(({ displayState }) => !state || displayState === state).length,
  }));
  return (
    <div class="toolbar">
      <Tabs label="Filter by state" tabs={tabs} look="segments" />
      <Search label="Search tracks" />
      <Choice name="namespace" label="Namespace" all="All namespaces" options={tracks.map(scopeOf)} />
    </div>
  );
}

function ClusterNotice({ cluster, place }: { cluster: ClusterTracks; place: string | undefined }) {
  const { obstacle, note, namespaces, tracks } = cluster;
  if (obstacle?.kind === 'forbidden')
    return (
      <ObstacleNotice obstacle={obstacle} place={place}>
        Name your namespace with <code>gittrack ui -n NAMESPACE</code>, or ask for the role gittrack-viewer.
      </ObstacleNotice>
    );
  if (obstacle) return <ObstacleNotice obstacle={obstacle} place={place} />;
  if (namespaces?.length === 0)
    return (
      <Notice tone="idle" title={`There are no tracks that you may list${place ? ` in ${place}` : ''}`}>
        Ask for the role gittrack-viewer in your team's namespace.
      </Notice>
    );
  const where = [namespaces && `the namespace ${namespaces.join(', ')}`, place].filter(Boolean).join(' of ');
  return (
    <>
      {note && <Callout tone="idle">{place ? `${place}: ${note}` : note}</Callout>}
      {tracks.length === 0 && (
        <Notice tone="idle" title={where ? `There are no tracks in ${where}` : 'There are no tracks yet'}>
          Make one with <code>gittrack create NAME --repository URL</code>. It appears here at once.
        </Notice>
      )}
    </>
  );
}

function Overview({ clusters }: { clusters: ClusterTracks[] }) {
  const { q, state, namespace } = useQuery().parameters;
  const isSeveral = clusters.length > 1;
  const tracks = clusters.flatMap((cluster) => cluster.tracks).sort(problemsFirst);
  const found = tracks.filter(
    (track) => (!namespace || scopeOf(track) === namespace) && matches(q, ...trackTexts(track)),
  );
  const shown = found.filter(({ displayState }) => !state || displayState === state);
  const [sent, own] = [shown.filter(({ cluster }) => cluster), shown.filter(({ cluster }) => !cluster)];
  const ready = found.filter(({ displayState }) => displayState === 'Ready').length;
  return (
    <>
      <div class="title">
        <h1>Tracks</h1>
        {tracks.length > 0 && (
          <span class="quiet">
            {ready} of {count(found.length, found.length < tracks.length ? 'matching track' : 'track')} ready
          </span>
        )}
      </div>
      {clusters.map((cluster) => (
        <ClusterNotice
          key={cluster.context}
          cluster={cluster}
          place={isSeveral ? cluster.context : undefined}
        />
      ))}
      <Decisions tracks={tracks} withContext={isSeveral} />
      {tracks.length > 0 && <Filters tracks={tracks} found={found} />}
      {sent.length > 0 && (
        <Fleet tracks={tracks.filter(({ cluster }) => cluster)} shown={sent} withContext={isSeveral} />
      )}
      {sent.length > 0 && own.length > 0 && <h2>On the hub</h2>}
      {own.length > 0 &&
        (isSeveral ? <SideBySide clusters={clusters} tracks={own} /> : <TrackTable tracks={own} />)}
      {shown.length === 0 && tracks.length > 0 && (
        <Notice tone="idle" title="No track matches">
          <a href="/">Clear the search and the filters</a>
        </Notice>
      )}
    </>
  );
}

export const OverviewScreen = () => (
  <Screen title="Tracks" live={useLive({ view: 'overview' })}>
    {(clusters) => <Overview clusters={clusters} />}
  </Screen>
);
