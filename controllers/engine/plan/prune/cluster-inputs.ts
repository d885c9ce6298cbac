// Tells a change that someone made in Git or the spec from one in the cluster, whose deletions wait for a person.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation, GROUP } from '../../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { canonicalJson, objectAt, stringAt } from '../../../../internal/json.ts';
import { Catalog } from '../../../../internal/kube/discovery.ts';
import { indexOf } from '../../../../internal/render/delta.ts';
import type { Rendering } from '../../../../internal/render/types.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { digest, firstFew, truncate } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import { generatedFields } from '../../model/declared/desired.ts';
import { describe, type Identity, idOf, SECRET } from '../../model/identity.ts';
import { Inventory } from '../../model/inventory.ts';
import { unrecordedClusterInputs } from '../../model/migration.ts';
import { type Child, ownerOf, type Track } from '../../model/model.ts';
import type { Provenance, SourceFields } from '../../model/revisions/provenance.ts';
import {
  type ClusterReference,
  identityOfReference,
  referenceKey,
  referencesOf,
  valueReferencesOf,
  versionAmong,
} from '../../model/spec/references.ts';
import { versionOfClusters } from '../../model/fleet/selection.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import type { ClusterChange, PruneInput } from './input.ts';

type Versions = NonNullable<TrackStatus['clusterInputs']>['versions'];

/** The version of an input that a track manages: this, and that track's UID. Only Git changes such an input. */
const MANAGED = 'managed by ';
/** The version of an optional input that does not exist. Its loss holds the whole change, and not only the prune. */
const MISSING = 'missing';

const childOfInput = (reference: ClusterReference, inventory: Inventory) =>
  inventory.childrenWithId(idOf(identityOfReference(reference)))[0];

/** Another track may have passed a change in the cluster on, in this track's spec or in one of its inputs. */
function passedOn(name: string, child: Child | undefined): [string, string][] {
  const version = child?.meta.annotations?.[ChildAnnotation.clusterInputs];
  return version ? [[`an input of the track that declares ${name}`, version]] : [];
}

function versionsOfObjects(track: Track, { objects }: Provenance, inventory: Inventory): [string, string][] {
  return valueReferencesOf(track).flatMap((reference): [string, string][] => {
    const name = referenceKey(reference);
    const found = objects.find((object) => referenceKey(object.reference) === name);
    const child = childOfInput(reference, inventory);
    if (!found) return [[name, MISSING]];
    const declared = Object.keys(objectAt(child && decodeDataOrEmpty(child.spec.data), 'data'));
    const { keys } = found;
    const isManaged =
      !keys || (child && keys.others.length === 0 && declared.every((key) => keys.applied.includes(key)));
    return isManaged
      ? [[name, MANAGED + ((child && ownerOf(child)?.uid) ?? '')], ...passedOn(name, child)]
      : [[name, found.version]];
  });
}

function versionsOfCharts(rendering: Rendering, { kubeVersion, apiVersions }: Catalog): [string, string][] {
  const { apis } = indexOf(rendering);
  if (!apis) return [];
  const served = (api: string): [string, string] => [
    `the API ${api}`,
    apiVersions.includes(api) ? 'served' : '',
  ];
  // A chart may compute the name that it looks up from a Secret's value.
  const lookup = (path: string) => `the answer to a look-up (${digest(path).slice(0, 6)})`;
  return [
    ['the version of Kubernetes', kubeVersion],
    ...(apis === 'all'
      ? [['the list of APIs', digest(apiVersions.toSorted().join()).slice(0, 10)] satisfies [string, string]]
      : apis.map(served)),
    ...(rendering.charts?.lookups ?? []).map(({ path, version }): [string, string] => [
      lookup(path),
      version,
    ]),
  ];
}

/** The name does not depend on the selector, so that an edit of that cannot release a prune which a lost cluster holds. */
const versionsOfClusters = ({ clusters }: Provenance): [string, string][] =>
  clusters ? [['the selected clusters or their labels', versionOfClusters(clusters)]] : [];

/** What a rendering depends on that can change with no commit, no new version and no edit of the spec. */
function clusterVersionsOf(
  track: Track,
  rendering: Rendering,
  provenance: Provenance,
  { inventory, catalog }: { inventory: Inventory; catalog: Catalog },
): Versions {
  const own = inventory.childOf(track);
  const files = provenance.remotes.filter(({ input }) => input.type === 'file');
  return Object.fromEntries([
    ...versionsOfObjects(track, provenance, inventory),
    ...versionsOfCharts(rendering, catalog),
    ...versionsOfClusters(provenance),
    ...files.map(({ input, commit }): [string, string] => [
      `the file ${truncate(displayUrl(input.url), 300)}`,
      commit.sha,
    ]),
    // What a track passes on to itself would change at each of its writes.
    ...(own && ownerOf(own)?.uid === track.meta.uid ? [] : passedOn('this one', own)),
  ]);
}

