import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { FileTree } from '../../render/types.ts';
import { SEMVER_PREFIX } from '../../versions.ts';
import { Batches } from '../batches.ts';
import { CorruptReply, DamagedClone, Refused } from '../errors.ts';
import type { Commit, TrustedKeys } from '../remote.ts';
import { type OnStep, SharedStep } from '../steps.ts';
import { resolveReference, type Target } from './references.ts';
import { Verifier } from './signatures/verifier.ts';
import { download, historyDigest, NoSuchCommit } from './store/download.ts';
import type { StoredCommit } from './store/objects.ts';
import { Store } from './store/store.ts';
import type { Offer, Server } from './transport/server.ts';
import { SIZE_LIMIT } from './transport/transport.ts';

/** Each download leaves a pack. With this many more than there are references in use, the clone starts afresh. */
const MAX_SPARE_PACKS = 64;
const REFERENCE_IN_USE_MS = 60 * 60_000;
const RECENT_HAVES = 3;

interface Use {
  time: number;
  sha?: string;
  /** The history in which the reference, a SHA, was not found. */
  missingFrom?: string;
}

/** The local side of one remote. */
export class Clone {
  readonly #server: Server;
  readonly #directory: string;
  readonly #listings = new Batches<Offer>();
  readonly #downloads = new Batches<Commit>();
  readonly #listingStep = new SharedStep('connecting');
  readonly #downloadStep = new SharedStep('downloading');
  readonly #references = new Map<string, Use>();
  readonly #verifier = new Verifier();
  #current: Store;
  /** Kept for commits that were fetched just before a fresh start, and are rendered just after it. */
  #previous: Store | undefined;

  constructor(server: Server, directory: string) {
    this.#server = server;
    this.#directory = directory;
    this.#current = this.#newStore();
  }

  async fetch(reference: string, signal: AbortSignal, onStep: OnStep, keys?: TrustedKeys): Promise<Commit> {
    const use = { ...this.#references.get(reference), time: performance.now() };
    this.#references.set(reference, use);
    const target = await this.#fetch(reference, use, signal, onStep).catch((error: unknown) => {
      // A push between the listing and the download gets us refused, and damage may show only in a download.
      if (!(error instanceof Refused || error instanceof DamagedClone)) throw error;
      return this.#fetch(reference, use, signal, onStep);
    });
    const { store, stored } = this.#find(target.commit);
    if (keys) await store.use(() => this.#verifier.require(store, target, keys));
    return reference.startsWith(SEMVER_PREFIX) ? { ...stored.commit, tag: target.tag } : stored.commit;
  }

  async withTree<T>(sha: string, work: (tree: FileTree) => Promise<T>): Promise<T> {
    const { store, stored } = this.#find(sha);
    const result = await store.use(() => work(store.tree(stored.tree)));
    // The work may have taken a file that could not be read for a fault of the commit.
    if (store.damaged) throw new DamagedClone();
    return result;
  }

  remove(): void {
    this.#current.retire();
    this.#previous?.retire();
  }

  #find(sha: string): { store: Store; stored: StoredCommit } {
    const store = [this.#current, this.#previous].find((each) => each?.commits.has(sha) && !each.damaged);
    const stored = store?.commits.get(sha);
    if (!store || !stored) throw new DamagedClone();
    return { store, stored };
  }

  async #fetch(reference: string, use: Use, signal: AbortSignal, onStep: OnStep): Promise<Target> {
    const offer = await this.#listingStep.follow(onStep, () =>
      this.#listings.join('', signal, (shared) => this.#server.list(shared, this.#listingStep.set)),
    );
    const target = resolveReference(offer, reference);
    if (!target.listed && use.missingFrom === historyDigest(offer)) throw new NoSuchCommit(target.commit);
    try {
      const commit =
        this.#held(target) ??
        (await this.#downloadStep.follow(onStep, () =>
          this.#downloads.join(target.object, signal, (shared) => this.#download(offer, target, use, shared)),
        ));
      use.sha = commit.sha;
      return target;
    } catch (error) {
      if (error instanceof NoSuchCommit) use.missingFrom = historyDigest(offer);
      throw error;
    }
  }

  #held(target: Target): Commit | undefined {
    const { damaged, commits, tags } = this.#current;
    const lacksTag = target.object !== target.commit && !tags.has(target.object);
    return damaged || lacksTag ? undefined : commits.get(target.commit)?.commit;
  }

  async #download(offer: Offer, target: Target, use: Use, signal: AbortSignal): Promise<Commit> {
    const held = this.#held(target);
    if (held) return held;
    if (this.#current.damaged || this.#isBloated()) this.#startAfresh();
    const store = this.#current;
    const haves = [...store.commits.keys()].filter(
      (sha, index, all) => sha === use.sha || index >= all.length - RECENT_HAVES,
    );
    try {
      return await store.use(() =>
        download({ offer, store, signal, onStep: this.#downloadStep.set }, target, haves),
      );
    } catch (error) {
      // A download that builds on nothing of ours can only have come damaged.
      throw error instanceof DamagedClone && haves.length === 0 ? new CorruptReply() : error;
    }
  }

  #isBloated(): boolean {
    for (const [reference, { time }] of this.#references) {
      if (performance.now() - time > REFERENCE_IN_USE_MS) this.#references.delete(reference);
    }
    const { count, bytes } = this.#current.packs;
    const spare = count - this.#references.size;
    return spare >= MAX_SPARE_PACKS || (spare > 0 && bytes > 2 * SIZE_LIMIT);
  }

  #startAfresh(): void {
    if (this.#current.damaged) {
      this.#current.retire();
    } else {
      this.#previous?.retire();
      this.#previous = this.#current;
    }
    this.#current = this.#newStore();
  }

  #newStore(): Store {
    return new Store(join(this.#directory, randomUUID()));
  }
}
