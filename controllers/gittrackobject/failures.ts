import { hasCode } from '../../internal/kube/errors.ts';
import { messageOf } from '../../internal/text.ts';
import { answerOf, type Child, isWebhookTimeout, Problem, type SyncOutcome } from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import { type Failure, nextFailure, waitMs } from '../shared/loop/failure.ts';
import type { Handle } from '../shared/loop/handle.ts';

/** A child's run of failures: when to try again, and when to say so. */
export class ChildFailures {
  #last: { failure: Failure; problem: Problem } | undefined;

  constructor(
    private readonly context: Pick<Context, 'caches' | 'discovery' | 'emit'>,
    private readonly handle: Handle<Child>,
    /** The keys of all children that have a problem. */
    private readonly failing: Set<string>,
  ) {}

  /** Why the last attempt failed. */
  get problem(): Problem | undefined {
    return this.#last?.problem;
  }

  /** Whether the last attempt failed for this reason, and its time to retry has not come. */
  isBackingOff(reason: Problem['reason']): boolean {
    return this.#last?.problem.reason === reason && waitMs(this.#last.failure, this.#last.failure.input) > 0;
  }

  /** A failure stands until its time is up or what was attempted changes. */
  activeFor(input: string): SyncOutcome | undefined {
    if (this.#last?.failure.input !== input) return undefined;
    const { failure, problem } = this.#last;
    const isReported = problem.reason === 'DriftDetected' && failure.retryAt > 0;
    return isReported || waitMs(failure, input) > 0 ? outcomeOf(failure, problem) : undefined;
  }

  /** Any error that is no Problem is thrown again. */
  record(input: string, problem: unknown, tookMs = 0): SyncOutcome {
    if (!(problem instanceof Problem)) throw problem;
    const { caches, discovery, emit } = this.context;
    const { message, nature, reason, cause } = problem;
    const failure = nextFailure(
      this.#last?.failure,
      { input, message, transient: nature !== 'permanent', timedOut: isWebhookTimeout(cause) },
      tookMs,
    );
    this.#last = { failure, problem };
    const child = this.handle.current;
    this.failing.add(child.key);
    const isStored = answerOf(child)?.message === message;
    emit({
      type: 'ResourceProblem',
      child,
      track: caches.inventory.trackOf(child),
      problem,
      failure,
      isStored,
    });
    const kindMayBeGone = hasCode(cause, 404) || (reason === 'ErrorGettingChild' && !cause);
    if (kindMayBeGone && failure.attempts === 1) discovery.refreshSoon();
    return outcomeOf(failure, problem);
  }

  /** For a problem that is found without a request, and so is found again at each pass. */
  recordOnce(problem: unknown): SyncOutcome {
    const input = `${this.handle.current.meta.generation}/${messageOf(problem)}`;
    return this.activeFor(input) ?? this.record(input, problem);
  }

  retryNow(): void {
    if (this.#last) this.#last.failure.retryAt = 0;
  }

  clear(): void {
    this.#last = undefined;
    this.failing.delete(this.handle.current.key);
  }
}

function outcomeOf(failure: Failure, problem: Problem): SyncOutcome {
  // Reported drift has no retry: only a change to the resource or to Git can end it.
  const retryMs = problem.reason === 'DriftDetected' ? undefined : waitMs(failure, failure.input);
  return failure.firm ? { state: 'problem', problem, retryMs } : { state: 'silent', retryMs };
}
