// Which revision a track goes on with while it stays behind its newest, and whether that may be executed.
import type { AcceptedSync } from '../../../../api/v1alpha1/revisions.ts';
import { lostByScaling } from '../../model/lifetime/scaling.ts';
import { inForceOf, type Track } from '../../model/model.ts';
import { pinValue } from '../../model/revisions/pin.ts';
import { lossOutsideGit } from '../prune/cluster-inputs.ts';
import { acceptedByRollback, hasGate, isInForce, wasReturnedTo } from './admit.ts';
import { lostByUpgrade } from './after-upgrade.ts';
import {
  type Behind,
  candidateFor,
  type ChoiceInput,
  type EarlierRevision,
  type Need,
  type RenderedCandidate,
  type RevisionCandidate,
  type StayingBehind,
  type WantedRevision,
} from './choice.ts';
import { onlyOwnInputsChanged } from './own-inputs.ts';

export function stayBehind(input: ChoiceInput, behind: Behind): StayingBehind | Need {
  const wanted = wantedIn(behind, input.track);
  if (!wanted) return { ...behind, earlierRevision: undefined };
  const candidate = candidateFor(input, wanted);
  return 'need' in candidate ? candidate : { ...behind, earlierRevision: check(input, wanted, candidate) };
}

function wantedIn(behind: Behind, track: Track): WantedRevision | undefined {
  if (behind.state === 'awaiting hand-over' || behind.state === 'awaiting promotion') return undefined;
  if (behind.state === 'pinned') return { record: behind.pin, role: 'rollback' };
  if (behind.state !== 'newest unusable' && behind.rollback)
    return { record: behind.rollback.to, role: 'rollback' };
  const record = inForceOf(track);
  // What a rollback has put in force keeps a rollback's rules, also after `gittrack resume`.
  return record && { record, role: wasReturnedTo(track) ? 'rollback' : 'in force' };
}

/** An earlier revision is applied whole or not at all. */
export function whyUnusable(
  candidate: Exclude<RevisionCandidate, { is: 'fetching' }>,
  { track, inventory }: Pick<ChoiceInput, 'track' | 'inventory'>,
): string | undefined {
  if (candidate.is !== 'rendered') return candidate.problem;
  const { mismatch, declared, asRecorded } = candidate;
  // What is in force has had its approval.
  const isRollback = asRecorded?.recorded?.role === 'rollback';
  return (
    mismatch ??
    declared.errors[0]?.message ??
    (isRollback ? lostByScaling(track, declared, inventory) : undefined)
  );
}

function check(
  { track, inventory }: ChoiceInput,
  wanted: WantedRevision,
  candidate: RevisionCandidate,
): EarlierRevision {
  if (candidate.is === 'fetching') return { ...wanted, is: 'fetching' };
  if (candidate.is !== 'rendered') return { ...wanted, is: 'unusable', obstacle: candidate.problem };
  const obstacle =
    whyUnusable(candidate, { track, inventory }) ??
    lossOutsideGit({ ...track, ...candidate.asRecorded }, candidate.source, inventory) ??
    (wanted.record.revision === inForceOf(track)?.revision ? lostByUpgrade(track, candidate) : undefined);
  if (obstacle) return { ...wanted, is: 'unusable', obstacle };
  const admitted = admitEarlier(track, wanted, candidate);
  return admitted ? { ...wanted, is: 'ready', ...admitted } : { ...wanted, is: 'not admitted' };
}

/** What the status is to record as accepted. */
function admitEarlier(
  track: Track,
  { record, role }: WantedRevision,
  earlier: RenderedCandidate,
): { acceptedSync: AcceptedSync | undefined } | undefined {
  const { acceptedSync, hookRun } = track.status;
  // The history does not show a later revision whose hooks have begun, and the old ones must not run after those.
  const isFromHistory = role === 'in force' && !acceptedSync;
  if (isFromHistory && earlier.plan().order.fields.hookRun?.id !== hookRun?.id) return undefined;
  if (!hasGate(track)) return { acceptedSync: undefined };
  const returned =
    role === 'rollback' ? { acceptedSync: acceptedByRollback(track, record, earlier) } : undefined;
  const hasArrived = acceptedSync && pinValue(acceptedSync) === pinValue(record);
  if (returned && !hasArrived) return returned;
  if (isInForce(track, earlier, earlier.plan)) return { acceptedSync };
  return onlyOwnInputsChanged({ ...track, ...earlier.asRecorded }, earlier) ? returned : undefined;
}
