import { type ChildProcess, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { delimiter } from 'node:path';
import { createInterface } from 'node:readline';
import { parseEnv } from 'node:util';
import type { ControlPlane } from '../control-plane/index.ts';
import { eventually } from '../eventually.ts';
import { reservePort } from './ports.ts';
import { tether } from './processes.ts';
import { PROGRAM } from './program.ts';

export interface ControllerProcess {
  child: ChildProcess;
  healthUrl: string;
}

/** The flags and variables that the image gives to Node, so that the benchmark measures what is shipped. */
function imageSettings(): { nodeFlags: string[]; env: NodeJS.Dict<string> } {
  const dockerfile = readFileSync(new URL('../../Dockerfile', import.meta.url), 'utf8');
  return {
    nodeFlags: /^ENTRYPOINT .*/m.exec(dockerfile)?.[0].match(/--[^"]+/g) ?? [],
    env: parseEnv(dockerfile.match(/(?<=^ENV ).*/gm)?.join('\n') ?? ''),
  };
}

/**
 * Starts the built controller against the control plane, and waits until it is ready.
 * @param tools The folder in which it looks first for helm, kustomize and sops.
 */
export async function startController(
  plane: ControlPlane,
  flags: string[],
  onLine: (line: string) => void,
  tools = plane.tools,
): Promise<ControllerProcess> {
  const health = `127.0.0.1:${(await reservePort()).number}`;
  const ports = [`--health-probe-bind-address=${health}`, '--metrics-bind-address=0'];
  const { nodeFlags, env } = imageSettings();
  // In a process group of its own, so that Ctrl-C reaches only the caller, which stops things in order.
  const child = spawn(process.execPath, [...nodeFlags, PROGRAM, 'controller', ...ports, ...flags], {
    detached: true,
    env: {
      ...env,
      PATH: [tools, process.env.PATH].join(delimiter),
      TMPDIR: plane.dir,
      KUBECONFIG: plane.controllerKubeconfig,
    },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  tether(child);
  for (const stream of [child.stdout, child.stderr]) createInterface(stream).on('line', onLine);

  const exited = new AbortController();
  child.on('close', () => exited.abort(new Error('The controller exited.')));
  await eventually(async () => (await fetch(`http://${health}/readyz`)).ok, { signal: exited.signal });
  return { child, healthUrl: `http://${health}` };
}
