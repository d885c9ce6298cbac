import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import { dirname } from 'node:path';
import { indexPack, readObject } from 'isomorphic-git';
import { firstNotBelow } from '../../../render/tree/listing.ts';
import { cannotWrite, DamagedClone } from '../../errors.ts';
import type { GitObject } from './pack-format.ts';

/** For the open packs of all clones together. */
const MEMORY_BYTES = 48 * 2 ** 20;
const INDEX_BYTES_PER_OBJECT = 200;
const ID_LENGTH = 40;
const IS_DIRECTORY = { isDirectory: () => true };

const prefixOf = (id: string) => parseInt(id.slice(0, 7), 16);

interface Files {
  pack: Buffer;
  index: Buffer;
}

/** A repository in memory, with one pack. For each object isomorphic-git would otherwise go to the disk three times. */
function repositoryOf(files: Files) {
  const promises = {
    ...fs,
    stat: () => Promise.resolve(IS_DIRECTORY),
    readdir: () => Promise.resolve(files.index.length > 0 ? ['only.idx'] : []),
    readFile: (path = '') =>
      Promise.resolve(path.endsWith('.pack') ? files.pack : path.endsWith('.idx') ? files.index : null),
    writeFile: (_path: string, index: Buffer) => Promise.resolve(void (files.index = index)),
  };
  return { fs: { promises }, gitdir: '/', cache: {} };
}

interface OpenPack {
  repository: Promise<ReturnType<typeof repositoryOf>>;
  /** isomorphic-git keeps what it has read, so this grows. */
  bytes: number;
}

/** The one that was used last is at the end. */
const openPacks = new Map<Pack, OpenPack>();
let openBytes = 0;

/** A pack on disk that needs no other, indexed and read by isomorphic-git. */
export class Pack {
  readonly #path: string;
  /** Sorted, and in one string, which takes a third of the memory of a Set. */
  readonly #ids: string;
  /** The start of each, as a number, which is quicker to compare. */
  readonly #prefixes: Uint32Array;

  private constructor(
    path: string,
    ids: string[],
    readonly bytes: number,
  ) {
    this.#path = path;
    this.#ids = ids.sort().join('');
    this.#prefixes = Uint32Array.from(ids, prefixOf);
  }

  /** A delta whose base is not in the pack is left out. */
  static async create(path: string, pack: Buffer, onProgress: () => Promise<void>): Promise<Pack> {
    const files = { pack, index: Buffer.alloc(0) };
    const { oids } = await indexPack({
      ...repositoryOf(files),
      dir: '/',
      filepath: 'only.pack',
      onProgress,
    }).catch(() => Promise.reject(new DamagedClone()));
    try {
      await fs.mkdir(dirname(path), { recursive: true, mode: 0o700 });
      await Promise.all([fs.writeFile(`${path}.pack`, pack), fs.writeFile(`${path}.idx`, files.index)]);
    } catch (error) {
      throw cannotWrite('clone', error);
    }
    const created = new Pack(path, oids, pack.length);
    created.#open(() => Promise.resolve(files));
    return created;
  }

  get count(): number {
    return this.#prefixes.length;
  }

  ids(): string[] {
    return Array.from({ length: this.count }, (_, position) => this.#idAt(position));
  }

  has(id: string): boolean {
    const prefix = prefixOf(id);
    let at = firstNotBelow(this.count, (position) => (this.#prefixes[position] ?? 0) < prefix);
    for (; this.#prefixes[at] === prefix; at++) if (this.#idAt(at) === id) return true;
    return false;
  }

  async read(id: string): Promise<GitObject> {
    const open = this.#open(async () => {
      const [pack, index] = await Promise.all([
        fs.readFile(`${this.#path}.pack`),
        fs.readFile(`${this.#path}.idx`),
      ]);
      return { pack, index };
    });
    // Its typed siblings give no bytes to check, and readTree fails on any name that Windows forbids.
    const { type, object } = await readObject({ ...(await open.repository), oid: id, format: 'content' });
    if (!(object instanceof Uint8Array)) throw new DamagedClone();
    // A damaged index can point at another, intact object. Taking that for ours could prune what Git declares.
    const actual = createHash('sha1').update(`${type} ${object.length}\0`).update(object).digest('hex');
    if (actual !== id) throw new DamagedClone();
    if (openPacks.get(this) === open) this.#grow(open, object.length);
    return { type, content: Buffer.from(object.buffer, object.byteOffset, object.length) };
  }

  /** Frees its memory, until the next read. */
  close(): void {
    openBytes -= openPacks.get(this)?.bytes ?? 0;
    openPacks.delete(this);
  }

  /** What cannot be removed now goes with the whole clone. */
  async remove(): Promise<void> {
    this.close();
    await Promise.allSettled([fs.rm(`${this.#path}.pack`), fs.rm(`${this.#path}.idx`)]);
  }

  #idAt(position: number): string {
    return this.#ids.slice(position * ID_LENGTH, (position + 1) * ID_LENGTH);
  }

  #open(load: () => Promise<Files>): OpenPack {
    const open = openPacks.get(this) ?? { repository: load().then(repositoryOf), bytes: 0 };
    openPacks.delete(this);
    openPacks.set(this, open);
    if (open.bytes === 0) this.#grow(open, this.bytes + this.count * INDEX_BYTES_PER_OBJECT);
    return open;
  }

  #grow(open: OpenPack, bytes: number): void {
    open.bytes += bytes;
    openBytes += bytes;
    for (const pack of openPacks.keys()) {
      // A pack that could not be cut may be larger than the limit, and must not be loaded again for each object.
      if (openBytes <= MEMORY_BYTES || (pack === this && open.bytes < this.bytes + MEMORY_BYTES)) return;
      pack.close();
    }
  }
}
