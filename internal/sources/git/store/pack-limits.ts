import { inflateSync } from 'node:zlib';
import { isObject, numberAt } from '../../../json.ts';
import { CorruptReply } from '../../errors.ts';
import { SIZE_LIMIT, TooLarge } from '../transport/transport.ts';

const UNPACKED_LIMIT = 16 * SIZE_LIMIT;
const OFFSET_DELTA = 6;
const REFERENCE_DELTA = 7;

/**
 * Refuses a pack that would unpack to too much. A megabyte can hold a gigabyte of zeros, and isomorphic-git would
 * put that in buffers, which no heap limit covers: the whole process would be killed. See gitformat-pack(5).
 */
export async function checkUnpackedSize(pack: Buffer, pause: () => Promise<void>): Promise<void> {
  let total = 0;
  let offset = 12;
  for (let left = pack.readUInt32BE(8); left > 0; left--) {
    const { size, end } = measure(pack, offset);
    offset = end;
    total += size;
    if (size > SIZE_LIMIT) throw new TooLarge('a file');
    if (total > UNPACKED_LIMIT) throw new TooLarge('the unpacked download', UNPACKED_LIMIT);
    await pause();
  }
}

function measure(pack: Buffer, start: number): { size: number; end: number } {
  const type = ((pack[start] ?? 0) >> 4) & 7;
  const header = varint(pack, start, 4);
  if (header.value > SIZE_LIMIT) return { size: header.value, end: pack.length };
  let offset = header.end;
  if (type === OFFSET_DELTA) offset = varint(pack, offset).end;
  if (type === REFERENCE_DELTA) offset += 20;
  const { content, consumed } = inflate(pack.subarray(offset), header.value);
  // A delta starts with the size of its base, and then that of its result.
  const size = type >= OFFSET_DELTA ? varint(content, varint(content, 0).end).value : header.value;
  return { size, end: offset + consumed };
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

function inflate(bytes: Buffer, size: number): { content: Buffer; consumed: number } {
  let result: unknown;
  try {
    result = inflateSync(bytes, { info: true, maxOutputLength: size + 1, chunkSize: size + 64 });
  } catch {
    throw new CorruptReply();
  }
  // Node's types do not know the result that `info` gives.
  const consumed = isObject(result) ? numberAt(result.engine, 'bytesWritten') : undefined;
  const content: unknown = isObject(result) && result.buffer;
  if (consumed === undefined || !Buffer.isBuffer(content)) throw new CorruptReply();
  return { content, consumed };
}
