// Flux's controllers, from a folder of the user's, on the benchmark's control plane.
import { randomUUID } from 'node:crypto';
import { mkdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { type JsonObject, listAt, stringAt } from '../../../internal/json.ts';
import { Component } from '../../control-plane/component.ts';
import { reservePort } from '../../processes/ports.ts';
import { inParallel, type Rig } from '../rig.ts';
import { change } from '../workload.ts';
import type { ChartContender } from './contender.ts';

export type FluxController = 'source-controller' | 'kustomize-controller' | 'helm-controller';

const SOURCES = 'source.toolkit.fluxcd.io/v1';
const KUSTOMIZATION = { apiVersion: 'kustomize.toolkit.fluxcd.io/v1', kind: 'Kustomization' };
const HELM_RELEASE = { apiVersion: 'helm.toolkit.fluxcd.io/v2', kind: 'HelmRelease' };
/** So that nothing but a trigger makes work. */
const interval = '1h';

/** As Flux's guide to vertical scaling advises. */
const SCALING = ['--concurrent=10', '--requeue-dependency=5s', '--kube-api-qps=500', '--kube-api-burst=1000'];
const INDEX_CACHE = ['--helm-cache-max-size=10', '--helm-cache-ttl=60m', '--helm-cache-purge-interval=5m'];

async function startController(rig: Rig, folder: string, name: FluxController): Promise<Component> {
  const dir = path.join(rig.plane.dir, name);
  mkdirSync(path.join(dir, 'storage'), { recursive: true });
  const loopback = async () => `127.0.0.1:${(await reservePort()).number}`;
  const [health, storage] = [await loopback(), await loopback()];
  const ofSources = [
    `--storage-path=${path.join(dir, 'storage')}`,
    `--storage-addr=${storage}`,
    `--storage-adv-addr=${storage}`,
    ...INDEX_CACHE,
  ];
  const component: Component = new Component(
    path.join(folder, name),
    [
      `--health-addr=${health}`,
      '--metrics-addr=0',
      ...SCALING,
      ...(name === 'source-controller' ? ofSources : []),
    ],
    // Go's default, which the control plane's own programs do not keep.
    { dir, env: { KUBECONFIG: rig.kubeconfig, TMPDIR: dir, GOGC: '100' } },
    async () =>
      (await fetch(`http://${health}/readyz`)).ok &&
      readFileSync(component.logFile, 'utf8').includes('Starting workers'),
  );
  await component.start();
  return component;
}

const isReady = (object: JsonObject) =>
  listAt(object, 'status', 'conditions').some(
    (one) => stringAt(one, 'type') === 'Ready' && stringAt(one, 'status') === 'True',
  );

/** @param folder It holds each controller, and its CRDs as NAME.crds.yaml. */
export async function startFlux(rig: Rig, folder: string, applier: FluxController): Promise<ChartContender> {
  const { client } = rig.plane;
  const names: FluxController[] = ['source-controller', applier];
  await rig.installCrds(names.map((name) => path.join(folder, `${name}.crds.yaml`)));
  const controllers = await Promise.all(names.map((name) => startController(rig, folder, name)));
  const until = async (type: JsonObject, namespace: string, name: string, holds = isReady) =>
    (await rig.mirror({ ...type, metadata: { namespace } })).until(name, holds);
  const source = (kind: string, namespace: string) => ({
    apiVersion: SOURCES,
    kind,
    metadata: { namespace, name: 'app' },
  });

  return {
    pids: controllers.flatMap(({ pid }) => pid ?? []),
    async sync(namespace, { url }) {
      const spec = { interval, timeout: '30m', path: 'app', prune: true, targetNamespace: namespace };
      // In this order, the source's first artifact wakes the Kustomization.
      await client.create({
        ...KUSTOMIZATION,
        metadata: { namespace, name: 'app' },
        spec: { ...spec, sourceRef: { kind: 'GitRepository', name: 'app' } },
      });
      await client.create({
        ...source('GitRepository', namespace),
        spec: { interval, url, ref: { branch: 'main' } },
      });
      await until(KUSTOMIZATION, namespace, 'app');
    },
    async change(namespace, repository) {
      const annotations = { 'reconcile.fluxcd.io/requestedAt': randomUUID() };
      const trigger = () => client.patch(source('GitRepository', namespace), { metadata: { annotations } });
      const { ms, revision } = await rig.pushAndTime(namespace, repository, 'app', change, trigger);
      const isAtRevision = (object: JsonObject) =>
        stringAt(object, 'status', 'lastAppliedRevision')?.endsWith(revision) ?? false;
      await until(KUSTOMIZATION, namespace, 'app', (object) => isReady(object) && isAtRevision(object));
      return ms;
    },
    async install(namespace, url, releases) {
      await client.create({ ...source('HelmRepository', namespace), spec: { interval, url } });
      await inParallel(releases, ({ name, chart, values }) =>
        client.create({
          ...HELM_RELEASE,
          metadata: { namespace, name },
          spec: {
            interval,
            chart: { spec: { chart, version: '1.x', sourceRef: { kind: 'HelmRepository', name: 'app' } } },
            // No pod runs here.
            install: { disableWait: true },
            values,
          },
        }),
      );
      await inParallel(releases, ({ name }) => until(HELM_RELEASE, namespace, name));
    },
    stop: () => Promise.all(controllers.map((controller) => controller.stop())),
  };
}
