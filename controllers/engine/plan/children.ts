import { ChildAnnotation, Label, LAST_APPLIED_ANNOTATIONS } from '../../../api/v1alpha1/keys.ts';
import { controllerOf, type Meta } from '../../../internal/kube/meta.ts';
import { awaitedBy, belongsTo, claimsOn, claimValue, handedTo, writerValue } from '../model/claims.ts';
import { sameSpec } from '../model/declaration.ts';
import { hidesAllOf } from '../model/hidden-fields.ts';
import { describe, resourceRef } from '../model/identity.ts';
import type { Inventory } from '../model/inventory.ts';
import { answerOf, type Child, mayOwn, ownerOf, resourceName, titleOf, type Track } from '../model/model.ts';
import { stuckAt } from '../model/lifetime/descendants.ts';
import { type Declared, declares } from '../model/declared/declare.ts';
import type { Desired } from '../model/declared/desired.ts';

// Compares what a track declares with the children that exist. It decides nothing about deletion.

export type Write =
  { action: 'create'; desired: Desired } | { action: 'update' | 'adopt'; desired: Desired; child: Child };

/** A declared object that this track cannot have now. */
export interface Obstacle {
  desired: Desired;
  child: Child;
  /** `owned` by another track, `leaving` the cluster by itself, or held by something that is no track. */
  cause: 'owned' | 'leaving' | 'taken';
  message: string;
}

export interface ChildComparison {
  writes: Write[];
  /** Children that already say what Git says. */
  settled: { desired: Desired; child: Child }[];
  /** Those of them that have not answered that their resources are in sync. */
  notInSync: ChildComparison['settled'];
  obstacles: Obstacle[];
  /** This track's children that Git does not declare. */
  dropped: Child[];
  /** The same, but already being deleted. */
  deleting: Child[];
  /** What those deletions are stuck on. */
  stuck: Child[];
  /** What the deletions of objects that Git declares again are stuck on. */
  restored: Child[];
  /** Other tracks' children that this one has handed over, and that its prune waits for. */
  awaited: Child[];
  /** The claims to set on other tracks' children, and what gone tracks have left on this one's. */
  claims: ClaimChange[];
  /** Other tracks' children that this one has claimed, and does not declare now. */
  unclaimed: Child[];
}

/** A change of an annotation by which a track shows its interest in a child. */
export interface ClaimChange {
  action: 'claim';
  child: Child;
  annotation: string;
  /** Null removes it. */
  value: string | null;
}

/** The annotations that a track wants on its child. Null removes one. */
export function annotationsFor(track: Track, { identity, manifest }: Desired): Record<string, string | null> {
  const { generatedIn, generatedKeys } = manifest;
  return {
    [ChildAnnotation.generatedIn]: generatedIn?.toString() ?? null,
    [ChildAnnotation.generatedKeys]: generatedKeys?.join() ?? null,
    [ChildAnnotation.resource]: resourceRef(identity),
    [ChildAnnotation.track]: writerValue(track),
    [ChildAnnotation.file]: manifest.file,
    [ChildAnnotation.handedTo]: null,
    [ChildAnnotation.takenFrom]: null,
    [ChildAnnotation.claimPrefix + track.meta.uid]: null,
    [LAST_APPLIED_ANNOTATIONS[0]]: null,
    [LAST_APPLIED_ANNOTATIONS[1]]: null,
  };
}

function isCurrent(track: Track, desired: Desired, child: Child): boolean {
  const { labels, annotations } = child.meta;
  if (labels?.[Label.shard] !== track.meta.labels?.[Label.shard]) return false;

  // The mark makes a Secret count as data, and one of an earlier release would have a restart renew the values.
  const marksGenerated =
    desired.manifest.generatedIn !== undefined &&
    !desired.manifest.isHook &&
    (desired.secret !== undefined || annotations?.[ChildAnnotation.generatedIn] !== undefined);
  const wanted = annotationsFor(track, desired);
  const counts = (key: string) =>
    key !== ChildAnnotation.generatedKeys && (marksGenerated || key !== ChildAnnotation.generatedIn);
  return (
    sameSpec(child.spec, desired.spec) &&
    hidesAllOf(child, desired.manifest) &&
    Object.keys(wanted).every((key) => (annotations?.[key] ?? null) === wanted[key] || !counts(key))
  );
}

/** By identity first, since Faros named some children differently. Failing that, whatever holds the name. */
function childFor(track: Track, desired: Desired, inventory: Inventory): Child | undefined {
  const holders = inventory.childrenWithId(desired.id);
  if (holders.length <= 1) return holders[0] ?? inventory.children.get(desired.childKey);
  return (
    holders.find((child) => ownerOf(child)?.uid === track.meta.uid) ??
    holders.find((child) => controllerOf(child.meta)) ??
    holders[0]
  );
}

