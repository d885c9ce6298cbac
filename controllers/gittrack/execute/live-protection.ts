import pLimit from 'p-limit';
import { ApiError } from '../../../internal/kube/errors.ts';
import { isOwnedBy, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { servedKindOf } from '../../core/model/identity.ts';
import { resourceName, type Child } from '../../core/model/model.ts';
import { isDetached, protectionIn } from '../../core/prune/protection.ts';
import { allDeletedBy, type Deletion } from '../../core/prune/prune.ts';
import type { Context } from '../../shared/context.ts';

/**
 * The plan knows of a mark that was set by hand only once the child reconciler has seen it, which after a restart may
 * be later than the prune. So each resource is read live, and the prune waits until the plan can know.
 */
export async function requireNoUnseenProtection(
  { client, discovery }: Pick<Context, 'client' | 'discovery'>,
  deletion: Deletion,
): Promise<void> {
  const limit = pLimit(4);
  const check = async (child: Child) => {
    const type = child.identity && servedKindOf(discovery.catalog, child.identity);
    const live = type && child.identity && (await find(client, type, child.identity));
    const protection = live && protectionIn(live);
    const isInside = deletion.contents.includes(child);
    if (!protection || (!isInside && !isOwnedBy(readMeta(live), child.meta.uid) && isDetached(child))) return;
    throw new ApiError(`it would delete ${resourceName(child)}, which is protected by ${protection}`, 409);
  };
  await Promise.all(allDeletedBy([deletion]).map((child) => limit(check, child))).finally(() =>
    limit.clearQueue(),
  );
}
