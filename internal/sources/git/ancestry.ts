// Tells whether a reference has gone back. A clone has no history, so this asks the server for some.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { messageOf } from '../../text.ts';
import { cannotFetch } from '../errors.ts';
import type { EarlierTip } from '../remote.ts';
import { downloadHistory } from './store/download.ts';
import type { StoredCommit } from './store/objects.ts';
import { Store } from './store/store.ts';
import type { Offer, Server } from './transport/server.ts';

/** All the tracks of a reference ask the same question. */
const KEPT_ANSWERS = 32;

export class Ancestry {
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(
    private readonly server: Server,
    private readonly directory: string,
    private readonly timeoutMs: number,
  ) {}

  /** Whether the commit does not build on `tip`, and is older than that or may be its ancestor. */
  isBehind(stored: StoredCommit, tip: EarlierTip): Promise<boolean> {
    if (stored.parents.includes(tip.sha)) return Promise.resolve(false);
    const question = `${stored.commit.sha} ${tip.sha}`;
    const answer =
      this.#answers.get(question) ??
      this.#ask(stored, tip).catch((error: unknown) => {
        this.#answers.delete(question);
        throw cannotFetch(this.server.url, messageOf(error), error);
      });
    this.#answers.set(question, answer);
    for (const old of [...this.#answers.keys()].slice(0, -KEPT_ANSWERS)) this.#answers.delete(old);
    return answer;
  }

  async #ask({ commit }: StoredCommit, tip: EarlierTip): Promise<boolean> {
    const signal = AbortSignal.timeout(this.timeoutMs);
    const offer = await this.server.list(signal, () => undefined);
    if (await this.#descends(offer, commit.sha, tip.sha, signal)) return false;
    if (commit.time < (tip.time ?? -Infinity)) return true;
    // A mirror that lags does not have the tip at all.
    return (await this.#descends(offer, tip.sha, commit.sha, signal)) ?? true;
  }

  /** Undefined where the server does not send the history. That goes to a store of its own, which holds nothing else. */
  async #descends(offer: Offer, sha: string, ancestor: string, signal: AbortSignal) {
    const store = new Store(join(this.directory, randomUUID()));
    try {
      const transfer = { download: offer.download, store, signal, onStep: () => undefined };
      return (await downloadHistory(transfer, offer, sha)) ? store.packs.has(ancestor) : undefined;
    } finally {
      store.retire();
    }
  }
}
