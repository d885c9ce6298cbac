// What keeps a track from its newest revision also holds up its deletion, and passes to the track that takes its place.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation, TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { at, jsonEqual } from '../../../../internal/json.ts';
import { repositoryKey } from '../../../../internal/sources/git/url.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import { handedTo } from '../../model/claims.ts';
import type { Declared } from '../../model/declared/declare.ts';
import { idOf } from '../../model/identity.ts';
import type { Inventory } from '../../model/inventory.ts';
import { type Child, inForceOf, isFollower, staysBehind, titleOf, type Track } from '../../model/model.ts';
import { pinOf, pinValue } from '../../model/revisions/pin.ts';
import { originOfTrack } from '../../model/spec/origin.ts';
import { nextOpening, windowsProblem } from '../../model/spec/windows.ts';
import { activeRollback } from './rollback.ts';

/** Why the track would not delete its own objects now, in words that follow "which". */
export function holdOn(track: Track, now: number): string | undefined {
  const { spec, status } = track;
  if (spec.suspend) return 'is suspended';
  if (pinOf(track)) return 'is pinned';
  if (activeRollback(track)) return 'is rolled back';
  if (spec.approval === 'Manual') return 'has approval: Manual';
  if (isFollower(track)) return 'follows other tracks';
  if (windowsProblem(track) || nextOpening(spec.windows ?? [], now) !== now) return 'is outside its windows';
  if (status.pendingSync) return 'has a change that waits';
  return status.pendingPrune && 'holds a deletion of its own';
}

/** What a new track takes over from the one whose place it takes. */
export interface CarriedHold {
  from: Track;
  /** In words that follow "which". */
  why: string;
  suspend: true | undefined;
  pin: string | undefined;
  /** What it takes to render the earlier revision, and to repeat none of its hooks. */
  status: Pick<TrackStatus, 'history' | 'recipes' | 'acceptedSync' | 'release' | 'hookRun'>;
}

function hasSameGate({ spec, status }: Track, next: Track): boolean {
  const waitsFor = status.pendingSync?.waitsFor;
  if (waitsFor === 'Approval') return next.spec.approval === 'Manual';
  return waitsFor === 'Window' ? jsonEqual(spec.windows, next.spec.windows) : next.spec.validation === 'All';
}

/** A recipe holds parts of a spec, which must not reach another namespace, and means nothing in another repository. */
function mayShareRevisions(a: Track, b: Track): boolean {
  const repositoryOf = (track: Track) => repositoryKey(originOfTrack(track).url);
  return a.meta.namespace === b.meta.namespace && repositoryOf(a) === repositoryOf(b);
}

/** @param hasItsObjects Without them, the new track may be another application, which the old revision does not fit. */
function holdToCarry(
  from: Track,
  to: Track,
  inventory: Inventory,
  hasItsObjects: boolean,
): CarriedHold | undefined {
  // What the old manifest had set, the new one keeps or ends.
  const manifest = decodeDataOrEmpty(inventory.childOf(from)?.spec.data ?? '');
  const isSuspended = from.spec.suspend === true && !at(manifest, 'spec', 'suspend');
  const isUnpinned = at(manifest, 'metadata', 'annotations', TrackAnnotation.pin) && !pinOf(to);
  const pin = isUnpinned ? undefined : pinOf(from);
  const rollback = activeRollback(from);
  const { pendingSync, history, recipes, acceptedSync, release, hookRun } = from.status;
  const why = [
    isSuspended && 'is suspended',
    pin && 'is pinned',
    rollback && 'is rolled back',
    pendingSync && 'has a change that waits',
  ].find(Boolean);
  if (!why) return undefined;
  if (!hasItsObjects || !mayShareRevisions(from, to))
    return { from, why, suspend: true, pin: undefined, status: {} };
  const stayAt = pin ?? rollback?.to ?? (pendingSync && !hasSameGate(from, to) ? inForceOf(from) : undefined);
  return {
    from,
    why,
    suspend: isSuspended || undefined,
    pin: stayAt && !pinOf(to) ? pinValue(stayAt) : undefined,
    status: { history, recipes, acceptedSync, release, hookRun },
  };
}

