// Argo CD's application controller, repository server and Redis, from a folder of the user's.
import { mkdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { networkInterfaces } from 'node:os';
import path from 'node:path';
import { type JsonObject, stringAt } from '../../../internal/json.ts';
import { Component } from '../../control-plane/component.ts';
import { reservePort } from '../../processes/ports.ts';
import type { Rig } from '../rig.ts';
import { change } from '../workload.ts';
import type { Contender } from './contender.ts';

const apiVersion = 'argoproj.io/v1alpha1';
/** That of the kubeconfig. */
const namespace = 'default';
const APPLICATIONS = { apiVersion, kind: 'Application', metadata: { namespace } };
const APPLICATION = { ...APPLICATIONS, metadata: { namespace, name: 'app' } };

async function install(rig: Rig, folder: string): Promise<void> {
  await rig.installCrds([path.join(folder, 'argocd.crds.yaml')]);
  const metadata = (name: string) => ({ namespace, name, labels: { 'app.kubernetes.io/part-of': 'argocd' } });
  const spec = { sourceRepos: ['*'], destinations: [{ server: '*', namespace: '*' }] };
  for (const object of [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('argocd-cm') },
    {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: metadata('argocd-secret'),
      stringData: { 'server.secretkey': 'unused' },
    },
    { apiVersion, kind: 'AppProject', metadata: metadata('default'), spec },
  ])
    await rig.plane.client.create(object);
}

/** @param folder It holds argocd, its git-verify-wrapper.sh, redis-server and argocd.crds.yaml. */
export async function startArgoCd(rig: Rig, folder: string): Promise<Contender> {
  if (Object.values(networkInterfaces()).some((addresses) => addresses?.some(({ internal }) => !internal)))
    throw new Error(
      "Argo CD's controller serves its metrics on every address. Run the benchmark in a network namespace with only loopback, or take argocd out of the folder.",
    );
  await install(rig, folder);
  const port = async () => String((await reservePort()).number);
  const [redisPort, serverPort] = [await port(), await port()];
  const components: Component[] = [];
  async function start(program: string, name: string, args: string[], readyLine: string) {
    const dir = path.join(rig.plane.dir, name);
    mkdirSync(dir);
    const env = {
      PATH: [folder, process.env.PATH].join(path.delimiter),
      KUBECONFIG: rig.kubeconfig,
      TMPDIR: dir,
      GOGC: '100',
      ARGOCD_BINARY_NAME: name,
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      ARGOCD_SSH_DATA_PATH: dir,
      ARGOCD_TLS_DATA_PATH: dir,
      ARGOCD_PLUGINSOCKFILEPATH: dir,
      ARGOCD_K8S_CLIENT_QPS: '500',
      ARGOCD_K8S_CLIENT_BURST: '1000',
    };
    const isReady = async () => (await readFile(component.logFile, 'utf8')).includes(readyLine);
    const component: Component = new Component(path.join(folder, program), args, { dir, env }, isReady);
    components.push(component);
    await component.start();
  }
  const redis = `--redis=127.0.0.1:${redisPort}`;
  await start(
    'redis-server',
    'redis',
    ['--bind', '127.0.0.1', '--port', redisPort, '--save', ''],
    'Ready to accept',
  );
  await start(
    'argocd',
    'argocd-repo-server',
    [
      redis,
      '--address=127.0.0.1',
      `--port=${serverPort}`,
      '--metrics-address=127.0.0.1',
      `--metrics-port=${await port()}`,
      '--disable-tls',
      '--client-ca-path=',
    ],
    'listening on',
  );
  await start(
    'argocd',
    'argocd-application-controller',
    [
      redis,
      `--repo-server=127.0.0.1:${serverPort}`,
      '--repo-server-plaintext',
      `--metrics-port=${await port()}`,
    ],
    'Starting configmap/secret informers',
  );
  const untilAt = async (revision: string) => {
    const isDone = (object: JsonObject) =>
      stringAt(object, 'status', 'operationState', 'syncResult', 'revision') === revision &&
      stringAt(object, 'status', 'operationState', 'phase') === 'Succeeded' &&
      stringAt(object, 'status', 'sync', 'status') === 'Synced';
    await (await rig.mirror(APPLICATIONS)).until('app', isDone);
  };

  return {
    pids: components.flatMap(({ pid }) => pid ?? []),
    async sync(target, repository) {
      await rig.plane.client.create({
        ...APPLICATION,
        spec: {
          project: 'default',
          source: { repoURL: repository.url, targetRevision: 'main', path: 'app' },
          destination: { server: 'https://kubernetes.default.svc', namespace: target },
          // As its documentation advises for a large application.
          syncPolicy: {
            automated: { prune: true, selfHeal: true },
            syncOptions: ['ApplyOutOfSyncOnly=true'],
          },
        },
      });
      await untilAt(await repository.git('rev-parse', 'HEAD'));
    },
    async change(target, repository) {
      const annotations = { 'argocd.argoproj.io/refresh': 'normal' };
      const trigger = () => rig.plane.client.patch(APPLICATION, { metadata: { annotations } });
      const { ms, revision } = await rig.pushAndTime(target, repository, 'app', change, trigger);
      await untilAt(revision);
      return ms;
    },
    stop: () => Promise.all(components.map((component) => component.stop())),
  };
}
