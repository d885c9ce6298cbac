import { spawn } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { type ControlPlane, startControlPlane } from '../control-plane/index.ts';
import { eventually } from '../eventually.ts';
import { type Repository, startGitServer } from '../git-server.ts';
import { reservePort } from '../ports.ts';
import { terminate, tether } from '../processes.ts';
import { narrator } from './narrator.ts';

export const NAMESPACE = 'shop';

export interface Stage {
  plane: ControlPlane;
  repository: Repository;
  /** The admin's, with NAMESPACE as its namespace. */
  kubeconfig: string;
  /** The controller's log so far. Each line is also printed as it comes. */
  log: string[];
}

type Defer = (stop: () => Promise<void>) => void;

export function sampleFiles(): Record<string, string> {
  const folder = new URL('sample/', import.meta.url);
  return Object.fromEntries(
    readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]),
  );
}

async function startController(plane: ControlPlane, defer: Defer): Promise<string[]> {
  const program = fileURLToPath(new URL('../../dist/gittrack.js', import.meta.url));
  const health = `127.0.0.1:${(await reservePort()).number}`;
  const flags = ['--log-format=text', `--health-probe-bind-address=${health}`, '--metrics-bind-address=0'];
  narrator.command('gittrack controller');
  const controller = spawn(process.execPath, [program, 'controller', ...flags], {
    detached: true,
    env: { PATH: process.env.PATH, TMPDIR: plane.dir, KUBECONFIG: plane.controllerKubeconfig },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  tether(controller);
  defer(() => terminate(controller, 'SIGTERM'));

  const log: string[] = [];
  for (const stream of [controller.stdout, controller.stderr]) {
    createInterface(stream).on('line', (line) => {
      log.push(line);
      narrator.log(line);
    });
  }
  const exited = new AbortController();
  controller.on('close', () => exited.abort(new Error('The controller exited.')));
  await eventually(async () => (await fetch(`http://${health}/readyz`)).ok, { signal: exited.signal });
  return log;
}

/** Starts what the demo needs, and hands `defer` the way to stop each part. */
export async function setStage(defer: Defer): Promise<Stage> {
  narrator.heading('Starting a local Kubernetes control plane, a Git server and gittrack');
  narrator.say('Your own kubeconfig is not touched. There is no kubelet, so no pod will run.');
  const plane = await startControlPlane({ progress: narrator.say });
  defer(() => plane.stop());
  await plane.client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  narrator.checked(`Kubernetes is at ${plane.server}, with the CRDs installed.`);

  const server = await startGitServer();
  defer(() => server.stop());
  const repository = await server.createRepository('shop');
  await repository.commit(sampleFiles(), 'Open the shop');
  narrator.checked(`The sample repository is at ${repository.url}.`);

  const log = await startController(plane, defer);
  narrator.checked('The controller is ready. Lines that start with │ are its log.');
  const kubeconfig = plane.writeKubeconfig({ token: plane.client.access.token, namespace: NAMESPACE });
  return { plane, repository, kubeconfig, log };
}
