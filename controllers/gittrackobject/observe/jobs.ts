// A Job that the cluster removes once it has ended is no drift, and must not run a second time.
import type { Health } from '../../../internal/health/health.ts';
import { at } from '../../../internal/json.ts';
import { Problem } from '../../core/resource/problem.ts';
import { isJob, type Resource } from '../../core/resource/resource.ts';
import type { Attempt, ChildState } from '../state.ts';
import type { Synced } from './observe.ts';
import type { Target } from '../../core/resource/target.ts';
import { isUnchanged } from './verify.ts';

const UNSEEN_END: Health = {
  state: 'Healthy',
  message: 'it ended and was removed while the controller was not watching',
};

export function expires({ identity, object }: Pick<Target, 'identity' | 'object'>): boolean {
  return isJob(identity) && typeof at(object, 'spec', 'ttlSecondsAfterFinished') === 'number';
}

/** Called from the watch, because with a short TTL the Job is gone before its child's turn comes. */
export function noteJobChange(
  state: ChildState,
  before: Resource,
  after: Resource | undefined,
  witnessed: boolean,
): void {
  if (!isJob(state.child.identity) || before.meta.uid !== state.applied?.uid) return;
  state.jobEnd = (after ?? before).result ?? (!after && witnessed ? 'interrupted' : state.jobEnd);
}

/**
 * Whether a Job that is gone has had its run. With no witness of its end it is taken to have, since running it
 * twice is the greater harm.
 */
export function hasRun(attempt: Attempt): boolean {
  const { state, target } = attempt;
  return expires(target) && isUnchanged(attempt) && state.jobEnd !== 'interrupted';
}

/** The answer for a Job that has had its run. */
export function afterRun(state: ChildState): Synced {
  const end = (state.jobEnd = typeof state.jobEnd === 'object' ? state.jobEnd : UNSEEN_END);
  if (end.state !== 'Failed') return { state: 'in sync', health: end, wrote: false };
  const message = `the Job failed (${end.message}) and was removed: it runs again when its manifest changes`;
  return { state: 'problem', problem: new Problem('JobFailed', message) };
}

/** The answer for a Job whose end is known and that is gone or going. Undefined for any other resource. */
export function expiredJob(attempt: Attempt, cached: Resource | undefined): Synced | undefined {
  const { state } = attempt;
  if (cached?.result && cached.meta.uid === state.applied?.uid) state.jobEnd = cached.result;
  const going = !cached || cached.meta.deletionTimestamp !== undefined;
  return going && state.jobEnd && hasRun(attempt) ? afterRun(state) : undefined;
}
