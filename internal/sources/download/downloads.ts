// Keeps what was downloaded on disk, and unpacks it only while a render reads it.
import { hash, randomUUID } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Budget } from '../../render/budget.ts';
import { type ArchiveFiles, pathInArchive, unpack } from '../../render/tree/archive.ts';
import { memoryTree } from '../../render/tree/memory-tree.ts';
import type { FileTree } from '../../render/types.ts';
import { printable, truncate } from '../../text.ts';
import type { Driver } from '../driver.ts';
import { cannotWrite, DamagedClone, SourceError } from '../errors.ts';
import { IDLE_MS } from '../git/store/store.ts';
import type { Commit } from '../remote.ts';
import { removeFolder } from '../worker/workspace.ts';

/** A file by its name, or an archive. Of a chart's archive, the one top folder is the root. */
export type Piece = { bytes: Buffer } & ({ name: string } | { archive: 'whole' | 'chart' });

interface Stored {
  commit: Commit;
  rootId: string;
  read: () => Promise<Piece[]>;
  folder: string;
  unpacked: Promise<FileTree> | undefined;
  idle?: NodeJS.Timeout;
}

/** A track that has not rendered the newest yet may still read the one before. */
const KEPT_PER_REFERENCE = 2;
const MOST_REFERENCES = 256;

export const sha256Of = (bytes: Buffer) => `sha256:${hash('sha256', bytes)}`;

export function requireDigest(bytes: Buffer, expected: string, what: string): Buffer {
  if (sha256Of(bytes) === expected) return bytes;
  throw new SourceError(
    `the ${what} does not match its digest: it is ${sha256Of(bytes)}, and should be ${truncate(printable(expected), 80)}`,
  );
}

async function treeOf(pieces: Piece[]): Promise<FileTree> {
  const files: ArchiveFiles = new Map();
  const budget = new Budget();
  for (const piece of pieces) {
    if ('name' in piece) files.set(pathInArchive(piece.name), { type: 'file', bytes: piece.bytes });
    else for (const [path, file] of await unpack(piece.bytes, budget, piece.archive)) files.set(path, file);
  }
  if (files.size === 0) throw new SourceError('the download holds no file');
  return memoryTree(files);
}

export class Downloads {
  readonly #stored = new Map<string, Stored>();
  /** For each reference what it last led to, with the reference that was used last at the end. */
  readonly #recent = new Map<string, string[]>();

  #kept: ReadonlySet<string> = new Set();

  /** @param directory It is this one's alone. */
  constructor(readonly directory: string) {}

  driver(fetch: Driver['fetch']): Driver {
    return {
      fetch,
      withTree: (sha, work) => this.#withTree(sha, work),
      keep: (shas) => void (this.#kept = shas),
      remove: () => void removeFolder(this.directory),
    };
  }

  held(reference: string, sha: string): Commit | undefined {
    const stored = this.#stored.get(sha);
    if (stored) this.#noteUse(reference, sha);
    return stored?.commit;
  }

  /** It rejects when an archive is damaged or past a limit. */
  async add(
    reference: string,
    known: Pick<Commit, 'sha'> & Partial<Commit>,
    pieces: Piece[],
  ): Promise<Commit> {
    const tree = await treeOf(pieces);
    const folder = join(this.directory, randomUUID());
    const saved = await Promise.all(
      pieces.map(async ({ bytes, ...piece }, index) => ({
        piece,
        read: await save(join(folder, String(index)), bytes),
      })),
    );
    const read = () => Promise.all(saved.map(async ({ piece, read }) => ({ ...piece, bytes: await read() })));
    const commit = { subject: '', author: '', time: Date.now(), ...known };
    const stored = { commit, rootId: tree.rootId, read, folder, unpacked: Promise.resolve(tree) };
    this.#forget(commit.sha);
    this.#stored.set(commit.sha, stored);
    this.#noteUse(reference, commit.sha);
    dropWhenIdle(stored);
    return commit;
  }

  async #withTree<T>(sha: string, work: (tree: FileTree) => Promise<T>): Promise<T> {
    const stored = this.#stored.get(sha);
    if (!stored) throw new DamagedClone();
    let unpacked: Promise<FileTree> | undefined;
    const open = () =>
      (unpacked ??= stored.unpacked ??=
        stored
          .read()
          .then(treeOf)
          .catch(() => {
            this.#forget(sha);
            throw new DamagedClone();
          }));
    return work({
      rootId: stored.rootId,
      list: async (id) => (await open()).list(id),
      read: async (id) => (await open()).read(id),
    }).finally(() => dropWhenIdle(stored));
  }

  #noteUse(reference: string, sha: string): void {
    const before = this.#recent.get(reference) ?? [];
    this.#recent.delete(reference);
    this.#recent.set(reference, [...new Set([sha, ...before])].slice(0, KEPT_PER_REFERENCE));
    if (before[0] === sha) return;
    for (const old of [...this.#recent.keys()].slice(0, -MOST_REFERENCES)) this.#recent.delete(old);
    const wanted = new Set([...[...this.#recent.values()].flat(), ...this.#kept]);
    for (const other of this.#stored.keys()) if (!wanted.has(other)) this.#forget(other);
  }

  #forget(sha: string): void {
    const stored = this.#stored.get(sha);
    if (stored && this.#stored.delete(sha)) void removeFolder(stored.folder);
  }
}

function dropWhenIdle(stored: Stored): void {
  clearTimeout(stored.idle);
  stored.idle = setTimeout(() => (stored.unpacked = undefined), IDLE_MS).unref();
}

/** Writes a file, and returns how to read it. A file that has changed since is an error, since it could prune. */
export async function save(path: string, bytes: Buffer): Promise<() => Promise<Buffer>> {
  try {
    await mkdir(join(path, '..'), { recursive: true, mode: 0o700 });
    await writeFile(path, bytes);
  } catch (error) {
    throw cannotWrite('download', error);
  }
  return readerOf(path, sha256Of(bytes));
}

/** Apart from `save`, so that the result does not keep the bytes in memory. */
const readerOf = (path: string, expected: string) => async () =>
  requireDigest(await readFile(path), expected, 'local copy');
