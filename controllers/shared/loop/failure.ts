import { instantIn, msUntil } from '../../../internal/runtime/clock.ts';
import type { Fields, Log } from '../../../internal/runtime/log.ts';
import { backoffDelay, PERMANENT, TRANSIENT } from '../../../internal/runtime/time.ts';

/** A transient fault is mentioned once it has outlasted this many attempts, which take about three seconds. */
const PATIENCE = 6;

/** An attempt that took this long, as behind a webhook that hangs, has used that patience up by itself. */
const SLOW_ATTEMPT_MS = 3000;

export interface Fault {
  message: string;
  transient: boolean;
  /** However short a webhook's timeout is, the next attempt comes only after all other objects have met it too. */
  timedOut?: boolean;
}

/** A run of failed attempts at one thing. */
export interface Failure extends Fault {
  /** What was attempted. Something else need not wait. */
  input: string;
  attempts: number;
  retryAt: number;
  /** Whether to show it in a status, as opposed to retrying quietly. */
  firm: boolean;
  /** Whether this is the first time that the message is firm. */
  isNews: boolean;
}

export function nextFailure(
  previous: Failure | undefined,
  next: Fault & Pick<Failure, 'input'>,
  tookMs = 0,
): Failure {
  const sameRun = previous?.input === next.input && previous.transient === next.transient;
  const attempts = sameRun ? previous.attempts + 1 : 1;
  const wasSlow = next.timedOut === true || tookMs > SLOW_ATTEMPT_MS;
  const firm = !next.transient || attempts > PATIENCE || wasSlow || (sameRun && previous.firm);
  return {
    ...next,
    attempts,
    retryAt: instantIn(backoffDelay(next.transient ? TRANSIENT : PERMANENT, attempts)),
    firm,
    // The message of a transient fault may hold a port or a request id, and so differ each time.
    isNews: firm && !(previous?.firm && (previous.message === next.message || (sameRun && next.transient))),
  };
}

export function waitMs(failure: Failure | undefined, input: string): number {
  return failure?.input === input ? msUntil(failure.retryAt) : 0;
}

/** Logs news once: as an error only where a person must act. */
export function logFailure(log: Log, failure: Failure, what: string, fields: Fields): void {
  const level = !failure.isNews ? 'debug' : failure.transient ? 'warn' : 'error';
  log[level](`${what}: ${failure.message}`, fields);
}