export interface Succession extends CarriedHold {
  /** Until the root has shown that the old track goes, it may only be losing an object, or stand beside this one. */
  isCertain: boolean;
}

const isNew = ({ status }: Track) => status.revision === undefined && status.renamedFrom === undefined;

/** @param trackName Replaces the old track's in each name, since a chart names its objects after its track. */
function declaresObjectOf(old: Track, trackName: string, declared: Declared, inventory: Inventory): boolean {
  return inventory.childrenOwnedBy(old.meta.uid).some(({ identity }) => {
    const name = identity?.name.replaceAll(old.meta.name, trackName);
    return identity && name && declared.objects.has(idOf({ ...identity, name }));
  });
}

function firstHold(olds: Track[], to: Track, inventory: Inventory, hasItsObjects: boolean) {
  const others = [...new Set(olds)].filter(({ key }) => key !== to.key);
  return others.flatMap((old) => holdToCarry(old, to, inventory, hasItsObjects) ?? [])[0];
}

/** The hold of a track that is about to be pruned, and whose objects this new one was handed. */
export function holdHandedTo(track: Track, inventory: Inventory): CarriedHold | undefined {
  const olds = (isNew(track) ? inventory.childrenConcerning(track) : [])
    .filter((child) => handedTo(child) === track.meta.uid)
    .flatMap(({ meta }) => inventory.trackWithUid(meta.annotations?.[ChildAnnotation.takenFrom]) ?? []);
  return firstHold(olds, track, inventory, true);
}

/** The hold of one of these inner tracks, if the new track declares its objects, or the same under its own name. */
export function holdAmong(
  olds: Track[],
  track: Track,
  declared: Declared,
  inventory: Inventory,
): (CarriedHold & { hasItsObjects: boolean }) | undefined {
  for (const hasItsObjects of isNew(track) ? [true, false] : []) {
    const nameOf = (old: Track) => (hasItsObjects ? old : track).meta.name;
    const alike = olds.filter((old) => declaresObjectOf(old, nameOf(old), declared, inventory));
    const hold = firstHold(alike, track, inventory, hasItsObjects);
    if (hold) return { ...hold, hasItsObjects };
  }
  return undefined;
}

/** The held track whose place a new inner track may take. The new one must apply nothing while this is set. */
export function successionOf(track: Track, declared: Declared, inventory: Inventory): Succession | undefined {
  const root = isNew(track) ? inventory.rootOf(track) : undefined;
  if (!root) return undefined;
  const held = [...inventory.tracks.values()].filter(
    (old) =>
      old !== root &&
      (old.spec.suspend === true || pinOf(old) !== undefined || staysBehind(old)) &&
      inventory.rootOf(old),
  );
  const withItsObjects = holdAmong(held, track, declared, inventory);
  if (withItsObjects?.hasItsObjects) return { ...withItsObjects, isCertain: false };
  const { pendingPrune } = root.status;
  const isPruning = conditionOf(root.status, 'ChildrenGarbageCollected')?.status !== 'True';
  const going = held.filter(
    (old) => inventory.rootOf(old) === root && (pendingPrune?.objects.includes(titleOf(old)) ?? isPruning),
  );
  const hold = holdAmong(going, track, declared, inventory);
  return hold && { ...hold, isCertain: pendingPrune !== undefined };
}

/** A track that has objects of its own cannot take over a hold, and would apply its newest revision to these. */
export function doubtAboutHold(
  child: Child,
  newOwnerUid: string | undefined,
  inventory: Inventory,
): string | undefined {
  const [from, to] = [inventory.trackOf(child), inventory.trackWithUid(newOwnerUid)];
  if (!from || !to || isNew(to) || to.status.renamedFrom === titleOf(from)) return undefined;
  const { why } = holdToCarry(from, to, inventory, true) ?? {};
  const endsByResume = from.spec.suspend === true || (pinOf(from) ?? activeRollback(from));
  return why && endsByResume
    ? `${titleOf(from)} ${why}, and ${titleOf(to)} would change its objects. To allow that, resume ${from.meta.name}`
    : undefined;
}
