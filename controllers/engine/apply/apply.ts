// The one path from an existing resource to what its manifest declares: for the child reconciler, and for every preview.
import type { JsonObject } from '../../../internal/json.ts';
import { controllerOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import type { Child } from '../model/model.ts';
import { deletionPending, Problem } from '../model/resource/problem.ts';
import { hookReplaces } from './hooks.ts';
import { IgnoredChange, staysHeadless } from './ignored-changes.ts';
import { callsForRecreate, recreate } from './recreate.ts';
import type { Apply } from './requests.ts';
import { update } from './update.ts';

/** Throws unless the resource is here to stay, and has no other controller. */
function checkAvailable(child: Child | undefined, meta: Meta): void {
  if (meta.deletionTimestamp) throw deletionPending(meta);
  const other = controllerOf(meta);
  if (!other || other.uid === child?.meta.uid) return;
  if (other.kind === child?.kind && other.name === child.meta.name) {
    const message = 'waiting for the garbage collector to finish with the previous child of this name';
    throw new Problem('DeletionPending', message, 'waiting');
  }
  const message = `the resource is controlled by ${other.kind} ${other.name}: remove it from Git, or from that owner`;
  throw new Problem('ErrorAddingOwnerReference', message);
}

async function updateInPlace(apply: Apply, live: JsonObject): Promise<JsonObject> {
  if (staysHeadless(apply.target, live)) throw new IgnoredChange(['/spec/clusterIP']);
  return update(apply, live);
}

/**
 * Returns the resource as it is afterwards.
 * @param link Sets our label and owner reference, where no apply is going to.
 */
export async function applyToExisting(
  apply: Apply,
  live: JsonObject,
  link = () => Promise.resolve(live),
): Promise<JsonObject> {
  const { target, child, hook } = apply;
  checkAvailable(child, readMeta(live));
  if (hook) return hookReplaces(apply, live) ? recreate(apply, live) : updateInPlace(apply, live);
  const linked = await link();
  if (target.strategy === 'never') return linked;
  return updateInPlace(apply, linked).catch((refusal: unknown) => {
    if (!callsForRecreate(target, refusal)) throw refusal;
    return recreate(apply, linked);
  });
}
