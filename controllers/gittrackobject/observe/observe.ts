// Decides from the caches whether a child's resource needs any request.
import type { Health } from '../../../internal/health/health.ts';
import { hasCode, isTransient } from '../../../internal/kube/errors.ts';
import { isOwnedBy, keyOf } from '../../../internal/kube/meta.ts';
import { waitMs } from '../../shared/failure.ts';
import { ownerOf, type Track } from '../../core/model/model.ts';
import { ignoresType } from '../../core/model/scope.ts';
import { checkClaim, claimedAccount, detachResource, impersonating } from '../apply/accounts.ts';
import { expiredJob } from './jobs.ts';
import { Problem } from '../../core/resource/problem.ts';
import type { Resource } from '../../core/resource/resource.ts';
import { step } from '../apply/step.ts';
import type { Attempt, ChildContext, ChildState } from '../state.ts';
import { readTarget } from '../../core/resource/target.ts';
import { refuse, type Unsynced } from '../trouble.ts';
import { isProtected, isUnchanged, isVerified, recordOf } from './verify.ts';
import { write } from '../apply/write.ts';

export type Synced = { state: 'in sync'; health: Health; wrote: boolean } | Unsynced;

const RELEASE_REASON = 'ErrorRemovingOwnerReference';

const SILENT: Synced = { state: 'silent' };

export async function sync(
  context: ChildContext,
  state: ChildState,
  track: Track | undefined,
): Promise<Synced> {
  try {
    const attempt = prepare(context, state, track);
    const synced = attempt ? await syncResource(attempt) : SILENT;
    return synced.state === 'in sync' ? endTrouble(state, synced) : synced;
  } catch (error) {
    return refuse(context, state, error);
  }
}

/** Each step answers, throws a Problem, or leaves it to the next. Only the last sends the manifest. */
async function syncResource(attempt: Attempt): Promise<Synced> {
  if (!isWatching(attempt)) return SILENT;
  const cached = await releaseIfProtected(attempt, attempt.watch.get(keyOf(attempt.target.identity)));
  if (isPaused(attempt)) return SILENT;
  const atRest = expiredJob(attempt, cached) ?? stillInSync(attempt, cached);
  if (atRest) return atRest;
  checkMayWrite(attempt);
  return holdBackInFight(attempt, cached) ?? write(attempt, cached);
}

/** Undefined for a kind that the controller is told to ignore. */
function prepare(context: ChildContext, state: ChildState, track: Track | undefined): Attempt | undefined {
  const { child } = state;
  const { client, declarations, discovery, scope, watches } = context;
  const declaration = declarations.behind(child);
  let target;
  try {
    target = readTarget(child, declaration, discovery.catalog, scope.shard);
  } catch (error) {
    watches.release(child.key);
    throw error;
  }
  if (ignoresType(scope, target.type)) return undefined;
  const account = claimedAccount(scope, child);
  const watch = watches.use(child.key, target.type);
  const writer = impersonating(client, account);
  return { context, state, track, target, declared: declaration !== undefined, watch, account, writer };
}

/** A filled cache serves through a transient fault of its watch. */
function isWatching({ watch: { synced, failure }, target }: Attempt): boolean {
  if (!failure || (synced && isTransient(failure))) return synced;
  const nature = isTransient(failure) || hasCode(failure, 404) ? 'transient' : 'permanent';
  throw new Problem('ErrorWatchingChild', `cannot watch ${target.type.plural}: ${failure.message}`, nature);
}

/** This comes before all else: a suspended track or a broken manifest must not leave a protected resource owned. */
async function releaseIfProtected(
  attempt: Attempt,
  cached: Resource | undefined,
): Promise<Resource | undefined> {
  const { context, state, target, watch } = attempt;
  const { uid } = state.child.meta;
  if (!cached || !isProtected(target, cached) || !isOwnedBy(cached.meta, uid)) return cached;
  // A refusal is not sent again at each pass, but at its time to retry.
  const { trouble } = state;
  if (trouble?.problem.reason === RELEASE_REASON && waitMs(trouble.failure, trouble.failure.input) > 0)
    throw trouble.problem;
  const object = await step(
    attempt,
    RELEASE_REASON,
    detachResource(context, state, target.type, cached.meta),
  );
  return object ? watch.remember(object) : cached;
}

/** With its track not in the cache, a child is either ahead of that watch or about to be collected. */
function isPaused({ context, state, track }: Attempt): boolean {
  const owner = ownerOf(state.child);
  return track?.spec.suspend === true || (owner !== undefined && context.caches.inventory.isGone(owner));
}

function stillInSync(attempt: Attempt, cached: Resource | undefined): Synced | undefined {
  if (!cached || !isVerified(attempt, cached)) return undefined;
  attempt.state.applied = recordOf(attempt, cached);
  return { state: 'in sync', health: cached.health, wrote: false };
}

function checkMayWrite(attempt: Attempt): void {
  const { context, state, track, target, declared, account } = attempt;
  const appliedBefore = isUnchanged(attempt) && state.applied?.account === account;
  checkClaim(context.scope, state.child, track, declared || appliedBefore);
  if (target.lacksValues) {
    const message = 'the Secret is left as it is until its track has read the values from Git';
    throw new Problem('WaitingForTrack', message, 'waiting');
  }
}

function holdBackInFight(attempt: Attempt, cached: Resource | undefined): Synced | undefined {
  const { context, state, track } = attempt;
  const reverts = isUnchanged(attempt) && track?.spec.driftPolicy !== 'Report';
  const fight = reverts ? state.fights?.delay(cached) : undefined;
  return fight && { ...refuse(context, state, fight.problem), retryMs: fight.ms };
}

/** A fight stays reported for a moment after each revert, or status, log and events would flap with every round. */
function endTrouble(state: ChildState, synced: Synced): Synced {
  const problem = state.trouble?.problem;
  const retryMs = state.fights?.unsettledMs();
  if (problem?.reason === 'FieldContested' && retryMs) return { state: 'problem', problem, retryMs };
  state.trouble = undefined;
  return synced;
}
