// A Job that the cluster removes once it has ended is no drift, and must not run a second time.
import type { Health } from '../../../internal/health/health.ts';
import { expires, Problem, type SyncOutcome } from '../../engine/index.ts';
import type { Attempt } from '../context.ts';
import { UNSEEN_END } from './record.ts';
import { isUnchanged } from './verify.ts';

/**
 * Whether a Job that is gone has had its run. With no witness of its end it is taken to have, since running it
 * twice is the greater harm.
 */
export function hasRun(attempt: Attempt): boolean {
  return expires(attempt.target) && isUnchanged(attempt) && !attempt.state.record.jobWasInterrupted;
}

/** The outcome for a Job that has had its run. */
export function afterRun(end: Health): SyncOutcome {
  if (end.state !== 'Failed') return { state: 'in sync', health: end, wrote: false };
  const fate =
    end.message === UNSEEN_END.message ? end.message : `the Job failed (${end.message}) and was removed`;
  const message = `${fate}: it runs again when its manifest changes`;
  return { state: 'problem', problem: new Problem('JobFailed', message) };
}

/** The outcome for a Job whose end is known and that is gone or going. Undefined for any other resource. */
export function expiredJob(attempt: Attempt): SyncOutcome | undefined {
  const { cached, state } = attempt;
  const { jobResult } = state.record;
  const going = !cached || cached.meta.deletionTimestamp !== undefined;
  return going && jobResult && hasRun(attempt) ? afterRun(jobResult) : undefined;
}
