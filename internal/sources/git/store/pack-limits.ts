import { inflateSync, type ZlibOptions } from 'node:zlib';
import { isObject, numberAt } from '../../../json.ts';
import { CorruptReply } from '../../errors.ts';
import { SIZE_LIMIT, TooLarge } from '../transport/transport.ts';

const UNPACKED_LIMIT = 16 * SIZE_LIMIT;
const OFFSET_DELTA = 6;
const REFERENCE_DELTA = 7;

/** One object in a pack. */
export interface PackEntry {
  start: number;
  end: number;
  /** What it takes to unpack: its size, and that of a base from outside the pack. */
  memory: number;
  /** A delta names its base in one of these ways. */
  baseStart?: number | undefined;
  baseId?: string | undefined;
}

/**
 * Refuses a pack that would unpack to too much. A megabyte can hold a gigabyte of zeros, and isomorphic-git would
 * put that in buffers, which no heap limit covers: the whole process would be killed. See gitformat-pack(5).
 */
export async function checkedEntries(pack: Buffer, pause: () => Promise<void>): Promise<PackEntry[]> {
  const entries: PackEntry[] = [];
  let total = 0;
  for (let left = pack.readUInt32BE(8); left > 0; left--) {
    await pause();
    const entry = entryAt(pack, entries.at(-1)?.end ?? 12);
    entries.push(entry);
    if ((total += entry.memory) > UNPACKED_LIMIT) throw new TooLarge('the unpacked download', UNPACKED_LIMIT);
  }
  return entries;
}

function entryAt(pack: Buffer, start: number): PackEntry {
  const type = ((pack[start] ?? 0) >> 4) & 7;
  const header = varint(pack, start, 4);
  if (header.value > SIZE_LIMIT) throw new TooLarge('a file');
  const data =
    type === OFFSET_DELTA ? varint(pack, header.end).end : header.end + (type === REFERENCE_DELTA ? 20 : 0);
  const { content, consumed } = inflateFirst(pack.subarray(data), {
    maxOutputLength: header.value + 1,
    chunkSize: header.value + 64,
  });
  const end = data + consumed;
  if (type < OFFSET_DELTA) return { start, end, memory: header.value };
  // A delta starts with the size of its base, and then that of its result.
  const base = varint(content, 0);
  const size = varint(content, base.end).value;
  if (size > SIZE_LIMIT) throw new TooLarge('a file');
  const name = pack.subarray(header.end, data);
  if (type === REFERENCE_DELTA)
    return { start, end, memory: size + base.value, baseId: name.toString('hex') };
  const distance = name.reduce((high, byte) => (high + 1) * 128 + (byte & 127), -1);
  return { start, end, memory: size, baseStart: start - distance };
}

function varint(bytes: Buffer, start: number, bitsInFirst = 7): { value: number; end: number } {
  let value = 0;
  for (let end = start, shift = 0; shift < 64;) {
    const bits = end === start ? bitsInFirst : 7;
    const byte = bytes[end++];
    if (byte === undefined) break;
    value += (byte % 2 ** bits) * 2 ** shift;
    shift += bits;
    if (byte < 0x80) return { value, end };
  }
  throw new CorruptReply();
}

/** The content of the zlib stream with which the bytes begin, and the length of that stream. */
export function inflateFirst(bytes: Buffer, options: ZlibOptions): { content: Buffer; consumed: number } {
  let result: unknown;
  try {
    result = inflateSync(bytes, { ...options, info: true });
  } catch {
    throw new CorruptReply();
  }
  // Node's types do not know the result that `info` gives.
  const consumed = isObject(result) ? numberAt(result.engine, 'bytesWritten') : undefined;
  const content: unknown = isObject(result) && result.buffer;
  if (consumed === undefined || !Buffer.isBuffer(content)) throw new CorruptReply();
  return { content, consumed };
}