function obstacleTo(
  track: Track,
  desired: Desired,
  child: Child,
  inventory: Inventory,
): Obstacle | undefined {
  const obstacle = (cause: Obstacle['cause'], message: string) => ({ desired, child, cause, message });
  const controller = controllerOf(child.meta);
  const ours = controller?.uid === track.meta.uid;
  if (child.meta.deletionTimestamp)
    return obstacle('leaving', `waiting for the deletion of ${child.kind} ${child.key}`);
  // A child of ours whose data is beyond reading can only be the one for its name.
  if (child.id !== desired.id && !(ours && child.id === undefined)) {
    const holder = child.identity ? resourceName(child) : 'data that cannot be read';
    return obstacle(
      'taken',
      `its child's name is taken by ${child.kind} ${child.key}, which holds ${holder}`,
    );
  }
  const isTaken = child.meta.annotations?.[ChildAnnotation.takenFrom] === track.meta.uid;
  const taker = isTaken ? inventory.trackWithUid(handedTo(child)) : undefined;
  if (taker) return obstacle('leaving', `it is being handed to ${titleOf(taker)}`);
  if (ours || !controller) return undefined;

  const owner = ownerOf(child);
  const namespace = owner?.kind === 'GitTrack' ? child.meta.namespace : undefined;
  const other = describe({ kind: controller.kind, namespace, name: controller.name });
  if (!owner) return obstacle('taken', `its child is controlled by ${other}`);
  return inventory.isGone(owner)
    ? obstacle('leaving', `waiting for the deleted ${other} to let go of it`)
    : obstacle('owned', `${other} declares it too, and keeps it: remove it from one of the two`);
}

/** What stands between one desired object and its child. With neither a write nor an obstacle, the child is current. */
export function compareChild(
  track: Track,
  desired: Desired,
  inventory: Inventory,
): { child?: Child; write?: Write; obstacle?: Obstacle } {
  const child = childFor(track, desired, inventory);
  if (!child) return { write: { action: 'create', desired } };
  const obstacle = obstacleTo(track, desired, child, inventory);
  if (obstacle) return { child, obstacle };
  if (!controllerOf(child.meta)) return { child, write: { action: 'adopt', desired, child } };
  return isCurrent(track, desired, child)
    ? { child }
    : { child, write: { action: 'update', desired, child } };
}

/**
 * The pairs that were in sync, with no other track concerned. Children never change in place, so that holds for as long as
 * the inventory has the same child. It spares a large track nearly all the work of a small change.
 */
const atRest = new WeakMap<
  Desired,
  { desired: Desired; child: Child; uid: string; shard: string | undefined }
>();

/** One pass asks several times. */
const lastComparisons = new WeakMap<Declared, { meta: Meta; version: symbol; result: ChildComparison }>();

export function compareChildren(track: Track, declared: Declared, inventory: Inventory): ChildComparison {
  const [{ meta }, { version }, last] = [track, inventory, lastComparisons.get(declared)];
  if (last?.meta === meta && last.version === version) return last.result;
  const result = compareAll(track, declared, inventory);
  lastComparisons.set(declared, { meta, version, result });
  return result;
}

function compareAll(track: Track, declared: Declared, inventory: Inventory): ChildComparison {
  const result: ChildComparison = {
    writes: [],
    settled: [],
    notInSync: [],
    obstacles: [],
    dropped: [],
    deleting: [],
    stuck: [],
    restored: [],
    awaited: [],
    claims: [],
    unclaimed: [],
  };
  const { uid } = track.meta;
  const shard = track.meta.labels?.[Label.shard];
  /** Ours by their names alone, as their data cannot be read. */
  const unreadable = new Set<Child>();
  let owned = 0;
  const ownClaim = ChildAnnotation.claimPrefix + uid;
  const setClaim = (child: Child, annotation: string, value: string | null) => {
    if ((child.meta.annotations?.[annotation] ?? null) !== value)
      result.claims.push({ action: 'claim', child, annotation, value });
  };

  for (const desired of declared.objects.values()) {
    const known = atRest.get(desired);
    if (known?.uid === uid && known.shard === shard && inventory.isOnlyWithItsId(known.child)) {
      result.settled.push(known);
      owned++;
      continue;
    }
    const { child, write, obstacle } = compareChild(track, desired, inventory);
    if (obstacle) {
      result.obstacles.push(obstacle);
      if (obstacle.cause === 'owned')
        setClaim(obstacle.child, ownClaim, claimValue(track, desired.protected));
      else if (obstacle.child.id === desired.id && belongsTo(obstacle.child, track))
        result.restored.push(...stuckAt(obstacle.child, inventory));
      continue;
    }
    if (child && child.id !== desired.id) unreadable.add(child);
    if (child && ownerOf(child)?.uid === uid) owned++;
    if (write) result.writes.push(write);
    else if (child) {
      result.settled.push({ desired, child });
      const claims = claimsOn(child);
      const stale = claims.find((claim) => inventory.isGone(claim));
      const waiter = awaitedBy(child);
      if (answerOf(child)?.status !== 'True') result.notInSync.push({ desired, child });
      else if (claims.length === 0 && waiter === undefined)
        atRest.set(desired, { desired, child, uid, shard });
      if (stale) setClaim(child, ChildAnnotation.claimPrefix + stale.uid, null);
      else if (waiter && (waiter === uid || inventory.isGoneOfAnyKind(waiter)))
        setClaim(child, ChildAnnotation.awaitedBy, null);
    }
  }

  for (const child of owned === inventory.countConcerning(track) ? [] : inventory.childrenConcerning(track)) {
    if (unreadable.has(child) || declares(declared, child) || !mayOwn(track, child.meta.namespace)) continue;
    if (belongsTo(child, track)) result[child.meta.deletionTimestamp ? 'deleting' : 'dropped'].push(child);
    else if (child.meta.annotations?.[ownClaim] !== undefined) result.unclaimed.push(child);
    else if (awaitedBy(child) === uid) result.awaited.push(child);
  }
  result.stuck = result.deleting.flatMap((child) => stuckAt(child, inventory));
  return result;
}

/** A write that only moves a child to another file changes nothing. */
export const changesResource = (write: Write) =>
  write.action !== 'update' || !sameSpec(write.child.spec, write.desired.spec);
