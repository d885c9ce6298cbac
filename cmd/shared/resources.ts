// Reads the live resources of a track's children, and finds the drift that a suspended track does not report.
import type { Drift } from '../../api/v1alpha1/child.ts';
import { Label } from '../../api/v1alpha1/keys.ts';
import {
  changeByOthers,
  type Child,
  deletionByOthers,
  groupKind,
  guessUpdate,
  type LiveResource,
  mayHaveDrifted,
  Problem,
  readTarget,
  servedKindOf,
  type Sync,
  syncOf,
  syncWhileSuspended,
  type Target,
  type Track,
} from '../../controllers/engine/index.ts';
import { groupBy } from '../../internal/group-by.ts';
import type { Client } from '../../internal/kube/client.ts';
import { type Catalog, readCatalog } from '../../internal/kube/discovery.ts';
import { ApiError } from '../../internal/kube/errors.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { find, listAll } from '../../internal/kube/objects.ts';
import { inParallel } from '../../internal/parallel.ts';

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

/** Reads each kind in each namespace with one list, and then only the resources that lack our label one by one. */
export async function readResources(
  client: Client,
  catalog: Catalog,
  children: Child[],
): Promise<LiveResource[]> {
  const groups = groupBy(children, ({ identity }) =>
    identity ? `${identity.namespace ?? ''}/${groupKind(identity)}` : '',
  );
  const listed = new Map<Child, LiveResource>();
  await inParallel(groups, async (group) => {
    const [{ identity }] = group;
    const type = identity && servedKindOf(catalog, identity);
    if (!type || group.length === 1) return;
    const selection = { namespace: identity.namespace, labelSelector: Label.managedBy };
    const objects = await listAll(client, type, selection).catch((error: unknown) => {
      if (!isAnswer(error)) throw error;
      // Someone who may not list them may still get each.
      return [];
    });
    const byName = new Map(objects.map((object) => [readMeta(object).name, object]));
    for (const child of group)
      listed.set(child, { child, live: byName.get(child.identity?.name ?? ''), hasStatus: type.hasStatus });
  });
  return inParallel(children, async (child) => {
    const resource = listed.get(child);
    return resource?.live ? resource : readResource(client, catalog, child);
  });
}

/** Undefined for a manifest that cannot be applied, which the child's status tells of. */
export function targetOf(child: Child, catalog: Catalog): Target | undefined {
  try {
    return readTarget(child, undefined, catalog, child.meta.labels?.[Label.shard]);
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

/** How many have drifted, and are still counted as in sync by their track's status. */
export function countUnreported(syncs: ChildSync[]): number {
  return syncs.filter(({ child, drift }) => drift && syncOf(child).state === 'InSync').length;
}
