// What each phase of a sync waits for. Where a sync stands follows from the cluster alone.
import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import type { Desired } from '../model/declared/desired.ts';
import { describe, idOf } from '../model/identity.ts';
import { innerTrackOf } from '../model/lifetime/descendants.ts';
import { mountedByOldPods } from '../model/lifetime/mounts.ts';
import { isDetached } from '../model/lifetime/protection.ts';
import { answerOf, isRefused, resourceName, titleOf } from '../model/model.ts';
import type { ChildComparison } from './children.ts';
import { rootBehind } from './fleet/root-revision.ts';
import { barrier, type Barrier } from './operations.ts';
import { awaitedInnerTracks, cannotApply, holderOf, unappliedMoves } from './other-tracks.ts';
import type { PruneInput } from './prune/input.ts';
import { allDeletedBy, type PrunePlan } from './prune/prune.ts';
import { holdHandedTo } from './revision/holds.ts';

export interface BarrierInput extends PruneInput {
  /** Why a write was refused, by its `operationKey`. */
  refusals: ReadonlyMap<string, string>;
  /** The ids of objects that their present owner is known to hand over. */
  arriving?: ReadonlySet<string>;
}

const nameOf = ({ desired }: { desired: Desired }) => describe(desired.identity);

/** Within a wave, a kind waits until the children of the earlier kinds have answered, well or badly. */
export function rankBarrier({ wave, rank }: Desired, { notInSync }: ChildComparison): Barrier | undefined {
  const silent = notInSync.filter(
    ({ child, desired }) => desired.rank < rank && desired.wave === wave && !answerOf(child),
  );
  return barrier('answered', silent.map(nameOf), 'being applied', true);
}

function notAccepted({ declared, children, refusals, arriving }: BarrierInput): Barrier | undefined {
  const unusable = [...declared.errors, ...declared.unknownKinds].flatMap(({ identity }) => identity ?? []);
  const refused = [
    ...children.obstacles.filter(({ desired }) => !arriving?.has(desired.id) || refusals.has(desired.id)),
    ...children.writes.filter(({ desired }) => refusals.has(desired.id)),
    ...children.settled.filter(({ child, desired }) => isRefused(child) || refusals.has(desired.id)),
  ];
  return barrier('accepted', [...unusable.map(describe), ...refused.map(nameOf)], 'not applied');
}

/** A file that cannot be read may hold the replacement. */
export function filesWithErrors({ declared: { errors } }: BarrierInput): Barrier | undefined {
  return barrier('accepted', [...new Set(errors.map(({ file }) => file || '.'))], 'not valid');
}

function stillMounted({ children: { settled } }: BarrierInput, { toDelete }: PrunePlan): Barrier | undefined {
  const going = new Set(allDeletedBy(toDelete).map(({ id }) => id));
  const users = settled.filter(({ child }) =>
    mountedByOldPods(child).some((identity) => going.has(idOf(identity))),
  );
  return barrier('healthy', users.map(nameOf), 'still replacing pods that use the objects');
}

function notHealthy({ track, children: { writes, settled } }: BarrierInput): Barrier | undefined {
  if (!track.spec.wait) return undefined;
  const lagging = settled.filter(({ child }) => !answerOf(child) || child.status.health?.state !== 'Healthy');
  return barrier('healthy', [...writes, ...lagging].map(nameOf), 'not healthy yet');
}

function stillBeingApplied({ children: { writes, notInSync } }: BarrierInput): Barrier | undefined {
  const silent = notInSync.filter(({ child }) => !answerOf(child));
  return barrier('answered', [...writes, ...silent].map(nameOf), 'being applied', true);
}

function innerTracksBehind(input: PruneInput, plan: PrunePlan): Barrier | undefined {
  const tracks = awaitedInnerTracks(input, plan).map(({ track }) => track);
  const brief = !tracks.some(({ status }) => conditionOf(status, 'Stalled')?.status === 'True');
  const waiting = barrier(
    'inner tracks',
    tracks.map(titleOf),
    'not synced, and may want or replace the objects',
    brief,
  );
  return waiting && { ...waiting, isStuck: tracks.some(cannotApply) };
}

function movesNotApplied(input: PruneInput, plan: PrunePlan): Barrier | undefined {
  const moves = unappliedMoves(input, plan);
  const isStuck = moves.some((child) => {
    const holder = holderOf(child, input.inventory);
    return holder !== undefined && holder.key !== input.track.key && cannotApply(holder);
  });
  const waiting = barrier(
    'answered',
    moves.map(resourceName),
    'moving to another track, and not applied there yet',
    !isStuck,
  );
  return waiting && { ...waiting, isStuck };
}

/**
 * The old goes only after the new works. An approval can waive this.
 * @param ordered What the hooks and waves still wait for.
 */
export function replacementBarrier(
  input: BarrierInput,
  plan: PrunePlan,
  ordered: Barrier | undefined,
): Barrier | undefined {
  return (
    notAccepted(input) ??
    filesWithErrors(input) ??
    ordered ??
    innerTracksBehind(input, plan) ??
    notHealthy(input) ??
    movesNotApplied(input, plan) ??
    stillBeingApplied(input) ??
    stillMounted(input, plan) ??
    rootBehind(input)
  );
}

/** What must be out of an inner track's reach before it is deleted. No approval waives this. */
export function handOverBarrier({ inventory }: PruneInput, { toDelete }: PrunePlan): Barrier | undefined {
  const leaving = new Set(
    allDeletedBy(toDelete).flatMap((child) => innerTrackOf(child, inventory)?.track ?? []),
  );
  const successors = (leaving.size > 0 ? [...inventory.tracks.values()] : []).filter((track) => {
    const from = holdHandedTo(track, inventory)?.from;
    return from && leaving.has(from);
  });
  const moving = toDelete.flatMap(({ moves }) => moves.map(({ child }) => child));
  const attached = toDelete
    .flatMap(({ protectedDescendants }) => protectedDescendants)
    .filter((child) => !isDetached(child));
  return (
    barrier('handed over', moving.map(resourceName), 'to be handed over first', true) ??
    barrier('handed over', successors.map(titleOf), 'yet to take over the hold of a renamed track', true) ??
    barrier('handed over', attached.map(resourceName), 'protected, but not detached yet', true)
  );
}
