import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { detach } from '../shared/detach.ts';
import type { Inventory } from '../core/model/inventory.ts';
import { mayOwn, ownerOf, type Child, type TrackRef } from '../core/model/model.ts';
import { againAfter, IDLE, type Outcome } from '../shared/work-loop.ts';
import { fieldsOf } from './announce.ts';
import { finalize } from './finalize.ts';
import { isJob } from '../core/resource/resource.ts';
import type { ChildContext, ChildState } from './state.ts';
import { isWritten, statusFor, writeStatus } from './status.ts';
import { sync } from './observe/observe.ts';

export async function reconcile(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { inventory } = context.caches;
  if (state.child.meta.deletionTimestamp) return finalize(context, state);
  const invalid = invalidOwnerOf(state.child, inventory);
  if (invalid) return removeInvalidOwner(context, state.child, invalid);

  const track = inventory.trackOf(state.child);
  const synced = await sync(context, state, track);
  if (synced.state !== 'silent') {
    const status = statusFor(state, synced, track?.spec.wait ?? false);
    // Other children's resources go before this one's status. A Job's cannot wait: it is what stops a second run.
    const mayWait = synced.state === 'in sync' && synced.wrote && !isJob(state.child.identity);
    state.statusDeferred =
      mayWait && !state.statusDeferred && !isWritten(state, status) && context.hasBacklog();
    if (state.statusDeferred) return againAfter([0], 'background');
    await writeStatus(context, state, status);
  }
  const fenceMs = await state.fence.liftWhenDue(state.child);
  return againAfter([fenceMs, synced.state === 'in sync' ? undefined : synced.retryMs], 'background');
}

/** Faros let a GitTrack own children outside its namespace. The collector takes such an owner for gone. */
function invalidOwnerOf(child: Child, inventory: Inventory): TrackRef | undefined {
  const owner = ownerOf(child);
  if (owner?.kind !== 'GitTrack') return undefined;
  const track = inventory.trackWithUid(owner.uid);
  return child.meta.namespace === undefined || (track && !mayOwn(track, child.meta.namespace))
    ? owner
    : undefined;
}

async function removeInvalidOwner(context: ChildContext, child: Child, owner: TrackRef): Promise<Outcome> {
  const written = await detach(context.client, KINDS[child.kind], child.meta, owner.uid);
  if (!written) return IDLE;
  context.caches.remember(child.kind, written);
  const message = `Removed an invalid owner reference to the GitTrack ${owner.name} of another namespace, which could have had the object deleted. Declare it in a ClusterGitTrack`;
  context.log.warn(message, fieldsOf(context, child));
  context.events.record(child, 'Warning', 'InvalidOwnerReference', message);
  return IDLE;
}
