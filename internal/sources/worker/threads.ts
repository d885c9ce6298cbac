import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import pLimit from 'p-limit';
import type { Retained } from '../remote-key.ts';
import type { GitSettings } from '../remote.ts';
import { Crash, Thread } from './thread.ts';
import { removeFolder } from './workspace.ts';

const SUSPECTS_AT_ONCE = 2;

/** What tells one piece of work from another, from one try to the next. */
export interface Job {
  type: 'fetch' | 'read';
  remoteKey: string;
  /** The reference, or the path. */
  subject: string;
}

/** Hundreds of fetches may be waiting for their servers during a crash, and none of them is a likely cause. */
const CRASHES_UNTIL_SUSPECT = { fetch: 2, read: 1 };

/**
 * All work shares one thread, and a crash does not tell whose fault it was. So what it has interrupted is tried again,
 * each on a thread of its own. What crashes there too fails, and stays apart until it has once gone well.
 */
export class Threads {
  /** From then on, a commit may have been fetched by another thread than the one that is asked to read it. */
  hasCrashed = false;
  #shared: Thread;
  readonly #alive = new Set<Thread>();
  readonly #suspects = pLimit(SUSPECTS_AT_ONCE);
  readonly #crashes = new Map<string, { remoteKey: string; count: number }>();
  #closed: Error | undefined;

  constructor(
    private readonly settings: GitSettings,
    private readonly workerUrl: URL,
    private readonly directory: string,
  ) {
    this.#shared = this.#start();
  }

  async run<T>(job: Job, work: (thread: Thread) => Promise<T>): Promise<T> {
    const key = JSON.stringify(job);
    for (;;) {
      const count = this.#crashes.get(key)?.count ?? 0;
      const isSuspect = count >= CRASHES_UNTIL_SUSPECT[job.type];
      try {
        const result = await (isSuspect ? this.#suspects(() => this.#alone(work)) : work(this.#liveShared()));
        this.#crashes.delete(key);
        return result;
      } catch (error) {
        if (error instanceof Crash) {
          this.hasCrashed = true;
          this.#crashes.set(key, { remoteKey: job.remoteKey, count: count + 1 });
        } else if (job.type === 'fetch') this.#crashes.delete(key);
        if (isSuspect || !(error instanceof Crash)) throw error;
      }
    }
  }

  retain(keys: Retained): void {
    for (const [key, { remoteKey }] of this.#crashes) if (!keys.has(remoteKey)) this.#crashes.delete(key);
    this.#shared.post({ type: 'retain', keys });
  }

  async close(): Promise<void> {
    const reason = (this.#closed = new Error('the program is shutting down'));
    await Promise.all([...this.#alive].map((thread) => thread.stop(reason)));
  }

  async #alone<T>(work: (thread: Thread) => Promise<T>): Promise<T> {
    const thread = this.#start();
    try {
      return await work(thread);
    } finally {
      await thread.stop(new Error('the work is done'));
    }
  }

  /** A dead thread is replaced only when there is work, so one that cannot start does not spin. */
  #liveShared(): Thread {
    if (!this.#shared.alive) [this.#shared, this.hasCrashed] = [this.#start(), true];
    return this.#shared;
  }

  #start(): Thread {
    if (this.#closed) throw this.#closed;
    const thread = new Thread(this.workerUrl);
    const directory = join(this.directory, randomUUID());
    thread.post({ type: 'start', settings: this.settings, directory });
    this.#alive.add(thread);
    void thread.ended.then(() => {
      this.#alive.delete(thread);
      return removeFolder(directory);
    });
    return thread;
  }
}
