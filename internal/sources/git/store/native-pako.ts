// The build gives isomorphic-git this in place of pako, a port of zlib to JavaScript. That one takes 100 kB of buffers
// for each object, and most of the time of a first render. Only what isomorphic-git calls is here.
import { deflateSync, inflateSync } from 'node:zlib';
import { inflateFirst } from './pack-limits.ts';

/** Node cuts a small buffer from a pool. A stream that is not compressed, and has several blocks, is a large one. */
function chunkSizeFor(stream: Buffer): number {
  const hasStoredBlocks = ((stream[2] ?? 1) & 7) === 0;
  return hasStoredBlocks ? Math.min(stream.length + 64, 2 ** 20) : 2048;
}

/** It must be given a whole object in one piece, as it is from a pack in memory. More may follow that. */
class Inflate {
  readonly chunks: Buffer[] = [];
  readonly strm = { avail_in: 0 };
  result: Buffer | undefined;
  onData: ((chunk: Buffer) => void) | undefined;

  push(bytes: Buffer): boolean {
    const { content, consumed } = inflateFirst(bytes, { chunkSize: chunkSizeFor(bytes) });
    this.onData?.(content);
    this.result = content;
    this.strm.avail_in = bytes.length - consumed;
    return true;
  }
}

export default { Inflate, inflate: inflateSync, deflate: deflateSync };
