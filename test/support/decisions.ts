// Tracks, children and renderings in memory, to test what a sync decides without a cluster.
import { declare } from '../../controllers/core/plan/declare.ts';
import { annotationsFor, plan } from '../../controllers/core/plan/children.ts';
import { judge } from '../../controllers/core/prune/prune.ts';
import { findSuccessors } from '../../controllers/core/prune/new-owners.ts';
import { childName } from '../../controllers/core/model/identity.ts';
import { Inventory } from '../../controllers/core/model/inventory.ts';
import { readChild, readTrack, referenceTo } from '../../controllers/core/model/model.ts';
import { canonicalJson } from '../../internal/json.ts';
import { Catalog } from '../../internal/kube/discovery.ts';
import { merge } from './manifests.ts';

const KINDS = [
  ['v1', 'ConfigMap'],
  ['v1', 'Service'],
  ['v1', 'PersistentVolumeClaim'],
  ['rbac.authorization.k8s.io/v1', 'RoleBinding'],
].map(([apiVersion, kind]) => ({
  apiVersion,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced: true,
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
    return { apiVersion, kind, ...metadata, file: 'all.yaml', json: canonicalJson(object) };
  });
  return { manifests, ignored: [], problems: [], pathMissing: false, ...changes };
}

export const BROKEN = { problems: [{ file: 'broken.yaml', message: 'does not parse' }] };

function declared(track, files, scope = SCOPE, catalog = new Catalog(KINDS, [], '')) {
  return declare({ track, rendering: files, catalog, scope, valuesRevisionOf: () => '' });
}

/** The children that the track would write for these objects, with `changes` to each. */
export function childrenOf(track, objects, changes = {}) {
  return [...declared(track, rendering(objects)).objects.values()].map((desired) => {
    const name = childName(desired.identity);
    const annotations = Object.entries(annotationsFor(track, desired)).filter(([, value]) => value !== null);
    const metadata = {
      name,
      namespace: desired.identity.namespace,
      uid: name,
      annotations: Object.fromEntries(annotations),
      ownerReferences: [referenceTo(track)],
    };
    return readChild(merge({ metadata, spec: desired.spec }, changes));
  });
}

/** One pass of `track` over `files`. Each of `others` is a track and the rendering of its folder. */
export async function decide({ track, files, children, others = [], ...conditions }) {
  const { fetchFailed = false, unavailable = [], ignoredResources = [], revision = 'commit' } = conditions;
  const inventory = new Inventory(['GitTrack', 'ClusterGitTrack']);
  for (const [known] of [[track], ...others]) inventory.replaceTrack(undefined, known);
  for (const child of children) inventory.replaceChild(undefined, child);
  const scope = { ...SCOPE, ignoredResources };
  const catalog = new Catalog(KINDS, unavailable, '');
  const input = {
    track,
    revision,
    fetchFailed,
    scope,
    catalog,
    declared: declared(track, files, scope, catalog),
  };
  const planned = plan(track, input.declared.objects, inventory);
  const folders = new Map(others);
  const successors = await findSuccessors(track, planned.dropped, inventory, async (other) =>
    folders.get(other),
  );
  return { ...planned, ...judge({ ...input, plan: planned, successors }) };
}
