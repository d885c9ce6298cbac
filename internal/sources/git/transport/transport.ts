import { SourceError } from '../../errors.ts';
import type { Spooled } from '../../spool.ts';
import type { OnStep } from '../../steps.ts';

/** A reply, and each file in it once unpacked, is held in memory while it is stored. This keeps one repository from taking it all. */
export const SIZE_LIMIT = 128 * 2 ** 20;

/** The way to one repository's git-upload-pack. An abort closes the connection. */
export interface Transport {
  /** The server's list of references. */
  advertise(signal: AbortSignal, onStep: OnStep): Promise<Buffer>;
  /** The server's answer to a request for a pack. It may be asked only after `advertise`. */
  upload(request: Buffer, signal: AbortSignal, receive: Receive<Spooled>): Promise<Spooled>;
}

export type Receive<T> = (reply: AsyncIterable<Buffer>) => Promise<T>;

export class TooLarge extends SourceError {
  constructor(what: string, limit = SIZE_LIMIT) {
    super(
      `${what} is larger than the limit of ${limit / 2 ** 20} MiB; keep large files out of the track's folder, and out of the repository unless its server offers filters`,
    );
  }
}

export async function readReply(stream: AsyncIterable<Buffer>): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > SIZE_LIMIT) throw new TooLarge('the download');
    chunks.push(chunk);
  }
  return Buffer.concat(chunks, size);
}
