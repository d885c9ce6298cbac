import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect } from 'vitest';
import { eventually } from '../../hack/eventually.ts';
import { shellQuoted, terminate, tether } from '../../hack/processes/processes.ts';
import { builtProgram, programEnvironment } from './program.ts';

/**
 * Starts the built program and leaves it running. With `terminal` it gets one of 80 columns, from util-linux's
 * `script`, and both streams arrive as `stdout`.
 */
export function startGittrack(args: string[], { env = {}, terminal = false, cwd } = {}) {
  const command = [process.execPath, builtProgram(), ...args];
  const [program, ...rest] = terminal
    ? ['script', '-qec', `stty cols 80; exec ${command.map(shellQuoted).join(' ')}`, '/dev/null']
    : command;
  const child = tether(spawn(program, rest, { cwd, env: programEnvironment({ TERM: 'xterm', ...env }) }));
  const closed = once(child, 'close');
  const running = {
    child,
    stdout: '',
    stderr: '',
    shows: (pattern, stream = 'stdout') => eventually(() => expect(running[stream]).toMatch(pattern)),
    exited: () => closed.then(([code]) => code),
    stop: () => terminate(child, 'SIGTERM'),
  };
  for (const stream of ['stdout', 'stderr'])
    child[stream].setEncoding('utf8').on('data', (text) => (running[stream] += text));
  child.stdin.on('error', () => undefined);
  return running;
}

/** A Ready GitTrack `app` in a namespace of its own, and the command line set to that namespace. */
export async function trackedApp(cluster, files, { ready = true, ...spec } = {}) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(files);
  const track = await cluster.createTrack({ namespace, repository, interval: '1h', ...spec });
  if (ready) await cluster.waitReady(track);
  return {
    namespace,
    repository,
    track,
    gittrack: (...args: string[]) => cluster.callGittrack([...args, '-n', namespace]),
    start: (args: string[], { env = {}, terminal = false } = {}) =>
      startGittrack([...args, '-n', namespace], {
        terminal,
        env: { KUBECONFIG: cluster.kubeconfig, ...env },
      }),
  };
}
