// The requests that make a resource match its child, for when the caches cannot show that it does.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import { Label } from '../../../api/v1alpha1/keys.ts';
import { isObject, type JsonObject, stringAt, tryParseJson } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { isOwnedBy, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { instant, msSince, secondsSince, wallClock } from '../../../internal/runtime/clock.ts';
import {
  applyToExisting,
  asProblem,
  changedFields,
  changedLinks,
  deletionDrift,
  driftOf,
  driftPolicyOf,
  hiddenFieldsText,
  isLinked,
  isUnowned,
  Problem,
  readResource,
  type SyncOutcome,
} from '../../engine/index.ts';
import type { Attempt } from '../context.ts';
import { driftedFields } from '../drift/drifted-fields.ts';
import { afterRun, hasRun } from '../observe/jobs.ts';
import { isUnchanged, reportsOnly } from '../observe/verify.ts';
import { requireNoApproval } from './detach.ts';
import { applyOf, createOrFind, link } from './requests.ts';

/** A busy object may change between the read and the write. */
const CONFLICT_ATTEMPTS = 3;

type ApplyResult =
  | { action: 'create' | 'recreate' | 'adopt' | 'update' | 'verify'; object: JsonObject }
  /** To relink is to put back our label or reference alone. */
  | { action: 'revert' | 'relink'; object: JsonObject; drift: Drift }
  /** A Job that ended and was removed. */
  | { action: 'expire' };

export async function applyResource(attempt: Attempt): Promise<SyncOutcome> {
  const { failures, record } = attempt.state;
  const input = inputOf(attempt);
  const active = failures.activeFor(input);
  if (active) return active;
  const began = instant();
  // Set first, so that an autoscaler that goes during the requests still counts.
  record.noteReplicasChecked(true);
  try {
    const result = await applyWithRetries(attempt);
    return result.action === 'expire'
      ? afterRun(record.noteJobExpired())
      : conclude(attempt, result, secondsSince(began));
  } catch (error) {
    record.noteReplicasChecked(false);
    const tookMs = msSince(began);
    return failures.record(
      input,
      await attempt.context.hungWebhooks.nameIn(error, attempt.target, tookMs),
      tookMs,
    );
  }
}

/** All that an attempt's outcome depends on, as far as the caches show. While it stays, so does a failure. */
function inputOf({ state, track, target, account, cached }: Attempt): string {
  const { meta, fingerprint, valuesDigest, pruneMark } = cached ?? {};
  const wanted = [
    state.child.meta.generation,
    target.lacksValues,
    target.protection,
    target.data,
    hiddenFieldsText(target.object),
    account,
  ];
  const live = [meta?.uid, fingerprint, valuesDigest, pruneMark, meta?.ownerReferences];
  const going = [meta?.deletionTimestamp, meta?.deletionTimestamp && meta.finalizers];
  // Drift that was left alone is in fields that are no longer ours, so any change to the content may end it.
  const content = driftPolicyOf(state.child, track) === 'Report' && [
    meta?.generation || meta?.resourceVersion,
    meta?.labels,
    meta?.annotations,
  ];
  return JSON.stringify([wanted, live, going, content]);
}

async function applyWithRetries(attempt: Attempt): Promise<ApplyResult> {
  const { context, state, target, account, cached } = attempt;
  if (account) await context.accounts.require(account).catch(asProblem('ErrorImpersonating', target));
  const copy = copyToUpdate(attempt);
  try {
    if (copy) return await updateExisting(attempt, copy);
  } catch (error) {
    const wasStale = error instanceof Problem && [404, 409].some((code) => hasCode(error.cause, code));
    if (!wasStale) throw error;
  }
  for (let tries = 1; ; tries++) {
    try {
      return await createOrUpdate(
        attempt,
        cached !== undefined || state.record.applied !== undefined || tries > 1,
      );
    } catch (error) {
      const conflict = error instanceof Problem && hasCode(error.cause, 409);
      if (!conflict || tries === CONFLICT_ATTEMPTS) throw error;
    }
  }
}

/** A change in Git needs no read where the watch has the object. Each request names its version, so a stale one is refused. */
function copyToUpdate(attempt: Attempt): JsonObject | undefined {
  const { cached, target } = attempt;
  const mayUse = target.strategy === 'update' && !isUnchanged(attempt) && !cached?.meta.deletionTimestamp;
  const copy = mayUse ? tryParseJson(cached?.copy) : undefined;
  return isObject(copy) ? copy : undefined;
}

async function updateExisting(attempt: Attempt, live: JsonObject): Promise<ApplyResult> {
  const written = applyToExisting(applyOf(attempt, live), live, () => relink(attempt, live));
  return resultOf(attempt, live, await written.catch(asProblem('ErrorUpdatingChild', attempt.target, live)));
}

/** @param known Whether the resource was ever seen. One that was not is created with no read first. */
async function createOrUpdate(attempt: Attempt, known: boolean): Promise<ApplyResult> {
  const { context, state, target } = attempt;

  if (known) {
    const live = await find(context.client, target.type, target.identity).catch(
      asProblem('ErrorGettingChild', target),
    );
    if (live) return updateExisting(attempt, live);
    if (hasRun(attempt)) return { action: 'expire' };
    // The resource may be gone because the child is going, which the cache may not show yet.
    await state.handle.confirm();
    if (reportsOnly(attempt)) throw state.drift.leave(deletionDrift(wallClock()), state.failures.problem);
  }
  const { created, object } = await createOrFind(attempt).catch(asProblem('ErrorCreatingChild', target));
  if (!created) return updateExisting(attempt, object);
  return isUnchanged(attempt)
    ? { action: 'revert', object, drift: deletionDrift(wallClock()) }
    : { action: 'create', object };
}

/** Sets the label and reference where no apply is going to. It throws for drift that is only to be reported. */
async function relink(attempt: Attempt, live: JsonObject): Promise<JsonObject> {
  const { context, state, target } = attempt;
  const resource = readResource(live);
  const owned = !isUnowned(target, resource);
  const mustRelease = !owned && isOwnedBy(resource.meta, state.child.meta.uid);
  if (mustRelease && target.data) await requireNoApproval(context, state.child);
  if (target.strategy === 'never') return link(attempt, live, owned);
  if (reportsOnly(attempt)) await reportDrift(attempt, live, owned);
  // An apply cannot take off a reference that another field manager put on.
  return mustRelease ? link(attempt, live, false) : live;
}

/** Throws if there is drift. The label and reference are kept all the same: watching and pruning need them. */
async function reportDrift(attempt: Attempt, live: JsonObject, owned: boolean): Promise<void> {
  const { state, watch } = attempt;
  const fields = await driftedFields(attempt, live);
  if (fields.length === 0) return;
  watch.remember(await link(attempt, live, owned));
  if (owned) state.record.noteAttached();
  throw state.drift.leave(driftOf(live, fields, wallClock()), state.failures.problem);
}

/** Names what the step from `live` to `object` was. While the manifest is unchanged, any change undoes drift. */
function resultOf(attempt: Attempt, live: JsonObject, object: JsonObject): ApplyResult {
  const { record, child } = attempt.state;
  const fields = changedFields(live, object);
  if (isUnchanged(attempt)) {
    if (fields.length > 0) return { action: 'revert', object, drift: driftOf(live, fields, wallClock()) };
    const links = changedLinks(live, object);
    if (links.length > 0) return { action: 'relink', object, drift: driftOf(live, links, wallClock()) };
  }
  if (readMeta(object).uid !== readMeta(live).uid) return { action: 'recreate', object };
  if (!record.applied && !isOwnedBy(readMeta(live), child.meta.uid)) return { action: 'adopt', object };
  return { action: fields.length > 0 ? 'update' : 'verify', object };
}

/** Records and announces what the requests came to. */
function conclude(
  attempt: Attempt,
  result: Exclude<ApplyResult, { action: 'expire' }>,
  seconds: number,
): SyncOutcome {
  const { context, state, track, target, account, watch, cached } = attempt;
  if ('drift' in result) state.drift.noteUndone(cached, result.drift, result.action);
  const label = (holder: JsonObject) => stringAt(holder, 'metadata', 'labels', Label.managedBy);
  const resource = label(result.object) === label(target.object) ? watch.remember(result.object) : undefined;
  // Without this, a webhook that removes either would have the resource written again and again.
  if (!resource || !isLinked(state.child, target, resource)) {
    const message = `a webhook changes the resource's owner reference or its label ${Label.managedBy}: exempt them`;
    throw new Problem('ErrorAddingOwnerReference', message);
  }
  if (!isUnchanged(attempt)) state.drift.noteNewManifest();
  state.record.noteWritten(target, account, resource);
  if (result.action !== 'verify') context.onApplied(target);

  const about = { child: state.child, track, seconds };
  if (result.action === 'revert') context.emit({ ...about, type: 'DriftReverted', drift: result.drift });
  else context.emit({ ...about, type: 'ResourceApplied', action: result.action });
  return { state: 'in sync', health: resource.health, wrote: true };
}
