// Decides whether a child's resource needs any request, and keeps the record of how the last one went.
import { Label } from '../../api/v1alpha1/keys.ts';
import type { Health } from '../../internal/health/health.ts';
import { at, stringAt, type JsonObject } from '../../internal/json.ts';
import { hasCode, isPassing } from '../../internal/kube/errors.ts';
import { isOwnedBy, keyOf } from '../../internal/kube/meta.ts';
import { detach } from '../detach.ts';
import { ownerOf, type Track } from '../model.ts';
import { ignoresType } from '../scope.ts';
import { checkClaim, claimedAccount, impersonating } from './accounts.ts';
import { announceSuccess } from './announce.ts';
import { converge } from './converge.ts';
import { fightDelay, noteRevert } from './drift.ts';
import { Problem } from './problem.ts';
import { type Resource } from './resource.ts';
import type { Attempt, ChildContext, ChildState } from './state.ts';
import { expires, readTarget } from './target.ts';
import { fail, refuse, stillFailing, type Unsynced } from './trouble.ts';
import { isLinked, isProtected, isUnchanged, isVerified, recordOf, valuesPair } from './verify.ts';

export type Synced = { state: 'in sync'; health: Health; wrote: boolean } | Unsynced;

const SILENT: Synced = { state: 'silent' };
const UNSEEN_END: Health = {
  state: 'Healthy',
  message: 'it ended and was removed while the controller was not watching',
};

/** All that an attempt's outcome depends on, as far as the caches show. */
function inputOf({ state, track, target, account }: Attempt, resource: Resource | undefined): string {
  const { meta, fingerprint, valuesDigest } = resource ?? {};
  // Drift that was left alone is in fields that are no longer ours, so any change to the content may end it.
  const content = track?.spec.driftPolicy === 'Report' && [
    meta?.generation || meta?.resourceVersion,
    meta?.labels,
    meta?.annotations,
  ];
  const going = [meta?.deletionTimestamp, meta?.deletionTimestamp && meta.finalizers];
  return JSON.stringify([
    state.child.meta.generation,
    target.lacksValues,
    account,
    meta?.uid,
    fingerprint,
    valuesDigest,
    going,
    content,
  ]);
}

function endedJob(end: Health): Synced {
  if (end.state !== 'Failed') return { state: 'in sync', health: end, wrote: false };
  const message = `the Job failed (${end.message}) and was removed: it runs again when its manifest changes`;
  return { state: 'problem', problem: new Problem('JobFailed', message) };
}

function record(attempt: Attempt, object: JsonObject): Resource {
  const { state, target, watch } = attempt;
  const label = (holder: JsonObject) => stringAt(holder, 'metadata', 'labels', Label.managedBy);
  const resource = label(object) === label(target.object) ? watch.remember(object) : undefined;
  // Without this, a webhook that removes either would have the resource written again and again.
  if (!resource || !isLinked(attempt, resource)) {
    const message = `a webhook changes the resource's owner reference or its label ${Label.managedBy}: exempt them`;
    throw new Problem('ErrorAddingOwnerReference', message);
  }
  if (!isUnchanged(attempt)) state.reverts = undefined;
  state.applied = recordOf(attempt, resource);
  state.valuesVerified = valuesPair(target, resource);
  state.jobEnd = resource.result;
  return resource;
}

async function write(attempt: Attempt, cached: Resource | undefined): Promise<Synced> {
  const { context, state, target } = attempt;
  const input = inputOf(attempt, cached);
  const failing = stillFailing(state, input);
  if (failing) return failing;
  const began = performance.now();
  const wasSuspect = state.suspect;
  state.suspect = false;
  try {
    const done = await converge(attempt, cached !== undefined);
    if (done.action === 'expire') return endedJob((state.jobEnd = UNSEEN_END));
    const { health } = record(attempt, done.object);
    if (done.action === 'revert') noteRevert(state, done.drift);
    if (done.action !== 'verify') context.onApplied(target);
    announceSuccess(attempt, done, began);
    return { state: 'in sync', health, wrote: true };
  } catch (error) {
    state.suspect ||= wasSuspect;
    return fail(context, state, input, error);
  }
}

