// The pipelines that some tracks are part of, with the stages in other namespaces that the user may read.
import {
  type Pipeline,
  pipelinesOf,
  readTrack,
  type StageGroup,
  type StageTrack,
  type Track,
  type Upcoming,
  upstreamKeysOf,
} from '../../controllers/engine/index.ts';
import { ifForbidden } from '../../internal/kube/errors.ts';
import { inParallel } from '../../internal/parallel.ts';
import { firstFew, truncate } from '../../internal/text.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { findReadable } from '../shared/changes/promotions.ts';
import { ago, waitTime } from '../shared/display/age.ts';
import { section, table, wrap } from '../shared/display/layout.ts';
import { type Line, styled } from '../shared/display/terminal.ts';
import { listKind } from '../shared/reading/tracks.ts';

/** @param isEverything Whether these are all the GitTracks there are, so that they need not be listed again. */
export async function findPipelines(
  cluster: KubeContext,
  own: Track[],
  isEverything = false,
): Promise<Pipeline[]> {
  if (!own.some(({ spec, status }) => spec.follow ?? status.evidence)) return [];
  const list = (kind: Track['kind'], namespace?: string) =>
    listKind(cluster, kind, namespace).then((objects) => objects.map(readTrack), ifForbidden(undefined));
  const [everywhere, clusterWide] = await Promise.all([
    isEverything ? [] : list('GitTrack'),
    list('ClusterGitTrack'),
  ]);
  const nearby = everywhere ?? (await list('GitTrack', cluster.namespace));
  const isListed = (namespace: string | undefined) =>
    Boolean(namespace ? (everywhere ?? (namespace === cluster.namespace && nearby)) : clusterWide);
  const tracks = new Map(
    [...(nearby ?? []), ...(clusterWide ?? []), ...own].map((track) => [track.key, track]),
  );

  // Whoever follows a track of another team often has the right to get that one alone.
  const asked = new Set<string>();
  for (let found = [...tracks.values()]; found.length > 0;) {
    const named = found.flatMap((track) => upstreamKeysOf(track, new Map()));
    const keys = [...new Set(named)].filter(
      (key) => !tracks.has(key) && !asked.has(key) && !isListed(key.split('/').at(-2)),
    );
    for (const key of keys) asked.add(key);
    found = (await inParallel(keys, (key) => findReadable(cluster, key))).flatMap((track) => track ?? []);
    for (const track of found) tracks.set(track.key, track);
  }

  const ownKeys = new Set(own.map(({ key }) => key));
  const hasOwn = ({ tracks }: StageGroup) => tracks.some(({ key }) => ownKeys.has(key));
  return pipelinesOf([...tracks.values()], isListed).filter(({ stages }) =>
    stages.some(({ groups }) => groups.some(hasOwn)),
  );
}

const STATE_STYLES = {
  Failed: 'red',
  Waiting: 'yellow',
  Blocked: 'yellow',
  Progressing: 'yellow',
  Suspended: 'dim',
  Ready: 'green',
} as const;

const INDENT = '     ';

const labelOf = ({ key, cluster }: StageTrack) => (cluster ? `${key} in ${cluster}` : key);

function upcomingLines(upcoming: Upcoming): Line[] {
  const { version, text, waitsFor } = upcoming;
  const time = waitTime(upcoming);
  const words = [version, text, time && `(${time})`].filter(Boolean).join(' ');
  return wrap(
    styled('dim', version ? `${INDENT}next: ` : INDENT),
    styled(waitsFor === 'Fix' ? 'red' : undefined, words),
  );
}

function detailLines({ tracks, next }: StageGroup): Line[] {
  const [{ key, cause, staleSince } = {}] = tracks;
  const isRing = tracks.length > 1;
  return [
    ...(isRing ? wrap(INDENT, styled('dim', firstFew(tracks.map(labelOf)))) : []),
    ...(staleSince
      ? wrap(INDENT, styled('yellow', `last seen ${ago(staleSince)}, so this may have changed`))
      : []),
    ...(cause ? wrap(INDENT, styled('red', isRing ? `${key ?? ''}: ${cause}` : cause)) : []),
    ...next.flatMap(upcomingLines),
  ];
}

export function describePipeline({ name, stages, notes }: Pipeline): Line[] {
  const groups = stages.flatMap(({ groups }, index) => groups.map((group) => ({ group, stage: index + 1 })));
  const rows = table(
    groups.map(({ group: { tracks, state, runs }, stage }) => [
      `  ${stage}`,
      tracks.length > 1 ? `${tracks.length} tracks` : tracks.map(labelOf).join(),
      styled(STATE_STYLES[state], state),
      runs ?? '-',
    ]),
  );
  return section(`Pipeline ${truncate(name, 60)}`, [
    ...groups.flatMap(({ group }, index) => [...rows.slice(index, index + 1), ...detailLines(group)]),
    ...notes.flatMap((note) => wrap('  ', styled('yellow', note))),
  ]);
}
