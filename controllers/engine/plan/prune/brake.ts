// Decides whether a prune needs a person's approval, and whether it has it.
import type { DataObject } from '../../../../api/v1alpha1/child.ts';
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { PendingPrune } from '../../../../api/v1alpha1/track-status.ts';
import { digest, printable, truncate } from '../../../../internal/text.ts';
import { isTrack } from '../../model/identity.ts';
import { Inventory } from '../../model/inventory.ts';
import { dataIn, holdsData } from '../../model/lifetime/data.ts';
import { descendantsOf } from '../../model/lifetime/descendants.ts';
import { type Child, kubectlTarget, ownerOf, resourceName, type Track } from '../../model/model.ts';
import { requestOf } from '../../model/requests.ts';
import { dangerIn } from './dangers.ts';
import type { PruneInput } from './input.ts';
import { allDeletedBy, type Deletion, type PrunePlan } from './prune.ts';
import { countRemoteObjects, describeRemoteObjects, remoteTracksOf } from './remote-tracks.ts';

export const LISTED = 50;
const DATA_LISTED = 1000;

/** Ends the id and the mark of an approval that also lets the prune go ahead of the rest of its commit. */
const EARLY = '-early';

export type Brake =
  | { state: 'free' }
  /** With no `danger`, the hold ends by itself once the rest of the commit works. */
  | { state: 'held'; pending: PendingPrune; danger: string | undefined }
  /** `mark` goes into the status before the first delete, so that a restart finishes what was approved. */
  | { state: 'approved'; mark: string; early: boolean };

export const isEarly = (id: string | undefined) => id?.endsWith(EARLY) ?? false;

function digestOf(children: Child[], data: DataObject[] = []): string {
  const uids = [...children.map(({ meta }) => meta), ...data].map(({ uid }) => uid);
  return digest(uids.sort().join()).slice(0, 10);
}

const droppedWith = (deletions: Deletion[]) =>
  deletions.flatMap(({ child, descendants }) => [child, ...descendants]);

/** With the objects that the tracks among them have in other clusters. */
const countOf = (children: Child[], inventory: Inventory) =>
  children.filter(({ spec }) => !spec.hook).length + countRemoteObjects(remoteTracksOf(children, inventory));

/** An inner track that has handed all its objects over, as in a rename, takes nothing with it. */
function weightOf(deletions: Deletion[], inventory: Inventory): number {
  const isEmptyTrack = ({ child, descendants }: Deletion) =>
    child.identity && isTrack(child.identity) && descendants.length === 0 && countOf([child], inventory) <= 1;
  return countOf(allDeletedBy(deletions.filter((deletion) => !isEmptyTrack(deletion))), inventory);
}

/** How many objects the track has, with those of its inner tracks. What the revision adds is not among them. */
export function sizeOf(
  { children, inventory, track }: PruneInput,
  { toDelete, inDoubt, undecided }: PrunePlan,
): number {
  const updated = children.writes.flatMap((write) => (write.action === 'update' ? write.child : []));
  const staying = [...updated, ...undecided, ...[...children.settled, ...inDoubt].map(({ child }) => child)];
  const all = new Set([...staying, ...staying.flatMap((child) => descendantsOf(child, inventory))]);
  for (const child of droppedWith(toDelete)) all.add(child);
  return Math.min(countOf([...all], inventory), track.status.sizeBeforeDoubt ?? Infinity);
}

/**
 * What `status.approvedPrune` holds. The approved set shrinks as it is deleted, so this names what could make it grow:
 * first the revision, the spec and the children that are spared, then what each deletion takes with it, and the UID of
 * each object that holds data.
 */
function approvalMarks({ track, revision }: PruneInput, { toDelete, kept, inDoubt }: PrunePlan) {
  const spared = digestOf([...kept, ...inDoubt.map(({ child }) => child)]);
  const going = new Set(droppedWith(toDelete));
  const taken = toDelete
    .map(({ descendants, contents }) => [...descendants, ...contents.filter((child) => !going.has(child))])
    .filter(({ length }) => length > 0);
  const takenMarks = [
    ...taken.map((children) => digestOf(children)),
    ...dataIn(allDeletedBy(toDelete)).map((data) => digestOf([], [data])),
  ];
  return { mark: `${revision}/${track.meta.generation}/${spared}`, takenMarks: takenMarks.sort() };
}

