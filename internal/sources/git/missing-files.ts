import { digest } from '../../text.ts';
import { Batches } from '../batches.ts';
import { Refused, SourceError } from '../errors.ts';
import { whyFilesAreLate } from '../steps.ts';
import { Oversized } from './oversized.ts';
import { downloadAllFiles, downloadFiles, type Transfer } from './store/download.ts';
import type { Store } from './store/store.ts';
import type { Server } from './transport/server.ts';
import { TooLarge } from './transport/transport.ts';

const keyOf = (ids: string[]) => digest(ids.toSorted().join());

/** Downloads the files that a store lacks, when renders come to read them. Renders that ask together share a request. */
export class MissingFiles {
  /** Set once the server has sent a whole commit whose files it would not send by their ids. */
  needsWholeCommits = false;
  readonly #requests = new Batches<void>();
  readonly #oversized = new Oversized();
  /** What each render that is waiting needs. */
  readonly #wanted = new Set<string[]>();
  #timedOutAt = -Infinity;

  constructor(
    private readonly server: Server,
    private readonly store: Store,
    private readonly timeoutMs: number,
  ) {}

  /** When it resolves, the store has all of these files of the commit. */
  async fetch(sha: string, ids: string[]): Promise<void> {
    const timeout = () => new SourceError(whyFilesAreLate(this.timeoutMs));
    // Each render holds one of the few places for a track's pass, so they must not all wait for a hung server in turn.
    if (performance.now() - this.#timedOutAt < this.timeoutMs) throw timeout();
    const signal = AbortSignal.timeout(this.timeoutMs);
    await this.#fetch(sha, ids, signal).catch((error: unknown) => {
      if (!signal.aborted) throw error;
      this.#timedOutAt = performance.now();
      throw timeout();
    });
  }

  async #fetch(sha: string, ids: string[], signal: AbortSignal): Promise<void> {
    const refusal = await this.#fetchByIds(this.#missing(ids), signal).catch((error: unknown) => {
      if (error instanceof Refused) return error;
      throw error;
    });
    if (!refusal && this.#missing(ids).length === 0) return;
    await this.#requests.join(sha, signal, async (shared) => {
      await this.#transfer(sha, shared, (transfer) => downloadAllFiles(transfer, sha));
      this.needsWholeCommits = true;
    });
    if (this.#missing(ids).length > 0)
      throw new SourceError(
        'the server does not send some files of the commit; check the repository with git fsck',
      );
  }

  async #fetchByIds(ids: string[], signal: AbortSignal): Promise<undefined> {
    this.#oversized.throwIfKnown(keyOf(ids));
    const ask = (key: string, wanted: () => string[]) =>
      this.#requests.join(key, signal, async (shared) => {
        const missing = this.#missing(wanted());
        if (missing.length > 0)
          await this.#transfer(keyOf(missing), shared, (transfer) => downloadFiles(transfer, missing));
      });
    let askers = 0;
    this.#wanted.add(ids);
    try {
      await ask('together', () => ((askers = this.#wanted.size), [...this.#wanted].flat())).finally(() =>
        this.#wanted.delete(ids),
      );
    } catch (error) {
      // The file at fault may be another track's.
      if (askers === 1 || !(error instanceof TooLarge || error instanceof Refused)) throw error;
      await ask(keyOf(ids), () => ids);
    }
  }

  #missing(ids: string[]): string[] {
    return [...new Set(ids)].filter((id) => !this.store.packs.has(id));
  }

  #transfer(key: string, signal: AbortSignal, work: (transfer: Transfer) => Promise<void>): Promise<void> {
    const { server, store } = this;
    return this.#oversized.unlessKnown(key, () =>
      store.use(async () =>
        work({ download: await server.reopen(signal), store, signal, onStep: () => undefined }),
      ),
    );
  }
}
