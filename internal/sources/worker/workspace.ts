import { randomBytes } from 'node:crypto';
import { mkdirSync, readlinkSync, writeFileSync } from 'node:fs';
import { lstat, readdir, readFile, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join, resolve } from 'node:path';
import { codeOf } from '../errors.ts';

const FOLDER = /^gittrack-clones-[\da-f]{16}$/;
const MARKER = 'gittrack-owner';
const HEARTBEAT_MS = 60_000;
const ABANDONED_MS = 10 * HEARTBEAT_MS;

/**
 * This process's own folder within one that others may share. Its marker file names the process and is renewed
 * each minute, which is how a later process tells what a crash left behind from what is in use.
 */
export class Workspace {
  readonly path: string;
  readonly #parent: string;
  readonly #heartbeat: NodeJS.Timeout;
  #sweep: Promise<unknown>;

  constructor(parent: string) {
    this.#parent = resolve(parent);
    this.path = join(this.#parent, `gittrack-clones-${randomBytes(8).toString('hex')}`);
    try {
      mkdirSync(this.#parent, { recursive: true });
      this.#mark();
    } catch (error) {
      throw new Error(
        `cannot keep clones in ${this.#parent} (${codeOf(error) ?? 'error'}); give --repository-dir a writable folder`,
        { cause: error },
      );
    }
    this.#sweep = this.#removeAbandoned();
    this.#heartbeat = setInterval(() => {
      try {
        this.#mark();
      } catch {
        // A full or read-only disk is reported by the fetch that needs it.
      }
      this.#sweep = this.#removeAbandoned();
    }, HEARTBEAT_MS).unref();
  }

  async remove(): Promise<void> {
    clearInterval(this.#heartbeat);
    await this.#sweep;
    await removeFolder(this.path);
  }

  #mark(): void {
    mkdirSync(this.path, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.path, MARKER), `${process.pid} ${pidScope()}`);
  }

  async #removeAbandoned(): Promise<void> {
    const names = await readdir(this.#parent).catch(() => []);
    const others = names
      .filter((name) => FOLDER.test(name))
      .map((name) => join(this.#parent, name))
      .filter((folder) => folder !== this.path);
    for (const folder of others) {
      if (await isAbandoned(folder).catch(() => false)) await removeFolder(folder);
    }
  }
}

/** What cannot be removed is left for a later process to sweep. */
export function removeFolder(path: string): Promise<void> {
  return rm(path, { recursive: true, force: true, maxRetries: 3 }).catch(() => undefined);
}

async function isAbandoned(folder: string): Promise<boolean> {
  const marker = join(folder, MARKER);
  if (!(await lstat(folder)).isDirectory()) return false;
  const { mtimeMs, uid } = await lstat(marker);
  if (uid !== (process.getuid?.() ?? uid)) return false;
  const [, pid, scope] = /^(\d+) (.+)$/.exec(await readFile(marker, 'utf8')) ?? [];
  if (pid === undefined) return false;
  return Date.now() - mtimeMs > ABANDONED_MS || (scope === pidScope() && !isRunning(Number(pid)));
}

/** A process id means something only on its own host, and in its own container. */
function pidScope(): string {
  try {
    return `${hostname()} ${readlinkSync('/proc/self/ns/pid')}`;
  } catch {
    return hostname();
  }
}

function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) !== 'ESRCH';
  }
}
