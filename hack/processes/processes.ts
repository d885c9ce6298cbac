import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import path from 'node:path';

export const shellQuoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

const leftovers = { pids: new Set<string>(), folders: new Set<string>() };
let guard: ChildProcess | undefined;

/**
 * A shell that runs the last line that it was sent, once this process has ended. An exit handler would miss SIGKILL and
 * crashes; the closing of a pipe does not. There is only one, because Node pays dearly for each process that it starts.
 */
function startGuard(): ChildProcess {
  const script = 'while IFS= read -r line; do last=$line; done; eval "$last"';
  const shell = spawn('/bin/sh', ['-c', script], { detached: true, stdio: ['pipe', 'ignore', 'ignore'] });
  shell.unref();
  if (shell.stdin instanceof Socket) shell.stdin.unref();
  shell.stdin.on('error', () => undefined);
  return shell;
}

function instructGuard(): void {
  const [pids, folders] = [[...leftovers.pids], [...leftovers.folders].map(shellQuoted)];
  const kill = pids.length > 0 ? `kill -9 ${pids.join(' ')};` : '';
  // The pause lets the processes die first, so that none writes to a folder again.
  const remove = folders.length > 0 ? `sleep 1; rm -rf -- ${folders.join(' ')}` : '';
  (guard ??= startGuard()).stdin?.write(`${kill}${remove}\n`);
}

/** Has a process killed or a folder removed when this process ends, unless the returned function was called. */
function removeAfterExit(kind: keyof typeof leftovers, item: string): () => void {
  if (item.includes('\n'))
    throw new Error(`A temporary path must hold no line break: ${JSON.stringify(item)}`);
  leftovers[kind].add(item);
  instructGuard();
  return () => {
    leftovers[kind].delete(item);
    instructGuard();
  };
}

/** Makes sure that `child` ends with this process, however that ends. */
export function tether<Child extends ChildProcess>(child: Child): Child {
  if (child.pid !== undefined) child.once('exit', removeAfterExit('pids', String(child.pid)));
  return child;
}

export function isRunning(child: ChildProcess): boolean {
  return child.pid !== undefined && child.exitCode === null && child.signalCode === null;
}

/** Signals `child`, if it still runs, and waits for its end. */
export async function terminate(child: ChildProcess, signal: NodeJS.Signals): Promise<void> {
  if (!isRunning(child)) return;
  const exited = new Promise((resolve) => child.once('exit', resolve));
  child.kill(signal);
  await exited;
}

interface TemporaryFolder {
  path: string;
  remove(): Promise<void>;
}

/** A folder that goes with this process at the latest. */
export function temporaryFolder(name: string, parent = tmpdir()): TemporaryFolder {
  const folder = mkdtempSync(path.join(parent, `gittrack-${name}-`));
  const cancel = removeAfterExit('folders', folder);
  return {
    path: folder,
    async remove() {
      await rm(folder, { recursive: true, force: true, maxRetries: 3 });
      cancel();
    },
  };
}

export function findOnPath(program: string, env = process.env): string | undefined {
  return env.PATH?.split(path.delimiter)
    .map((folder) => path.resolve(folder, program))
    .find((file) => existsSync(file));
}

export interface Result {
  /** Null when a signal ended the program. */
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface RunOptions {
  input?: string;
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

/** Runs a program to its end. Rejects only if it cannot be started. */
export function run(program: string, args: readonly string[], options: RunOptions = {}): Promise<Result> {
  const child = tether(spawn(program, args, { env: options.env, cwd: options.cwd }));
  const texts = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (texts.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (texts.stderr += text));
  // A program need not read its input.
  child.stdin.on('error', () => undefined).end(options.input);
  return new Promise((resolve, reject) => {
    child.on('error', reject).on('close', (code) => resolve({ code, ...texts }));
  });
}

/** Like `run`, but returns the standard output, and rejects unless the exit code is 0. */
export async function output(program: string, args: readonly string[], options?: RunOptions) {
  const { code, stdout, stderr } = await run(program, args, options);
  if (code === 0) return stdout;
  throw new Error(`${path.basename(program)} ${args.join(' ')} failed:\n${(stderr || stdout).trim()}`);
}
