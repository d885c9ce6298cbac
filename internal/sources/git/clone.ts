import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import type { FileTree } from '../../render/types.ts';
import { SEMVER_PREFIX } from '../../versions.ts';
import { messageOf } from '../../text.ts';
import { Batches } from '../batches.ts';
import { cannotFetch, CorruptReply, DamagedClone, Refused } from '../errors.ts';
import type { Commit, EarlierTip, Signers } from '../remote.ts';
import { type OnStep, SharedStep } from '../steps.ts';
import { Ancestry } from './ancestry.ts';
import { MissingFiles } from './missing-files.ts';
import { Oversized } from './oversized.ts';
import { resolveReference, type Target } from './references.ts';
import { Verifier } from './signatures/verifier.ts';
import { downloadCommit, historyDigest, NoSuchCommit, offersFilters } from './store/download.ts';
import type { StoredCommit } from './store/objects.ts';
import { Store } from './store/store.ts';
import type { Offer, Server } from './transport/server.ts';
import { TooLarge } from './transport/transport.ts';

const REFERENCE_IN_USE_MS = 60 * 60_000;
const RECENT_HAVES = 3;
/** A repack keeps this many of the commits that were read last, besides those of the references. */
const RECENTLY_READ = 8;

interface Use {
  time: number;
  sha?: string;
  /** What `sha` was before. A track that has not rendered the newest yet may still read it. */
  earlierSha?: string | undefined;
  /** The history in which the reference, a SHA, was not found. */
  missingFrom?: string;
}

/** The local side of one remote. */
export class Clone {
  readonly #server: Server;
  readonly #directory: string;
  readonly #listings = new Batches<Offer>();
  readonly #downloads = new Batches<void>();
  readonly #listingStep = new SharedStep('connecting');
  readonly #downloadStep = new SharedStep('downloading');
  readonly #references = new Map<string, Use>();
  readonly #verifier = new Verifier();
  readonly #oversized = new Oversized();
  /** The commits that are being read, and those that were read last, oldest first. */
  readonly #reading = new Set<{ sha: string }>();
  readonly #recentlyRead = new Set<string>();
  readonly #ancestry: Ancestry;
  #kept: ReadonlySet<string> = new Set();
  #store: Store;
  #missingFiles: MissingFiles;

