// Decides from the caches whether a child's resource needs any request.
import {
  checkAccountAllowed,
  handedTo,
  ownerOf,
  Problem,
  type Resource,
  type SyncOutcome,
} from '../engine/index.ts';
import { isHook } from './apply/hook.ts';
import type { Attempt } from './context.ts';
import { expiredJob } from './observe/jobs.ts';
import { isUnchanged, isVerified, reportsOnly } from './observe/verify.ts';

export type Decision =
  /** The caches give the outcome. */
  | { next: 'nothing'; outcome: SyncOutcome }
  | { next: 'note in sync'; resource: Resource }
  | { next: 'hold back'; problem: Problem; retryMs: number }
  | { next: 'apply' | 'run hook' };

/** It throws a Problem where the child may not be applied. */
export function decide(attempt: Attempt): Decision {
  const { cached, state } = attempt;
  if (isPaused(attempt)) return { next: 'nothing', outcome: { state: 'silent' } };
  if (isHook(attempt)) {
    if (!isUnchanged(attempt)) checkMayWrite(attempt);
    return { next: 'run hook' };
  }
  const expired = expiredJob(attempt);
  if (expired) return { next: 'nothing', outcome: expired };
  if (cached && isVerified(attempt, cached)) return { next: 'note in sync', resource: cached };
  const { context, track } = attempt;
  if (track && isUnchanged(attempt) && context.resumptions.isBehind(track))
    return { next: 'nothing', outcome: { state: 'silent' } };
  checkMayWrite(attempt);
  const fight = isUnchanged(attempt) && !reportsOnly(attempt) ? state.drift.fights?.delay(cached) : undefined;
  return fight ? { next: 'hold back', problem: fight.problem, retryMs: fight.ms } : { next: 'apply' };
}

/** With its track not in the cache, a child is either ahead of that watch or about to be collected. */
function isPaused({ context, state, track }: Attempt): boolean {
  const owner = ownerOf(state.child);
  // A suspended track adopts nothing, and may have been handed the objects of the one that it replaces.
  const holder = track ?? context.caches.inventory.trackWithUid(handedTo(state.child));
  return holder?.spec.suspend === true || (owner !== undefined && context.caches.inventory.isGone(owner));
}

function checkMayWrite(attempt: Attempt): void {
  const { context, state, track, target, declared, account } = attempt;
  const appliedBefore = isUnchanged(attempt) && state.record.applied?.account === account;
  if (track && !declared && (target.lacksValues || !appliedBefore)) context.declarations.ask(track);
  checkAccountAllowed(context.scope, state.child, track, declared || appliedBefore);
  if (target.lacksValues) {
    const message = 'the Secret is left as it is until its track has read the values from Git';
    throw new Problem('WaitingForTrack', message, 'waiting');
  }
}
