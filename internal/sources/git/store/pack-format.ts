// Cuts a download into small packs. isomorphic-git holds a whole pack in memory to read one object of it, and indexes
// it in one go. See gitformat-pack(5).
import { hash } from 'node:crypto';
import { deflateSync } from 'node:zlib';
import type { PackEntry } from './pack-limits.ts';

export const PACK_SIZE = { objects: 1000, bytes: 2 ** 20, unpackedBytes: 8 * 2 ** 20 };
const TYPES = ['commit', 'tree', 'blob', 'tag'];

export interface GitObject {
  type: string;
  content: Buffer;
}

/** Runs of entries, each about as large as PACK_SIZE. A delta that names its base by a distance stays with that base. */
export function cutIntoRuns(entries: PackEntry[]): PackEntry[][] {
  const mayStartRun = new Set<PackEntry>();
  let earliestBase = Infinity;
  for (const entry of entries.toReversed()) {
    earliestBase = Math.min(earliestBase, entry.baseStart ?? Infinity);
    if (earliestBase >= entry.start) mayStartRun.add(entry);
  }
  const runs: PackEntry[][] = [];
  let unpacked = 0;
  for (const entry of entries) {
    const run = runs.at(-1);
    unpacked += entry.memory;
    const isFull =
      run?.[0] &&
      (run.length >= PACK_SIZE.objects ||
        entry.end - run[0].start > PACK_SIZE.bytes ||
        unpacked > PACK_SIZE.unpackedBytes);
    if (run && !(isFull && mayStartRun.has(entry))) run.push(entry);
    else {
      runs.push([entry]);
      unpacked = entry.memory;
    }
  }
  return runs;
}

/** An object as a pack holds it, and not compressed: that would take longer than all else that a push costs. */
export function toEntry({ type, content }: GitObject): Buffer[] {
  const header = [((TYPES.indexOf(type) + 1) << 4) | (content.length & 15)];
  for (let rest = content.length >>> 4; rest > 0; rest >>>= 7) header.push(rest & 127);
  return [
    Buffer.from(header.map((byte, index) => (index < header.length - 1 ? byte | 128 : byte))),
    deflateSync(content, { level: 0, chunkSize: content.length + 1024 }),
  ];
}

export function toPack(pieces: Buffer[], objects: number): Buffer {
  const header = Buffer.from('PACK\0\0\0\x02\0\0\0\0', 'latin1');
  header.writeUInt32BE(objects, 8);
  const pack = Buffer.concat([header, ...pieces, Buffer.alloc(20)]);
  hash('sha1', pack.subarray(0, -20), 'buffer').copy(pack, pack.length - 20);
  return pack;
}
