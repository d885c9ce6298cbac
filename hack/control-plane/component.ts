import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { messageOf } from '../../internal/text.ts';
import { eventually } from '../eventually.ts';
import { isRunning, terminate, tether } from '../processes/processes.ts';

/** One program of the control plane. It keeps its port and data across restarts. */
export class Component {
  readonly logFile: string;
  #child: ChildProcess | undefined;

  constructor(
    private readonly program: string,
    private readonly args: readonly string[],
    private readonly place: { dir: string; env?: NodeJS.ProcessEnv },
    /** Throws, or returns false, until the program does its job. */
    private readonly isReady: () => Promise<unknown>,
  ) {
    this.logFile = path.join(place.dir, `${path.basename(program)}.log`);
  }

  get pid(): number | undefined {
    return this.#child && isRunning(this.#child) ? this.#child.pid : undefined;
  }

  async start(): Promise<void> {
    const name = path.basename(this.program);
    if (this.pid !== undefined) throw new Error(`${name} is running already`);
    const log = openSync(this.logFile, 'a');
    // Detached, so that Ctrl-C reaches only the parent, which stops things in order.
    // The environment is bare because these programs read ETCD_*, KUBECONFIG and proxy settings.
    const env = { HOME: this.place.dir, GOGC: '200', ...this.place.env };
    const child = tether(
      spawn(this.program, this.args, { detached: true, env, stdio: ['ignore', log, log] }),
    );
    closeSync(log);
    this.#child = child;
    const exited = new AbortController();
    child.once('exit', () => exited.abort(new Error('it exited')));
    try {
      await once(child, 'spawn');
      await eventually(this.isReady, { timeout: 100_000, signal: exited.signal });
    } catch (error) {
      await this.stop();
      const tail = readFileSync(this.logFile, 'utf8').trimEnd().split('\n').slice(-10).join('\n');
      throw new Error(`${name} did not start: ${messageOf(error)}. Its log ends:\n${tail}`, { cause: error });
    }
  }

  /** Kills it, because on SIGTERM kube-apiserver waits a minute for open watches. */
  async stop(): Promise<void> {
    if (this.#child) await terminate(this.#child, 'SIGKILL');
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }
}
