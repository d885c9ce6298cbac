// Decides what becomes of each child that Git dropped. `fateOf` holds the rules in their order.
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { isRunning } from '../hooks/result.ts';
import { idOf, isTrack, resourceRef } from '../../model/identity.ts';
import { type Child, identityInData, isEarlier, titleOf } from '../../model/model.ts';
import { childKindsOf, ignoresKind } from '../../model/scope.ts';
import { declares } from '../../model/declared/declare.ts';
import { doubtAboutHold } from '../revision/holds.ts';
import { contentsOf, descendantsOf } from '../../model/lifetime/descendants.ts';
import { doubtAboutDeletion, doubtAboutFiles, doubtAboutUse } from './doubts.ts';
import type { PruneInput } from './input.ts';
import { interestIn, type NewOwner, previousOwnerOf, wasNeverAdopted } from './new-owners.ts';
import { protectionOf } from '../../model/lifetime/protection.ts';

export interface Move {
  child: Child;
  newOwner: NewOwner;
}

/** A dropped child that is to be deleted, and all that this takes with it. */
export interface Deletion {
  child: Child;
  /** The children of an inner track, at any depth. */
  descendants: Child[];
  /** What is managed in a Namespace or of a CRD among these. */
  contents: Child[];
  /** Descendants that another track declares. They are handed over first. */
  moves: Move[];
  /** Descendants that are protected, and so stay. */
  protectedDescendants: Child[];
}

export interface PrunePlan {
  toHandOver: Move[];
  /** The child goes, and its resource stays. */
  toUnmanage: { child: Child; protection: string }[];
  toDelete: Deletion[];
  /** Kept for as long as the doubt lasts. */
  inDoubt: { child: Child; doubt: string }[];
  /** Kept on purpose. */
  kept: Child[];
  /** Too new for the neighbourhood to cover. The next pass decides. */
  undecided: Child[];
}

type Fate =
  | { is: 'undecided' | 'kept' | 'deleted' }
  | { is: 'handed over'; newOwner: NewOwner }
  | { is: 'in doubt'; doubt: string }
  | { is: 'unmanaged'; protection: string };

type DoubtFromUse = ReturnType<typeof doubtAboutUse>;

function isOutOfScope({ identity }: Child, { declared, scope, catalog }: PruneInput): boolean {
  return !identity || declared.shielded.has(resourceRef(identity)) || ignoresKind(scope, catalog, identity);
}

/** An edited child may own another resource than the one that Git dropped. */
function editedByHand(child: Child): string | undefined {
  const inData = identityInData(child.spec.data, child.meta.namespace);
  return inData && idOf(inData) === child.id ? undefined : "an edit of its child's data";
}

/** The resource was there before its track had it: made by hand, or another track's. */
function wasAdopted({ meta, status }: Child): boolean {
  return status.applied?.adopted ?? meta.annotations?.[ChildAnnotation.adopted] !== undefined;
}

/** @param leaving The keys of the tracks that this prune deletes. */
function fateOf(
  child: Child,
  input: PruneInput,
  doubtFromUse: DoubtFromUse,
  leaving: ReadonlySet<string>,
): Fate {
  const { track, scope, neighbourhood, inventory } = input;
  if (![child, ...descendantsOf(child, inventory)].every(({ meta }) => neighbourhood.covers.has(meta.uid)))
    return { is: 'undecided' };
  if (!childKindsOf(scope, track.kind).includes(child.kind)) return { is: 'kept' };

  const aboutFiles = doubtAboutFiles(child, input);
  const { newOwner, doubt: aboutMove } = interestIn(child, input, leaving);
  // At an earlier revision, what has moved here since is not new, and so no return deletes it. A hook keeps its log.
  const isNewer = newOwner
    ? newOwner.uid === undefined
    : child.spec.hook !== undefined || wasNeverAdopted(child, track);
  if (isEarlier(track) && isNewer) return { is: 'kept' };
  if (newOwner && !aboutFiles) return { is: 'handed over', newOwner };
  if (isOutOfScope(child, input) || (input.pending && declares(input.pending, child))) return { is: 'kept' };

  const doubt = aboutFiles ?? doubtAboutDeletion(child, input) ?? aboutMove ?? doubtFromUse(child);
  // It goes once it has ended.
  if (child.spec.hook && isRunning(child)) return { is: 'kept' };
  const previous = doubt ? undefined : previousOwnerOf(child, input);
  if (previous) return { is: 'handed over', newOwner: previous };
  if (track.spec.prune === 'Never' || child.spec.hook?.keep) return { is: 'kept' };
  if (doubt) return { is: 'in doubt', doubt };

  const protection = protectionOf(child, input) ?? editedByHand(child);
  return protection ? { is: 'unmanaged', protection } : { is: 'deleted' };
}

