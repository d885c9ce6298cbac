import type { EventLoopUtilization } from 'node:perf_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { AskCloud, AskCluster } from '../../render/types.ts';
import { BeyondReading, codeOf, DamagedClone } from '../errors.ts';
import type { Call, FromWorker, Result, ToWorker } from './messages.ts';
import type { Progress, Step } from '../steps.ts';

/** V8's default young generation alone would grow to 48 MB. The old one is a ceiling, not a reservation. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 512 };

/** A thread that has not ended by then is computing. */
const STOP_WITHIN_MS = 1000;

interface Pending {
  settle: (outcome: Result | Error) => void;
  askCluster: AskCluster | undefined;
  askCloud: AskCloud | undefined;
  step: Step;
  /** The thread's use of time when the step began. */
  since: EventLoopUtilization;
}

export interface CallOptions {
  /** `notify` gets how far the call is, if it has not ended after that time. */
  slow?: { afterMs: number; notify: (progress: Progress) => void };
  signal?: AbortSignal;
  askCluster?: AskCluster | undefined;
  askCloud?: AskCloud | undefined;
}

/** One life of the worker thread. */
export class Thread {
  readonly ended: Promise<void>;
  readonly #worker: Worker;
  readonly #pending = new Map<number, Pending>();
  #lastId = 0;
  /** Why it takes no more calls. */
  #failure: Error | undefined;

  constructor(url: URL) {
    this.#worker = new Worker(url, { resourceLimits: RESOURCE_LIMITS });
    this.#worker.on('message', (message: FromWorker) => {
      const pending = this.#pending.get(message.id);
      if (!pending) return;
      if ('keyService' in message)
        void pending
          .askCloud?.(message.keyService)
          .then((login) => this.post({ type: 'login', question: message.question, login }));
      else if ('question' in message)
        void pending
          .askCluster?.(message.path)
          .then((answer) => this.post({ type: 'answer', question: message.question, answer }));
      else if ('step' in message) Object.assign(pending, { step: message.step, since: this.#utilization() });
      else if ('result' in message) pending.settle(message.result);
      else if (message.isDamage) pending.settle(new DamagedClone());
      else pending.settle(message.isTooLarge ? new BeyondReading(message.error) : new Error(message.error));
    });
    this.#worker.on('error', (error) => this.#fail(new Crash(codeOf(error) ?? error.name)));
    this.ended = new Promise((resolve) => {
      this.#worker.on('exit', (status) => {
        this.#fail(new Crash(`exit status ${status}`));
        resolve();
      });
    });
  }

  get alive(): boolean {
    return this.#failure === undefined;
  }

  post(message: ToWorker): void {
    this.#worker.postMessage(message);
  }

  /** An abort rejects at once, however busy the worker is. */
  call(call: Call, { slow, signal, askCluster, askCloud }: CallOptions = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = ++this.#lastId;
      const settle = (outcome: Result | Error) => {
        this.#pending.delete(id);
        clearTimeout(timer);
        signal?.removeEventListener('abort', abort);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      const abort = () => {
        this.post({ type: 'abort', id });
        settle(new Error('aborted'));
      };
      this.post({ type: 'call', id, call });
      const pending: Pending = { settle, askCluster, askCloud, step: 'queued', since: this.#utilization() };
      const timer = slow && setTimeout(() => slow.notify(this.#progressOf(pending)), slow.afterMs);
      this.#pending.set(id, pending);
      signal?.addEventListener('abort', abort);
    });
  }

  /** It asks first, because Node aborts the whole process if a thread is terminated while it sets up zlib. */
  async stop(reason: Error): Promise<void> {
    this.#fail(reason);
    if (this.#lastId > 0) {
      this.post({ type: 'stop' });
      await Promise.race([this.ended, sleep(STOP_WITHIN_MS, undefined, { ref: false })]);
    }
    await this.#worker.terminate();
  }

  #utilization(since?: EventLoopUtilization): EventLoopUtilization {
    return this.#worker.performance.eventLoopUtilization(since);
  }

  #progressOf(pending: Pending): Progress {
    const others = [...this.#pending.values()].filter((other) => other !== pending).map(({ step }) => step);
    return { step: pending.step, busy: this.#utilization(pending.since).utilization > 0.5, others };
  }

  #fail(failure: Error): void {
    this.#failure ??= failure;
    for (const { settle } of this.#pending.values()) settle(this.#failure);
  }
}

/** The error's own message is left out: it could quote a file. */
export class Crash extends BeyondReading {
  constructor(cause: string) {
    super(
      cause === 'ERR_WORKER_OUT_OF_MEMORY'
        ? 'the thread that reads these files ran out of memory; split them among several paths'
        : `the thread that reads these files crashed (${cause}); report it as a bug`,
    );
  }
}
