// Reads and writes tar archives in memory, so that no entry's name ever reaches the disk.
import { gzipSync } from 'node:zlib';
import { Header, Parser, Pax, type ReadEntry } from 'tar';
import { Budget } from '../budget.ts';
import { LIMITS, MIB } from '../limits.ts';
import { Fault } from '../notices.ts';

/** By path. The bytes of a symlink are its target. */
export type ArchiveFiles = Map<string, { type: 'file' | 'symlink'; bytes: Uint8Array }>;

/** What this much can unpack to is small enough to hold. */
const CHUNK_BYTES = 16 * 1024;
const BLOCK_BYTES = 512;

export function pathInArchive(name: string): string {
  const steps = name.split('/').filter((step) => step !== '' && step !== '.');
  if (name.startsWith('/') || steps.includes('..') || steps.length === 0 || steps.length > LIMITS.folderDepth)
    throw new Fault(
      `the archive has a path that is absolute, holds .., or is more than ${LIMITS.folderDepth} folders deep`,
    );
  return steps.join('/');
}

/** @param shape A chart's archive has one top folder, which is left out of the paths. */
export async function unpack(
  archive: Uint8Array,
  budget: Budget,
  shape: 'whole' | 'chart',
): Promise<ArchiveFiles> {
  const files: ArchiveFiles = new Map();
  const parser = new Parser({ strict: true, brotli: false, zstd: false });
  let failure: unknown;
  const damaged = () => (failure ??= new Fault('the archive is damaged, or is no tar archive'));

  function take(entry: ReadEntry): void {
    budget.count();
    if (entry.type === 'Directory') return;
    if (entry.size > LIMITS.fileBytes)
      throw new Fault(`a file in the archive is larger than ${LIMITS.fileBytes / MIB} MiB`);
    budget.read(entry.size);
    const whole = pathInArchive(entry.path);
    const path = shape === 'chart' ? whole.slice(whole.indexOf('/') + 1) : whole;
    if (entry.type === 'SymbolicLink' && shape === 'whole') {
      files.set(path, { type: 'symlink', bytes: Buffer.from(entry.linkpath ?? '') });
    } else if (entry.type === 'File' || entry.type === 'OldFile') {
      const chunks: Buffer[] = [];
      entry.on('data', (chunk) => chunks.push(chunk));
      entry.on('end', () => files.set(path, { type: 'file', bytes: Buffer.concat(chunks) }));
    } else throw new Fault('the archive holds a link or a device, where only files belong');
  }

  parser.on('error', damaged).on('ignoredEntry', damaged);
  parser.on('entry', (entry: ReadEntry) => {
    try {
      take(entry);
    } catch (error) {
      failure ??= error;
    }
    entry.resume();
  });
  const bytes = Buffer.from(archive.buffer, archive.byteOffset, archive.length);
  for (let at = 0; at < bytes.length && !failure; at += CHUNK_BYTES) {
    parser.write(bytes.subarray(at, at + CHUNK_BYTES));
    await budget.pause();
  }
  if (!failure) parser.end();
  if (failure instanceof Error) throw failure;
  return files;
}

/** A chart's archive, as helm reads it. */
export function pack(files: ReadonlyMap<string, Uint8Array>): Buffer {
  const blocks = [...files].flatMap(([name, bytes]) => {
    const path = `chart/${name}`;
    const header = new Header({ path, type: 'File', size: bytes.length, mode: 0o644, mtime: new Date(0) });
    const longName = header.encode() ? [new Pax({ path }).encode()] : [];
    return [
      ...longName,
      header.block ?? Buffer.alloc(0),
      bytes,
      Buffer.alloc(-bytes.length & (BLOCK_BYTES - 1)),
    ];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK_BYTES)]), { level: 1 });
}
