// Brings an existing resource in line with its manifest.
import { AS_US } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { apply, patch } from '../../../internal/kube/objects.ts';
import { isSame } from '../../core/resource/compare.ts';
import { preparatoryPatch } from '../../core/resource/intent.ts';
import { editsOnlyDeclared, takeOver } from '../../core/resource/ownership.ts';
import type { Attempt } from '../context.ts';
import { readIntent } from '../observe/autoscalers.ts';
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

async function applyOnce(
  attempt: Attempt,
  before: JsonObject,
  owned: boolean,
  takeFields: boolean,
): Promise<JsonObject> {
  const { context, target, writer } = attempt;
  let live = before;
  const preparation = preparatoryPatch(target, live);
  if (preparation) live = await patch(writer, target.type, readMeta(live), preparation, AS_US);
  const managedFields = takeFields && takeOver(live, target.object);
  if (managedFields)
    live = await patch(writer, target.type, readMeta(live), { metadata: { managedFields } }, AS_US);

  const body = guarded(attempt, await readIntent(context.client, target, live), live, owned);
  const preview = context.serverDryRun ? await dryRun(attempt, body) : undefined;
  if (preview && isSame(live, preview)) return live;
  return writeLinked(attempt, readMeta(live), owned, () => apply(writer, target.type, body, AS_US));
}

/** Returns the resource as it is afterwards. */
export async function update(attempt: Attempt, live: JsonObject, owned: boolean): Promise<JsonObject> {
  const { object } = attempt.target;
  // The usual drift, an edit of declared fields, needs no write of managedFields: the apply itself takes them back.
  const result = await applyOnce(
    attempt,
    live,
    owned,
    !(isUnchanged(attempt) && editsOnlyDeclared(live, object)),
  );
  // An object from before managedFields gets them only now, and with them an earlier owner to take over from.
  return takeOver(result, object) ? applyOnce(attempt, result, owned, true) : result;
}
