// The requests that make a resource match its child, for when the caches cannot show that it does.
import type { Drift } from '../../api/v1alpha1/child.ts';
import { type JsonObject } from '../../internal/json.ts';
import { abridge, ApiError, hasCode, isPassing } from '../../internal/kube/errors.ts';
import { controllerOf, isOwnedBy, type Meta } from '../../internal/kube/meta.ts';
import { find } from '../../internal/kube/objects.ts';
import { groupKind, SECRET } from '../identity.ts';
import { changedFields } from './compare.ts';
import { driftOf, leaveDrift } from './drift.ts';
import { Problem } from './problem.ts';
import { deleteToRecreate } from './recreate.ts';
import { redact } from './redact.ts';
import { createOrFind, link } from './requests.ts';
import { readResource } from './resource.ts';
import type { Attempt } from './state.ts';
import { expires } from './target.ts';
import { driftedFields, update } from './update.ts';
import { isProtected, isUnchanged } from './verify.ts';

/** A busy object may change between the read and the write. */
const CONFLICT_ATTEMPTS = 3;

export type Converged =
  | { action: 'create' | 'recreate' | 'adopt' | 'update' | 'verify'; object: JsonObject }
  | { action: 'revert'; object: JsonObject; drift: Drift }
  /** A Job that ended and was removed. */
  | { action: 'expire' };

const reportsOnly = (attempt: Attempt) =>
  attempt.track?.spec.driftPolicy === 'Report' && isUnchanged(attempt);

export function deletionPending({ finalizers = [] }: Meta): Problem {
  const holders = finalizers.length > 0 ? `, and waits for the finalizers ${finalizers.join(', ')}` : '';
  return new Problem('DeletionPending', `the resource is being deleted${holders}`, 'waiting');
}

function checkController({ state: { child } }: Attempt, meta: Meta): void {
  const other = controllerOf(meta);
  if (!other || other.uid === child.meta.uid) return;
  if (other.kind === child.kind && other.name === child.meta.name) {
    throw new Problem(
      'DeletionPending',
      'waiting for the garbage collector to finish with the previous child of this name',
      'waiting',
    );
  }
  throw new Problem(
    'ErrorAddingOwnerReference',
    `the resource is controlled by ${other.kind} ${other.name}: remove it from Git, or from that owner`,
  );
}

/** Gives a failed request the reason of its step, and words that are safe to show. */
async function step<T>({ target }: Attempt, reason: Problem['reason'], work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message =
      groupKind(target.identity) === SECRET ? redact(error.message, target.object) : error.message;
    const terminating = error.causes.some((cause) => cause.reason === 'NamespaceTerminating');
    const problem = new Problem(
      reason,
      abridge(message),
      isPassing(error) || terminating ? 'passing' : 'lasting',
    );
    throw Object.assign(problem, { cause: error });
  }
}

async function convergeExisting(attempt: Attempt, live: JsonObject): Promise<Converged> {
  const { state, target } = attempt;
  const resource = readResource(live);
  if (resource.meta.deletionTimestamp) throw deletionPending(resource.meta);
  checkController(attempt, resource.meta);
  const owned = !isProtected(target, resource);
  const adopting = !state.applied && !isOwnedBy(resource.meta, state.child.meta.uid);

  if (target.strategy === 'never')
    return { action: adopting ? 'adopt' : 'verify', object: await link(attempt, live, owned) };
  if (reportsOnly(attempt)) {
    const fields = await driftedFields(attempt, live, owned);
    if (fields.length > 0) {
      attempt.watch.remember(await link(attempt, live, owned));
      throw leaveDrift(state, driftOf(live, fields, false));
    }
  }

  // An apply cannot take off a reference that another field manager put on.
  const start =
    !owned && isOwnedBy(resource.meta, state.child.meta.uid) ? await link(attempt, live, false) : live;
  const object = await update(attempt, start, owned).catch((refusal: unknown) =>
    deleteToRecreate(attempt, start, refusal),
  );
  if (!object) {
    const replacement = await createOrFind(attempt);
    if (!replacement.created) throw deletionPending(readResource(replacement.object).meta);
    return { action: 'recreate', object: replacement.object };
  }
  const fields = changedFields(live, object);
  if (adopting || fields.length === 0) return { action: adopting ? 'adopt' : 'verify', object };
  return isUnchanged(attempt)
    ? { action: 'revert', object, drift: driftOf(live, fields, true) }
    : { action: 'update', object };
}

async function convergeOnce(attempt: Attempt, cached: boolean): Promise<Converged> {
  const { context, state, target } = attempt;
  const known = cached || state.applied !== undefined;
  let live = known
    ? await step(attempt, 'ErrorGettingChild', find(context.client, target.type, target.identity))
    : undefined;
  if (!live) {
    // With no witness of its end, a Job that is gone is taken to have run. Running it twice is the greater harm.
    if (expires(target) && isUnchanged(attempt) && state.jobEnd !== 'interrupted')
      return { action: 'expire' };
    // The resource may be gone because the child is going, which the cache may not show yet.
    if (known) await state.fence.confirm(state.child);
    if (reportsOnly(attempt)) throw leaveDrift(state, driftOf(undefined, [], false));
    const { created, object } = await step(attempt, 'ErrorCreatingChild', createOrFind(attempt));
    if (created && isUnchanged(attempt))
      return { action: 'revert', object, drift: driftOf(undefined, [], true) };
    if (created) return { action: 'create', object };
    live = object;
  }
  return step(attempt, 'ErrorUpdatingChild', convergeExisting(attempt, live));
}

export async function converge(attempt: Attempt, cached: boolean): Promise<Converged> {
  if (attempt.account)
    await step(attempt, 'ErrorImpersonating', attempt.context.accounts.require(attempt.account));
  for (let tries = 1; ; tries++) {
    try {
      return await convergeOnce(attempt, cached || tries > 1);
    } catch (error) {
      if (tries === CONFLICT_ATTEMPTS || !(error instanceof Problem) || !hasCode(error.cause, 409))
        throw error;
    }
  }
}
