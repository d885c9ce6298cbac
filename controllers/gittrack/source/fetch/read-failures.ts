import { instant, instantIn } from '../../../../internal/runtime/clock.ts';
import { backoffDelay } from '../../../../internal/runtime/time.ts';
import type { Step } from '../../../engine/index.ts';
import { stateAfter } from './polls.ts';

/** However short a track's interval, a render that crashes is worth no more tries than this. */
const SHORTEST_CAP_MS = 30_000;

export interface ReadFailure {
  step: Step;
  retryMs: number;
}

/** Backs off from a fetched commit that cannot be read: a file did not come, or the render crashed. */
export class ReadFailures {
  #last: { subject: string; message: string; count: number; retryAt: number } | undefined;

  constructor(private readonly intervalMs: () => number) {}

  /** @param subject Changes with all that is worth a try at once: a commit, a spec, a request for a sync. */
  add(subject: string, message: string): ReadFailure {
    const count = (this.#last?.count ?? 0) + 1;
    const capMs = Math.max(this.intervalMs(), SHORTEST_CAP_MS);
    const retryMs = backoffDelay({ firstMs: 1000, factor: 2, capMs }, count);
    this.#last = { subject, message, count, retryAt: instantIn(retryMs) };
    return { step: stepOf(this.#last), retryMs };
  }

  /** The last failure, until it is time for the next try. */
  active(subject: string): ReadFailure | undefined {
    const last = this.#last?.subject === subject ? this.#last : undefined;
    const retryMs = (last?.retryAt ?? 0) - instant();
    return last && retryMs > 0 ? { step: stepOf(last), retryMs } : undefined;
  }

  clear(): void {
    this.#last = undefined;
  }
}

function stepOf({ message, count }: { message: string; count: number }): Step {
  return {
    state: stateAfter({ message, count, isUnverified: false }),
    reason: 'ErrorFetchingFiles',
    message,
  };
}