/** Asks the same rules of each descendant. A doubt about one spares the child that would take it along. */
function deletionOf(
  child: Child,
  input: PruneInput,
  doubtFromUse: DoubtFromUse,
  leaving: ReadonlySet<string>,
) {
  const { track, declared, inventory } = input;
  const moves: Move[] = [];
  const protectedDescendants: Child[] = [];
  let doubt: string | undefined;
  const descendants = descendantsOf(child, inventory, (descendant) => {
    const interest = interestIn(descendant, input, leaving);
    const newOwner =
      declares(declared, descendant) && !leaving.has(track.key)
        ? { uid: track.meta.uid, title: titleOf(track) }
        : interest.newOwner;
    if (newOwner) {
      moves.push({ child: descendant, newOwner });
      doubt ??= doubtAboutHold(descendant, newOwner.uid, inventory);
    } else if (protectionOf(descendant, input)) protectedDescendants.push(descendant);
    else {
      doubt ??=
        doubtAboutFiles(descendant, input) ??
        doubtAboutDeletion(descendant, input) ??
        interest.doubt ??
        doubtFromUse(descendant);
      return false;
    }
    return true;
  });
  const contents = [child, ...descendants]
    .flatMap((container) => contentsOf(container, inventory))
    .filter(({ meta }) => !meta.deletionTimestamp);
  // A rollback undoes what later revisions have created, and not what they have only taken over.
  const isKept = track.recorded?.role === 'rollback' && [child, ...descendants, ...contents].some(wasAdopted);
  return { deletion: { child, descendants, contents, moves, protectedDescendants }, doubt, isKept };
}

const tracksAmong = (going: Child[]) =>
  new Set(going.flatMap(({ identity }) => (identity && isTrack(identity) ? keyOf(identity) : [])));

/** A track that turns out to stay may want the children of one that goes, so this repeats until no more stay. */
function deletionsOf(children: Child[], input: PruneInput, doubtFromUse: DoubtFromUse) {
  let leaving = tracksAmong(children.flatMap((child) => [child, ...descendantsOf(child, input.inventory)]));
  for (;;) {
    const results = children.map((child) => deletionOf(child, input, doubtFromUse, leaving));
    const going = results.flatMap(({ deletion, doubt, isKept }) =>
      doubt || isKept ? [] : [deletion.child, ...deletion.descendants],
    );
    const still = new Set([...tracksAmong(going)].filter((key) => leaving.has(key)));
    if (still.size === leaving.size) return results;
    leaving = still;
  }
}

export function planPrune(input: PruneInput): PrunePlan {
  const plan = planWithout(new Set(), input);
  // What is handed to a track that goes with this very prune would be left with none.
  const leaving = tracksAmong(allDeletedBy(plan.toDelete));
  return leaving.size > 0 && plan.toHandOver.length > 0 ? planWithout(leaving, input) : plan;
}

function planWithout(leaving: ReadonlySet<string>, input: PruneInput): PrunePlan {
  const plan: PrunePlan = {
    toHandOver: [],
    toUnmanage: [],
    toDelete: [],
    inDoubt: [],
    kept: [],
    undecided: [],
  };
  const doubtFromUse = doubtAboutUse(input);
  const unwanted: Child[] = [];
  for (const child of input.children.dropped) {
    const fate = fateOf(child, input, doubtFromUse, leaving);
    if (fate.is === 'handed over') plan.toHandOver.push({ child, newOwner: fate.newOwner });
    else if (fate.is === 'unmanaged') plan.toUnmanage.push({ child, protection: fate.protection });
    else if (fate.is === 'in doubt') plan.inDoubt.push({ child, doubt: fate.doubt });
    else if (fate.is === 'deleted') unwanted.push(child);
    else plan[fate.is].push(child);
  }
  for (const { deletion, doubt, isKept } of deletionsOf(unwanted, input, doubtFromUse)) {
    if (isKept) plan.kept.push(deletion.child);
    else if (doubt) plan.inDoubt.push({ child: deletion.child, doubt });
    else plan.toDelete.push(deletion);
  }
  return plan;
}

/** Every child whose resource the deletions remove, each once. */
export function allDeletedBy(deletions: Deletion[]): Child[] {
  const lists = deletions.flatMap(({ child, descendants, contents }) => [child, ...descendants, ...contents]);
  return [...new Set(lists)];
}
