// Which resources hold data. Such a resource has no owner reference, so nothing deletes it until a person has agreed.

import type { ChildStatus, DataObject } from '../../../../api/v1alpha1/child.ts';
import { ChildAnnotation, GROUP, ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { at, type JsonObject, objectAt, stringAt } from '../../../../internal/json.ts';
import { keyOf, type Meta } from '../../../../internal/kube/meta.ts';
import { memoized } from '../../../../internal/remember.ts';
import { digest, firstFew } from '../../../../internal/text.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { handedTo } from '../claims.ts';
import { isDeletedAfterItsRun } from '../hooks.ts';
import { CRD, groupKind, type Identity, isTrack, SECRET } from '../identity.ts';
import type { Inventory } from '../inventory.ts';
import { type Child, ownerOf, resourceName, type Track } from '../model.ts';
import { isDataKind, isStorageKind } from './data-kinds.ts';
import { contentsOf, descendantsOf } from './descendants.ts';

/** A status must fit into etcd. */
const MOST_TAKEN_ALONG = 500;

/** A misspelt `true` was meant to protect. */
export const isMarkedAsData = (annotations: JsonObject | undefined) =>
  (stringAt(annotations, ResourceAnnotation.holdsData) ?? 'false') !== 'false';

/** Whether a manifest shows by itself that its resource holds data. */
export function declaresData(identity: Identity, object: JsonObject, isGenerated: boolean): boolean {
  const annotations = objectAt(object, 'metadata', 'annotations');
  if (isDataKind(identity) || isMarkedAsData(annotations)) return true;
  // The hub cannot see whether it has any, and its deletion would take all along.
  if (isTrack(identity) && at(object, 'spec', 'cluster')) return at(object, 'spec', 'prune') === 'Always';
  if (groupKind(identity) !== SECRET)
    return at(object, 'spec', 'persistentVolumeClaimRetentionPolicy', 'whenDeleted') === 'Delete';
  return isGenerated && !isDeletedAfterItsRun(object);
}

const manifestHoldsData = memoized(({ identity, meta, spec }: Child) => {
  const isGenerated = meta.annotations?.[ChildAnnotation.generatedIn] !== undefined;
  return identity !== undefined && declaresData(identity, decodeDataOrEmpty(spec.data), isGenerated);
});

/** As far as the child shows. The child reconciler records there what only the cluster can tell. */
export const holdsData = (child: Child) => child.status.data !== undefined || manifestHoldsData(child);

/** These hold every track's children, and with them all workloads. */
const isOwnCrd = ({ identity }: Child) =>
  identity !== undefined && groupKind(identity) === CRD && identity.name.endsWith(`.${GROUP}`);

function isGuardedItself(child: Child, inventory: Inventory): boolean {
  const track = inventory.trackWithUid(ownerOf(child)?.uid ?? handedTo(child));
  // The child of a track that is gone is about to be collected, and its resource is left as that track had it.
  return isOwnCrd(child) || (track ? track.spec.prune !== 'Always' : ownerOf(child) === undefined);
}

/** Whether only a person may delete the data that the child's resource holds. */
export const guardsData = (child: Child, inventory: Inventory): boolean =>
  isGuardedItself(child, inventory) ||
  // `prune: Always` does not cover the data that other tracks have in a Namespace, or of a CRD.
  contentsOf(child, inventory).some((inside) => holdsData(inside) && isGuardedItself(inside, inventory));

export const holdsGuardedData = (child: Child, inventory: Inventory): boolean =>
  holdsData(child) && guardsData(child, inventory);

/** Whether the resource is a track with `prune: Always` that has data, which its deletion would take along. */
function isTrackThatOwnsData(child: Child, inventory: Inventory): boolean {
  const track = child.identity && isTrack(child.identity) && inventory.tracks.get(keyOf(child.identity));
  return track
    ? inventory
        .dataOwnedBy(track.meta.uid)
        .some(
          (inner) =>
            inner.key !== child.key && !guardsData(inner, inventory) && !inner.status.applied?.protected,
        )
    : false;
}

/**
 * What the child's status is to say.
 * @param dependents The data that the resource owns at any depth, or has in it.
 * @param live The resource's metadata.
 */
export function dataStatusOf(
  child: Child,
  inventory: Inventory,
  dependents: DataObject[],
  live: Meta | undefined,
): ChildStatus['data'] {
  if (dependents.length > 0)
    return {
      takesAlong: dependents.toSorted((a, b) => (a.name < b.name ? -1 : 1)).slice(0, MOST_TAKEN_ALONG),
    };
  return manifestHoldsData(child) ||
    isMarkedAsData(live?.annotations) ||
    isTrackThatOwnsData(child, inventory)
    ? {}
    : undefined;
}

/** All the data that goes with these children's resources, each object once. */
export function dataIn(children: Child[]): DataObject[] {
  const all = children
    .filter(holdsData)
    .flatMap((child) => [
      { name: resourceName(child), uid: child.status.applied?.uid ?? child.meta.uid },
      ...(child.status.data?.takesAlong ?? []),
    ]);
  return [...new Map(all.map((object) => [object.name, object])).values()];
}

/** For people: `StatefulSet shop/db (with PersistentVolumeClaim shop/data-db-0)`. */
export function describeData(child: Child): string {
  const along = child.status.data?.takesAlong?.map(({ name }) => name);
  if (along) return `${resourceName(child)} (with ${firstFew(along)})`;
  return resourceName(child) + (child.identity && isStorageKind(child.identity) ? '' : ' (which holds data)');
}

/** What deleting the track with all its resources would remove, also from inner tracks. Protected resources stay. */
export function cascadeOf(track: Track, inventory: Inventory): Child[] {
  const stays = ({ status }: Child) => status.applied?.protected === true;
  const own = inventory
    .childrenOwnedBy(track.meta.uid)
    .filter((child) => !child.meta.deletionTimestamp && !stays(child));
  return [...new Set(own.flatMap((child) => [child, ...descendantsOf(child, inventory, stays)]))];
}

/** Names exactly this data of this track, so that a confirmation covers nothing else. */
export function dataId({ meta }: Track, children: Child[]): string {
  return digest(
    [
      meta.uid,
      ...dataIn(children)
        .map(({ uid }) => uid)
        .sort(),
    ].join(),
  ).slice(0, 16);
}
