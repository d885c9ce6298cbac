import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import {
  type DependencyProgress,
  type ToldDependencies,
  toldDependencies,
} from '../../../api/v1alpha1/spec/cluster.ts';
import { tryParseJson } from '../../../internal/json.ts';
import { shortSha } from '../../../internal/text.ts';
import type { Inventory } from '../model/inventory.ts';
import { dependencyKeys, isEarlier, isReady, type Track, trackKindOfKey } from '../model/model.ts';
import { followSameReference } from '../model/spec/origin.ts';
import { inParts, type OpenStep } from '../model/steps.ts';
import { causeIn, type RootCause } from './root-cause.ts';

/** Whoever reads a GitTrack may have no right to a ClusterGitTrack, and learns only whether that is there and Ready. */
const isClosedTo = ({ kind }: Track, key: string) =>
  kind === 'GitTrack' && trackKindOfKey(key) === 'ClusterGitTrack';

/** What the status of `reader` may say of a cause in the track with this key. */
export function asToldTo(reader: Track, key: string, cause: RootCause): RootCause {
  const state = cause.needsPerson ? 'is not Ready, and needs a person' : 'is still syncing';
  return isClosedTo(reader, key) ? { ...cause, text: `the ClusterGitTrack ${key} ${state}` } : cause;
}

/** The keys of a chain of dependencies that leads from the track to the one with this key. */
function dependencyPath(track: Track, to: string, tracks: ReadonlyMap<string, Track>): string[] | undefined {
  const paths = new Map([[track.key, [track.key]]]);
  for (const [key, path] of paths) {
    const current = key === track.key ? track : tracks.get(key);
    for (const next of current ? dependencyKeys(current) : []) {
      if (next === to) return [...path, next];
      if (!paths.has(next)) paths.set(next, [...path, next]);
    }
  }
  return undefined;
}

/** Whether `track` depends on the track with this key, directly or through others. */
export function dependsOn(track: Track, key: string, tracks: ReadonlyMap<string, Track>): boolean {
  return dependencyPath(track, key, tracks) !== undefined;
}

export const waitsForDependency = ({ status }: Track) =>
  conditionOf(status, 'Ready')?.reason === 'DependencyNotReady';

/** A dependency that is not met, and the cause at the end of its chain. */
interface Blocker {
  key: string;
  /** In words that follow "which". */
  state: string;
  cause: RootCause;
  /** The key of the track that has the cause. */
  rootKey: string;
  isAbsent?: boolean;
  /** The inventory has no track of its kind, so it may well be met. */
  isUnseen?: boolean;
}

const MISSING = 'does not exist';

