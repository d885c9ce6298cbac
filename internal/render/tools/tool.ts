import { spawn } from 'node:child_process';
import { accessSync, constants, mkdtempSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, delimiter, isAbsolute, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { messageOf } from '../../text.ts';
import type { Checkout } from './checkout.ts';
import { LIMITS, MIB } from '../limits.ts';
import { Fault, TransientFault } from '../notices.ts';

type Tool = 'kustomize' | 'helm' | 'sops' | 'jsonnet';

interface ToolResult {
  code: number | null;
  output: Buffer;
  /** The tool's own message, which may quote a Secret. */
  complaint: string;
}

interface Invocation {
  args: string[];
  /** It gets none of this process's. */
  env?: Record<string, string | undefined>;
  /** The most that it may allocate. */
  memoryBytes?: number;
  /** For a tool that writes files: gives its output, from what it has printed. */
  collect?: (printed: Buffer) => Promise<Buffer>;
}

const STDERR_BYTES = 4 * MIB;
const SMALL_INPUT_BYTES = MIB / 4;
/** On a small input, a Go program spends a fifth of its time on starting threads and collecting a heap of a few MB. */
const SHORT_RUN = { GOMAXPROCS: '1', GOGC: '200' };
const SHORT_RUN_MS = 1000;
const slot = pLimit(LIMITS.toolsAtOnce);
const smallChartTurn = pLimit(1);

/**
 * To apply a small chart takes longer than to render it, so a second helm beside the first would only take 50 MB more.
 * A run that turns out to be long holds up no other.
 */
function inTurn(start: () => Promise<ToolResult>): Promise<ToolResult> {
  return new Promise((resolve, reject) => {
    void smallChartTurn(() =>
      Promise.race([start().then(resolve, reject), sleep(SHORT_RUN_MS, undefined, { ref: false })]),
    );
  });
}

/** Runs a tool on a temporary copy of the checkout, whose root `invocationAt` is given. */
export async function runTool(
  tool: Tool,
  checkout: Checkout,
  invocationAt: (root: string) => Invocation,
): Promise<ToolResult> {
  checkout.context.repository.requireRemotes();
  const program = findProgram(tool);
  const result = await slot(async () => {
    let folder: string | undefined;
    try {
      folder = realpathSync.native(mkdtempSync(join(tmpdir(), 'gittrack-render-')));
      // No input knows these random names, so no path leads back in from the margin.
      const margin = Array<string>(checkout.margin).fill(basename(folder).slice(-6));
      // With no HOME, helm looks for plugins and a kubeconfig under its working directory, so that is not the root.
      const root = join(folder, 'checkout', ...margin);
      await checkout.writeTo(root);
      const invocation = invocationAt(root);
      // Collecting less often would bring a tool to its limit of memory sooner.
      const isSmall = checkout.bytes < SMALL_INPUT_BYTES && !invocation.memoryBytes;
      const env = { ...(isSmall && SHORT_RUN), ...invocation.env };
      const start = execute.bind(undefined, tool, program, { ...invocation, env }, folder);
      const ran = await (isSmall && tool === 'helm' ? inTurn(start) : start());
      const output = (ran.code === 0 && (await invocation.collect?.(ran.output))) || ran.output;
      return {
        code: ran.code,
        output,
        complaint: ran.complaint.replaceAll(`${root}/`, '').replaceAll(root, '.'),
      };
    } catch (error) {
      throw error instanceof Fault ? error : new TransientFault(`${tool} could not run: ${messageOf(error)}`);
    } finally {
      if (folder !== undefined) await rm(folder, { recursive: true, force: true });
    }
  });
  checkout.context.budget.restartClock();
  return result;
}

/** The tool's environment has no PATH, so the search is ours. */
function findProgram(tool: Tool): string {
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter((path) => isAbsolute(path))) {
    const path = join(folder, tool);
    try {
      if (!statSync(path, { throwIfNoEntry: false })?.isFile()) continue;
      accessSync(path, constants.X_OK);
      return path;
    } catch {
      continue;
    }
  }
  throw new TransientFault(
    `this folder needs ${tool}, which is not on the PATH of this gittrack process; install it there`,
  );
}

function execute(
  tool: Tool,
  program: string,
  { args, env = {}, memoryBytes }: Invocation,
  cwd: string,
): Promise<ToolResult> {
  return new Promise((resolve, reject) => {
    // Node cannot set a child's limits. The arguments pass through the shell unread.
    const limit =
      memoryBytes &&
      process.platform === 'linux' &&
      `ulimit -d ${memoryBytes / 1024}; ulimit -c 0; exec "$@"`;
    const child = spawn(limit ? '/bin/sh' : program, limit ? ['-c', limit, 'sh', program, ...args] : args, {
      cwd,
      env,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const output: Buffer[] = [];
    let outputBytes = 0;
    let complaint = '';
    let fault: Fault | undefined;
    const stop = (reason: Fault) => {
      fault ??= reason;
      child.kill('SIGKILL');
      // A wrapper script's own child would hold the pipes open.
      child.stdout.destroy();
      child.stderr.destroy();
    };
    const timer = setTimeout(
      () => stop(new TransientFault(`${tool} did not finish in ${LIMITS.renderSeconds} s`)),
      LIMITS.renderSeconds * 1000,
    );
    child.stdout.on('data', (chunk: Buffer) => {
      outputBytes += chunk.length;
      if (outputBytes <= LIMITS.renderBytes) output.push(chunk);
      else stop(new Fault(`${tool} printed more than ${LIMITS.renderBytes / MIB} MiB`));
    });
    child.stderr.setEncoding('utf8').on('data', (chunk: string) => {
      if (complaint.length < STDERR_BYTES) complaint += chunk;
    });
    child.on('error', (error) => (fault ??= new TransientFault(`${tool} could not run: ${error.message}`)));
    child.on('close', (code, signal) => {
      clearTimeout(timer);
      if (fault) reject(fault);
      // A C++ program aborts when it reaches its limit, and says so.
      else if (signal && !(memoryBytes && signal === 'SIGABRT'))
        reject(new TransientFault(`${tool} was ended by ${signal}; it may have run out of memory`));
      else resolve({ code, output: Buffer.concat(output), complaint });
    });
  });
}
