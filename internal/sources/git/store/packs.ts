import { join } from 'node:path';
import { Turns } from '../../../render/turns.ts';
import { DamagedClone } from '../../errors.ts';
import { SMALL_BYTES, type Spooled, whileLarge, withLoaded } from '../../spool.ts';
import { cutIntoRuns, type GitObject, PACK_SIZE, toEntry, toPack } from './pack-format.ts';
import { checkedEntries, type PackEntry } from './pack-limits.ts';
import { Pack } from './pack.ts';

/** A repack is due after this many new packs or bytes, and after no fewer than the last one left. */
const REPACK_AFTER = { packs: 64, bytes: 64 * 2 ** 20 };

const sum = (numbers: number[]) => numbers.reduce((total, number) => total + number, 0);
const bytesOf = (packs: Pack[]) => sum(packs.map(({ bytes }) => bytes));

/** The objects of one clone, in small packs of which none needs another. */
export class Packs {
  readonly #directory: string;
  /** Oldest first. */
  #packs: Pack[] = [];
  /** The next object that is asked for is mostly in the same pack. */
  #lastUsed: Pack | undefined;
  #lastName = 0;
  #afterRepack = { packs: 0, bytes: 0 };

  constructor(directory: string) {
    this.#directory = directory;
  }

  has(id: string): boolean {
    return this.#packWith(id) !== undefined;
  }

  async read(id: string): Promise<GitObject> {
    const pack = this.#packWith(id);
    try {
      if (pack) return await pack.read(id);
    } catch {
      // A repack has moved the object meanwhile.
      if (pack && !this.#packs.includes(pack)) return this.read(id);
    }
    throw new DamagedClone();
  }

  /** Returns how many objects the download has. A delta on an object that is not here is left out. */
  add(spooled: Spooled): Promise<number> {
    const turns = new Turns();
    const isLarge = spooled.size > SMALL_BYTES;
    return withLoaded(spooled, async (download) => {
      const entries = await checkedEntries(download, () => turns.giveWay());
      for (const run of cutIntoRuns(entries)) {
        const addRun = () => this.#addRun(download, run, turns);
        const unpacksToMuch = sum(run.map(({ memory }) => memory)) > PACK_SIZE.unpackedBytes;
        await (unpacksToMuch && !isLarge ? whileLarge(addRun) : addRun());
      }
      return entries.length;
    });
  }

  get needsRepack(): boolean {
    const { packs, bytes } = this.#afterRepack;
    return (
      this.#packs.length - packs >= Math.max(REPACK_AFTER.packs, packs) ||
      bytesOf(this.#packs) - bytes >= Math.max(REPACK_AFTER.bytes, bytes)
    );
  }

  /** Joins the small packs, and those that are mostly garbage, without the objects that `findLive` does not name. */
  async repack(findLive: (turns: Turns) => Promise<Set<string>>): Promise<void> {
    const turns = new Turns();
    const before = this.#packs.toReversed();
    // After a failure, such as a full disk, the next try waits as long as after a success.
    this.#afterRepack = { packs: before.length, bytes: bytesOf(before) };
    const live = await findLive(turns);
    const replaced = new Set<Pack>();
    let [entries, bytes]: [Buffer[][], number] = [[], 0];
    const flush = async () => {
      if (entries.length > 0) await this.#create(toPack(entries.flat(), entries.length), turns);
      [entries, bytes] = [[], 0];
    };
    for (const pack of before) {
      await turns.giveWay();
      const kept = pack.ids().filter((id) => live.delete(id));
      const isSmall = pack.count < PACK_SIZE.objects / 4 && pack.bytes < PACK_SIZE.bytes / 2;
      if (!isSmall && kept.length > pack.count / 2) continue;
      replaced.add(pack);
      for (const id of kept) {
        const object = await this.read(id);
        entries.push(toEntry(object));
        if ((bytes += object.content.length) > PACK_SIZE.bytes || entries.length === PACK_SIZE.objects)
          await flush();
        await turns.giveWay();
      }
    }
    await flush();
    this.#packs = this.#packs.filter((pack) => !replaced.has(pack));
    this.#lastUsed = undefined;
    this.#afterRepack = { packs: this.#packs.length, bytes: bytesOf(this.#packs) };
    await Promise.all([...replaced].map((pack) => pack.remove()));
  }

  /** Frees their memory, until the next read. */
  close(): void {
    for (const pack of this.#packs) pack.close();
  }

  #packWith(id: string): Pack | undefined {
    const pack = this.#lastUsed?.has(id) ? this.#lastUsed : this.#packs.findLast((each) => each.has(id));
    this.#lastUsed = pack ?? this.#lastUsed;
    return pack;
  }

  /** The objects on which its deltas build are copied in, as `git index-pack --fix-thin` does. */
  async #addRun(download: Buffer, run: PackEntry[], turns: Turns): Promise<void> {
    const bases: Buffer[][] = [];
    for (const id of new Set(run.flatMap(({ baseId }) => baseId ?? []))) {
      await turns.giveWay();
      if (this.has(id)) bases.push(toEntry(await this.read(id)));
    }
    const entries = download.subarray(run[0]?.start, run.at(-1)?.end);
    await this.#create(toPack([...bases.flat(), entries], bases.length + run.length), turns);
  }

  async #create(bytes: Buffer, turns: Turns): Promise<void> {
    const path = join(this.#directory, String(++this.#lastName).padStart(8, '0'));
    const pack = await Pack.create(path, bytes, () => turns.giveWay());
    this.#packs.push(pack);
  }
}
