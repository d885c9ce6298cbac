import { type ChildProcess, spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { terminate, tether } from './processes.ts';
import { PROGRAM } from './program.ts';

export interface DashboardProcess {
  child: ChildProcess;
  /** As it was printed, with the token. */
  address: string;
  stop(): Promise<void>;
}

/** Starts the built `gittrack ui`, and waits for its address. */
export function startDashboard(env: NodeJS.ProcessEnv, flags = ['--no-open']): Promise<DashboardProcess> {
  // In a process group of its own, so that Ctrl-C reaches only the caller, which stops things in order.
  const child = tether(spawn(process.execPath, [PROGRAM, 'ui', ...flags], { detached: true, env }));
  let complaints = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => (complaints += text));
  return new Promise((resolve, reject) => {
    const stop = () => terminate(child, 'SIGTERM');
    createInterface(child.stdout).once('line', (address) => resolve({ child, address, stop }));
    child.once('close', () => reject(new Error(`gittrack ui exited: ${complaints}`)));
  });
}
