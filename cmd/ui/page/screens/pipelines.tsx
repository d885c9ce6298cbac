import type { Pipeline, StageGroup, StageTrack, Upcoming } from '../../../../controllers/engine/index.ts';
import { count } from '../../../../internal/text.ts';
import type { ClusterPipelines } from '../../protocol/views.ts';
import { trackAddress, trackLabel, useQuery, withQuery } from '../app/addresses.ts';
import { useLive } from '../app/live.ts';
import { Screen } from '../app/shell.tsx';
import { Age, WaitTime } from '../parts/age.tsx';
import { matches } from '../parts/filters.tsx';
import { Callout, Notice, ObstacleNotice } from '../parts/notice.tsx';
import { OneContext } from '../parts/one-context.tsx';
import { Paged } from '../parts/paged.tsx';
import { Icon, StateOf, type Tone, toneOf } from '../parts/state.tsx';

const WAIT_TONES: Record<Upcoming['waitsFor'], Tone> = {
  Fix: 'bad',
  Spec: 'bad',
  Validation: 'bad',
  Approval: 'warn',
  Upstream: 'blocked',
  Dependency: 'blocked',
  Resume: 'paused',
  Health: 'busy',
  Soak: 'busy',
  Turn: 'busy',
  Window: 'busy',
  Image: 'idle',
  Start: 'busy',
};

const textsOf = ({ state, runs, next, tracks }: StageGroup) => [
  state,
  runs,
  ...next.flatMap(({ version, text }) => [version, text]),
  tracks.map(({ key, cluster = '' }) => `${key} ${cluster}`).join(' '),
];

const isFound = (search: string | undefined, { name, stages }: Pipeline) =>
  !search || matches(search, name, ...stages.flatMap(({ groups }) => groups.flatMap(textsOf)));

function Member({ context, track, next }: { context: string; track: StageTrack; next: Upcoming[] }) {
  const { namespace, name, cluster, staleSince, cause } = track;
  const ref = { context, namespace, name };
  const to = next.find(({ promoteAs }) => promoteAs)?.promoteAs;
  const opens = (label: string, query: Record<string, string>) => (
    <a class="button" href={withQuery(trackAddress(ref), query)} aria-label={`${label} ${trackLabel(ref)}`}>
      {label}
    </a>
  );
  return (
    <li>
      <span>
        <a class="name" href={trackAddress(ref)}>
          {trackLabel(ref)}
        </a>{' '}
        {cluster && <span class="quiet">in {cluster}</span>}{' '}
        {staleSince && (
          <span class="tag warn">
            last seen <Age time={staleSince} />
          </span>
        )}
      </span>
      {next.some(({ waitsFor }) => waitsFor === 'Approval') && opens('Review', { action: 'approve' })}
      {to && opens('Promote', { action: 'promote', to })}
      {cause && <p class="clamped quiet">{cause}</p>}
    </li>
  );
}

function Group({ context, group }: { context: string; group: StageGroup }) {
  const { state, runs, follows, next, tracks } = group;
  const { q } = useQuery().parameters;
  const isSought = ({ key, cluster }: StageTrack) => Number(matches(q, key, cluster));
  return (
    <div class={`panel group ${toneOf(state)}`}>
      <p class="runs">
        {runs ? <code>{runs}</code> : <span class="quiet">Nothing yet</span>}
        <StateOf state={state} />
      </p>
      <Paged items={tracks.toSorted((a, b) => isSought(b) - isSought(a))} size={4}>
        {(shown) => (
          <ul>
            {shown.map((track) => (
              <Member key={track.key} context={context} track={track} next={next} />
            ))}
          </ul>
        )}
      </Paged>
      {follows && <p class="quiet">Follows {follows}</p>}
      {next.map((upcoming) => (
        <p key={upcoming.text} class="next">
          <Icon tone={WAIT_TONES[upcoming.waitsFor]} />
          <span>
            {upcoming.version && (
              <>
                Next: <code>{upcoming.version}</code>{' '}
              </>
            )}
            {upcoming.text} <WaitTime {...upcoming} />
          </span>
        </p>
      ))}
    </div>
  );
}

function Stages({
  context,
  pipeline: { name, state, stages, notes },
}: {
  context: string;
  pipeline: Pipeline;
}) {
  return (
    <section class="stack pipeline">
      <h2>
        <Icon tone={toneOf(state)} /> {name}
      </h2>
      <Paged items={notes} size={3}>
        {(shown) =>
          shown.map((note) => (
            <Callout key={note} tone="idle">
              {note}
            </Callout>
          ))
        }
      </Paged>
      <Paged items={stages} size={12}>
        {(shown) => (
          <ol>
            {shown.map(({ groups }, index) => (
              <li key={index} class="stack">
                <h3 class="quiet">
                  Stage {index + 1} ·{' '}
                  {count(
                    groups.reduce((sum, { tracks }) => sum + tracks.length, 0),
                    'track',
                  )}
                </h3>
                <Paged items={groups} size={6}>
                  {(some) =>
                    some.map((group) => <Group key={group.tracks[0]?.key} context={context} group={group} />)
                  }
                </Paged>
              </li>
            ))}
          </ol>
        )}
      </Paged>
    </section>
  );
}

function Found({ context, obstacle, pipelines }: ClusterPipelines) {
  const { q } = useQuery().parameters;
  if (obstacle) return <ObstacleNotice obstacle={obstacle} />;
  if (pipelines.length === 0)
    return (
      <Notice tone="idle" title="No track follows another">
        Name a track in another's <code>spec.follow</code>, and that one takes only what has been healthy
        there.
      </Notice>
    );
  const found = pipelines.filter((pipeline) => isFound(q, pipeline));
  if (found.length === 0)
    return (
      <Notice tone="idle" title="No pipeline matches">
        Try another search.
      </Notice>
    );
  return (
    <Paged name="pipelines" items={found} size={20}>
      {(shown) =>
        shown.map((pipeline) => (
          <Stages key={pipeline.stages[0]?.groups[0]?.tracks[0]?.key} context={context} pipeline={pipeline} />
        ))
      }
    </Paged>
  );
}

export const PipelinesScreen = () => (
  <Screen title="Pipelines" live={useLive({ view: 'pipelines' })}>
    {(clusters) => (
      <OneContext
        title="Pipelines"
        subtitle="A stage takes what has been healthy before it"
        searchLabel="Search pipelines"
        clusters={clusters}
      >
        {(cluster) => <Found {...cluster} />}
      </OneContext>
    )}
  </Screen>
);
