import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { eventually } from '../../hack/eventually.ts';
import { type Port, reservePort } from '../../hack/processes/ports.ts';
import { isRunning, tether } from '../../hack/processes/processes.ts';
import { builtProgram, programEnvironment } from './program.ts';

export interface ControllerOptions {
  /** They follow the defaults, and so override them. */
  args?: string[];
  env?: Record<string, string | undefined>;
  kubeconfig?: string;
  /** With false, starting does not wait for /readyz. */
  ready?: boolean;
}

function parseLogLine(line: string) {
  try {
    return JSON.parse(line);
  } catch {
    return { message: line };
  }
}

function parseSample(line: string) {
  const [, name, labels = '', value] = /^(\w+)(?:\{(.*)\})? (\S+)/.exec(line);
  const pairs = [...labels.matchAll(/(\w+)=("(?:[^"\\]|\\.)*")/g)];
  return {
    name,
    labels: Object.fromEntries(pairs.map(([, key, quoted]) => [key, JSON.parse(quoted)])),
    value: Number(value.replace('Inf', 'Infinity')),
  };
}

/** The built `gittrack controller`. Its ports and its log last across restarts. */
export class Controller {
  /** Each line as written, on either stream. */
  readonly lines: string[] = [];
  /** Each line parsed. One on standard error, where only Node's warnings and crashes go, has level `error`. */
  readonly logs = [];
  healthUrl: string;
  metricsUrl: string;
  #ports: Port[] = [];
  #child: ChildProcess;
  #closed: Promise<unknown>;

  constructor(private options: ControllerOptions) {}

  get pid() {
    return this.#child.pid;
  }

  get running() {
    return this.#child !== undefined && isRunning(this.#child);
  }

  /** Starts it again after `stop` or `kill`, with the options of last time but for `changes`. */
  async start(changes: ControllerOptions = {}) {
    if (this.running) throw new Error('The controller is running already');
    this.options = { ...this.options, ...changes };
    const { args = [], env, kubeconfig, ready = true } = this.options;
    if (this.#ports.length === 0) this.#ports = await Promise.all([reservePort(), reservePort()]);
    const [health, metrics] = this.#ports.map(({ number }) => `127.0.0.1:${number}`);
    this.healthUrl = `http://${health}`;
    this.metricsUrl = `http://${metrics}/metrics`;
    const defaults = [
      '--log-format=json',
      `--health-probe-bind-address=${health}`,
      `--metrics-bind-address=${metrics}`,
      '--attach-fence=2s',
    ];
    const child = spawn(process.execPath, [builtProgram(), 'controller', ...defaults, ...args], {
      env: programEnvironment({ KUBECONFIG: kubeconfig, ...env }),
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    this.#child = tether(child);
    this.#closed = once(child, 'close');
    createInterface(child.stdout).on('line', (line) => this.#record(line, parseLogLine(line)));
    createInterface(child.stderr).on('line', (line) => this.#record(line, { level: 'error', message: line }));
    if (ready) await this.waitReady();
  }

  async waitReady() {
    const exited = new AbortController();
    void this.exited().then((code) =>
      exited.abort(new Error(`The controller exited with ${code}:\n${this.lines.slice(-20).join('\n')}`)),
    );
    await eventually(async () => (await this.probe('/readyz')) === 200, { signal: exited.signal });
  }

  /** The HTTP status of /healthz or /readyz. */
  async probe(path: string) {
    const response = await fetch(this.healthUrl + path, { signal: AbortSignal.timeout(30_000) });
    await response.text();
    return response.status;
  }

  /** The log entries of level `error`; with `text`, those that mention it, such as a namespace. */
  errors(text = '') {
    return this.logs.filter((entry, index) => entry.level === 'error' && this.lines[index].includes(text));
  }

  /** The samples `{ name, labels, value }`: all, or those with that name and at least those labels. */
  async metrics(name?: string, labels = {}) {
    const text = await (await fetch(this.metricsUrl)).text();
    return text
      .split('\n')
      .filter((line) => /^\w/.test(line))
      .map(parseSample)
      .filter((sample) => name === undefined || sample.name === name)
      .filter((sample) => Object.entries(labels).every(([key, value]) => sample.labels[key] === value));
  }

  /** Waits for the end of the process and its log. Returns the exit code, or the signal that ended it. */
  async exited() {
    const child = this.#child;
    await this.#closed;
    return child.exitCode ?? child.signalCode;
  }

  stop() {
    this.#child.kill('SIGTERM');
    return this.exited();
  }

  kill() {
    this.#child.kill('SIGKILL');
    return this.exited();
  }

  async restart(changes?: ControllerOptions) {
    await this.stop();
    await this.start(changes);
  }

  async dispose() {
    if (this.running) await this.kill();
    for (const port of this.#ports.splice(0)) port.release();
  }

  #record(line: string, entry) {
    this.lines.push(line);
    this.logs.push(entry);
  }
}
