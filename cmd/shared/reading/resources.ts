// Reads the live resources of a track's children, and finds the drift that a suspended track does not report.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import { Label } from '../../../api/v1alpha1/keys.ts';
import {
  changeByOthers,
  type Child,
  type Declaration,
  deletionByOthers,
  guessUpdate,
  type Identity,
  type LiveResource,
  mayHaveDrifted,
  ownerOf,
  Problem,
  readTarget,
  servedKindOf,
  type Sync,
  syncOf,
  syncWhileSuspended,
  type Target,
  type Track,
} from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { type JsonObject, stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { type Catalog, readCatalog } from '../../../internal/kube/discovery.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { find, list, type ResourceType } from '../../../internal/kube/objects.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { remembered } from '../../../internal/remember.ts';
import type { KubeContext } from '../access/cluster.ts';
import { childrenOf } from './tracks.ts';

export interface ChildSync {
  child: Child;
  sync: Sync;
  /** What the controller has not seen, because the track is suspended. */
  drift?: Drift | undefined;
  isUnchecked?: boolean;
}

const isAnswer = (error: unknown): error is ApiError => error instanceof ApiError && error.code !== 0;

export const UNREADABLE = {
  notServed: 'the cluster does not serve this kind',
  forbidden: 'you may not read it',
};

export async function readResource(client: Client, catalog: Catalog, child: Child): Promise<LiveResource> {
  const { identity } = child;
  const type = identity && servedKindOf(catalog, identity);
  if (!type) return { child, unreadable: UNREADABLE.notServed };
  try {
    return { child, live: await find(client, type, identity), hasStatus: type.hasStatus };
  } catch (error) {
    if (!isAnswer(error)) throw error;
    return { child, unreadable: error.code === 403 ? UNREADABLE.forbidden : error.message };
  }
}

/** In more namespaces than this, a kind is listed across the cluster. */
const FEW_NAMESPACES = 5;

/**
 * Finds many resources with few lists, and holds only a page of them. It passes over those that lack our label, that the
 * user may not list, or that are alone of their kind, which the caller may read one by one.
 * @param mayTry False spares a list that would be refused.
 */
export async function listManaged<T extends { type: ResourceType; identity: Identity }>(
  client: Client,
  wanted: T[],
  onFound: (item: T, live: JsonObject) => void,
  mayTry: (type: ResourceType, namespace: string | undefined) => Promise<boolean> = () =>
    Promise.resolve(true),
): Promise<void> {
  async function listIn(namespace: string | undefined, group: [T, ...T[]]): Promise<boolean> {
    const [{ type }] = group;
    if (group.length === 1 || !(await mayTry(type, namespace))) return false;
    const byKey = new Map(group.map((item) => [keyOf(item.identity), item]));
    try {
      await list(client, type, { namespace, labelSelector: Label.managedBy }, (live) => {
        const [namespace, name = ''] = ['namespace', 'name'].map((key) => stringAt(live, 'metadata', key));
        const item = byKey.get(keyOf({ namespace, name }));
        if (item) onFound(item, live);
      });
      return true;
    } catch (error) {
      if (!isAnswer(error)) throw error;
      return false;
    }
  }
  const kinds = groupBy(wanted, ({ type }) => `${type.apiVersion}/${type.plural}`);
  const left = await inParallel(kinds, async (ofKind) => {
    const groups = groupBy(ofKind, ({ identity }) => identity.namespace ?? '');
    return groups.length > FEW_NAMESPACES && (await listIn(undefined, ofKind)) ? [] : groups;
  });
  await inParallel(left.flat(), (group) => listIn(group[0].identity.namespace, group));
}

export async function readResources(
  client: Client,
  catalog: Catalog,
  children: Child[],
): Promise<LiveResource[]> {
  const wanted = children.flatMap((child) => {
    const { identity } = child;
    const type = identity && servedKindOf(catalog, identity);
    return type ? { child, type, identity } : [];
  });
  const found = new Map<Child, LiveResource>();
  await listManaged(client, wanted, ({ child, type }, live) =>
    found.set(child, { child, live, hasStatus: type.hasStatus }),
  );
  await inParallel(
    children.filter((child) => !found.has(child)),
    async (child) => found.set(child, await readResource(client, catalog, child)),
  );
  return children.flatMap((child) => found.get(child) ?? []);
}

/** Undefined for a manifest that cannot be applied, which the child's status tells of. */
export function targetOf(child: Child, catalog: Catalog, declaration?: Declaration): Target | undefined {
  try {
    return readTarget(child, declaration, catalog, child.meta.labels?.[Label.shard]);
  } catch (error) {
    if (error instanceof Problem) return undefined;
    throw error;
  }
}

async function findDrift(client: Client, catalog: Catalog, track: Track, { child, live }: LiveResource) {
  const target = targetOf(child, catalog);
  if (!target || !mayHaveDrifted(child, target, live)) return undefined;
  if (!live) return deletionByOthers(new Date());
  return changeByOthers(track, target, live, await guessUpdate(client, target, live), new Date());
}

/** How the resource stands now. It only reads. */
export async function liveSyncOf(
  client: Client,
  catalog: Catalog,
  track: Track,
  resource: LiveResource,
): Promise<ChildSync> {
  const { child, unreadable } = resource;
  const sync = syncOf(child);
  if (!track.spec.suspend || (sync.state !== 'InSync' && sync.state !== 'Drifted')) return { child, sync };
  if (unreadable)
    return { child, sync: { ...sync, message: `not checked for drift: ${unreadable}` }, isUnchecked: true };
  const drift = await findDrift(client, catalog, track, resource);
  return { child, drift, sync: drift ? syncWhileSuspended(track, drift) : sync };
}

/** The same for many. It sends no request unless the track is suspended. */
export async function syncsOf(
  client: Client,
  track: Track | undefined,
  children: Child[],
  known?: Catalog,
): Promise<ChildSync[]> {
  if (!track?.spec.suspend) return children.map((child) => ({ child, sync: syncOf(child) }));
  const catalog = known ?? (await readCatalog(client));
  const resources = await readResources(client, catalog, children);
  return inParallel(resources, (resource) => liveSyncOf(client, catalog, track, resource));
}

/** The same for many suspended tracks, by their UIDs. Those of one namespace share their lists. */
export async function syncsOfSuspended(
  cluster: KubeContext,
  tracks: Track[],
  onFailure: (track: Track, error: unknown) => void = () => undefined,
): Promise<Map<string, ChildSync[]>> {
  const { client } = cluster;
  const found = new Map<string, ChildSync[]>();
  let known: Promise<Catalog> | undefined;
  async function lookAt(group: [Track, ...Track[]]): Promise<void> {
    const [catalog, children] = await Promise.all([
      (known ??= readCatalog(client)),
      childrenOf(cluster, ...group),
    ]);
    const byUid = new Map(group.map((track) => [track.meta.uid, track]));
    await inParallel(await readResources(client, catalog, children), async (resource) => {
      const track = byUid.get(ownerOf(resource.child)?.uid ?? '');
      if (!track) return;
      const sync = await liveSyncOf(client, catalog, track, resource);
      remembered(found, track.meta.uid, () => []).push(sync);
    });
  }
  await inParallel(
    groupBy(tracks, ({ meta }) => meta.namespace ?? ''),
    (group) => lookAt(group).catch((error: unknown) => group.forEach((track) => onFailure(track, error))),
  );
  return found;
}

/** How many have drifted, and are still counted as in sync by their track's status. */
export function countUnreported(syncs: ChildSync[]): number {
  return syncs.filter(({ child, drift }) => drift && syncOf(child).state === 'InSync').length;
}
