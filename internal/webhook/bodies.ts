import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream';
import { Refusal } from './refusal.ts';

const MIB = 1024 * 1024;
const MAX_BODY_BYTES = 10 * MIB;
const MAX_TOTAL_BYTES = 32 * MIB;
const MAX_UPLOADS = 128;
const TIMEOUT_SECONDS = 10;

interface Upload {
  /** One growing buffer, since a list of one-byte chunks would cost far more than the bytes that we count. */
  buffer: Buffer;
  refuse: (refusal: Refusal) => void;
}

/**
 * Reads request bodies within limits that they share.
 *
 * Nobody knows whether a body is signed until it is whole. If the newcomer were refused at a shared limit, stalled
 * junk would lock real pushes out. So the oldest or the largest upload gives way: a real push is quick and small.
 */
export class BodyReader {
  readonly #uploads = new Set<Upload>();

  read(request: IncomingMessage): Promise<Buffer> {
    if (Number(request.headers['content-length']) > MAX_BODY_BYTES) return Promise.reject(tooLarge());
    return new Promise((resolve, reject) => {
      let length = 0;
      const release = () => {
        this.#uploads.delete(upload);
        clearTimeout(timer);
        stopWatching();
        request.off('data', append);
      };
      const refuse = (refusal: Refusal) => {
        release();
        reject(refusal);
      };
      const append = (chunk: Buffer) => {
        const needed = length + chunk.length;
        if (needed > MAX_BODY_BYTES) {
          refuse(tooLarge());
          return;
        }
        if (needed > upload.buffer.length) this.#grow(upload, needed);
        length += chunk.copy(upload.buffer, length);
      };
      const upload: Upload = { buffer: Buffer.alloc(0), refuse };
      const timer = setTimeout(() => {
        refuse(new Refusal(408, `the body took more than ${TIMEOUT_SECONDS} seconds to arrive`));
      }, TIMEOUT_SECONDS * 1000);
      const stopWatching = finished(request, (error) => {
        if (error) {
          refuse(new Refusal(400, 'the connection closed before the body was complete'));
          return;
        }
        release();
        resolve(upload.buffer.subarray(0, length));
      });
      this.#admit(upload);
      request.on('data', append);
    });
  }

  #admit(upload: Upload): void {
    const [oldest] = this.#uploads;
    if (this.#uploads.size >= MAX_UPLOADS) oldest?.refuse(crowdedOut());
    this.#uploads.add(upload);
  }

  #grow(upload: Upload, needed: number): void {
    const capacity = Math.min(MAX_BODY_BYTES, Math.max(needed, upload.buffer.length * 2));
    upload.buffer = Buffer.concat([upload.buffer], capacity);
    let kept = 0;
    for (const other of [...this.#uploads].sort((a, b) => a.buffer.length - b.buffer.length)) {
      kept += other.buffer.length;
      if (kept > MAX_TOTAL_BYTES) other.refuse(crowdedOut());
    }
  }
}

function tooLarge(): Refusal {
  return new Refusal(413, `the body is larger than ${MAX_BODY_BYTES / MIB} MiB`);
}

function crowdedOut(): Refusal {
  return new Refusal(503, 'too many bodies are arriving at once');
}
