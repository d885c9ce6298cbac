// Sorts tracks by how much they need a person.
import { count, shortSha } from '../../../../internal/text.ts';
import type { Track } from '../../model/model.ts';
import { pinOf } from '../../model/revisions/pin.ts';
import { waitsForDependency } from '../../plan/dependencies.ts';
import { isEarly } from '../../plan/prune/brake.ts';
import { activeRollback } from '../../plan/revision/rollback.ts';
import { approvalsOf, approvedText } from './approvals.ts';
import { readinessOf, trackHealthOf } from './readiness.ts';

/** The most pressing first. */
export const DISPLAY_STATES = ['Failed', 'Waiting', 'Blocked', 'Progressing', 'Suspended', 'Ready'] as const;
export type DisplayState = (typeof DISPLAY_STATES)[number];

/** Something that stays as it is until a person acts. */
export interface Decision {
  title: 'Pending change' | 'Held prune' | 'Rolled back' | 'Pinned';
  text: string;
  action: 'approve' | 'approve-prune' | 'resume';
}

export function heldPruneText({ id, count: amount, reason }: NonNullable<Track['status']['pendingPrune']>) {
  return `Deleting ${count(amount, 'object')} ${isEarly(id) ? 'waits' : 'needs approval'}, because ${reason}`;
}

/** In the order in which `approve` and `resume` take them. */
export function decisionsOf(track: Track): Decision[] {
  const { change, prune } = approvalsOf(track);
  const [pin, rollback] = [pinOf(track), activeRollback(track)];
  const decisions: Decision[] = [];
  if (change) {
    const { revision, subject, summary } = change;
    const text = `${[shortSha(revision), subject].filter(Boolean).join(' ')}: ${summary}`;
    decisions.push({ title: 'Pending change', text, action: 'approve' });
  }
  if (prune) decisions.push({ title: 'Held prune', text: heldPruneText(prune), action: 'approve-prune' });
  if (pin) {
    const text = `It stays at ${shortSha(pin.revision)} until it is resumed`;
    decisions.push({ title: 'Pinned', text, action: 'resume' });
  } else if (rollback) {
    const { failed, to, reason } = rollback;
    const text = `Back at ${shortSha(to.revision)}, because ${shortSha(failed.revision)} failed: ${reason}`;
    decisions.push({ title: 'Rolled back', text, action: 'resume' });
  }
  return decisions;
}

/** With any other reason, something has failed besides. */
const DECIDED_BY_A_PERSON = ['AwaitingApproval', 'PruneHeld', 'Pinned', 'RolledBack'];

export function displayStateOf(track: Track): DisplayState {
  const { ready, reason, stalled } = readinessOf(track);
  const health = trackHealthOf(track).state;
  if (health === 'Failed') return 'Failed';
  if (ready === 'True') return health === 'Progressing' ? 'Progressing' : 'Ready';
  if (reason === 'Suspended') return 'Suspended';
  if (DECIDED_BY_A_PERSON.includes(reason))
    return approvedText(track) && decisionsOf(track).length === 0 ? 'Progressing' : 'Waiting';
  if (stalled) return 'Failed';
  return waitsForDependency(track) || ['WaitingForTrack', 'AwaitingPromotion'].includes(reason)
    ? 'Blocked'
    : 'Progressing';
}