function absent(track: Track, key: string, inventory: Inventory): Blocker {
  const isUnseen = !inventory.tracks.has(key) && !inventory.covers(key);
  const name = key.replace(/.*\//, '');
  const mayMeanCluster = track.kind === 'GitTrack' && name !== key && inventory.tracks.has(name);
  const state = isUnseen
    ? `this controller cannot see, as it watches no ${trackKindOfKey(key)}s`
    : MISSING +
      (mayMeanCluster
        ? `. For the ClusterGitTrack ${name}, add kind: ClusterGitTrack to spec.dependsOn`
        : '');
  const text = `the track ${key} ${isUnseen ? "is out of this controller's sight" : MISSING}`;
  return { key, rootKey: key, state, cause: { text, needsPerson: true }, isAbsent: true, isUnseen };
}

function progressOf({
  key,
  status: { revision, history = [], resolved, follow },
}: Track): DependencyProgress {
  const committedAt = resolved?.references.find((reference) => reference.revision === revision)?.time;
  const earlier = history.map((entry) => entry.revision);
  return { key, revision, committedAt, earlier, expectsMore: follow?.waiting?.next !== undefined };
}

/** A follower is often behind its dependency, which does not come back to the promoted commit. */
function isPast({ earlier, committedAt, expectsMore }: DependencyProgress, { promotion }: Track): boolean {
  if (!promotion) return false;
  if (earlier.includes(promotion.revision)) return true;
  const ahead = Date.parse(committedAt ?? '') - Date.parse(promotion.committedAt ?? '');
  // Commits of one second, and charts, have no order.
  return ahead > 0 || (!(ahead < 0) && !expectsMore);
}

/**
 * The first dependency that is not met, or the first behind which a person must act.
 * @param revision What the track wants to apply. That is not known of a track that follows another reference.
 * @param seen Keeps the search short where chains join, and ends it in a cycle further down.
 */
function blockerOf(
  track: Track,
  revision: string | undefined,
  inventory: Inventory,
  seen: Set<string>,
): Blocker | undefined {
  const blockers = dependencyKeys(track).flatMap((key): Blocker | [] => {
    const other = inventory.tracks.get(key);
    if (!other || other.meta.deletionTimestamp) return absent(track, key, inventory);
    // Otherwise a commit that changes both would find the dependency still Ready from the commit before.
    const isInStep = followSameReference(track, other);
    const wanted = isInStep ? revision : undefined;
    if (isReady(other) && (!isInStep || other.status.revision === wanted || isPast(progressOf(other), track)))
      return [];

    // A track that a commit does not touch stays Ready while it waits for its own dependencies.
    const mayWait = !other.spec.suspend && (isReady(other) || waitsForDependency(other)) && !seen.has(key);
    seen.add(key);
    const deeper = mayWait ? blockerOf(other, wanted, inventory, seen) : undefined;
    if (isReady(other) && !wanted && !deeper) return [];
    const state = isReady(other) && wanted ? `has not applied ${shortSha(wanted)}` : 'is not Ready';
    const cause = deeper?.cause ?? causeIn(other, inventory);
    const rootKey = isClosedTo(track, key) ? key : (deeper?.rootKey ?? key);
    return { key, rootKey, state, cause: asToldTo(track, key, cause) };
  });
  const known = blockers.filter(({ isUnseen }) => !isUnseen);
  return known.find(({ cause }) => cause.needsPerson) ?? known[0] ?? blockers[0];
}

/** What holds a blocked track up, whichever revision it wants. */
export const rootBlockerOf = (track: Track, inventory: Inventory) =>
  blockerOf(track, undefined, inventory, new Set());

function cycleIn(track: Track, inventory: Inventory): string | undefined {
  const cycle = dependencyPath(track, track.key, inventory.tracks);
  if (!cycle) return undefined;
  const closed = cycle.findIndex((key) => isClosedTo(track, key));
  return (closed < 0 ? cycle : [...cycle.slice(0, closed + 1), '…', track.key]).join(' → ');
}

/** For the annotation by which a hub resolves spec.dependsOn for a track in another cluster. */
export function dependenciesToTell(track: Track, inventory: Inventory): ToldDependencies {
  const found = rootBlockerOf(track, inventory);
  const blocker = found && {
    key: found.key,
    state: found.state,
    cause: { text: found.cause.text },
    isAbsent: found.isAbsent,
  };
  const inStep = dependencyKeys(track)
    .flatMap((key) => inventory.tracks.get(key) ?? [])
    .filter((other) => followSameReference(track, other));
  return { cycle: cycleIn(track, inventory), blocker, inStep: inStep.map(progressOf) };
}

function toldBlocker(
  { blocker, inStep }: ToldDependencies,
  track: Track,
  wanted: string | undefined,
): ToldDependencies['blocker'] {
  if (blocker !== undefined || wanted === undefined) return blocker;
  const { key } = inStep.find((other) => other.revision !== wanted && !isPast(other, track)) ?? {};
  const text = `the hub has not reported that ${key ?? ''} has it`;
  return key === undefined
    ? undefined
    : { key, state: `has not applied ${shortSha(wanted)}`, cause: { text } };
}

/** Why the track may not apply this revision yet. */
export function waitForDependencies(
  track: Track,
  revision: string,
  inventory: Inventory,
): OpenStep | undefined {
  const text = track.spec.dependsOn && track.meta.annotations?.[TrackAnnotation.dependencies];
  const told = text ? toldDependencies.safeParse(tryParseJson(text)).data : undefined;
  const cycle = told ? told.cycle : cycleIn(track, inventory);
  if (cycle) {
    const message = `spec.dependsOn forms a cycle, which must be broken: ${cycle}`;
    return { state: 'failed', reason: 'DependencyCycle', message };
  }
  // The dependencies have moved on from an earlier revision.
  const wanted = isEarlier(track) ? undefined : revision;
  const blocker = told ? toldBlocker(told, track, wanted) : blockerOf(track, wanted, inventory, new Set());
  if (!blocker) return undefined;
  const { key, state, cause, isAbsent } = blocker;
  const wait = `waits for the dependency ${key}, which ${state}`;
  const blocked = `${shortSha(revision)} is blocked`;
  return {
    state: 'waiting',
    reason: 'DependencyNotReady',
    ...(isAbsent ? inParts(`${blocked}: it ${wait}`) : inParts(`${blocked}: ${cause.text}`, `It ${wait}`)),
  };
}
