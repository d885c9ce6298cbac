import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { handedTo, ownerOf, type Track, wasLastWrittenBy } from '../../controllers/engine/index.ts';
import { isStale } from '../../internal/kube/errors.ts';
import { remove } from '../../internal/kube/objects.ts';
import { inParallel } from '../../internal/parallel.ts';
import { messageOf } from '../../internal/text.ts';
import { readInventory } from '../diff/surroundings.ts';
import type { KubeContext } from '../shared/access/cluster.ts';

/** Deletes the children that an orphan delete of the track has left, in a way that keeps their resources. */
export async function unmanageChildren(cluster: KubeContext, track: Track): Promise<void> {
  const { children } = await readInventory(cluster, track);
  const left = [...children.values()].filter(
    (child) =>
      wasLastWrittenBy(child, track) && !ownerOf(child) && !handedTo(child) && !child.meta.deletionTimestamp,
  );
  await inParallel(left, async ({ kind, meta: { namespace, name, uid } }) => {
    await remove(cluster.client, KINDS[kind], { namespace, name, uid }, 'Orphan').catch((error: unknown) => {
      if (!isStale(error))
        throw new Error(
          `${messageOf(error)}. The track is gone: delete the rest of its children with --cascade=orphan`,
        );
    });
  });
}
