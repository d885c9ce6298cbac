import { createHash } from 'node:crypto';
import fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { deflateSync } from 'node:zlib';
import { indexPack, readObject } from 'isomorphic-git';
import { codeOf, DamagedClone, SourceError } from '../../errors.ts';
import { checkUnpackedSize } from './pack-limits.ts';

const LONGEST_TURN_MS = 10;
const UNPACK = { fromPacksOfAtMost: 64, fromBytes: 16_384, toBytes: 2 ** 21, kept: 16 };
const IS_DIRECTORY = { isDirectory: () => true };

export interface GitObject {
  type: string;
  content: Buffer;
}

/** Pack files in a folder, indexed and read by isomorphic-git. */
export class Packs {
  readonly #directory: string;
  readonly #indexes: string[] = [];
  /** Paths of loose objects, oldest first. */
  readonly #unpacked = new Set<string>();
  #cache = {};
  #turnStarted = 0;
  count = 0;
  bytes = 0;

  /** For each object isomorphic-git would go to the disk three times to learn what is known here. */
  readonly #fs = {
    promises: {
      ...fs,
      stat: () => Promise.resolve(IS_DIRECTORY),
      readdir: () => Promise.resolve([...this.#indexes]),
      readFile: (path = '') =>
        /\.(pack|idx)$/.test(path) || this.#unpacked.has(path) ? fs.readFile(path) : Promise.resolve(null),
    },
  };

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** Returns the ids of the pack's objects. */
  async add(pack: Buffer): Promise<string[]> {
    await checkUnpackedSize(pack, () => this.#shareThread());
    // Packs are searched in the order of their names. Oldest first, a delta's base is never in a newer pack.
    // In any other order a reverted change could make two packs refer to each other without end.
    const name = String(this.count++).padStart(8, '0');
    const filepath = `objects/pack/${name}.pack`;
    this.bytes += pack.length;
    try {
      await fs.mkdir(join(this.#directory, 'objects/pack'), { recursive: true, mode: 0o700 });
      await fs.writeFile(join(this.#directory, filepath), pack);
      const onProgress = () => this.#shareThread();
      const { oids } = await indexPack({ ...this.#repository(), dir: this.#directory, filepath, onProgress });
      // isomorphic-git skips a delta whose base it cannot read.
      if (oids.length < pack.readUInt32BE(8)) throw new DamagedClone();
      this.#indexes.push(`${name}.idx`);
      if (this.count > 1 && oids.length <= UNPACK.fromPacksOfAtMost) await this.#unpackLarge(oids);
      return oids;
    } catch (error) {
      const code = codeOf(error) ?? '';
      if (!/^E[A-Z]+$/.test(code) || code === 'ENOENT') throw new DamagedClone();
      throw new SourceError(
        `cannot write the clone (${code}); check the space and rights of --repository-dir`,
      );
    }
  }

  async read(id: string): Promise<GitObject> {
    await this.#shareThread();
    // Its typed siblings give no bytes to check, and readTree fails on any name that Windows forbids.
    const { type, object } = await readObject({ ...this.#repository(), oid: id, format: 'content' });
    if (!(object instanceof Uint8Array)) throw new DamagedClone();
    // A damaged index can point at another, intact object. Taking that for ours could prune what Git declares.
    const actual = createHash('sha1').update(`${type} ${object.length}\0`).update(object).digest('hex');
    if (actual !== id) throw new DamagedClone();
    return { type, content: Buffer.from(object.buffer, object.byteOffset, object.length) };
  }

  /** isomorphic-git keeps every pack that it has read in memory. */
  dropCache(): void {
    this.#cache = {};
  }

  /**
   * A large folder that changes in each commit comes as a delta on a delta, and reading it would get slower with
   * each one. A loose copy cuts that chain. The pack still holds the object, so the copy can go at any time.
   */
  async #unpackLarge(ids: string[]): Promise<void> {
    for (const id of ids) {
      const { type, content } = await this.read(id);
      const path = join(this.#directory, 'objects', id.slice(0, 2), id.slice(2));
      if (content.length < UNPACK.fromBytes || content.length > UNPACK.toBytes || this.#unpacked.has(path))
        continue;
      const wrapped = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
      await fs.mkdir(dirname(path), { recursive: true });
      await fs.writeFile(path, deflateSync(wrapped, { level: 0 }));
      this.#unpacked.add(path);
    }
    for (const path of [...this.#unpacked].slice(0, -UNPACK.kept)) {
      this.#unpacked.delete(path);
      await fs.rm(path, { force: true });
    }
  }

  #repository() {
    return { fs: this.#fs, gitdir: this.#directory, cache: this.#cache };
  }

  /** Work on cached packs never waits, and would keep the thread from every other repository. */
  async #shareThread(): Promise<void> {
    if (performance.now() - this.#turnStarted < LONGEST_TURN_MS) return;
    await setImmediate();
    this.#turnStarted = performance.now();
  }
}
