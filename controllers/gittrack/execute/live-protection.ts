import { ApiError } from '../../../internal/kube/errors.ts';
import { isOwnedBy, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { inParallel } from '../../../internal/parallel.ts';
import {
  allDeletedBy,
  type Child,
  dataIn,
  dataStatusOf,
  type Deletion,
  guardsData,
  holdsData,
  isDetached,
  isMarkedAsData,
  protectionIn,
  resourceName,
  servedKindOf,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';

/**
 * The plan knows of a mark that was set by hand only once the child reconciler has seen it, which after a restart may
 * be later than the prune. So each resource is read live, and the prune waits until the plan can know.
 */
export async function requireNoUnseenProtection(
  { client, discovery }: Pick<Context, 'client' | 'discovery'>,
  deletion: Deletion,
): Promise<void> {
  const check = async (child: Child) => {
    const type = child.identity && servedKindOf(discovery.catalog, child.identity);
    const live = type && child.identity && (await find(client, type, child.identity));
    if (live && isMarkedAsData(readMeta(live).annotations) && !holdsData(child)) throw unseenData(child);
    const protection = live && protectionIn(live);
    const isInside = deletion.contents.includes(child);
    if (!protection || (!isInside && !isOwnedBy(readMeta(live), child.meta.uid) && isDetached(child))) return;
    throw new ApiError(`it would delete ${resourceName(child)}, which is protected by ${protection}`, 409);
  };
  await inParallel(allDeletedBy([deletion]), check, 4);
}

const unseenData = (child: Child) =>
  new ApiError(`${resourceName(child)} holds data that its child does not show yet`, 409);

/** The same for claims: the plan knows of one only once the child reconciler has recorded it. */
export function requireNoUnseenData({ caches: { inventory }, dataOwners }: Context, children: Child[]): void {
  for (const child of children.filter((one) => guardsData(one, inventory))) {
    const failure = dataOwners.failureIn(child.meta.namespace);
    if (failure) throw failure;
    const known = dataIn([child]).map(({ uid }) => uid);
    const now = dataStatusOf(child, inventory, dataOwners.dataBelow(child.id), undefined);
    if (now && (!holdsData(child) || now.takesAlong?.some(({ uid }) => !known.includes(uid))))
      throw unseenData(child);
  }
}
