import { rm } from 'node:fs/promises';
import type { TreeEntry } from '../../../render/types.ts';
import { DamagedClone, SourceError } from '../../errors.ts';
import { parseCommit, parseTree, type StoredCommit } from './objects.ts';
import type { GitObject } from './pack-format.ts';
import { Packs } from './packs.ts';

export const IDLE_MS = 2_000;
const MAX_CACHED_ENTRIES = 30_000;
/** Git takes it that every repository has this one. */
const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

/** Commits with all of their folders and none of their history. */
export class Store {
  readonly packs: Packs;
  /** Oldest first. */
  readonly commits = new Map<string, StoredCommit>();
  /** The annotated tags that came with those, and the commit of each. */
  readonly tags = new Map<string, string>();
  /** Whether some download has left files out. Otherwise a missing one is damage. */
  isPartial = false;
  damaged = false;
  readonly #listings = new Map<string, Promise<TreeEntry[]>>();
  #cachedEntries = 0;
  #users = 0;
  #retired = false;
  #idle: NodeJS.Timeout | undefined;

  constructor(readonly directory: string) {
    this.packs = new Packs(directory);
  }

  /** The files stay on disk until `work` is done, even if the store is retired meanwhile. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    this.#users++;
    clearTimeout(this.#idle);
    try {
      return await work();
    } catch (error) {
      if (error instanceof DamagedClone) this.damaged = true;
      throw error;
    } finally {
      this.#users--;
      this.#release();
    }
  }

  retire(): void {
    this.#retired = true;
    this.#release();
  }

  /** Records a commit that a pack has brought. */
  async adopt(sha: string): Promise<void> {
    const { type, content } = await this.#read(sha);
    if (type !== 'commit') throw new SourceError(`the reference points at a ${type}, not at a commit`);
    this.commits.set(sha, parseCommit(sha, content));
  }

  /** The bytes of a file, or of a commit or tag, which is what a signature covers. */
  async contentOf(id: string): Promise<Buffer> {
    return (await this.#read(id)).content;
  }

  list(id: string): Promise<TreeEntry[]> {
    const listing =
      this.#listings.get(id) ??
      this.#read(id).then(({ content }) => {
        const entries = parseTree(content);
        this.#cachedEntries += entries.length;
        if (this.#cachedEntries > MAX_CACHED_ENTRIES) this.#dropListings();
        return entries;
      });
    this.#listings.set(id, listing);
    return listing;
  }

  /** Forgets every other commit, and frees what only those need. No commit may be downloaded meanwhile. */
  keepOnly(shas: ReadonlySet<string>): Promise<void> {
    for (const sha of this.commits.keys()) if (!shas.has(sha)) this.commits.delete(sha);
    for (const [tag, sha] of this.tags) if (!this.commits.has(sha)) this.tags.delete(tag);
    return this.packs.repack(async (turns) => {
      const live = new Set([...this.commits.keys(), ...this.tags.keys()]);
      const folders = new Set([...this.commits.values()].map(({ tree }) => tree));
      for (const folder of folders) {
        await turns.giveWay();
        live.add(folder);
        for (const { type, id } of parseTree(await this.contentOf(folder)))
          (type === 'directory' ? folders : live).add(id);
      }
      return live;
    });
  }

  async #read(id: string): Promise<GitObject> {
    if (id === EMPTY_TREE) return { type: 'tree', content: Buffer.alloc(0) };
    try {
      return await this.packs.read(id);
    } catch (error) {
      this.damaged = true;
      throw error;
    }
  }

  #dropListings(): void {
    this.#listings.clear();
    this.#cachedEntries = 0;
  }

  #release(): void {
    if (this.#users > 0) return;
    clearTimeout(this.#idle);
    if (this.#retired) {
      this.packs.close();
      // What cannot be removed now goes with the folder of the whole process.
      rm(this.directory, { recursive: true, force: true }).catch(() => undefined);
      return;
    }
    this.#idle = setTimeout(() => {
      this.packs.close();
      this.#dropListings();
    }, IDLE_MS).unref();
  }
}
