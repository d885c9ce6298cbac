// Brings an existing resource in line with its manifest.
import type { JsonObject } from '../../../internal/json.ts';
import { isEmpty } from '../../../internal/kube/field-set.ts';
import { isSame } from '../model/resource/compare.ts';
import { editsOnlyDeclared, entriesInVersion, takeOver } from '../model/resource/ownership.ts';
import { editedKeysBehind, itemsWithEditedKeys } from './edited-keys.ts';
import { requireHonoured } from './ignored-changes.ts';
import { intentToUpdate, preparatoryPatch, type Wanted, wouldScale } from './intent.ts';
import type { Apply } from './requests.ts';

/** What to send. It asks about an autoscaler only where the update would change the replicas. */
export async function readIntent({ target, requests }: Apply, live: JsonObject): Promise<JsonObject> {
  const intent = intentToUpdate(target, live);
  const autoscaled = wouldScale(intent, live) && (await requests.isAutoscaled());
  return autoscaled ? intentToUpdate(target, live, true) : intent;
}

async function applyIntent(apply: Apply, live: JsonObject): Promise<JsonObject> {
  const { isUnchanged, requests } = apply;
  const intent = await readIntent(apply, live);
  const result = await requests.dryRunApply(live, intent);
  if (result && !isUnchanged) await requireHonoured(requests, { live, intent, result });
  return result && isSame(live, result) ? live : requests.apply(live, intent, result);
}

/** The managedFields that get the apply past a refusal which they alone have caused. */
export function repairFor({ object }: Wanted, live: JsonObject, refusal: unknown): JsonObject[] | undefined {
  const items = editedKeysBehind(refusal, live, object);
  return isEmpty(items) ? entriesInVersion(live, refusal) : takeOver(live, object, items);
}

async function applyOnce(
  apply: Apply,
  before: JsonObject,
  entriesFor: (live: JsonObject) => JsonObject[] | undefined,
): Promise<JsonObject> {
  const { target, requests } = apply;
  const preparation = preparatoryPatch(target, before);
  const prepared = preparation ? await requests.patch(before, preparation) : before;
  const managedFields = entriesFor(prepared);
  const live = managedFields ? await requests.patch(prepared, { metadata: { managedFields } }) : prepared;
  return applyIntent(apply, live).catch(async (refusal: unknown) => {
    const repair = repairFor(target, live, refusal);
    if (!repair) throw refusal;
    return applyIntent(apply, await requests.patch(live, { metadata: { managedFields: repair } }));
  });
}

/** Returns the resource as it is afterwards. */
export async function update(apply: Apply, live: JsonObject): Promise<JsonObject> {
  const { target, isUnchanged } = apply;
  const { object } = target;
  const items = isUnchanged ? itemsWithEditedKeys(live, object) : {};
  // The usual drift, an edit of declared fields, needs no write of managedFields: the apply itself takes them back.
  const isUsualDrift = isUnchanged && isEmpty(items) && editsOnlyDeclared(live, object);
  const result = await applyOnce(apply, live, (now) =>
    isUsualDrift ? undefined : takeOver(now, object, items),
  );
  // An object from before managedFields gets them only now, and with them an earlier owner to take over from.
  return takeOver(result, object) ? applyOnce(apply, result, (now) => takeOver(now, object)) : result;
}
