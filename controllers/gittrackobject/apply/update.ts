// Brings an existing resource in line with its manifest.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { isEmpty } from '../../../internal/kube/field-set.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { apply, patch } from '../../../internal/kube/objects.ts';
import { readIntent } from '../../engine/apply/autoscalers.ts';
import { editedKeysBehind, itemsWithEditedKeys } from '../../engine/apply/edited-keys.ts';
import { IgnoredChange, requireHonoured, staysHeadless } from '../../engine/apply/ignored-changes.ts';
import { preparatoryPatch } from '../../engine/apply/intent.ts';
import { isSame } from '../../engine/model/resource/compare.ts';
import { editsOnlyDeclared, entriesInVersion, takeOver } from '../../engine/model/resource/ownership.ts';
import type { Attempt } from '../context.ts';
import { isUnchanged } from '../observe/verify.ts';
import { guarded, writeLinked } from './requests.ts';

/** Undefined where dry runs are refused. */
export function dryRun(
  { context, target, writer }: Attempt,
  body: JsonObject,
): Promise<JsonObject | undefined> {
  const send = () => apply(writer, target.type, body, { ...AS_US, dryRun: true });
  return context.dryRuns.attempt(target.type, target.identity.namespace, send);
}

function setManagedFields({ target, writer }: Attempt, live: JsonObject, managedFields: JsonObject[]) {
  return patch(writer, target.type, readMeta(live), { metadata: { managedFields } }, AS_US);
}

async function applyIntent(attempt: Attempt, live: JsonObject, owned: boolean): Promise<JsonObject> {
  const { context, target, writer } = attempt;
  const intent = await readIntent(context.client, target, live);
  const body = guarded(attempt, intent, live, owned);
  const result = context.serverDryRun ? await dryRun(attempt, body) : undefined;
  if (result && !isUnchanged(attempt)) await requireHonoured(writer, target.type, { live, intent, result });
  if (result && isSame(live, result)) return live;
  return writeLinked(attempt, readMeta(live), owned, () => apply(writer, target.type, body, AS_US));
}

/** The managedFields that get the apply past a refusal which they alone have caused. */
function repairFor({ target }: Attempt, live: JsonObject, refusal: unknown): JsonObject[] | undefined {
  const items = editedKeysBehind(refusal, live, target.object);
  return isEmpty(items) ? entriesInVersion(live, refusal) : takeOver(live, target.object, items);
}

async function applyOnce(
  attempt: Attempt,
  before: JsonObject,
  owned: boolean,
  entriesFor: (live: JsonObject) => JsonObject[] | undefined,
): Promise<JsonObject> {
  const { target, writer } = attempt;
  const preparation = preparatoryPatch(target, before);
  const prepared = preparation
    ? await patch(writer, target.type, readMeta(before), preparation, AS_US)
    : before;
  const entries = entriesFor(prepared);
  const live = entries ? await setManagedFields(attempt, prepared, entries) : prepared;
  return applyIntent(attempt, live, owned).catch(async (refusal: unknown) => {
    const repair = repairFor(attempt, live, refusal);
    if (!repair) throw refusal;
    return applyIntent(attempt, await setManagedFields(attempt, live, repair), owned);
  });
}

/** Returns the resource as it is afterwards. */
export async function update(attempt: Attempt, live: JsonObject, owned: boolean): Promise<JsonObject> {
  const { target } = attempt;
  const { object } = target;
  if (staysHeadless(target, live)) throw new IgnoredChange(['/spec/clusterIP']);
  const items = isUnchanged(attempt) ? itemsWithEditedKeys(live, object) : {};
  // The usual drift, an edit of declared fields, needs no write of managedFields: the apply itself takes them back.
  const isUsualDrift = isUnchanged(attempt) && isEmpty(items) && editsOnlyDeclared(live, object);
  const result = await applyOnce(attempt, live, owned, (now) =>
    isUsualDrift ? undefined : takeOver(now, object, items),
  );
  // An object from before managedFields gets them only now, and with them an earlier owner to take over from.
  return takeOver(result, object)
    ? applyOnce(attempt, result, owned, (now) => takeOver(now, object))
    : result;
}
