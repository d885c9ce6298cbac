// Tracks, children and renderings in memory, to test what a sync decides without a cluster.
import { childName } from '../../controllers/engine/model/identity.ts';
import { Inventory } from '../../controllers/engine/model/inventory.ts';
import { readChild, readTrack, referenceTo } from '../../controllers/engine/model/model.ts';
import { trackKinds } from '../../controllers/engine/model/scope.ts';
import { annotationsFor } from '../../controllers/engine/plan/children.ts';
import { declare } from '../../controllers/engine/model/declared/declare.ts';
import { planSync } from '../../controllers/engine/plan/plan.ts';
import { findNeighbours } from '../../controllers/engine/plan/prune/neighbours.ts';
import { canonicalJson } from '../../internal/json.ts';
import { Catalog } from '../../internal/kube/discovery.ts';
import { hasHookAnnotation } from '../../internal/render/manifests/objects.ts';
import { merge } from './manifests.ts';

const KINDS = [
  ['v1', 'ConfigMap'],
  ['v1', 'Secret'],
  ['v1', 'Service'],
  ['v1', 'PersistentVolume'],
  ['v1', 'PersistentVolumeClaim'],
  ['v1', 'Namespace'],
  ['apps/v1', 'Deployment'],
  ['batch/v1', 'Job'],
  ['apiextensions.k8s.io/v1', 'CustomResourceDefinition'],
  ['faros.pusher.com/v1alpha1', 'GitTrack'],
  ['rbac.authorization.k8s.io/v1', 'RoleBinding'],
  ['kafka.strimzi.io/v1', 'KafkaTopic'],
].map(([apiVersion, kind]) => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: !['Namespace', 'PersistentVolume', 'CustomResourceDefinition'].includes(kind),
  shortNames: [],
}));

const SCOPE = { gitTracks: true, clusterGitTracks: 'IncludeNamespaced', ignoredResources: [] };

/** A GitTrack of the namespace `shop`, whose UID is its name. */
export function trackNamed(name: string, changes = {}) {
  const metadata = { name, namespace: 'shop', uid: name, generation: 1 };
  const spec = { repository: 'https://example.com/org/repo.git', reference: 'main' };
  return readTrack(merge({ metadata, spec }, changes));
}

export function rendering(objects, changes = {}) {
  const manifests = objects.map((object) => {
    const { apiVersion, kind, metadata } = object;
    return {
      apiVersion,
      kind,
      ...metadata,
      isHook: hasHookAnnotation(object) || undefined,
      file: 'all.yaml',
      json: canonicalJson(object),
    };
  });
  return { manifests, ignored: [], problems: [], pathMissing: false, remotes: [], ...changes };
}

/** A file that does not parse. */
export const unparsable = (text: string, file = 'broken.yaml') => ({
  problems: [{ file, message: 'does not parse', source: { text } }],
});

/** A build that failed, and so may declare anything. */
export const BROKEN = { problems: [{ file: 'kustomization.yaml', message: 'does not build' }] };

export function declared(track, files, scope = SCOPE, catalog = new Catalog(KINDS, [], '')) {
  return declare({
    track,
    rendering: files,
    catalog,
    scope,
    inventory: new Inventory([]),
    valuesRevisionOf: () => '',
  });
}

/** The children that the track would write for these objects, with `changes` to each. */
export const childrenOf = (track, objects, changes = {}) => childrenFrom(track, rendering(objects), changes);

export const childrenFrom = (track, files, changes = {}) =>
  [...declared(track, files).objects.values()].map((desired) => childOf(track, desired, changes));

export function childOf(track, desired, changes = {}) {
  const name = childName(desired.identity);
  const annotations = Object.entries(annotationsFor(track, desired)).filter(([, value]) => value !== null);
  const metadata = {
    name,
    namespace: desired.identity.namespace,
    uid: name,
    annotations: Object.fromEntries(annotations),
    ownerReferences: [referenceTo(track)],
  };
  return readChild(merge({ metadata, spec: desired.spec, ...APPLIED }, changes));
}

/** A child that has applied its manifest. */
const APPLIED = {
  status: {
    observedGeneration: 0,
    conditions: [{ type: 'ObjectInSync', status: 'True' }],
    health: { state: 'Healthy', message: '' },
  },
};

/**
 * The plan of one pass of `track` over `files`. Each of `others` is a track and the rendering of its folder, and
 * `folders` has the renderings, by subPath, of tracks that only a manifest declares.
 */
export const decide = async (scene) => planSync(await planInputOf(scene));

export async function planInputOf({ track, files, children, others = [], folders = {}, ...conditions }) {
  const { fetchFailed = false, unavailable = [], revision = 'commit', hasWaitedLong = false } = conditions;
  const scope = { ...SCOPE, ...conditions.scope };
  const inventory = new Inventory(trackKinds(scope));
  const all = [track, ...others.map(([other]) => other)];
  const unwatched = all.filter(({ kind }) => !trackKinds(scope).includes(kind));
  for (const known of all) if (!unwatched.includes(known)) inventory.replaceTrack(undefined, known);
  for (const child of children) inventory.replaceChild(undefined, child);
  const catalog = new Catalog(KINDS, unavailable, '');
  const input = { track, inventory, declared: declared(track, files, scope, catalog) };
  const renderAs = async (other) =>
    new Map(others).get(other) ?? folders[other.spec.subPath] ?? rendering([]);
  const found = await findNeighbours({ ...input, unwatched, renderAs });
  const neighbourhood = conditions.neighbourhood ?? { ...found, changedFiles: conditions.changedFiles ?? [] };
  const refusals = new Map(Object.entries(conditions.refusals ?? {}));
  return {
    ...input,
    revision,
    fetchFailed,
    scope,
    catalog,
    neighbourhood,
    refusals,
    hasWaitedLong,
    now: Date.now(),
    source: {},
    isRetry: conditions.isRetry ?? false,
  };
}

/** What the phases with an open barrier do: `prune item`, `hand over item`. */
export function openOperations({ phases }) {
  return phases
    .flatMap(({ barrier, operations }) => (barrier ? [] : operations))
    .map((operation) => `${operation.action} ${(operation.desired ?? operation.child).spec.name}`);
}
