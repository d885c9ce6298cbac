// Keeps the memory of all downloads together within a bound: they arrive on disk, and large ones are opened in turn.
import { randomUUID } from 'node:crypto';
import { appendFile, mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import { cannotWrite } from './errors.ts';

/** A download of up to this size never waits for another. */
export const SMALL_BYTES = 2 ** 20;

/** Runs work that holds a large download in memory, one at a time. It must not wait for the network. */
export const whileLarge = pLimit(1);

/** A download that is complete. */
export interface Spooled<T = Buffer> {
  size: number;
  /** One of these two must be called, once. Either removes the file. */
  load: () => Promise<T>;
  discard: () => Promise<unknown>;
}

export function inMemory(bytes: Buffer): Spooled {
  return { size: bytes.length, load: () => Promise.resolve(bytes), discard: () => Promise.resolve() };
}

export function together<T>(all: Spooled<T>[]): Spooled<T[]> {
  return {
    size: all.reduce((sum, { size }) => sum + size, 0),
    load: () => Promise.all(all.map(({ load }) => load())),
    discard: () => Promise.all(all.map(({ discard }) => discard())),
  };
}

export function converted<T, U>(download: Spooled<T>, convert: (loaded: T) => U | Promise<U>): Spooled<U> {
  return { ...download, load: () => download.load().then(convert) };
}

/** Loads the download for `work`, a large one in its turn. */
export function withLoaded<T, R>(
  { size, load }: Spooled<T>,
  work: (loaded: T) => R | Promise<R>,
): Promise<R> {
  const run = () => load().then(work);
  return size > SMALL_BYTES ? whileLarge(run) : run();
}

/** @param checkSize Throws when so many bytes are too many. */
export async function spool(
  stream: AsyncIterable<Buffer>,
  directory: string,
  checkSize: (size: number) => void,
): Promise<Spooled> {
  const file = join(directory, randomUUID());
  const remove = () => rm(file, { force: true }).catch(() => undefined);
  let [size, written] = [0, 0];
  const chunks: Buffer[] = [];
  async function write(): Promise<void> {
    try {
      if (written === 0) await mkdir(directory, { recursive: true, mode: 0o700 });
      written = size;
      await appendFile(file, Buffer.concat(chunks.splice(0)));
    } catch (error) {
      throw cannotWrite('download', error);
    }
  }
  try {
    for await (const chunk of stream) {
      checkSize((size += chunk.length));
      chunks.push(chunk);
      if (size - written > SMALL_BYTES) await write();
    }
    if (written === 0) return inMemory(Buffer.concat(chunks));
    await write();
    return { size, load: () => readFile(file).finally(remove), discard: remove };
  } catch (error) {
    if (written > 0) await remove();
    throw error;
  }
}
