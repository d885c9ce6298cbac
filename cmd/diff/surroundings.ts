// What the controller knows from its caches and flags, put together from lists.
import { API_VERSION, Label } from '../../api/v1alpha1/keys.ts';
import {
  type Cluster,
  Inventory,
  readTrack,
  type Scope,
  type Track,
} from '../../controllers/engine/index.ts';
import { readCatalog } from '../../internal/kube/discovery.ts';
import { ifForbidden } from '../../internal/kube/errors.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { listChildren, listKind } from '../shared/reading/tracks.ts';

/** What the controller would know of the cluster around the track. */
export async function readCluster(context: KubeContext, track: Track): Promise<Cluster> {
  const { client } = context;
  const catalog = await readCatalog(client);
  const isInstalled = catalog.find(API_VERSION, track.kind) !== undefined;
  return {
    client,
    catalog,
    inventory: isInstalled ? await readInventory(context, track) : new Inventory([]),
  };
}

/** A GitTrack can meet only the children and GitTracks of its namespace, and ClusterGitTracks. */
export async function readInventory(
  cluster: KubeContext,
  { meta: { namespace } }: Track,
): Promise<Inventory> {
  const [tracks, clusterTracks, children, clusterChildren] = await Promise.all([
    listKind(cluster, 'GitTrack', namespace),
    listKind(cluster, 'ClusterGitTrack').catch(ifForbidden(undefined)),
    listChildren(cluster, 'GitTrackObject', namespace),
    namespace ? [] : listChildren(cluster, 'ClusterGitTrackObject'),
  ]);
  const inventory = new Inventory(clusterTracks ? ['GitTrack', 'ClusterGitTrack'] : ['GitTrack']);
  for (const object of [...tracks, ...(clusterTracks ?? [])])
    inventory.replaceTrack(undefined, readTrack(object));
  for (const child of [...children, ...clusterChildren]) inventory.replaceChild(undefined, child);
  return inventory;
}

export function scopeFor(
  track: Track,
  inventory: Inventory,
  flags: { ignoreResource?: string[]; clustergittrackMode?: Scope['clusterGitTracks'] },
): Scope {
  // The controller's --default-service-account shows in the children of a GitTrack that names no account.
  const child = inventory
    .childrenConcerning(track)
    .find((child) => inventory.trackOf(child)?.key === track.key);
  return {
    namespace: undefined,
    gitTracks: true,
    clusterGitTracks: flags.clustergittrackMode ?? 'IncludeNamespaced',
    shard: track.meta.labels?.[Label.shard] || undefined,
    ignoredResources: flags.ignoreResource ?? [],
    defaultServiceAccount: child?.spec.serviceAccount?.split('/')[1],
  };
}
