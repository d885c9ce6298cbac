// The end of a child. Its resource is never written again, except to keep it from the collector.
import { groupOf, isOwnedBy, keyOf, readMeta } from '../../internal/kube/meta.ts';
import { find } from '../../internal/kube/objects.ts';
import { detach } from '../detach.ts';
import { isFenced } from '../fence.ts';
import { againAfter, IDLE, type Outcome } from '../work-loop.ts';
import { claimedAccount, impersonating } from './accounts.ts';
import { fieldsOf } from './announce.ts';
import { deletionPending } from './converge.ts';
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
  const { child, applied } = state;
  const type = typeOf(context, state);
  const live = type && child.identity && (await find(context.client, type, child.identity));
  if (!type || !live || !isOwnedBy(readMeta(live), child.meta.uid)) return false;
  const writer = impersonating(
    context.client,
    applied ? applied.account : claimedAccount(context.scope, child),
  );
  await detach(writer, type, readMeta(live), child.meta.uid);
  return true;
}

/** Says in the child's status what its resource's deletion waits for. */
async function reportIfStuck(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { child } = state;
  const waitMs = (state.deletingSince ??= performance.now()) + STUCK_AFTER_MS - performance.now();
  if (waitMs > 0) return againAfter([waitMs], 'background');
  const type = typeOf(context, state);
  const resource = type && child.identity && context.watches.use(child.key, type).get(keyOf(child.identity));
  if (resource?.meta.deletionTimestamp) {
    await writeStatus(
      context,
      state,
      statusFor(state, { state: 'problem', problem: deletionPending(resource.meta) }, false),
    );
  }
  return IDLE;
}

export async function finalize(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { child, fence } = state;
  if (!isFenced(child)) return reportIfStuck(context, state);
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
