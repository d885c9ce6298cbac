// The requests that make a resource match its child, for when the caches cannot show that it does.
import type { Drift } from '../../../api/v1alpha1/child.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { controllerOf, isOwnedBy, readMeta, type Meta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { changedFields, changedLinks } from '../../core/resource/compare.ts';
import { deletionDrift, driftOf, leaveDrift } from '../drift/drift.ts';
import { driftedFields } from '../drift/drifted-fields.ts';
import { hasRun } from '../observe/jobs.ts';
import { Problem } from '../../core/resource/problem.ts';
import { deleteToRecreate } from './recreate.ts';
import { createOrFind, link } from './requests.ts';
import { readResource } from '../../core/resource/resource.ts';
import type { Attempt } from '../state.ts';
import { step } from './step.ts';
import { update } from './update.ts';
import { isProtected, isUnchanged } from '../observe/verify.ts';

/** A busy object may change between the read and the write. */
const CONFLICT_ATTEMPTS = 3;

export type Converged =
  | { action: 'create' | 'recreate' | 'adopt' | 'update' | 'verify'; object: JsonObject }
  /** To relink is to put back our label or reference alone. */
  | { action: 'revert' | 'relink'; object: JsonObject; drift: Drift }
  /** A Job that ended and was removed. */
  | { action: 'expire' };

const reportsOnly = (attempt: Attempt) =>
  attempt.track?.spec.driftPolicy === 'Report' && isUnchanged(attempt);

/** @param cached Whether the watch shows the resource. */
export async function converge(attempt: Attempt, cached: boolean): Promise<Converged> {
  const { context, state, account } = attempt;
  if (account) await step(attempt, 'ErrorImpersonating', context.accounts.require(account));
  for (let tries = 1; ; tries++) {
    try {
      return await convergeOnce(attempt, cached || state.applied !== undefined || tries > 1);
    } catch (error) {
      const conflict = error instanceof Problem && hasCode(error.cause, 409);
      if (!conflict || tries === CONFLICT_ATTEMPTS) throw error;
    }
  }
}

/** @param known Whether the resource was ever seen. One that was not is created with no read first. */
async function convergeOnce(attempt: Attempt, known: boolean): Promise<Converged> {
  const { context, state, target } = attempt;
  const existing = (live: JsonObject) => step(attempt, 'ErrorUpdatingChild', convergeExisting(attempt, live));
  if (known) {
    const live = await step(attempt, 'ErrorGettingChild', find(context.client, target.type, target.identity));
    if (live) return existing(live);
    if (hasRun(attempt)) return { action: 'expire' };
    // The resource may be gone because the child is going, which the cache may not show yet.
    await state.fence.confirm(state.child);
    if (reportsOnly(attempt)) throw leaveDrift(state, deletionDrift());
  }
  const { created, object } = await step(attempt, 'ErrorCreatingChild', createOrFind(attempt));
  if (!created) return existing(object);
  return isUnchanged(attempt)
    ? { action: 'revert', object, drift: deletionDrift() }
    : { action: 'create', object };
}

async function convergeExisting(attempt: Attempt, live: JsonObject): Promise<Converged> {
  const { state, target } = attempt;
  const resource = readResource(live);
  checkAvailable(attempt, resource.meta);
  const owned = !isProtected(target, resource);
  if (target.strategy === 'never') return outcome(attempt, live, await link(attempt, live, owned));
  if (reportsOnly(attempt)) await reportDrift(attempt, live, owned);

  // An apply cannot take off a reference that another field manager put on.
  const mustRelease = !owned && isOwnedBy(resource.meta, state.child.meta.uid);
  const start = mustRelease ? await link(attempt, live, false) : live;
  const object = await update(attempt, start, owned).catch((refusal: unknown) =>
    recreate(attempt, start, refusal),
  );
  return outcome(attempt, live, object);
}

export function deletionPending({ finalizers = [] }: Meta): Problem {
  const holders = finalizers.length > 0 ? `, and waits for the finalizers ${finalizers.join(', ')}` : '';
  return new Problem('DeletionPending', `the resource is being deleted${holders}`, 'waiting');
}

/** Throws unless the resource is here to stay, and has no other controller. */
function checkAvailable({ state: { child } }: Attempt, meta: Meta): void {
  if (meta.deletionTimestamp) throw deletionPending(meta);
  const other = controllerOf(meta);
  if (!other || other.uid === child.meta.uid) return;
  if (other.kind === child.kind && other.name === child.meta.name) {
    const message = 'waiting for the garbage collector to finish with the previous child of this name';
    throw new Problem('DeletionPending', message, 'waiting');
  }
  const message = `the resource is controlled by ${other.kind} ${other.name}: remove it from Git, or from that owner`;
  throw new Problem('ErrorAddingOwnerReference', message);
}

/** Throws if there is drift. The label and reference are kept all the same: watching and pruning need them. */
async function reportDrift(attempt: Attempt, live: JsonObject, owned: boolean): Promise<void> {
  const fields = await driftedFields(attempt, live, owned);
  if (fields.length === 0) return;
  attempt.watch.remember(await link(attempt, live, owned));
  throw leaveDrift(attempt.state, driftOf(live, fields));
}

async function recreate(attempt: Attempt, live: JsonObject, refusal: unknown): Promise<JsonObject> {
  await deleteToRecreate(attempt, live, refusal);
  const { created, object } = await createOrFind(attempt);
  if (!created) throw deletionPending(readMeta(object));
  return object;
}

/** Names what the step from `live` to `object` was. While the manifest is unchanged, any change undoes drift. */
function outcome(attempt: Attempt, live: JsonObject, object: JsonObject): Converged {
  const { applied, child } = attempt.state;
  const fields = changedFields(live, object);
  if (isUnchanged(attempt)) {
    if (fields.length > 0) return { action: 'revert', object, drift: driftOf(live, fields) };
    const links = changedLinks(live, object);
    if (links.length > 0) return { action: 'relink', object, drift: driftOf(live, links) };
  }
  if (readMeta(object).uid !== readMeta(live).uid) return { action: 'recreate', object };
  if (!applied && !isOwnedBy(readMeta(live), child.meta.uid)) return { action: 'adopt', object };
  return { action: fields.length > 0 ? 'update' : 'verify', object };
}
