// A checkout on the user's machine, read with the git program. No field of a track leads here.
import { type ChildProcessWithoutNullStreams, execFile, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { cp, mkdir, writeFile } from 'node:fs/promises';
import { devNull } from 'node:os';
import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { LIMITS } from '../../render/limits.ts';
import type { TreeEntry } from '../../render/types.ts';
import type { Driver } from '../driver.ts';
import { SourceError } from '../errors.ts';
import { parseTree } from './store/objects.ts';

/** Rejects with git's own complaint. Its `cause` has the exit status. */
export function runGit(folder: string, args: string[], env: NodeJS.ProcessEnv = {}): Promise<string> {
  const options = { cwd: folder, env: { ...process.env, ...env }, maxBuffer: LIMITS.renderBytes };
  return new Promise((done, fail) => {
    execFile('git', args, options, (error, output, complaint) => {
      if (!error) return done(output.replace(/\n$/, ''));
      const why = error.code === 'ENOENT' ? 'it is not on the PATH' : complaint.trim() || error.message;
      fail(new SourceError(`git failed: ${why}`, { cause: error.code }));
    });
  });
}

/** Reads any number of objects through one process, which ends when its input closes. */
class ObjectReader {
  readonly #git: ChildProcessWithoutNullStreams;
  readonly #output: AsyncIterator<Buffer, undefined>;
  readonly #inTurn = pLimit(1);

  constructor(root: string, env: NodeJS.ProcessEnv) {
    this.#git = spawn('git', ['cat-file', '--batch'], { cwd: root, env: { ...process.env, ...env } });
    // Either failure ends the output too, which the next read reports.
    this.#git.on('error', () => undefined).stdin.on('error', () => undefined);
    this.#git.stderr.resume();
    this.#output = this.#git.stdout[Symbol.asyncIterator]();
  }

  /** The answer is a line of id, type and size, and then the content and a line break. */
  read(id: string): Promise<Buffer> {
    return this.#inTurn(async () => {
      this.#git.stdin.write(`${id}\n`);
      let head = await this.#more();
      while (!head.includes('\n')) head = Buffer.concat([head, await this.#more()]);
      const start = head.indexOf('\n') + 1;
      const size = /^\S+ \w+ (\d+)\n$/.exec(head.toString('latin1', 0, start))?.[1];
      if (size === undefined) throw new SourceError(`the checkout lacks the Git object ${id}: fetch it`);
      const chunks = [head];
      for (let length = head.length; length <= start + Number(size); length += chunks.at(-1)?.length ?? 0)
        chunks.push(await this.#more());
      return Buffer.concat(chunks).subarray(start, -1);
    });
  }

  close(): void {
    this.#git.stdin.end();
  }

  async #more(): Promise<Buffer> {
    const { value } = await this.#output.next();
    if (!value) throw new SourceError('git cat-file has ended; check the checkout with git fsck');
    return value;
  }
}

/** An index and a store of objects in `folder`, so that nothing is written to the checkout's own. */
async function privateStore(root: string, folder: string): Promise<NodeJS.ProcessEnv> {
  const pathOf = async (name: string) => resolve(root, await runGit(root, ['rev-parse', '--git-path', name]));
  const [index, objects] = await Promise.all([pathOf('index'), pathOf('objects')]);
  const env = { GIT_INDEX_FILE: join(folder, 'index'), GIT_OBJECT_DIRECTORY: join(folder, 'objects') };
  await mkdir(join(env.GIT_OBJECT_DIRECTORY, 'info'), { recursive: true });
  await writeFile(join(env.GIT_OBJECT_DIRECTORY, 'info', 'alternates'), `${objects}\n`);
  // Git reads a file again only if it may be newer than the index.
  if (existsSync(index)) await cp(index, env.GIT_INDEX_FILE, { preserveTimestamps: true });
  return env;
}

const WITHOUT_SIDE_EFFECTS = ['core.splitIndex=false', 'core.safecrlf=false', `core.hooksPath=${devNull}`];

/**
 * A reference is the id of a commit or tree. The empty one is the working tree, as `git add --all` would record it. So
 * a file has the same id there as in a commit, and what has not changed is not rendered twice.
 */
export function checkoutDriver(root: string, directory: string): Driver {
  let store: Promise<NodeJS.ProcessEnv> | undefined;
  let reader: ObjectReader | undefined;
  const openStore = () => (store ??= privateStore(root, join(directory, randomUUID())));
  const git = async (...args: string[]) =>
    runGit(root, [...WITHOUT_SIDE_EFFECTS.flatMap((setting) => ['-c', setting]), ...args], await openStore());
  const rootIds = new Map<string, string>();
  const listings = new Map<string, Promise<TreeEntry[]>>();

  return {
    async fetch(reference) {
      const sha = reference || (await git('add', '--all').then(() => git('write-tree')));
      rootIds.set(sha, await git('rev-parse', '--verify', '--end-of-options', `${sha}^{tree}`));
      return { sha, subject: '', author: '', time: 0 };
    },
    async withTree(sha, work) {
      const env = await openStore();
      const objects = (reader ??= new ObjectReader(root, env));
      const list = (id: string) => {
        const listing = listings.get(id) ?? objects.read(id).then(parseTree);
        listings.set(id, listing);
        return listing;
      };
      return work({ rootId: rootIds.get(sha) ?? sha, list, read: (id) => objects.read(id) });
    },
    remove: () => reader?.close(),
  };
}