  /** @param timeoutMs For the files that a render asks for. A fetch is timed by its caller. */
  constructor(
    server: Server,
    directory: string,
    private readonly timeoutMs: number,
  ) {
    this.#server = server;
    this.#directory = directory;
    this.#ancestry = new Ancestry(server, directory, timeoutMs);
    [this.#store, this.#missingFiles] = this.#newStore();
  }

  async fetch(reference: string, signal: AbortSignal, onStep: OnStep, signers?: Signers): Promise<Commit> {
    const use = Object.assign(this.#references.get(reference) ?? {}, { time: performance.now() });
    this.#references.set(reference, use);
    const target = await this.#fetch(reference, use, signal, onStep).catch((error: unknown) => {
      // A push between the listing and the download gets us refused, and damage may show only in a download.
      if (!(error instanceof Refused || error instanceof DamagedClone)) throw error;
      return this.#fetch(reference, use, signal, onStep);
    });
    const [store, stored] = [this.#store, this.#find(target.commit)];
    if (signers) await store.use(() => this.#verifier.require(store, target, signers.keys));
    return reference.startsWith(SEMVER_PREFIX) ? { ...stored.commit, tag: target.tag } : stored.commit;
  }

  async withTree<T>(sha: string, work: (tree: FileTree) => Promise<T>, onStep?: OnStep): Promise<T> {
    const [store, missingFiles, stored] = [this.#store, this.#missingFiles, this.#find(sha)];
    let failure: Error | undefined;
    const lacks = (id: string) => store.isPartial && !store.packs.has(id);
    const fetch = async (ids: string[]) => {
      if (failure) throw failure;
      if (!ids.some(lacks)) return;
      onStep?.('downloading');
      await missingFiles.fetch(sha, ids).catch((error: unknown) => {
        throw (failure = cannotFetch(this.#server.url, messageOf(error), error));
      });
      onStep?.('rendering');
    };
    const read = (id: string) => fetch([id]).then(() => store.contentOf(id));
    const tree = { rootId: stored.tree, list: (id: string) => store.list(id), read, lacks, fetch };
    const result = await this.#whileReading(sha, () => store.use(() => work(tree)));
    // The work may have taken a file that could not be read for a fault of the commit.
    if (failure) throw failure;
    if (store.damaged) throw new DamagedClone();
    return result;
  }

  isBehind(sha: string, tip: EarlierTip): Promise<boolean> {
    return this.#ancestry.isBehind(this.#find(sha), tip);
  }

  keep(shas: ReadonlySet<string>): void {
    this.#kept = shas;
  }

  remove(): void {
    this.#store.retire();
  }

  #find(sha: string): StoredCommit {
    const stored = this.#store.commits.get(sha);
    if (!stored || this.#store.damaged) throw new DamagedClone();
    return stored;
  }

  #whileReading<T>(sha: string, work: () => Promise<T>): Promise<T> {
    const reading = { sha };
    this.#reading.add(reading);
    this.#recentlyRead.delete(sha);
    for (const old of [...this.#recentlyRead.add(sha)].slice(0, -RECENTLY_READ))
      this.#recentlyRead.delete(old);
    return work().finally(() => this.#reading.delete(reading));
  }

  async #fetch(reference: string, use: Use, signal: AbortSignal, onStep: OnStep): Promise<Target> {
    const offer = await this.#listingStep.follow(onStep, () =>
      this.#listings.join('', signal, (shared) => this.#server.list(shared, this.#listingStep.set)),
    );
    const target = resolveReference(offer, reference);
    if (!target.listed && use.missingFrom === historyDigest(offer)) throw new NoSuchCommit(target.commit);
    try {
      if (!this.#holds(target))
        await this.#downloadStep.follow(onStep, () =>
          this.#downloads.join(target.object, signal, (shared) => this.#download(offer, target, use, shared)),
        );
      if (use.sha !== target.commit) [use.earlierSha, use.sha] = [use.sha, target.commit];
      this.#repackIfDue();
      return target;
    } catch (error) {
      if (error instanceof NoSuchCommit) use.missingFrom = historyDigest(offer);
      throw error;
    }
  }

  #holds(target: Target): boolean {
    const { damaged, commits, tags } = this.#store;
    const lacksTag = target.object !== target.commit && !tags.has(target.object);
    return !damaged && !lacksTag && commits.has(target.commit);
  }

  async #download(offer: Offer, target: Target, use: Use, signal: AbortSignal): Promise<void> {
    if (this.#holds(target)) return;
    if (this.#store.damaged) {
      this.#store.retire();
      [this.#store, this.#missingFiles] = this.#newStore();
    }
    const store = this.#store;
    const haves = [...store.commits.keys()].filter(
      (sha, index, all) => sha === use.sha || index >= all.length - RECENT_HAVES,
    );
    const mayFilter = offersFilters(offer) && !this.#missingFiles.needsWholeCommits;
    const transfer = { download: offer.download, store, signal, onStep: this.#downloadStep.set };
    try {
      await this.#oversized.unlessKnown(`${target.object} ${mayFilter}`, () =>
        store.use(() => downloadCommit(transfer, offer, target, { haves, mayFilter })),
      );
    } catch (error) {
      // Filters may be the way out, and the server may have been mended since it refused.
      if (error instanceof TooLarge) this.#missingFiles.needsWholeCommits = false;
      // A download that builds on nothing of ours can only have come damaged.
      throw error instanceof DamagedClone && haves.length === 0 ? new CorruptReply() : error;
    }
  }

  /** In the line of the downloads, but no fetch waits for it. A failure leaves the packs as they were. */
  #repackIfDue(): void {
    const store = this.#store;
    if (!store.packs.needsRepack) return;
    const repack = async () => {
      if (store.packs.needsRepack) await store.use(() => store.keepOnly(this.#commitsInUse()));
    };
    this.#downloads.join('repack', new AbortController().signal, repack).catch(() => undefined);
  }

  #commitsInUse(): Set<string> {
    for (const [reference, { time }] of this.#references) {
      if (performance.now() - time > REFERENCE_IN_USE_MS) this.#references.delete(reference);
    }
    return new Set([
      ...[...this.#references.values()].flatMap(({ sha, earlierSha }) => [sha ?? '', earlierSha ?? '']),
      ...[...this.#reading].map(({ sha }) => sha),
      ...this.#recentlyRead,
      ...this.#kept,
      ...[...this.#store.commits.keys()].slice(-RECENT_HAVES),
    ]);
  }

  #newStore(): [Store, MissingFiles] {
    const store = new Store(join(this.#directory, randomUUID()));
    return [store, new MissingFiles(this.#server, store, this.timeoutMs)];
  }
}
