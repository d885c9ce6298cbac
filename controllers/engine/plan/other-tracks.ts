// The other tracks that a prune waits for, because the replacement of what it deletes may be theirs to apply.
import { conditionOf, type ConditionType } from '../../../api/v1alpha1/conditions.ts';
import { belongsTo, handedTo, wasLastWrittenBy } from '../model/claims.ts';
import type { Inventory } from '../model/inventory.ts';
import { answerOf, type Child, isRefused, ownerOf, type Track } from '../model/model.ts';
import { innerTrackOf } from '../model/lifetime/descendants.ts';
import type { PruneInput } from './prune/input.ts';
import type { Neighbour } from './prune/neighbours.ts';
import { mayClaim, wasNeverAdopted } from './prune/new-owners.ts';
import { allDeletedBy, type PrunePlan } from './prune/prune.ts';
import { originOfTrack } from '../model/spec/origin.ts';
import { dependsOn } from './dependencies.ts';

const isTrue = ({ status }: Track, type: ConditionType) => conditionOf(status, type)?.status === 'True';
const isObserved = ({ meta, status }: Track) => status.observedGeneration === meta.generation;

/** Whether it is known which objects the track wants: its folder was read, or it has left its claims. */
function hasReadItsFiles({ track, planned, rendering }: Neighbour): boolean {
  const hasSynced = !planned && track.status.revision !== undefined;
  // A new track whose path is missing may have a typo there.
  if (rendering) return !rendering.pathMissing || hasSynced;
  if (planned || !isObserved(track)) return false;
  if (track.spec.suspend) return hasSynced;
  return (
    isTrue(track, 'FilesFetched') &&
    (hasSynced || conditionOf(track.status, 'FilesParsed')?.status !== 'False')
  );
}

/** Whether the server has accepted all that the other track declares. */
function hasAccepted(other: Track, { track, revision, inventory }: PruneInput): boolean {
  // A track on the same poll has this commit too, so its status about another one says nothing.
  const isBehind =
    JSON.stringify(originOfTrack(other)) === JSON.stringify(originOfTrack(track)) &&
    other.status.revision !== revision;
  const hasChildren = isTrue(other, 'FilesParsed') && isTrue(other, 'ChildrenUpToDate');
  return (
    isObserved(other) &&
    !isBehind &&
    hasChildren &&
    inventory.childrenOwnedBy(other.meta.uid).every(isAccepted)
  );
}

const isAccepted = (child: Child) =>
  child.spec.hook !== undefined ||
  (answerOf(child) !== undefined && (!isRefused(child) || child.meta.deletionTimestamp !== undefined));

/** A conflict is not among these, since that is also how a hand-over begins. */
const CANNOT_APPLY: (string | undefined)[] = [
  'InvalidSpec',
  'ErrorFetchingFiles',
  'ErrorParsingFiles',
  'ObjectsNotInSync',
  'HookFailed',
  'ValidationFailed',
  'RolledBack',
];

export function cannotApply(track: Track): boolean {
  return isTrue(track, 'Stalled') && CANNOT_APPLY.includes(conditionOf(track.status, 'Stalled')?.reason);
}

/** The track that owns the child, or was handed it. */
export const holderOf = (child: Child, inventory: Inventory) =>
  inventory.trackWithUid(ownerOf(child)?.uid ?? handedTo(child));

/** A track that depends on this one applies nothing until the prune is over. */
const comesLater = (other: Track, { track, inventory }: PruneInput) =>
  dependsOn(other, track.key, inventory.tracks);

/** The inner tracks that may want what is to be deleted, or that may replace a pruned one and do not work yet. */
export function awaitedInnerTracks(input: PruneInput, { toDelete }: PrunePlan): Neighbour[] {
  const going = allDeletedBy(toDelete);
  const replacesTrack = toDelete.some(({ descendants }) => descendants.length > 0);
  const mayReplace = ({ track, planned }: Neighbour) =>
    replacesTrack &&
    !track.spec.suspend &&
    !comesLater(track, input) &&
    (planned || !hasAccepted(track, input));
  return input.neighbourhood.inner.filter(
    (inner) =>
      (!hasReadItsFiles(inner) || mayReplace(inner)) && going.some((child) => mayClaim(inner, child, input)),
  );
}

/** What this track has handed over, and the new owner has not applied yet. Until then it may use what is dropped. */
export function unappliedMoves(input: PruneInput, { toHandOver, toDelete }: PrunePlan): Child[] {
  const { track, children, inventory } = input;
  const leaving = new Set(allDeletedBy(toDelete).map((child) => innerTrackOf(child, inventory)?.uid));
  const holders = new Set(children.awaited.flatMap((child) => holderOf(child, inventory) ?? []));
  const behind = new Set([...holders].filter((holder) => !hasAccepted(holder, input)));
  const isUnapplied = (child: Child) => {
    const holder = holderOf(child, inventory);
    const uid = ownerOf(child)?.uid ?? handedTo(child);
    // These are never going to apply it.
    if (!uid || leaving.has(uid) || inventory.isGoneOfAnyKind(uid) || (holder && comesLater(holder, input)))
      return false;
    const isHealthy = (child.status.health?.state ?? 'Healthy') === 'Healthy';
    return (
      !ownerOf(child) || !isAccepted(child) || !isHealthy || (holder !== undefined && behind.has(holder))
    );
  };
  const moves = [...toHandOver.map(({ child }) => child), ...children.awaited];
  // What goes back to the track that dropped it is not going to be applied.
  const isGivenBack = (child: Child) => {
    const to = inventory.trackWithUid(handedTo(child));
    return wasNeverAdopted(child, track) || (to !== undefined && wasLastWrittenBy(child, to));
  };
  return moves.filter(
    (child) => !child.spec.hook && !isGivenBack(child) && (belongsTo(child, track) || isUnapplied(child)),
  );
}
