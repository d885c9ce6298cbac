// Runs the command line against the benchmark's cluster.
import { run } from '../processes/processes.ts';
import { PROGRAM } from '../processes/program.ts';
import type { Rig } from './rig.ts';

/** Returns the standard output, and rejects if the command fails. */
export async function runCommand({ plane }: Rig, namespace: string, args: string[]): Promise<string> {
  const flags = ['--kubeconfig', plane.kubeconfig, '-n', namespace];
  const { code, stdout, stderr } = await run(process.execPath, [PROGRAM, ...args, ...flags]);
  // With 1, diff tells of a difference.
  if (code === 0 || (code === 1 && args[0] === 'diff')) return stdout;
  throw new Error(`gittrack ${args.join(' ')} failed: ${stderr}`);
}
