import { isTransient } from '../../../internal/kube/errors.ts';
import { instant } from '../../../internal/runtime/clock.ts';
import type { Fields } from '../../../internal/runtime/log.ts';
import { type Priority, type QueueOptions, WorkQueue } from '../../../internal/runtime/queue.ts';
import { type Backoff, backoffDelay } from '../../../internal/runtime/time.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Context } from '../context.ts';
import { type Failure, logFailure, nextFailure } from './failure.ts';
import { OwnerChanged } from './fence.ts';

/**
 * A conflict means that news is on its way, but a webhook or a proxy can answer 409 with nothing changed. Then only
 * this second look ends the wait. News cancels it, so a gone owner gets no retry.
 */
const NO_NEWS: Backoff = { firstMs: 2000, factor: 3, capMs: 200_000 };

/** `idle` waits for the next event. */
export type Outcome = { next: 'idle' } | { next: 'again'; afterMs: number; priority: Priority };

export const IDLE: Outcome = { next: 'idle' };

/** Runs again after the shortest of the delays, or is idle when there is none. */
export function againAfter(delays: (number | undefined)[], priority: Priority = 'normal'): Outcome {
  const afterMs = delays.reduce<number>((least, delay) => Math.min(least, delay ?? Infinity), Infinity);
  return afterMs === Infinity ? IDLE : { next: 'again', afterMs, priority };
}

export interface WorkLoopOptions extends Omit<QueueOptions, 'run'> {
  /** The `controller` label of the metrics. */
  name: string;

  reconcile: (key: string) => Promise<Outcome>;
  fieldsOf: (key: string) => Fields;
}

/** The one place that turns what a reconcile returned or threw into done, wait or retry. */
export function createWorkLoop(context: Context, options: WorkLoopOptions): WorkQueue {
  const { log, metrics, rightOfWay, stopping } = context;
  const failures = new Map<string, Failure>();
  const conflicts = new Map<string, number>();
  const labels = { controller: options.name };

  async function run(key: string, priority: Priority): Promise<void> {
    if (priority === 'urgent') return rightOfWay.take(() => reconcile(key));
    await rightOfWay.give();
    return reconcile(key);
  }

  async function reconcile(key: string): Promise<void> {
    const stopTimer = metrics.reconcileTime.startTimer(labels);
    try {
      const outcome = await options.reconcile(key);
      failures.delete(key);
      conflicts.delete(key);
      if (outcome.next === 'idle') return;
      if (outcome.afterMs === 0) queue.add(key, outcome.priority);
      else queue.addAfter(key, outcome.afterMs, outcome.priority);
    } catch (error) {
      if (error instanceof OwnerChanged) awaitNews(key);
      else if (!stopping.aborted) retry(key, error);
    } finally {
      stopTimer();
    }
  }

  function awaitNews(key: string): void {
    const count = (conflicts.get(key) ?? 0) + 1;
    failures.delete(key);
    conflicts.set(key, count);
    queue.addAfter(key, backoffDelay(NO_NEWS, count), 'background');
  }

  function retry(key: string, error: unknown): void {
    const failure = nextFailure(failures.get(key), {
      input: '',
      message: messageOf(error),
      transient: isTransient(error),
    });
    failures.set(key, failure);
    metrics.reconcileErrors.inc(labels);
    logFailure(log, failure, 'Cannot reconcile', options.fieldsOf(key));
    queue.addAfter(key, failure.retryAt - instant());
  }

  const queue = new WorkQueue({ ...options, run });
  metrics.addQueue(options.name, queue);
  return queue;
}
