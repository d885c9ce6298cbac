// One pass over a child: observe, decide, apply, and report.
import { ChildAnnotation } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { type Health, HEALTHY } from '../../internal/health/rule.ts';
import { keyOf } from '../../internal/kube/meta.ts';
import {
  type Child,
  detach,
  innerTrackHealth,
  type Inventory,
  isJob,
  mayOwn,
  newFailure,
  ownerOf,
  type SyncOutcome,
  type Track,
  type TrackRef,
  withoutHiddenValues,
} from '../engine/index.ts';
import { againAfter, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { applyResource } from './apply/apply.ts';
import { finalize } from './apply/finalize.ts';
import { runHook } from './apply/hook.ts';
import { startTimeToLive } from './apply/time-to-live.ts';
import type { Attempt, ChildContext } from './context.ts';
import { decide, type Decision } from './decide.ts';
import { observe, rememberProtectedContent } from './observe/observe.ts';
import type { ChildState } from './state.ts';

export async function reconcile(context: ChildContext, state: ChildState): Promise<Outcome> {
  const { inventory } = context.caches;
  if (state.child.meta.deletionTimestamp) return finalize(context, state);
  if (state.child.meta.annotations?.[ChildAnnotation.deletionApproved]) return awaitDeletion(context, state);
  const invalid = invalidOwnerOf(state.child, inventory);
  if (invalid) return removeInvalidOwner(context, state.child, invalid);

  const track = inventory.trackOf(state.child);
  await state.drift.rememberPolicy(track);
  await rememberProtectedContent(context, state);
  const outcome = await sync(context, state, track).catch((problem: unknown) =>
    state.failures.recordOnce(problem),
  );
  // Other children's resources go before this one's status. A Job's cannot wait: it is what stops a second run.
  const { hook } = state.child.spec;
  const mayWait =
    outcome.state === 'in sync' &&
    outcome.wrote &&
    !isJob(state.child.identity) &&
    !hook &&
    context.hasBacklog();
  const before = state.child.status;
  await state.status.write(outcome, {
    withHealth: hook !== undefined || track?.spec.wait || track?.status.followsHealth,
    mayWait,
  });
  const health = newFailure(before, state.child.status);
  const isToldByTrack = hook !== undefined || (track?.spec.wait && health?.reason === 'HealthTimeout');
  if (health && !isToldByTrack) context.emit({ type: 'ResourceFailed', child: state.child, track, health });
  if (state.status.isDeferred) return againAfter([0], 'background');
  const fenceMs = await state.handle.fence.liftWhenDue(state.child);
  const retryMs = outcome.state === 'in sync' ? undefined : outcome.retryMs;
  return againAfter([fenceMs, retryMs, state.health.takeDelay()], 'background');
}

async function sync(
  context: ChildContext,
  state: ChildState,
  track: Track | undefined,
): Promise<SyncOutcome> {
  const attempt = await observe(context, state, track);
  if (!attempt) return { state: 'silent' };
  const outcome = await withHealth(attempt, await act(attempt, decide(attempt)));
  if (outcome.state !== 'in sync') return outcome;

  // A fight stays reported for a moment after each revert, or status, log and events would flap with every round.
  const { problem } = state.failures;
  const retryMs = state.drift.fights?.unsettledMs();
  if (problem?.reason === 'FieldContested' && retryMs)
    return { state: 'problem', problem, retryMs, health: outcome.health };
  state.failures.clear();
  return outcome;
}

const MISSING: Health = { state: 'Progressing', message: 'it does not exist' };

/** A resource that has drifted, or whose change is refused, has a health too. */
async function withHealth(attempt: Attempt, outcome: SyncOutcome): Promise<SyncOutcome> {
  if (outcome.state === 'silent') return outcome;
  const { context, state, track, target, watch, account, writer } = attempt;
  const resource = watch.get(keyOf(target.identity));
  const isMissing = outcome.state === 'problem' && outcome.problem.reason === 'DriftDetected';
  const live = outcome.health ?? resource?.health ?? (isMissing ? MISSING : undefined);
  if (!live) return outcome;
  const client = async () => {
    if (account) await context.accounts.require(account);
    return writer;
  };
  const seen = {
    child: state.child,
    track,
    applied: state.record.applied,
    resource,
    account,
    client,
    ownClient: context.client,
  };
  const conditions = resource?.trackConditions;
  const health = withoutHiddenValues(state.child, conditions ? live : await state.health.follow(seen, live));
  const forTrack = conditions ? innerTrackHealth({ conditions }) : state.health.isIdle ? HEALTHY : health;
  context.liveHealths.note(state.child, forTrack);
  return { ...outcome, health };
}

async function act(attempt: Attempt, decision: Decision): Promise<SyncOutcome> {
  const { state, target, account } = attempt;
  switch (decision.next) {
    case 'nothing':
      return decision.outcome;
    case 'note in sync':
      state.record.noteInSync(target, account, decision.resource);
      await startTimeToLive(attempt);
      return { state: 'in sync', health: decision.resource.health, wrote: false };
    case 'hold back':
      state.failures.recordOnce(decision.problem);
      return { state: 'problem', problem: decision.problem, retryMs: decision.retryMs };
    case 'run hook':
      return runHook(attempt);
    case 'apply':
      return applyResource(attempt);
  }
}

/** The resource has its reference for an approved deletion. If that does not come, its data is guarded again. */
async function awaitDeletion(
  { caches }: ChildContext,
  { child, attachment, handle }: ChildState,
): Promise<Outcome> {
  const owner = ownerOf(child);
  if (owner && caches.inventory.isGone(owner)) return IDLE;
  const leftMs = attachment.approvalLeftMs();
  if (leftMs > 0) return againAfter([leftMs], 'background');
  await handle.annotate(ChildAnnotation.deletionApproved, null);
  attachment.noteApprovalEnded();
  return againAfter([0]);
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
  context.emit({ type: 'InvalidOwnerRemoved', child, track: undefined, owner });
  return IDLE;
}
