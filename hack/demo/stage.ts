import { readdirSync, readFileSync } from 'node:fs';
import { type ControlPlane, startControlPlane } from '../control-plane/index.ts';
import { type StandInNode, WORKLOAD_CONTROLLERS } from '../control-plane/node.ts';
import { type GitServer, type Repository, startGitServer } from '../git-server.ts';
import { startController } from '../processes/controller-process.ts';
import { reservePort } from '../processes/ports.ts';
import { terminate } from '../processes/processes.ts';
import { narrator } from './narrator.ts';

export const NAMESPACE = 'shop';

export interface Stage {
  plane: ControlPlane;
  git: GitServer;
  repository: Repository;
  /** The admin's, with NAMESPACE as its namespace. */
  kubeconfig: string;
  /** Where the controller answers the shared dashboard. */
  previewAddress: string;
  /** The controller's log so far. */
  log: string[];
  /** Whether each line is also printed as it comes. */
  showsLog: boolean;
  /** A step makes the controller log errors that have these words. */
  expectedErrors: string[];
  defer: Defer;
  node?: StandInNode;
}

export type Defer = (stop: () => Promise<void>) => void;

export function sampleFiles(): Record<string, string> {
  const folder = new URL('sample/', import.meta.url);
  return Object.fromEntries(
    readdirSync(folder).map((name) => [name, readFileSync(new URL(name, folder), 'utf8')]),
  );
}

/** Starts what the demo needs, and hands `defer` the way to stop each part. */
export async function setStage(defer: Defer, { withPods }: { withPods: boolean }): Promise<Stage> {
  narrator.heading('Starting a local Kubernetes control plane, a Git server and gittrack');
  narrator.say('Your own kubeconfig is not touched. There is no kubelet, so no pod will run.');
  const plane = await startControlPlane({
    progress: narrator.say,
    controllers: ['pvc-protection', 'pv-protection', ...(withPods ? WORKLOAD_CONTROLLERS : [])],
  });
  defer(() => plane.stop());
  await plane.client.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } });
  narrator.checked(`Kubernetes is at ${plane.server}, with the CRDs installed.`);

  const server = await startGitServer();
  defer(() => server.stop());
  const repository = await server.createRepository('shop');
  await repository.commit(sampleFiles(), 'Open the shop');
  narrator.checked(`The sample repository is at ${repository.url}.`);

  const kubeconfig = plane.writeKubeconfig({ token: plane.client.access.token, namespace: NAMESPACE });
  const previewAddress = `127.0.0.1:${(await reservePort()).number}`;
  const stage: Stage = {
    plane,
    git: server,
    repository,
    kubeconfig,
    previewAddress,
    log: [],
    showsLog: true,
    expectedErrors: [],
    defer,
  };
  narrator.command('gittrack controller');
  const flags = ['--log-format=text', `--preview-bind-address=${previewAddress}`];
  const controller = await startController(plane, flags, (line) => {
    stage.log.push(line);
    if (stage.showsLog) narrator.log(line);
  });
  defer(() => terminate(controller.child, 'SIGTERM'));
  narrator.checked('The controller is ready. Lines that start with │ are its log.');
  return stage;
}
