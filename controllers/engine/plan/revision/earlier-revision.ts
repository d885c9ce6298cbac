// The ways in which a track goes on with an earlier revision than its newest.
import type { LatestChange, RecordedRevision, RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { printable, shortSha, truncate } from '../../../../internal/text.ts';
import { type Admission, wasReturnedTo } from './admit.ts';
import { asArguments, inForceOf, type Track } from '../../model/model.ts';
import type { OpenStep } from '../../model/steps.ts';
import { pinValue } from '../../model/revisions/pin.ts';

export interface Detour {
  /** Unset while the first sync waits. */
  to: RecordedRevision | undefined;
  role: 'rollback' | 'in force';
  /** Why. It is unset where the newest revision's fetch or files say that. */
  step?: OpenStep | undefined;
  /** What Ready's message says besides. */
  remark?: string | undefined;
  /** How far the newest change has got. */
  state?: LatestChange['state'];
  /** For the history. */
  note?: string | undefined;
  fields?: Pick<TrackStatus, 'pendingSync' | 'rollback' | 'pinnedTo' | 'acceptedSync'>;
}

export const NO_DETOUR = { pendingSync: undefined, rollback: undefined, pinnedTo: undefined };

export function pinDetour(track: Track, pin: RecordedRevision): Detour {
  const message = `Pinned to ${shortSha(pin.revision)}. To follow the newest again, run: gittrack resume ${asArguments(track)}`;
  return {
    to: pin,
    role: 'rollback',
    step: { state: 'paused', reason: 'Pinned', message },
    state: 'Pending',
    note: 'pinned',
    fields: { ...NO_DETOUR, pinnedTo: truncate(printable(pinValue(pin)), 300) },
  };
}

function whyRolledBack({ failed, to, reason }: RollbackStatus): string {
  const from = failed.revision === to.revision ? 'its next spec or input' : shortSha(failed.revision);
  return `Rolled back to ${shortSha(to.revision)}, because ${from} failed: ${reason}`;
}

export function rollbackDetour(track: Track, rollback: RollbackStatus): Detour {
  const message = `${whyRolledBack(rollback)}. Push a fix, or try it again with: gittrack resume ${asArguments(track)}`;
  return {
    to: rollback.to,
    role: 'rollback',
    step: { state: 'failed', reason: 'RolledBack', message },
    state: 'Failed',
    note: `rolled back from ${shortSha(rollback.failed.revision)}`,
    fields: { ...NO_DETOUR, rollback },
  };
}

/** What a rollback has put in force keeps a rollback's rules, also after `gittrack resume`. */
export function inForceDetour(track: Track): Detour {
  return { to: inForceOf(track), role: wasReturnedTo(track) ? 'rollback' : 'in force' };
}

export function heldDetour(
  track: Track,
  { pendingSync, step }: Extract<Admission, { is: 'held' }>,
  rollback: RollbackStatus | undefined,
): Detour {
  return {
    ...(rollback ? rollbackDetour(track, rollback) : inForceDetour(track)),
    step,
    remark: rollback && whyRolledBack(rollback),
    state: pendingSync.waitsFor === 'Validation' ? 'Failed' : 'Pending',
    fields: { ...NO_DETOUR, rollback, pendingSync },
  };
}