/** This comes before all else: a suspended track or a broken manifest must not leave a protected resource owned. */
async function releaseIfProtected(
  attempt: Attempt,
  cached: Resource | undefined,
): Promise<Resource | undefined> {
  const { context, state, target, watch } = attempt;
  const { uid } = state.child.meta;
  if (!cached || !isProtected(target, cached) || !isOwnedBy(cached.meta, uid)) return cached;
  const writer = impersonating(context.client, state.applied ? state.applied.account : attempt.account);
  const object = await detach(writer, target.type, cached.meta, uid);
  return object ? watch.remember(object) : cached;
}

/** With its track not in the cache, a child is either ahead of that watch or about to be collected. */
function isPaused({ context, state, track }: Attempt): boolean {
  const owner = ownerOf(state.child);
  return track?.spec.suspend === true || (owner !== undefined && context.caches.inventory.isGone(owner));
}

async function syncTarget(attempt: Attempt, proven: boolean): Promise<Synced> {
  const { context, state, track, target, watch } = attempt;
  if (!watch.synced || (watch.failure && !isPassing(watch.failure))) {
    if (!watch.failure) return SILENT;
    const nature = isPassing(watch.failure) || hasCode(watch.failure, 404) ? 'passing' : 'lasting';
    return refuse(
      context,
      state,
      new Problem(
        'ErrorWatchingChild',
        `cannot watch ${target.type.plural}: ${watch.failure.message}`,
        nature,
      ),
    );
  }
  const cached = await releaseIfProtected(attempt, watch.get(keyOf(target.identity)));
  if (isPaused(attempt)) return SILENT;

  if (cached?.meta.uid === state.applied?.uid && cached?.result) state.jobEnd = cached.result;
  if (cached && isVerified(attempt, cached)) {
    state.applied = recordOf(attempt, cached);
    return { state: 'in sync', health: cached.health, wrote: false };
  }
  const going = !cached || cached.meta.deletionTimestamp !== undefined;
  if (going && expires(target) && isUnchanged(attempt) && typeof state.jobEnd === 'object')
    return endedJob(state.jobEnd);

  try {
    checkClaim(
      context.scope,
      state.child,
      track,
      proven || (isUnchanged(attempt) && state.applied?.account === attempt.account),
    );
    if (target.lacksValues)
      throw new Problem(
        'WaitingForTrack',
        'the Secret is left as it is until its track has read the values from Git',
        'waiting',
      );
  } catch (error) {
    return refuse(context, state, error);
  }
  const fight = isUnchanged(attempt) ? fightDelay(state) : undefined;
  if (!fight) return write(attempt, cached);
  return { ...refuse(context, state, fight.problem), retryMs: fight.ms };
}

export async function sync(
  context: ChildContext,
  state: ChildState,
  track: Track | undefined,
): Promise<Synced> {
  const { child } = state;
  const { client, declarations, discovery, scope, watches } = context;
  const declaration = declarations.behind(child);
  let target;
  try {
    target = readTarget(child, declaration, discovery.catalog, scope.shard);
  } catch (error) {
    watches.release(child.key);
    return refuse(context, state, error);
  }
  if (ignoresType(scope, target.type)) return SILENT;
  if (at(target.object, 'spec', 'replicas') !== undefined) context.watchAutoscalers();

  const account = claimedAccount(scope, child);
  const watch = watches.use(child.key, target.type);
  const attempt = { context, state, track, target, watch, account, writer: impersonating(client, account) };
  const synced = await syncTarget(attempt, declaration !== undefined);
  if (synced.state === 'in sync') state.trouble = undefined;
  return synced;
}
