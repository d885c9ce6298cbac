import { Worker } from 'node:worker_threads';
import { codeOf } from './git/errors.ts';
import type { Call, FromWorker, Result, ToWorker } from './messages.ts';

/** V8's default young generation alone would grow to 48 MB. The old one is a ceiling, not a reservation. */
const RESOURCE_LIMITS = { maxYoungGenerationSizeMb: 6, maxOldGenerationSizeMb: 512 };

/** One life of the worker thread. */
export class Thread {
  readonly ended: Promise<void>;
  readonly #worker: Worker;
  readonly #pending = new Map<number, (outcome: Result | Error) => void>();
  #lastId = 0;
  /** Why it takes no more calls. */
  #failure: Error | undefined;

  constructor(url: URL) {
    this.#worker = new Worker(url, { resourceLimits: RESOURCE_LIMITS });
    this.#worker.on('message', (message: FromWorker) => {
      this.#pending.get(message.id)?.('error' in message ? new Error(message.error) : message.result);
    });
    this.#worker.on('error', (error) => this.#fail(crash(codeOf(error) ?? error.name)));
    this.ended = new Promise((resolve) => {
      this.#worker.on('exit', (status) => {
        this.#fail(crash(`exit status ${status}`));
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
  call(call: Call, signal?: AbortSignal): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const id = ++this.#lastId;
      const settle = (outcome: Result | Error) => {
        this.#pending.delete(id);
        signal?.removeEventListener('abort', abort);
        if (outcome instanceof Error) reject(outcome);
        else resolve(outcome);
      };
      const abort = () => {
        this.post({ type: 'abort', id });
        settle(new Error('aborted'));
      };
      this.post({ type: 'call', id, call });
      this.#pending.set(id, settle);
      signal?.addEventListener('abort', abort);
    });
  }

  async stop(reason: Error): Promise<void> {
    this.#fail(reason);
    await this.#worker.terminate();
  }

  #fail(failure: Error): void {
    this.#failure ??= failure;
    for (const settle of this.#pending.values()) settle(this.#failure);
  }
}

/** The error's own message is left out: it could quote a file. */
function crash(cause: string): Error {
  return new Error(
    cause === 'ERR_WORKER_OUT_OF_MEMORY'
      ? 'the thread that reads Git ran out of memory and is replaced; if this repeats, some repository holds too much to render'
      : `the thread that reads Git crashed (${cause}) and is replaced; if this repeats, report it as a bug`,
  );
}
