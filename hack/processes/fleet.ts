// The command line on a hub, for the demo and the benchmark.
import { kubeconfigText } from '../control-plane/contexts.ts';
import type { ControlPlane } from '../control-plane/index.ts';
import { fileWriter } from '../control-plane/servers.ts';
import { output } from './processes.ts';
import { PROGRAM } from './program.ts';

/** Writes an administrator's kubeconfig with a context for each. The first is the current one. */
export function writeContexts(planes: Record<string, ControlPlane>, namespace: string, dir: string): string {
  const contexts = Object.entries(planes).map(([name, { client }]) => ({
    ...client.access,
    name,
    namespace,
  }));
  return fileWriter(dir)('kubeconfig-fleet', kubeconfigText(contexts));
}

/** Runs the built program, and returns its standard output. */
export function gittrack(kubeconfig: string, args: string[]): Promise<string> {
  return output(process.execPath, [PROGRAM, ...args], { env: { KUBECONFIG: kubeconfig } });
}