/** What the rules of this file need to know of a rendering. */
export function clusterFieldsOf(
  track: Track,
  rendering: Rendering,
  provenance: Provenance,
  cluster: { inventory: Inventory; catalog: Catalog },
): Pick<SourceFields, 'clusterVersions' | 'lostPassword'> {
  const secret = rendering.charts && rendering.manifests.find(({ losesPassword }) => losesPassword);
  const name = secret && describe({ ...secret, namespace: secret.namespace ?? defaultNamespaceOf(track) });
  return {
    clusterVersions: clusterVersionsOf(track, rendering, provenance, cluster),
    lostPassword: name && `${generatedFields(secret.replaces ?? [])} of ${name}`,
  };
}

/** What a child that another track may render from is to say of these. */
export function versionToPassOn({ group, kind }: Identity, versions: Versions = {}): string | undefined {
  const unmanaged = Object.entries(versions).filter(([, version]) => !version.startsWith(MANAGED));
  const isInput = group === GROUP || (group === '' && [SECRET, 'ConfigMap'].includes(kind));
  return isInput && unmanaged.length > 0
    ? digest(canonicalJson(Object.fromEntries(unmanaged))).slice(0, 10)
    : undefined;
}

/** Whether the track that managed the input no longer declares it, and lacks no child that it does declare. */
function wasRemovedByGit(reference: ClusterReference, { status }: Track, inventory: Inventory): boolean {
  const version = stringAt(status.clusterInputs?.versions, referenceKey(reference));
  const manager = version?.startsWith(MANAGED) && inventory.trackWithUid(version.slice(MANAGED.length));
  const isThere = ({ meta }: Child) => !meta.deletionTimestamp;
  const child = childOfInput(reference, inventory);
  if (!manager || manager.meta.deletionTimestamp || (child && isThere(child))) return false;
  const children = inventory
    .childrenOwnedBy(manager.meta.uid)
    .filter((one) => isThere(one) && !one.spec.hook);
  return (
    conditionOf(manager.status, 'ChildrenUpToDate')?.status === 'True' &&
    children.length >= (manager.status.objectsApplied ?? 0)
  );
}

/** What only one side has came or went with a change of the files or the spec. */
function changesSince(before: Versions | undefined, versions: Versions = {}): string[] {
  const isChange = ([name, version]: [string, string]) =>
    version !== (stringAt(before, name) ?? version) && !version.startsWith(MANAGED) && version !== MISSING;
  return Object.entries(versions)
    .filter(isChange)
    .map(([name]) => name);
}

/**
 * Why the whole change must wait: someone has deleted an optional input that the applied objects were rendered from, or a
 * change in the cluster would cost a password.
 */
export function lossOutsideGit(track: Track, source: SourceFields, inventory: Inventory): string | undefined {
  const { inputs, clusterVersions, lostPassword } = source;
  const lost = referencesOf(track).find(
    (reference) =>
      versionAmong(track.status.inputs, reference) !== undefined &&
      versionAmong(inputs, reference) === undefined &&
      !wasRemovedByGit(reference, track, inventory),
  );
  if (lost) return `the ${referenceKey(lost)} is gone, and Git has not removed it`;
  const changes = lostPassword ? changesSince(track.status.clusterInputs?.versions, clusterVersions) : [];
  return lostPassword && changes.length > 0
    ? `${lostPassword} would be lost, and ${firstFew(changes)} has changed outside Git`
    : undefined;
}

export function clusterChangeOf(
  { track, revision, declared, children }: Pick<PruneInput, 'track' | 'revision' | 'declared' | 'children'>,
  versions: Versions = {},
): ClusterChange {
  const ids = children.dropped.flatMap(({ spec, key }) => (spec.hook ? [] : key));
  const dropped = ids.length > 0 ? digest(ids.sort().join()).slice(0, 10) : undefined;
  const now = Object.keys(versions).length > 0 ? { versions, dropped } : undefined;
  const before =
    track.status.clusterInputs ?? unrecordedClusterInputs(track, revision, Object.keys(versions));
  const causes = dropped && dropped !== before?.dropped ? changesSince(before?.versions, versions) : [];
  // A render that has failed has not read all of its inputs.
  const hasFailed = declared.rendering.manifests.length === 0 && declared.errors.length > 0;
  return { causes, record: causes.length > 0 || hasFailed ? before : now };
}
