import { rm } from 'node:fs/promises';
import type { FileTree, TreeEntry } from '../../../render/types.ts';
import { DamagedClone, SourceError } from '../../errors.ts';
import { parseCommit, parseTree, type StoredCommit } from './objects.ts';
import { type GitObject, Packs } from './packs.ts';

export const IDLE_MS = 2_000;
const MAX_CACHED_ENTRIES = 30_000;

/** Commits with all of their files and none of their history. It only grows, until it is retired as a whole. */
export class Store {
  readonly packs: Packs;
  /** Oldest first. */
  readonly commits = new Map<string, StoredCommit>();
  /** The ids of the annotated tags that came with those. */
  readonly tags = new Set<string>();
  damaged = false;
  readonly #directory: string;
  readonly #listings = new Map<string, Promise<TreeEntry[]>>();
  #cachedEntries = 0;
  #users = 0;
  #retired = false;
  #idle: NodeJS.Timeout | undefined;

  constructor(directory: string) {
    this.#directory = directory;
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
  async adopt(sha: string): Promise<StoredCommit> {
    const { type, content } = await this.#read(sha);
    if (type !== 'commit') throw new SourceError(`the reference points at a ${type}, not at a commit`);
    const stored = parseCommit(sha, content);
    this.commits.set(sha, stored);
    return stored;
  }

  /** The bytes of a commit or tag, which is what a signature covers. */
  async contentOf(id: string): Promise<Buffer> {
    return (await this.#read(id)).content;
  }

  tree(rootId: string): FileTree {
    return { rootId, list: (id) => this.#list(id), read: async (id) => (await this.#read(id)).content };
  }

  #list(id: string): Promise<TreeEntry[]> {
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

  async #read(id: string): Promise<GitObject> {
    try {
      return await this.packs.read(id);
    } catch {
      this.damaged = true;
      throw new DamagedClone();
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
      // What cannot be removed now goes with the folder of the whole process.
      rm(this.#directory, { recursive: true, force: true }).catch(() => undefined);
      return;
    }
    this.#idle = setTimeout(() => {
      this.packs.dropCache();
      this.#dropListings();
    }, IDLE_MS).unref();
  }
}
