// The writes to a resource. Each goes out under the attempt's account, and each attach behind the child's fence.
import { AS_US, ChildAnnotation, Label } from '../../../api/v1alpha1/keys.ts';
import { type JsonObject, stringAt } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { isOwnedBy, type Meta, ownersWithout, readMeta, withMetadata } from '../../../internal/kube/meta.ts';
import { apply, find, patch, remove } from '../../../internal/kube/objects.ts';
import {
  type Apply,
  deletionPending,
  dryRunCreate,
  extendedListFor,
  intentToCreate,
  isAutoscaled,
  isUnowned,
  readResource,
  referenceTo,
  type Requests,
  withholdTimeToLive,
} from '../../engine/index.ts';
import type { Attempt } from '../context.ts';
import { isUnchanged } from '../observe/verify.ts';

/**
 * An apply with a resourceVersion creates a missing object, but conflicts with any that exists. So this one
 * makes it create-only, and a new resource needs no read first.
 */
const NO_SUCH_VERSION = '1';

async function behindFence<T>({ state }: Attempt, write: () => Promise<T>): Promise<T> {
  await state.handle.raiseFence();
  state.attachment.noteAttached();
  return state.handle.fence.attach(write());
}

/** Creates the resource. Where it exists already, this returns it untouched. */
export async function createOrFind(attempt: Attempt): Promise<{ created: boolean; object: JsonObject }> {
  const { context, state, target, writer } = attempt;
  const ownerReferences = isUnowned(target) ? undefined : [referenceTo(state.child)];
  const send = (resourceVersion?: string) =>
    apply(
      writer,
      target.type,
      withMetadata(withholdTimeToLive(target, intentToCreate(target)), { ownerReferences, resourceVersion }),
      AS_US,
    );
  // The collector knows at once of a new object of a kind that it watches, which spares most children a fence.
  const fenced = !isUnowned(target) && context.isNewKind(target);
  state.attachment.noteAttached();
  try {
    return {
      created: true,
      object: await (fenced ? behindFence(attempt, () => send(NO_SUCH_VERSION)) : send(NO_SUCH_VERSION)),
    };
  } catch (error) {
    const object = hasCode(error, 409) ? await find(context.client, target.type, target.identity) : undefined;
    if (!object) throw error;
    return { created: false, object };
  }
}

/** The body of an apply to an existing resource, guarded by the version that it was decided on. */
function guarded({ state }: Attempt, intent: JsonObject, live: JsonObject, owned: boolean): JsonObject {
  const { uid, resourceVersion } = readMeta(live);
  return withMetadata(intent, {
    uid,
    resourceVersion,
    ownerReferences: owned ? [referenceTo(state.child)] : undefined,
  });
}

/** Runs a write after which the resource is to be owned or not. One that adds the reference needs the fence. */
function writeLinked(
  attempt: Attempt,
  live: Meta,
  owned: boolean,
  write: () => Promise<JsonObject>,
): Promise<JsonObject> {
  return owned && !isOwnedBy(live, attempt.state.child.meta.uid) ? behindFence(attempt, write) : write();
}

/** Sets our label, reference and list of hidden fields, and leaves all else. It writes only when one of them is wrong. */
export async function link(attempt: Attempt, live: JsonObject, owned: boolean): Promise<JsonObject> {
  const { state, target, writer } = attempt;
  const meta = readMeta(live);
  const { uid } = state.child.meta;
  const label = stringAt(target.object, 'metadata', 'labels', Label.managedBy);
  const hiddenFields = extendedListFor(live, target.object);
  if (meta.labels?.[Label.managedBy] === label && isOwnedBy(meta, uid) === owned && !hiddenFields)
    return live;
  const ownerReferences = [...ownersWithout(meta, uid), ...(owned ? [referenceTo(state.child)] : [])];
  const annotations = hiddenFields && { [ChildAnnotation.hiddenFields]: hiddenFields };
  const change = { metadata: { labels: { [Label.managedBy]: label }, annotations, ownerReferences } };
  return writeLinked(attempt, meta, owned, () => patch(writer, target.type, meta, change, AS_US));
}

async function replace(attempt: Attempt, live: JsonObject): Promise<JsonObject> {
  const { target, state, writer } = attempt;
  // A child that is going would never create the replacement.
  await state.handle.confirm();
  await remove(writer, target.type, readMeta(live), 'Background');
  const { created, object } = await createOrFind(attempt);
  if (!created) throw deletionPending(readMeta(object));
  return object;
}

/** The engine's apply, with real requests. */
export function applyOf(
  attempt: Attempt,
  found: JsonObject,
  hasDryRun = attempt.context.serverDryRun,
): Apply {
  const { context, state, target, writer } = attempt;
  const { type, identity } = target;
  const owned = !isUnowned(target, readResource(found));
  const send = (live: JsonObject, intent: JsonObject, dryRun?: boolean) =>
    apply(writer, type, guarded(attempt, intent, live, owned), { ...AS_US, dryRun });
  const requests: Requests = {
    isAutoscaled: () => isAutoscaled(context.client, identity),
    dryRunApply: async (live, intent) =>
      hasDryRun
        ? context.dryRuns.attempt(type, identity.namespace, () => send(live, intent, true))
        : undefined,
    dryRunCreate: (object) => dryRunCreate(writer, type, object),
    patch: (live, change) => patch(writer, type, readMeta(live), change, AS_US),
    apply: (live, intent) => writeLinked(attempt, readMeta(live), owned, () => send(live, intent)),
    replace: (live) => replace(attempt, live),
  };
  const { child } = state;
  return { target, child, hook: child.spec.hook, isUnchanged: isUnchanged(attempt), requests };
}
