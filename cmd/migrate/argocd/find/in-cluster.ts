// Finds Argo CD's objects in a cluster.
import { describe } from '../../../../controllers/engine/index.ts';
import { at, type JsonObject, stringAt } from '../../../../internal/json.ts';
import { controllerOf, readMeta } from '../../../../internal/kube/meta.ts';
import { patched } from '../../../../internal/merge-patch.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { remembered } from '../../../../internal/remember.ts';
import { LiveObjects } from '../../live.ts';
import { identitiesInStatus } from '../application/contents.ts';
import { SECRET_TYPE } from '../installation/installation.ts';
import { pluginsIn } from '../installation/plugin-definitions.ts';
import { ARGO_GROUP, IMAGE_UPDATER, SKIP_RECONCILE } from '../schemas.ts';
import type { Found } from './found.ts';

const CONFIG_MAPS = ['argocd-cm', 'argocd-ssh-known-hosts-cm', 'argocd-tls-certs-cm'];

export async function settingsIn(live: LiveObjects): Promise<JsonObject[]> {
  if (!live.typeOf(ARGO_GROUP, 'Application')) return [];
  const lists = await Promise.all([
    live.list(ARGO_GROUP, 'AppProject'),
    live.list(IMAGE_UPDATER.group, IMAGE_UPDATER.kind),
    live.list('', 'Secret', { labelSelector: SECRET_TYPE }),
    ...CONFIG_MAPS.map((name) => live.list('', 'ConfigMap', { fieldSelector: `metadata.name=${name}` })),
  ]);
  const homes = new Set(
    lists
      .flat()
      .filter((one) => readMeta(one).name === 'argocd-cm')
      .map((one) => readMeta(one).namespace),
  );
  const beside = await inParallel([...homes], (namespace) => live.list('', 'ConfigMap', { namespace }));
  return [...lists.flat(), ...beside.flat().filter((one) => pluginsIn(one).length > 0)];
}

/** The name of the Application that Argo CD's own marks give, for when no status lists the object. */
function trackedBy(object: JsonObject): string | undefined {
  const id = stringAt(object, 'metadata', 'annotations', 'argocd.argoproj.io/tracking-id');
  return (id?.split(':')[0] ?? stringAt(object, 'metadata', 'labels', 'app.kubernetes.io/instance'))
    ?.split('_')
    .at(-1);
}

export async function findInCluster(live: LiveObjects): Promise<Found[]> {
  const [sets, applications] = await Promise.all([
    live.list(ARGO_GROUP, 'ApplicationSet'),
    live.list(ARGO_GROUP, 'Application'),
  ]);
  const foundAs = (kind: string, object: JsonObject): Found => {
    const { namespace = '', name } = readMeta(object);
    return { kind, namespace, name, object, generated: [] };
  };
  const setsByUid = new Map(sets.map((object) => [readMeta(object).uid, foundAs('ApplicationSet', object)]));
  const all = [...setsByUid.values()];
  const declarers = applications.map((object) => {
    const set = setsByUid.get(controllerOf(readMeta(object))?.uid ?? '');
    const parent = set ?? foundAs('Application', object);
    // One that is made after a take-over is stopped from the start.
    const own = at(set?.object, 'spec', 'template', 'metadata', 'annotations', SKIP_RECONCILE) ?? null;
    if (set) set.generated.push(patched(object, { metadata: { annotations: { [SKIP_RECONCILE]: own } } }));
    else all.push(parent);
    const declared = identitiesInStatus(object.status).filter(({ group }) => group === ARGO_GROUP);
    return { parent, name: readMeta(object).name, keys: declared.map(describe) };
  });
  const byKey = new Map<string, typeof declarers>();
  for (const declarer of declarers)
    for (const key of [...declarer.keys, `${declarer.parent.namespace}/${declarer.name}`])
      remembered(byKey, key, () => []).push(declarer);
  for (const found of all) {
    const declarer = [describe(found), `${found.namespace}/${trackedBy(found.object) ?? ''}`]
      .flatMap((key) => byKey.get(key) ?? [])
      .find(({ parent }) => parent !== found);
    found.parent = declarer?.parent;
    found.declaredIn = declarer?.name;
  }
  return all;
}
