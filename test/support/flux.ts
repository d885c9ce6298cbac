// Flux's objects, and the flux program in place of its controllers.
import { cpSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { folderWith, tool } from './charts.ts';
import { eventually, manifest, merge, toYaml } from './index.ts';

export const KUSTOMIZATION = 'kustomize.toolkit.fluxcd.io/v1/Kustomization';
export const HELM_RELEASE = 'helm.toolkit.fluxcd.io/v2/HelmRelease';

const of = (kind: string, defaults) => (name, spec) => manifest(kind, name, { spec: merge(defaults, spec) });
export const source = (kind: string, name, spec) =>
  of(`source.toolkit.fluxcd.io/v1/${kind}`, { interval: '1m' })(name, spec);
export const kustomization = of(KUSTOMIZATION, {
  interval: '10m',
  prune: true,
  sourceRef: { kind: 'GitRepository', name: 'flux-system' },
});
export const helmRelease = of(HELM_RELEASE, { interval: '10m' });
export const notification = (kind: string, name, spec) =>
  of(`notification.toolkit.fluxcd.io/v1beta3/${kind}`, {})(name, spec);
export const chartFrom = (name: string, chart: string, more = {}) => ({
  spec: { chart, sourceRef: { kind: 'HelmRepository', name }, ...more },
});

export const objectsIn = (text: string) => loadAll(text).filter(Boolean);
export const isOfFlux = ({ apiVersion }) => apiVersion.includes('.fluxcd.io/');

/** The controllers and their CRDs. */
export const fluxComponents = () => tool('flux', ['install', '--export']);
export const fluxCrds = async () =>
  objectsIn(await fluxComponents()).filter(({ kind }) => kind === 'CustomResourceDefinition');

export async function installFluxCrds(cluster): Promise<void> {
  const crds = await fluxCrds();
  for (const crd of crds) await cluster.client.apply(crd);
  await eventually(async () => {
    const served = await cluster.kubectl(['api-resources', '-o', 'name']);
    return crds.every(({ metadata }) => served.includes(metadata.name));
  });
}

/** What Flux would apply. With a cluster, it reads the variables there. */
export async function fluxBuild(object, checkout: string, cluster?) {
  // flux writes to the folder while it builds.
  const copy = folderWith({});
  cpSync(checkout, path.join(copy, 'files'), {
    recursive: true,
    filter: (file) => path.basename(file) !== '.git',
  });
  writeFileSync(path.join(copy, 'object.yaml'), toYaml(object));
  const { name, namespace } = object.metadata;
  const args = [
    '--path',
    path.join('files', object.spec.path ?? ''),
    '--kustomization-file',
    'object.yaml',
    '-n',
    namespace,
  ];
  const access = cluster ? ['--kubeconfig', cluster.kubeconfig] : ['--dry-run'];
  return objectsIn(await tool('flux', ['build', 'kustomization', name, ...args, ...access], { cwd: copy }));
}

export const applyAsFlux = (cluster, objects) =>
  cluster.kubectl(
    ['apply', '--server-side', '--field-manager=kustomize-controller', '-f', '-'],
    toYaml(...objects),
  );

/** Applies a Kustomization's objects and notes them in its status, and so on for those that it declares. */
export async function deployAsFlux(cluster, object, checkout: string): Promise<void> {
  const objects = await fluxBuild(object, checkout, cluster);
  await applyAsFlux(cluster, objects);
  const entries = objects.map(({ apiVersion, kind, metadata: { namespace = '', name } }) => {
    const [v, group = ''] = apiVersion.split('/').reverse();
    return { id: [namespace, name, group, kind].join('_'), v };
  });
  await cluster.client.patchStatus(object, { lastAppliedRevision: 'main', inventory: { entries } });
  for (const inner of objects.filter(({ kind }) => kind === 'Kustomization'))
    await deployAsFlux(cluster, inner, checkout);
}
