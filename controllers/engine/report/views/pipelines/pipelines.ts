// Each application by its stages, for the command line and the dashboard. It tells only what the given tracks say, so
// of one that the user may not read, it has no more than the name in a follower's spec.
import { groupBy } from '../../../../../internal/group-by.ts';
import { firstFew } from '../../../../../internal/text.ts';
import type { Track } from '../../../model/model.ts';
import { DISPLAY_STATES, type DisplayState, displayStateOf } from '../display-state.ts';
import { healthBesidesReady, readinessOf } from '../readiness.ts';
import { depthsIn, linkedSetsOf, type Node, type Selector } from './graph.ts';
import { runningVersionOf, type Upcoming, upcomingFor } from './versions.ts';

export type StageTrack = {
  key: string;
  namespace: string | undefined;
  name: string;
  cluster: string | undefined;
  /** Since when its cluster has not been reached. */
  staleSince: string | undefined;
  /** Why it has failed. */
  cause: string | undefined;
};

/** The tracks of a stage that stand alike, as most of a ring do. */
export type StageGroup = {
  state: DisplayState;
  runs: string | undefined;
  /** The upstreams and the soak. */
  follows: string | undefined;
  next: Upcoming[];
  tracks: StageTrack[];
};

export type Pipeline = {
  name: string;
  /** That of its most pressing track. */
  state: DisplayState;
  /** A track comes one stage after the last of its upstreams. */
  stages: { groups: StageGroup[] }[];
  /** On cycles, and on upstreams that are not shown. */
  notes: string[];
};

/** Whether all tracks of the namespace are given, or with none, all ClusterGitTracks. */
export type IsListed = (namespace: string | undefined) => boolean;

const rankOf = ({ state }: { state: DisplayState }) => DISPLAY_STATES.indexOf(state);

function selectorText({ matchLabels = {}, matchExpressions = [] }: Selector): string {
  const terms = [
    ...Object.entries(matchLabels).map(([key, value]) => `${key}=${value}`),
    ...matchExpressions.map(({ key, operator, values = [] }) => {
      if (operator === 'In' || operator === 'NotIn')
        return `${key} ${operator.toLowerCase()} (${values.join()})`;
      return operator === 'Exists' ? key : `!${key}`;
    }),
  ];
  return terms.join() || 'every track';
}

function labelOf({ subject }: Node): string {
  if (subject.is === 'selector') return selectorText(subject.selector);
  return subject.is === 'track' ? subject.track.key : subject.key;
}

function groupOf(node: Node, track: Track): StageGroup {
  const { key, meta, spec, status } = track;
  const [state, next] = [displayStateOf(track), upcomingFor(track)];
  const failure = healthBesidesReady(track)?.message ?? readinessOf(track).details[0];
  const soak = spec.follow?.soak ? `, after ${spec.follow.soak}` : '';
  return {
    state,
    runs: runningVersionOf(track),
    follows: spec.follow && firstFew(node.upstreams.map(labelOf)) + soak,
    next,
    tracks: [
      {
        key,
        namespace: meta.namespace,
        name: meta.name,
        cluster: spec.cluster?.secretName,
        staleSince: status.cluster?.staleSince,
        cause: state === 'Failed' && !next.some(({ text }) => text === failure) ? failure : undefined,
      },
    ],
  };
}

function merged(singles: StageGroup[]): StageGroup[] {
  const likeness = ({ tracks, ...rest }: StageGroup) => JSON.stringify([rest, !tracks[0]?.staleSince]);
  return groupBy(singles, likeness)
    .map((alike) => ({ ...alike[0], tracks: alike.flatMap(({ tracks }) => tracks) }))
    .sort((a, b) => rankOf(a) - rankOf(b));
}

/** The label or the words that all its tracks share, as `web-staging` and `web-eu-1` share `web`. */
function nameOf(tracks: Track[]): string {
  const shared = (valuesOf: (track: Track) => string[]) =>
    tracks.map(valuesOf).reduce((kept, values) => kept.filter((value) => values.includes(value)));
  const label = (key: string) => shared(({ meta }) => [meta.labels?.[key] ?? '']).join();
  return (
    label('app.kubernetes.io/name') ||
    label('app') ||
    shared(({ meta }) => meta.name.split('-').filter((word) => /\D/.test(word))).join('-') ||
    (tracks[0]?.key ?? '')
  );
}

function noteOn(node: Node, isListed: IsListed): string[] {
  const { subject, upstreams } = node;
  if (subject.is === 'track') return [];
  if (subject.is === 'selector') {
    if (!isListed(subject.namespace)) return [`The tracks with ${labelOf(node)} are not all shown.`];
    return upstreams.length === 0 ? [`No track matches ${labelOf(node)}.`] : [];
  }
  const [, namespace] = subject.key.split('/').reverse();
  return [
    isListed(namespace)
      ? `The upstream ${subject.key} does not exist.`
      : `The upstream ${subject.key} is outside what you may list or have asked for.`,
  ];
}

function pipelineOf(nodes: Node[], isListed: IsListed): Pipeline {
  const { depths, hasCycle } = depthsIn(nodes);
  const members = nodes
    .flatMap((node) =>
      node.subject.is === 'track' ? { node, track: node.subject.track, depth: depths.get(node) ?? 0 } : [],
    )
    .sort((a, b) => a.depth - b.depth || (a.track.key < b.track.key ? -1 : 1));
  const stages = groupBy(members, ({ depth }) => String(depth)).map((stage) => ({
    groups: merged(stage.map(({ node, track }) => groupOf(node, track))),
  }));
  const [worst] = stages.flatMap(({ groups }) => groups).sort((a, b) => rankOf(a) - rankOf(b));
  return {
    name: nameOf(members.map(({ track }) => track)),
    state: worst?.state ?? 'Ready',
    stages,
    notes: [
      ...(hasCycle ? ['These tracks follow each other in a cycle, which must be broken.'] : []),
      ...new Set(nodes.flatMap((node) => noteOn(node, isListed))),
    ],
  };
}

/** The most pressing first. */
export function pipelinesOf(tracks: Track[], isListed: IsListed): Pipeline[] {
  // A watch gives them in any order, which would move where a cycle is cut.
  return linkedSetsOf(tracks.toSorted((a, b) => (a.key < b.key ? -1 : 1)))
    .map((nodes) => pipelineOf(nodes, isListed))
    .sort((a, b) => rankOf(a) - rankOf(b) || a.name.localeCompare(b.name));
}
