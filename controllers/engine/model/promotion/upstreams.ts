// Which tracks follow which.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import { memoized } from '../../../../internal/remember.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { digest } from '../../../../internal/text.ts';
import { keyOfNamed, type Track } from '../model.ts';
import { followedBy } from '../spec/origin.ts';

export type Tracks = ReadonlyMap<string, Track>;

const MOST_SOAKS = 32;

const namedKeysOf = memoized(({ meta, spec }: Track) =>
  (spec.follow?.tracks ?? []).map((one) => keyOfNamed(one, one.namespace ?? meta.namespace)),
);

export function follows(track: Track, other: Track): boolean {
  const { follow } = track.spec;
  if (!follow?.selector) return follow !== undefined && namedKeysOf(track).includes(other.key);
  return track.meta.namespace === other.meta.namespace && selects(follow.selector, other.meta.labels ?? {});
}

/** One that is named may not exist. */
export function upstreamKeysOf(track: Track, tracks: Tracks): string[] {
  if (!track.spec.follow?.selector) return [...new Set(namedKeysOf(track))];
  return [...tracks.values()].flatMap((other) => (follows(track, other) ? other.key : [])).sort();
}

export const soakMsOf = ({ spec }: Track) => parseDuration(spec.follow?.soak ?? '') ?? 0;

/** The soaks of those that follow the track, here or on a hub, shortest first. Empty where nobody does. */
export function soaksAskedOf(track: Track, followers: Tracks): number[] {
  const told = track.meta.annotations?.[TrackAnnotation.soaks]?.match(/\d{1,15}/g) ?? [];
  const soaks = new Set(told.slice(-MOST_SOAKS).map(Number));
  for (const other of followers.values()) if (follows(other, track)) soaks.add(Math.ceil(soakMsOf(other)));
  return [...soaks].sort((a, b) => a - b);
}

/** Equal for tracks that can have the same revisions. Of a chart's reference, only the name counts. */
export const repositoryIdOf = memoized((track: Track): string => {
  const { type = 'git', url, reference } = followedBy(track);
  const chart = type === 'chart' ? reference.replace(/:.*/s, '') : '';
  return digest([type, repositoryKey(url), chart].join(' ')).slice(0, 10);
});

/** What was healthy on another branch is no evidence about this one. */
export const sourceIdOfEvidence = (track: Track) =>
  digest(`${repositoryIdOf(track)} ${track.spec.reference ?? ''}`).slice(0, 10);

export function followProblem({ meta, spec: { follow } }: Track): string | undefined {
  if (!follow) return undefined;
  if (!follow.tracks?.length === !follow.selector) return 'spec.follow needs either tracks or selector';
  const index = (follow.tracks ?? []).findIndex(({ kind, namespace }) =>
    kind === 'GitTrack' ? !(meta.namespace ?? namespace) : kind && namespace,
  );
  return index < 0
    ? undefined
    : `spec.follow.tracks[${index}] must have a namespace if its kind is GitTrack, and none if that is ClusterGitTrack`;
}
