// A child's run of failures: when to try again, and when to say so.
import { hasCode } from '../../internal/kube/errors.ts';
import { nextFailure, waitMs } from '../shared/failure.ts';
import { announceProblem } from './announce.ts';
import { Problem } from '../core/resource/problem.ts';
import type { ChildContext, ChildState } from './state.ts';

export type Unsynced =
  | { state: 'problem'; problem: Problem; retryMs?: number }
  /** Nothing to say yet: the status stays as it is. */
  | { state: 'silent'; retryMs?: number };

function standing({ failure, problem }: NonNullable<ChildState['trouble']>): Unsynced {
  // Reported drift has no retry: only a change to the resource or to Git can end it.
  const retryMs = problem.reason === 'DriftDetected' ? undefined : waitMs(failure, failure.input);
  return failure.firm ? { state: 'problem', problem, retryMs } : { state: 'silent', retryMs };
}

export function fail(context: ChildContext, state: ChildState, input: string, error: unknown): Unsynced {
  if (!(error instanceof Problem)) throw error;
  const failure = nextFailure(state.trouble?.failure, {
    input,
    message: error.message,
    transient: error.nature !== 'permanent',
  });
  state.trouble = { failure, problem: error };
  announceProblem(context, state.child, error, failure);
  const kindMayBeGone = hasCode(error.cause, 404) || (error.reason === 'ErrorGettingChild' && !error.cause);
  if (kindMayBeGone && failure.attempts === 1) context.discovery.refreshSoon();
  return standing(state.trouble);
}

/** A failure stands until its time is up or what was attempted changes. */
export function stillFailing({ trouble }: ChildState, input: string): Unsynced | undefined {
  if (trouble?.failure.input !== input) return undefined;
  const reported = trouble.problem.reason === 'DriftDetected' && trouble.failure.retryAt > 0;
  return reported || waitMs(trouble.failure, input) > 0 ? standing(trouble) : undefined;
}

/** For a problem that is found without a request, and so is found again at each pass. */
export function refuse(context: ChildContext, state: ChildState, error: unknown): Unsynced {
  const input = `${state.child.meta.generation}/${error instanceof Error ? error.message : ''}`;
  return stillFailing(state, input) ?? fail(context, state, input, error);
}
