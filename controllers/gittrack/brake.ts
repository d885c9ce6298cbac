import { TrackAnnotation } from '../../api/v1alpha1/keys.ts';
import type { PendingPrune } from '../../api/v1alpha1/track.ts';
import { digest, truncate } from '../../internal/text.ts';
import { holdsData } from '../identity.ts';
import { kubectlTarget, resourceName, type Child, type Track } from '../model.ts';

const FEW = 5;
const LISTED = 50;

export interface BrakeInput {
  track: Track;
  revision: string;
  doomed: Child[];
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

/** Decides whether a deletion needs a person's approval, and whether it has it. */
export function applyBrake(input: BrakeInput): Brake {
  const { track, revision, doomed, staying } = input;
  const { pendingPrune: before, approvedPrune } = track.status;
  if (doomed.length === 0 || track.spec.prune === 'Always') return { state: 'free' };
  const mark = `${revision}/${track.meta.generation}`;
  if (approvedPrune === mark) return { state: 'approved', mark };

  // The objects that the same commit added must not dilute a hold once they exist.
  const total = Math.max(Math.min(doomed.length + staying, before?.total ?? Infinity), doomed.length);
  const reason = whyHold(input, total);
  if (!reason) return { state: 'free' };

  // The first part names the set. The second makes an old approval worthless when the same set is dropped again.
  const uids = doomed.map(({ meta }) => meta.uid).sort();
  const set = digest(uids.join()).slice(0, 10);
  const id = before?.id.startsWith(set)
    ? before.id
    : set + digest(`${mark}/${track.meta.resourceVersion}`).slice(0, 6);
  if (id === before?.id && id === track.meta.annotations?.[TrackAnnotation.approvePrune]) {
    return { state: 'approved', mark };
  }
  const objects = doomed.map((child) => truncate(resourceName(child), 200)).sort();
  return {
    state: 'held',
    pending: { id, count: doomed.length, total, reason, objects: objects.slice(0, LISTED) },
  };
}

export function approveCommand(track: Track, { id }: PendingPrune): string {
  return `kubectl annotate ${kubectlTarget(track)} --overwrite ${TrackAnnotation.approvePrune}=${id}`;
}
