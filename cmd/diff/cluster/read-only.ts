// What an apply would do to one resource, as far as reads can tell.
import { readIntent } from '../../../controllers/engine/apply/autoscalers.ts';
import { intentToUpdate } from '../../../controllers/engine/apply/intent.ts';
import { decodeDataOrEmpty } from '../../../controllers/engine/model/child-data.ts';
import type { Desired } from '../../../controllers/engine/model/declared/desired.ts';
import { describe, servedKindOf } from '../../../controllers/engine/model/identity.ts';
import { answerOf, type Child, isRefused } from '../../../controllers/engine/model/model.ts';
import { changedFields } from '../../../controllers/engine/model/resource/compare.ts';
import { afterTakeOver, guessResult } from '../../../controllers/engine/model/resource/foresee.ts';
import { readResource } from '../../../controllers/engine/model/resource/resource.ts';
import { expires, labelled } from '../../../controllers/engine/model/resource/target.ts';
import { type JsonObject, objectAt } from '../../../internal/json.ts';
import { find } from '../../../internal/kube/objects.ts';
import { Refusal } from '../../../controllers/engine/apply/preview.ts';
import { ifForbidden } from '../../shared/tracks.ts';
import { compareManifests, manifestOf, policyOf } from '../offline/manifests.ts';
import type { Known, Preview } from '../plan/counterpart.ts';
import type { Access } from './access.ts';

export interface Reader {
  access: Access;
  shard: string | undefined;
  autoscaled: ReadonlySet<string>;
  /** A Secret's whole manifest at the applied commit. Undefined where that is not known. */
  appliedSecret: (desired: Desired) => Promise<JsonObject | undefined>;
  unreadSecrets: string[];
}

async function compareWithChild(
  reader: Reader,
  desired: Desired,
  child: Child | undefined,
): Promise<Preview | undefined> {
  let before = child && decodeDataOrEmpty(child.spec.data);
  if (before && desired.secret !== undefined) {
    const applied = await reader.appliedSecret(desired);
    if (!applied) reader.unreadSecrets.push(describe(desired.identity));
    before = applied ?? { ...before, data: manifestOf(desired).data };
  }
  const result = compareManifests(desired, before, reader.autoscaled);
  return result && { ...result, beforeFrom: 'applied' };
}

async function compareWithLive(
  { access, shard, autoscaled }: Reader,
  desired: Desired,
  before: JsonObject,
): Promise<Preview | undefined> {
  const { identity, id } = desired;
  const { strategy, ignoredFields } = policyOf(desired);
  const wanted = {
    identity,
    ignoredFields,
    object: labelled(manifestOf(desired), identity.namespace, shard),
  };
  const live = afterTakeOver(before, wanted.object, {});
  const intent = await readIntent(access.client, wanted, live).catch(
    ifForbidden(intentToUpdate(wanted, live, autoscaled.has(id))),
  );
  const after = objectAt(guessResult(live, intent));
  return strategy === 'never' || changedFields(live, after).length === 0
    ? undefined
    : { action: 'update', before, after };
}

export async function previewByReading(
  reader: Reader,
  desired: Desired,
  { child, settled }: Known,
): Promise<Preview | undefined> {
  const { client, catalog, rights } = reader.access;
  const { identity, secret } = desired;
  const type = servedKindOf(catalog, identity);
  if (child && settled && isRefused(child) && secret === undefined)
    throw new Refusal(answerOf(child)?.message);
  if (!type || !(await rights.mayGet(type, identity))) return compareWithChild(reader, desired, child);

  const live = await find(client, type, identity);
  const hasRun = settled && child?.status.applied && expires({ identity, object: manifestOf(desired) });
  if (!live) return hasRun ? undefined : compareWithChild(reader, desired, undefined);
  // The server respells values and fills in defaults, so two manifests compare better where nobody has changed the resource.
  const isAsApplied =
    secret === undefined &&
    child?.status.applied?.fingerprint === readResource(live).fingerprint &&
    !isRefused(child);
  return isAsApplied ? compareWithChild(reader, desired, child) : compareWithLive(reader, desired, live);
}
