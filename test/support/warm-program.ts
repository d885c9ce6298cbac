// Most of the cost of a short command is to load and compile the program, so the commands of a file share that.
import { spawn } from 'node:child_process';
import path from 'node:path';
import pLimit from 'p-limit';
import { tether } from '../../hack/processes/processes.ts';
import { builtProgram, programEnvironment } from './program.ts';

const HOST = path.join(import.meta.dirname, 'warm-program-host.js');
const inTurn = pLimit(3);
const idle = [];

function startHost() {
  const host = spawn(process.execPath, [HOST, builtProgram()], {
    env: programEnvironment(),
    stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
  });
  for (const stream of [host.stdout, host.stderr]) stream.setEncoding('utf8');
  return tether(host);
}

function callIn(host, request) {
  const texts = { stdout: '', stderr: '' };
  return new Promise((resolve) => {
    const exited = (code) => resolve({ code, ...texts });
    host.once('close', exited);
    for (const name of ['stdout', 'stderr'])
      host[name].removeAllListeners('data').on('data', (text) => {
        texts[name] += text;
        // The host ends each stream's output with the exit code between two NULs.
        const [[stdout, code, end], [stderr, , otherEnd]] = Object.values(texts).map((all) =>
          all.split('\0'),
        );
        if (end === undefined || otherEnd === undefined) return;
        idle.push(host.off('close', exited));
        resolve({ code: Number(code), stdout, stderr });
      });
    host.send(request);
  });
}

/**
 * As `runGittrack`, but in a process that may have run other commands. Not for a test of standard input, signals,
 * or what the program reads only once, such as proxies, certificates and the environment of a login program.
 */
export const callGittrack = (args: string[], { cwd = process.cwd(), env = {} } = {}) =>
  inTurn(() => callIn(idle.pop() ?? startHost(), { args, cwd, env }));
