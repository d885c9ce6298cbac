// Carries out one phase of a plan. One child's failure is recorded, and holds up no other.
import { FENCE_FINALIZER } from '../../../api/v1alpha1/keys.ts';
import { hasCode, isStale, isTransient } from '../../../internal/kube/errors.ts';
import { instant, instantIn, msSince, secondsSince } from '../../../internal/runtime/clock.ts';
import { messageOf } from '../../../internal/text.ts';
import {
  explainRefusal,
  inShard,
  isWebhookTimeout,
  isWrite,
  objectOf,
  type Operation,
  ownerOf,
  type Phase,
  redactRefusal,
  type Track,
  wasLastWrittenBy,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import { OwnerChanged } from '../../shared/loop/fence.ts';
import type { Prepared } from '../source/reader.ts';
import type { TrackContext, TrackState } from '../state.ts';
import { PROGRESS_MS } from '../status/write-status.ts';
import { deleteChild, handOver, setClaim, takeBack, writeChild } from './child-writes.ts';
import { attachData } from './data.ts';
import { requireNoUnseenData, requireNoUnseenProtection } from './live-protection.ts';
import { withNamespace } from './namespaces.ts';
import { requireRight } from './rights.ts';

/** Whether a pass that began with this track may go on writing. */
function isStillCurrent({ caches, scope, stopping }: Context, { key, meta }: Track): boolean {
  const now = caches.inventory.tracks.get(key);
  if (now?.meta.uid !== meta.uid || stopping.aborted) return false;
  return now.meta.generation === meta.generation && !now.meta.deletionTimestamp && inShard(scope, now);
}

const attaches = ({ action }: Operation) => ['create', 'adopt', 'take back'].includes(action);

async function send(
  context: TrackContext,
  { track, handle }: TrackState,
  operation: Operation,
  revision: Prepared,
): Promise<void> {
  switch (operation.action) {
    case 'update':
      return writeChild(context, track, operation, revision);
    case 'adopt':
    case 'create':
      if (operation.action === 'adopt')
        await requireRight(context, track, 'patch', operation.desired.identity);
      return withNamespace(context, track, operation, () =>
        handle.fence.attach(writeChild(context, track, operation, revision)),
      );
    case 'claim':
      return setClaim(context, operation);
    case 'hand over':
      return handOver(context, track, operation);
    case 'take back':
      if (!wasLastWrittenBy(operation.child, track) && operation.child.identity)
        await requireRight(context, track, 'patch', operation.child.identity);
      return handle.fence.attach(takeBack(context, track, operation.child));
    case 'restore':
      return deleteChild(context, operation.child, 'Orphan');
    case 'release':
    case 'clean up':
    case 'prune': {
      const { child } = operation;
      // One that was handed over, and never adopted, has not shown yet that this track may have it.
      if (!ownerOf(child) && child.identity) await requireRight(context, track, 'delete', child.identity);
      if (operation.action === 'release') return deleteChild(context, child, 'Orphan');
      const going = [child, ...operation.deletion.descendants];
      await requireNoUnseenProtection(context, operation.deletion);
      requireNoUnseenData(context, going);
      // The brake has let a prune through, so its data is approved, or under `prune: Always`.
      const [attached = child] = operation.action === 'prune' ? await attachData(context, going) : [];
      return deleteChild(context, attached, 'Foreground');
    }
  }
}

function recordFailure(
  { emit }: Context,
  state: TrackState,
  operation: Operation,
  error: unknown,
  tookMs = 0,
): void {
  const noNamespace = operation.action === 'create' && hasCode(error, 404);
  const terminating =
    hasCode(error, 403) && error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
  const { manifest } = isWrite(operation) ? operation.desired : {};
  const message = explainRefusal(
    manifest?.hidden
      ? redactRefusal(messageOf(error), objectOf(manifest), manifest.hidden)
      : messageOf(error),
  );
  const isConflict = !noNamespace && isStale(error);
  const transient = isConflict || isTransient(error) || terminating;
  const failure = state.failures.record(
    operation,
    { message, transient, timedOut: isWebhookTimeout(error) },
    tookMs,
  );
  emit({ type: 'OperationFailed', track: state.track, operation, failure, isConflict });
}

/** Returns the operations that may go ahead. A refused fence is the failure of all that attach, and is announced once. */
async function behindFence(
  context: Context,
  state: TrackState,
  operations: Operation[],
): Promise<Operation[]> {
  const [first, ...others] = operations.filter(attaches);
  if (!first) return operations;
  try {
    await state.handle.raiseFence();
    return operations;
  } catch (error) {
    if (error instanceof OwnerChanged || (isTransient(error) && !isWebhookTimeout(error))) throw error;
    const message = `cannot put the finalizer ${FENCE_FINALIZER} on the track: ${explainRefusal(messageOf(error))}`;
    recordFailure(context, state, first, new Error(message));
    for (const operation of others) state.failures.record(operation, { message, transient: false }, 0);
    return operations.filter((operation) => !attaches(operation));
  }
}

/** Wraps `report`, so that it runs once in a while, and never twice at once. */
function nowAndThen(report: () => Promise<unknown>): () => Promise<void> {
  let dueAt = instantIn(PROGRESS_MS);
  return async () => {
    if (instant() < dueAt) return;
    dueAt = Infinity;
    // The status at the end of the pass meets any permanent fault, and tells of it.
    await report().catch(() => undefined);
    dueAt = instantIn(PROGRESS_MS);
  };
}

/** Resolves only when no request is in flight. */
export async function executePhase(
  context: TrackContext,
  state: TrackState,
  { name, operations }: Phase,
  revision: Prepared,
  reportProgress: () => Promise<unknown>,
): Promise<void> {
  const removes = !['claim', 'restore', 'hook', 'apply'].includes(name);
  // The cache may not show yet that the track was suspended, given another path, or deleted.
  if (removes) await state.handle.confirm();
  const progress = nowAndThen(reportProgress);

  await context.writeSlots.each(await behindFence(context, state, operations), async (operation) => {
    await context.rightOfWay.give();
    if (!isStillCurrent(context, state.track) || (removes && state.newest.fetches.mayBeBehind)) return;
    const began = instant();
    try {
      await send(context, state, operation, revision);
      state.failures.clear(operation);
      state.announcer.done(operation, revision.commit, secondsSince(began));
    } catch (error) {
      recordFailure(context, state, operation, error, msSince(began));
    }
    if (name === 'apply') await progress();
  });
  if (!isStillCurrent(context, state.track)) throw new OwnerChanged();
}
