// Brings an existing resource in line with its manifest.
import { isObject, objectAt, type JsonObject } from '../../internal/json.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { apply, patch } from '../../internal/kube/objects.ts';
import { addedByHand, changedFields, isSame, overlay } from './compare.ts';
import { intentToUpdate, preparatoryPatch } from './intent.ts';
import { takeOver } from './ownership.ts';
import { AS_US, guarded, writeLinked } from './requests.ts';
import type { Attempt } from './state.ts';
import { isIgnored } from './target.ts';

function dryRun({ context, target, writer }: Attempt, body: JsonObject): Promise<JsonObject | undefined> {
  const send = () => apply(writer, target.type, body, { ...AS_US, dryRun: true });
  return context.dryRuns.attempt(target.type, target.identity.namespace, send);
}

async function applyOnce(attempt: Attempt, before: JsonObject, owned: boolean): Promise<JsonObject> {
  const { context, target, writer } = attempt;
  let live = before;
  const preparation = preparatoryPatch(target, live);
  if (preparation) live = await patch(writer, target.type, readMeta(live), preparation, AS_US);
  const managedFields = takeOver(live, target.object);
  if (managedFields)
    live = await patch(writer, target.type, readMeta(live), { metadata: { managedFields } }, AS_US);

  const body = guarded(attempt, await intentToUpdate(context.client, target, live), live, owned);
  const preview = context.serverDryRun ? await dryRun(attempt, body) : undefined;
  if (preview && isSame(live, preview)) return live;
  return writeLinked(attempt, readMeta(live), owned, () => apply(writer, target.type, body, AS_US));
}

/** Returns the resource as it is afterwards. */
export async function update(attempt: Attempt, live: JsonObject, owned: boolean): Promise<JsonObject> {
  const result = await applyOnce(attempt, live, owned);
  // An object from before managedFields gets them only now, and with them an earlier owner to take over from.
  return takeOver(result, attempt.target.object) ? applyOnce(attempt, result, owned) : result;
}

/** The fields that `update` would change. It writes nothing. */
export async function driftedFields(attempt: Attempt, live: JsonObject, owned: boolean): Promise<string[]> {
  const { context, target } = attempt;
  const preparation = preparatoryPatch(target, live);
  if (preparation) return Object.keys(objectAt(preparation, 'spec')).map((field) => `/spec/${field}/type`);
  const intent = await intentToUpdate(context.client, target, live);
  const preview = await dryRun(attempt, guarded(attempt, intent, live, owned));
  if (preview) {
    const added = addedByHand(live, preview).filter((pointer) => !isIgnored(target, pointer));
    return [...new Set([...changedFields(live, preview), ...added])];
  }
  const guess = overlay(live, intent);
  return isObject(guess) ? changedFields(live, guess) : [];
}