/** @param waitsFor Why the prune may not start yet, if that is something that a person may waive. */
export function applyBrake(input: PruneInput, plan: PrunePlan, waitsFor: string | undefined): Brake {
  const { track } = input;
  const { toDelete } = plan;
  const { pendingPrune: before, approvedPrune = '' } = track.status;
  if (toDelete.length === 0) return { state: 'free' };

  const { mark, takenMarks } = approvalMarks(input, plan);
  const approved = (early: boolean): Brake => ({
    state: 'approved',
    mark: [early ? mark + EARLY : mark, ...takenMarks].join(' '),
    early,
  });
  const [storedMark, ...storedTaken] = approvedPrune.split(' ');
  const approvedTaken = new Set(storedTaken);
  const isUnderWay = storedMark === mark + EARLY || (storedMark === mark && !waitsFor);
  const going = droppedWith(toDelete);
  const data = dataIn(allDeletedBy(toDelete));
  const set = digestOf(allDeletedBy(toDelete), data);
  const approval = requestOf(track, 'approvePrune').value;
  // A child that another track hands over can join the set too, and has no owner.
  const hasNotGrown =
    approval?.startsWith(set) ||
    (toDelete.every(({ child }) => ownerOf(child)) && takenMarks.every((taken) => approvedTaken.has(taken)));
  if (isUnderWay && hasNotGrown) return approved(isEarly(storedMark));

  const weight = weightOf(toDelete, input.inventory);
  // The objects that the same commit added must not dilute a hold once they exist.
  const total = Math.max(Math.min(sizeOf(input, plan), before?.total ?? Infinity), weight);
  const contents = toDelete.flatMap(({ contents }) => contents);
  const danger = dangerIn({ ...input, going, contents, weight, total });
  if (!danger && !waitsFor) return { state: 'free' };

  // The first part names the set. The second makes an old approval worthless when the same set is dropped again.
  // An approval covers the reasons that were shown with its id, so the id changes when the wait begins or ends.
  const shown = before?.id.startsWith(set) ? before.id : undefined;
  if (shown !== undefined && shown === approval && (isEarly(shown) || !waitsFor))
    return approved(waitsFor !== undefined);
  const stands = isEarly(shown) === (waitsFor !== undefined) ? shown : undefined;
  const id = stands ?? set + digest(`${mark}/${approval ?? ''}`).slice(0, 6) + (waitsFor ? EARLY : '');
  const objects = namesOf(toDelete);
  const reason = truncate(printable([danger, waitsFor].filter(Boolean).join(', and ')), 800);
  const listed = Math.max(LISTED, Math.min(data.length, DATA_LISTED));
  const remote = remoteTracksOf(going, input.inventory);
  const pending = {
    id,
    count: objects.length + countRemoteObjects(remote),
    total,
    reason,
    objects: [...objects, ...describeRemoteObjects(remote).map((text) => truncate(text, 200))].slice(
      0,
      listed,
    ),
  };
  return { state: 'held', pending, danger };
}

/** What holds data comes first, and then the tracks, so that a list which is cut still shows the worst. */
export function namesOf(deletions: Deletion[]): string[] {
  const children = allDeletedBy(deletions);
  const others = children.filter((child) => !holdsData(child));
  const tracks = others.filter(({ identity }) => identity && isTrack(identity));
  const lists = [
    dataIn(children).map(({ name }) => name),
    tracks.map(resourceName),
    others.map(resourceName),
  ];
  return [...new Set(lists.flatMap((names) => names.sort()))].map((name) => truncate(name, 200));
}

export function approveCommand(track: Track, { id }: PendingPrune): string {
  return `kubectl annotate ${kubectlTarget(track)} --overwrite ${TrackAnnotation.approvePrune}=${id}`;
}
