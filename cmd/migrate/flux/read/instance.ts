// The source and the Kustomization that the Flux Operator makes of a FluxInstance's `sync`.
import { describe, objectOf, renderTrack } from '../../../../controllers/engine/index.ts';
import { at, canonicalJson, type JsonObject, listAt, objectAt, stringAt } from '../../../../internal/json.ts';
import { readableDocuments, toYaml } from '../../../../internal/render/manifests/yaml.ts';
import { formatNotice } from '../../../../internal/render/notices.ts';
import { buildFiles } from '../../builds.ts';
import { trackWith } from '../../manifests.ts';
import type { Context } from '../context.ts';
import { type FluxObject, fluxObject, instanceIn, KUSTOMIZE } from './objects.ts';
import { STAND_IN } from './provenance.ts';

export const syncedPathOf = (object: FluxObject) =>
  stringAt(instanceIn(object), 'sync', 'url') && !STAND_IN.test(canonicalJson(instanceIn(object) ?? null))
    ? stringAt(instanceIn(object), 'sync', 'path')
    : undefined;

async function withPatches({ environment }: Context, instance: FluxObject, objects: JsonObject[]) {
  const kinds = objects.map(({ kind }) => kind);
  // With no target, a patch for one of the controllers would fail the build.
  const patches = listAt(instanceIn(instance), 'kustomize', 'patches').filter((patch) =>
    at(patch, 'target')
      ? stringAt(patch, 'target', 'kind') !== 'Deployment'
      : readableDocuments(stringAt(patch, 'patch')).some((one) => kinds.includes(at(one, 'kind'))),
  );
  if (patches.length === 0) return objects;
  const track = trackWith({ renderer: 'Kustomize', kustomize: { patches } });
  const {
    manifests,
    problems: [problem],
  } = await buildFiles(
    environment,
    [['sync.yaml', objects.map(toYaml).join('---\n')]],
    async (snapshot) => (await renderTrack(environment, track, snapshot)).rendering,
  );
  if (problem)
    throw new Error(`the patches of the ${describe(instance)} do not apply: ${formatNotice(problem)}`);
  return manifests.map(objectOf);
}

export async function syncedObjectsOf(context: Context, instance: FluxObject): Promise<FluxObject[]> {
  const namespace = stringAt(instance.actual, 'spec', 'targetNamespace') ?? instance.namespace;
  const sync = objectAt(instanceIn(instance), 'sync');
  const {
    kind = 'GitRepository',
    name = namespace,
    interval = '1m',
    url,
    ref,
    path,
    provider,
    pullSecret,
  } = sync;
  const metadata = { namespace, name };
  const isMultitenant = at(instanceIn(instance), 'cluster', 'multitenant') === true;
  const source = {
    apiVersion: 'source.toolkit.fluxcd.io/v1',
    kind,
    metadata,
    spec: {
      url,
      interval,
      ref: kind === 'GitRepository' ? { name: ref } : { tag: ref },
      ...(provider && { provider }),
      ...(pullSecret && { secretRef: { name: pullSecret } }),
    },
  };
  const root = {
    apiVersion: `${KUSTOMIZE}/v1`,
    kind: 'Kustomization',
    metadata,
    spec: {
      interval: '10m',
      path,
      prune: true,
      sourceRef: { kind, name },
      ...(isMultitenant && { serviceAccountName: 'kustomize-controller' }),
    },
  };
  return (await withPatches(context, instance, [source, root])).map((one) => {
    const object = { ...fluxObject(one), isCheckout: one.kind === kind };
    if (one.kind === 'Kustomization' && kind === 'OCIRepository')
      object.notes.remark(
        'its artifact is taken to hold the checkout. The root track reads Git and not that artifact: give it a deployKey and verify if it needs them',
      );
    return object;
  });
}
