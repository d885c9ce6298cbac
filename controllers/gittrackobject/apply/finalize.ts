// The end of a child. Its resource is never written again, except to keep it from the collector.
import { ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import type { ServedKind } from '../../../internal/kube/discovery.ts';
import { ApiError, isStale, isTransient } from '../../../internal/kube/errors.ts';
import { hasFinalizer, isOwnedBy, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { find, remove } from '../../../internal/kube/objects.ts';
import {
  type Child,
  deletionPending,
  explainRefusal,
  isWebhookFailure,
  Problem,
  redactRefusalFor,
  refusesDryRuns,
  servedKindOf,
  unavailableApiOf,
} from '../../engine/index.ts';
import { isFenced } from '../../shared/loop/fence.ts';
import { againAfter, IDLE, type Outcome } from '../../shared/loop/work-loop.ts';
import type { ChildContext } from '../context.ts';
import { protectDespiteManifest, watchByIdentity } from '../observe/observe.ts';
import type { ChildState } from '../state.ts';
import { detachResource } from './detach.ts';

/** Most deletions are over before this, and need no status. */
const STUCK_AFTER_MS = 2000;

/** Takes our reference off the resource, going by a live read. Returns whether there was one. */
export async function orphanResource(context: ChildContext, state: ChildState): Promise<boolean> {
  const { identity, meta } = state.child;
  if (!identity) return false;
  const type = servedKindOf(context.discovery.catalog, identity);
  if (!type) {
    // The resource may be there all the same, and would go once its API is back.
    const api = unavailableApiOf(context.discovery.catalog, identity);
    if (api) throw new ApiError(`the API ${api} does not answer: check its APIService`, 503);
    return false;
  }
  const live = await find(context.client, type, identity);
  const isOwned = live !== undefined && isOwnedBy(readMeta(live), meta.uid);
  if (isOwned) await detachResource(context, state, type, readMeta(live));
  state.attachment.noteDetached();
  return isOwned;
}

const NOT_COLLECTED = 'the garbage collector has not deleted the resource';

/** The collector tells only its own log why it fails, so a dry run asks the server. */
async function refusalToDelete(
  { client }: ChildContext,
  child: Child,
  type: ServedKind,
  meta: Meta,
): Promise<string | undefined> {
  try {
    await remove(client, type, meta, 'Background', { dryRun: true });
    return undefined;
  } catch (error) {
    if (isStale(error) || refusesDryRuns(error)) return undefined;
    // A busy server has refused nothing, but a webhook that is down stops the collector too.
    if (!(error instanceof ApiError) || (isTransient(error) && !isWebhookFailure(error))) throw error;
    return explainRefusal(redactRefusalFor(child, error.message));
  }
}

async function whyStuck(
  context: ChildContext,
  state: ChildState,
  type: ServedKind,
  meta: Meta,
): Promise<Problem> {
  if (meta.deletionTimestamp) return deletionPending(meta);
  const refusal = await state.attachment.probeDeletion(() =>
    refusalToDelete(context, state.child, type, meta),
  );
  return refusal === undefined
    ? new Problem(
        'DeletionPending',
        `${NOT_COLLECTED}: if this lasts, look for a refusal in the log of kube-controller-manager`,
        'waiting',
      )
    : new Problem(
        'DeletionRefused',
        `${NOT_COLLECTED}, because the server refuses: ${refusal}. Restore the file, or annotate the resource with ${ResourceAnnotation.prune}=disabled`,
      );
}

/** Says in the child's status what its resource's deletion waits for. */
async function reportIfStuck(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { child } = state;
  const waitMs = STUCK_AFTER_MS - state.attachment.noteDeleting();
  if (waitMs > 0) return againAfter([waitMs], 'background');
  if (!hasFinalizer(child.meta, 'foregroundDeletion') || (await protectDespiteManifest(context, state)))
    return IDLE;
  const { type, cached } = watchByIdentity(context, child) ?? {};
  if (!type || !cached || !isOwnedBy(cached.meta, child.meta.uid)) return IDLE;
  await state.status.write({ state: 'problem', problem: await whyStuck(context, state, type, cached.meta) });
  return IDLE;
}

export async function finalize(context: ChildContext, state: ChildState): Promise<Outcome> {
  const {
    child,
    handle: { fence },
  } = state;
  if (!isFenced(child)) {
    if (!hasFinalizer(child.meta, 'orphan')) return reportIfStuck(context, state);
    // The delete does not wait for this. It helps a collector that is down, or has not seen the reference yet.
    await orphanResource(context, state);
    return IDLE;
  }
  const deletion = context.caches.deletions.of(child.meta.uid);
  // The answer to a write showed the deletion ahead of the watch, which alone can tell its kind.
  if (!deletion) return againAfter([100]);

  if (deletion !== 'cascade') {
    if (fence.unsettledMs() > 0) return againAfter([fence.unsettledMs()]);
    if ((await orphanResource(context, state)) && deletion === 'unknown')
      context.emit({ type: 'ResourceKept', child, track: context.caches.inventory.trackOf(child) });
  }
  await fence.lift(child);
  return IDLE;
}
