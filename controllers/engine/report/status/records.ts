// A commit that changes nothing for a track leaves it only a record to write. These rules say when that may come later.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { FleetAnnotation, TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { jsonEqual } from '../../../../internal/json.ts';
import { shortSha } from '../../../../internal/text.ts';
import type { Inventory } from '../../model/inventory.ts';
import {
  type Child,
  dependencyKeys,
  isFollower,
  isReady,
  resourceName,
  staysBehind,
  type Track,
} from '../../model/model.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { rootBlockerOf } from '../../plan/dependencies.ts';
import { holderOf } from '../../plan/other-tracks.ts';
import { LISTED } from '../../plan/prune/brake.ts';
import { tracksBelow } from './promotion-report.ts';

/**
 * Whether the track is at rest, and shows no sign itself that someone waits for its next revision. It need not be
 * healthy: news of its health, which a commit status may wait for, is more than a record. Only a dependent must be,
 * since it can conclude a change only after its dependencies have the same commit.
 */
export function mayRecordLater(track: Track): boolean {
  const { annotations = {} } = track.meta;
  const { evidence, wentBack, latestChange, lastHandledReconcileAt } = track.status;
  return (
    isReady(track) &&
    !staysBehind(track) &&
    !isFollower(track) &&
    !(evidence ?? wentBack ?? annotations[FleetAnnotation.revisionAwaited]) &&
    (latestChange?.state === 'Healthy' || dependencyKeys(track).length === 0) &&
    annotations[TrackAnnotation.reconcileRequestedAt] === lastHandledReconcileAt
  );
}

/** It names what may differ, so a field that is added to the status is written at once. */
function withoutRevision(status: TrackStatus) {
  const { revision = '', history: [top] = [], resolved, conditions, cluster } = status;
  return {
    ...status,
    revision: undefined,
    lastHealthyRevision: status.lastHealthyRevision === revision,
    history: [top?.fingerprint, top?.recipe, top?.outcome].join(),
    recipes: undefined,
    resolved: resolved && {
      ...resolved,
      references: resolved.references.map((one) =>
        one.revision === revision ? { ...one, revision: undefined, time: undefined } : one,
      ),
    },
    conditions: conditions?.map((one) => ({
      ...one,
      message: one.message?.replace(shortSha(revision), ''),
      lastUpdateTime: undefined,
    })),
    cluster: cluster && { ...cluster, mirroredAt: undefined },
  };
}

/** Whether the next status says no more than that the track is just as it was, at another commit. */
export const isOnlyRecord = (track: Track, next: TrackStatus) =>
  next.revision !== track.status.revision && jsonEqual(withoutRevision(track.status), withoutRevision(next));

/** A hub holds the deletion of a track while others in its cluster, which may take its objects, lack the commit. */
function besideHeldRemoteTracks({ status: { pendingPrune } }: Track, below: Track[], inventory: Inventory) {
  if (!pendingPrune) return [];
  const { objects } = pendingPrune;
  const isHeld = (child: Child | undefined) =>
    objects.length >= LISTED || (child && objects.includes(resourceName(child)));
  const held = below.filter((track) => track.spec.cluster && isHeld(inventory.childOf(track)));
  const clusters = new Set(held.map(({ spec }) => spec.cluster?.secretName));
  return [...inventory.tracks.values()].filter(
    ({ spec }) => spec.cluster && clusters.has(spec.cluster.secretName),
  );
}

/** The condition has a message only while a prune waits or fails. */
const isPruning = ({ spec, status }: Track) =>
  !spec.cluster && Boolean(conditionOf(status, 'ChildrenGarbageCollected')?.message);

/** The tracks that must have this one's commit before it can go on, prune or give evidence. */
function neededAtSameCommit(track: Track, inventory: Inventory): (Track | undefined)[] {
  const { evidence, awaitedObject } = track.status;
  const prunes = isPruning(track);
  const below = evidence || prunes ? tracksBelow(track, inventory).flatMap((inner) => inner ?? []) : [];
  return [
    awaitedObject && inventory.tracks.get(awaitedObject.track),
    // Its target may prune at any commit, once the root has that very one in its history.
    track.spec.cluster && inventory.rootOf(track),
    ...(evidence ? below : []),
    ...(prunes
      ? [
          ...below.filter((inner) => !inner.spec.cluster),
          ...inventory.childrenConcerning(track).map((child) => holderOf(child, inventory)),
          ...besideHeldRemoteTracks(track, below, inventory),
        ]
      : []),
  ];
}

/** The keys of these tracks, and of all that must record a commit before they can. */
export function withDependencies(keys: Iterable<string>, { tracks }: Inventory): Set<string> {
  const found = new Set(keys);
  for (const key of found) {
    const track = tracks.get(key);
    for (const next of track ? dependencyKeys(track) : []) {
      const dependency = found.has(next) ? undefined : tracks.get(next);
      if (track && dependency && followSameReference(track, dependency)) found.add(next);
    }
  }
  return found;
}

/** Whether the track's dependencies need more than their turns to have its commit. */
export const isBlockedByDependency = (track: Track, inventory: Inventory) =>
  rootBlockerOf(track, inventory) !== undefined ||
  [...withDependencies([track.key], inventory)]
    .flatMap((key) => inventory.tracks.get(key) ?? [])
    .some(staysBehind);

/**
 * The keys of the tracks whose records must not lag. It goes by specs and statuses, which every shard sees.
 * @param runsHere A dependent that a commit does not touch waits in silence, which only its own process can know.
 */
export function awaitedRecords(inventory: Inventory, runsHere: (track: Track) => boolean): Set<string> {
  const awaited = new Set<string>();
  for (const track of inventory.tracks.values()) {
    if (track.spec.suspend) continue;
    const dependencies = dependencyKeys(track).flatMap((key) => inventory.tracks.get(key) ?? []);
    const waits = dependencies.length > 0 && (!runsHere(track) || !mayRecordLater(track));
    const needed = dependencies.filter((dependency) => waits || !runsHere(dependency));
    for (const other of [...needed, ...neededAtSameCommit(track, inventory)])
      if (other && other !== track && !awaited.has(other.key) && followSameReference(track, other))
        awaited.add(other.key);
  }
  return withDependencies(awaited, inventory);
}
