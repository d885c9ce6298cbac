import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import { jsonEqual } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasFinalizer, isOwnedBy, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { list } from '../../../internal/kube/objects.ts';
import { childKindsOf, describeLeftBehind, detach, leftBehindAfter, type Track } from '../../engine/index.ts';
import { isFenced } from '../../shared/loop/fence.ts';
import { againAfter, IDLE, type Outcome } from '../../shared/loop/work-loop.ts';
import type { TrackContext, TrackState } from '../state.ts';

async function liveChildren(client: Client, track: Track, kind: keyof typeof KINDS): Promise<Meta[]> {
  const found: Meta[] = [];
  await list(client, KINDS[kind], { namespace: track.meta.namespace, metadataOnly: true }, (item) => {
    const meta = readMeta(item);
    if (isOwnedBy(meta, track.meta.uid)) found.push(meta);
  });
  return found;
}

/** Takes off the references that the collector has not, going by a live list: the cache may lack the newest. */
async function orphanChildren({ client, scope, writeSlots }: TrackContext, track: Track): Promise<number> {
  let total = 0;
  for (const kind of childKindsOf(scope, track.kind)) {
    const children = await liveChildren(client, track, kind);
    await writeSlots.each(children, (meta) => detach(client, KINDS[kind], meta, track.meta.uid));
    total += children.length;
  }
  return total;
}

/**
 * With no fence, the delete does not wait for this. It helps a collector that is down: one that starts up may
 * finish an orphan delete before it has learnt of every dependent.
 */
async function helpOrphaning(context: TrackContext, track: Track): Promise<Outcome> {
  const { inventory } = context.caches;
  const ownsAny = inventory.childrenConcerning(track).some(({ meta }) => isOwnedBy(meta, track.meta.uid));
  if (ownsAny && hasFinalizer(track.meta, 'orphan')) await orphanChildren(context, track);
  return IDLE;
}

/**
 * Ends a track that is being deleted. It is never synced or pruned. No write of this process is in flight,
 * because a track's passes never overlap.
 */
export async function finalize(
  context: TrackContext,
  { track, handle: { fence } }: TrackState,
): Promise<Outcome> {
  if (!isFenced(track)) return helpOrphaning(context, track);
  const deletion = context.caches.deletions.of(track.meta.uid);
  // The answer to a write showed the deletion ahead of the watch, which alone can tell its kind.
  if (!deletion) return againAfter([100]);

  if (deletion !== 'cascade') {
    if (fence.unsettledMs() > 0) return againAfter([fence.unsettledMs()]);
    const amount = await orphanChildren(context, track);
    if (deletion === 'unknown' && amount > 0) context.emit({ type: 'ChildrenKept', track, amount });
  }
  await fence.lift(track);
  if (deletion !== 'unknown') context.emit({ type: 'TrackDeleted', track, deletion });
  return IDLE;
}

/** For a track that has got spec.cluster. Its children go on without it, as after an orphan delete. */
export async function leaveChildren(context: TrackContext, state: TrackState): Promise<Outcome> {
  const { handle } = state;
  if (isFenced(state.track) && handle.fence.unsettledMs() > 0)
    return againAfter([handle.fence.unsettledMs()]);
  const leftBehind = leftBehindAfter(state.track, {}, null);
  const hasChildren = context.caches.inventory.childrenOwnedBy(state.track.meta.uid).length > 0;
  if (hasChildren && !jsonEqual(leftBehind, state.track.status.leftBehind)) {
    await handle.writeStatus({ ...state.track.status, leftBehind });
    context.emit({ type: 'LeftBehind', track: state.track, message: describeLeftBehind({}) });
  }
  await orphanChildren(context, state.track);
  if (isFenced(state.track)) await handle.fence.lift(state.track);
  return IDLE;
}
