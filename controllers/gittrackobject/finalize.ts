// The end of a child. Its resource is never written again, except to keep it from the collector.
import { ApiError } from '../../internal/kube/errors.ts';
import { groupOf, hasFinalizer, isOwnedBy, keyOf, readMeta } from '../../internal/kube/meta.ts';
import { find } from '../../internal/kube/objects.ts';
import { isFenced } from '../shared/fence.ts';
import { unavailableApiOf } from '../core/model/identity.ts';
import { againAfter, IDLE, type Outcome } from '../shared/work-loop.ts';
import { detachResource } from './apply/accounts.ts';
import { fieldsOf } from './announce.ts';
import { deletionPending } from './apply/apply.ts';
import { Problem } from '../core/resource/problem.ts';
import type { ChildContext, ChildState } from './state.ts';
import { statusFor, writeStatus } from './status.ts';

/** Most deletions are over before this, and need no status. */
const STUCK_AFTER_MS = 2000;

function typeOf({ discovery }: ChildContext, { child: { identity } }: ChildState) {
  return discovery.catalog.kinds.find(
    (type) => type.kind === identity?.kind && groupOf(type.apiVersion) === identity.group,
  );
}

/** Takes our reference off the resource, going by a live read. Returns whether there was one. */
export async function orphanResource(context: ChildContext, state: ChildState): Promise<boolean> {
  const { identity, meta } = state.child;
  if (!identity) return false;
  const type = typeOf(context, state);
  if (!type) {
    // The resource may be there all the same, and would go once its API is back.
    const api = unavailableApiOf(context.discovery.catalog, identity);
    if (api) throw new ApiError(`the API ${api} does not answer: check its APIService`, 503);
    return false;
  }
  const live = await find(context.client, type, identity);
  if (!live || !isOwnedBy(readMeta(live), meta.uid)) return false;
  await detachResource(context, state, type, readMeta(live));
  return true;
}

const NOT_COLLECTED =
  'the garbage collector has not deleted the resource: if this lasts, look for a refusal in the log of kube-controller-manager';

/** Says in the child's status what its resource's deletion waits for. */
async function reportIfStuck(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { child } = state;
  const waitMs = (state.deletingSince ??= performance.now()) + STUCK_AFTER_MS - performance.now();
  if (waitMs > 0) return againAfter([waitMs], 'background');
  const type = typeOf(context, state);
  const resource = type && child.identity && context.watches.use(child.key, type).get(keyOf(child.identity));
  if (!resource || !isOwnedBy(resource.meta, child.meta.uid)) return IDLE;
  if (!hasFinalizer(child.meta, 'foregroundDeletion')) return IDLE;
  const problem = resource.meta.deletionTimestamp
    ? deletionPending(resource.meta)
    : new Problem('DeletionPending', NOT_COLLECTED, 'waiting');
  await writeStatus(context, state, statusFor(state, { state: 'problem', problem }, false));
  return IDLE;
}

export async function finalize(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { child, fence } = state;
  if (!isFenced(child)) {
    if (!hasFinalizer(child.meta, 'orphan')) return reportIfStuck(context, state);
    // The delete does not wait for this. It helps a collector that is down, or has not seen the reference yet.
    await orphanResource(context, state);
    state.hasAttached = false;
    return IDLE;
  }
  const deletion = context.caches.deletions.of(child.meta.uid);
  // The answer to a write showed the deletion ahead of the watch, which alone can tell its kind.
  if (!deletion) return againAfter([100]);

  if (deletion !== 'cascade') {
    if (fence.unsettledMs() > 0) return againAfter([fence.unsettledMs()]);
    if ((await orphanResource(context, state)) && deletion === 'unknown') {
      const message =
        'Kept the resource: its child was deleted while the controller was not watching, so it may have been an orphan delete';
      context.log.warn(message, fieldsOf(context, child));
      context.events.record(child, 'Warning', 'DependentsKept', message);
    }
    state.hasAttached = false;
  }
  await fence.lift(child);
  return IDLE;
}
