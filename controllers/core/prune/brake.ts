import { TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { PendingPrune } from '../../../api/v1alpha1/track.ts';
import { digest, truncate } from '../../../internal/text.ts';
import { holdsData } from '../model/identity.ts';
import { kubectlTarget, ownerOf, resourceName, type Child, type Track } from '../model/model.ts';

const FEW = 5;
const LISTED = 50;

export interface BrakeInput {
  track: Track;
  revision: string;
  doomed: Child[];
  /** The other children that Git dropped, which are not to be deleted now. */
  spared: Child[];
  /** The children that stay, not counting those that this revision is about to add. */
  staying: number;
  declaresNothing: boolean;
}

export type Brake =
  | { state: 'free' }
  | { state: 'held'; pending: PendingPrune }
  /** `mark` goes into the status before the first delete, so that a restart finishes what was approved. */
  | { state: 'approved'; mark: string };

function whyHold({ doomed, declaresNothing }: BrakeInput, total: number): string | undefined {
  const precious = doomed.find(({ identity }) => identity && holdsData(identity));
  if (declaresNothing) return 'the path declares nothing';
  if (precious) return `it includes ${resourceName(precious)}`;
  return doomed.length > FEW && doomed.length * 2 > total
    ? `it removes ${doomed.length} of ${total} objects`
    : undefined;
}

function digestOf(children: Child[]): string {
  const uids = children.map(({ meta }) => meta.uid);
  return digest(uids.sort().join()).slice(0, 10);
}

/** Decides whether a deletion needs a person's approval, and whether it has it. */
export function applyBrake(input: BrakeInput): Brake {
  const { track, revision, doomed, spared, staying } = input;
  const { pendingPrune: before, approvedPrune, sizeBeforeDoubt = Infinity } = track.status;
  if (doomed.length === 0 || track.spec.prune === 'Always') return { state: 'free' };
  // The approved set shrinks as it is deleted, so the mark names what could make it grow. Besides that, only a
  // child that another track hands over can join it, and that has no owner.
  const mark = `${revision}/${track.meta.generation}/${digestOf(spared)}`;
  if (approvedPrune === mark && doomed.every(ownerOf)) return { state: 'approved', mark };

  // The objects that the same commit added must not dilute a hold once they exist.
  const total = Math.max(
    Math.min(doomed.length + staying, before?.total ?? Infinity, sizeBeforeDoubt),
    doomed.length,
  );
  const reason = whyHold(input, total);
  if (!reason) return { state: 'free' };

  // The first part names the set. The second makes an old approval worthless when the same set is dropped again.
  const set = digestOf(doomed);
  const approval = track.meta.annotations?.[TrackAnnotation.approvePrune];
  const id = before?.id.startsWith(set) ? before.id : set + digest(`${mark}/${approval ?? ''}`).slice(0, 6);
  if (id === before?.id && id === approval) return { state: 'approved', mark };
  const objects = doomed.map((child) => truncate(resourceName(child), 200)).sort();
  return {
    state: 'held',
    pending: { id, count: doomed.length, total, reason, objects: objects.slice(0, LISTED) },
  };
}

export function approveCommand(track: Track, { id }: PendingPrune): string {
  return `kubectl annotate ${kubectlTarget(track)} --overwrite ${TrackAnnotation.approvePrune}=${id}`;
}
