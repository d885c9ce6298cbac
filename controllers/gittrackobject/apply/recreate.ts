import { FIELD_MANAGER } from '../../../api/v1alpha1/keys.ts';
import { canonicalJson, type JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { collectionPath, remove } from '../../../internal/kube/objects.ts';
import { intentToCreate } from '../../engine/model/resource/intent.ts';
import { deletionPending } from '../../engine/model/resource/problem.ts';
import { checkUnprotected } from '../../engine/model/resource/recreate.ts';
import type { Target } from '../../engine/model/resource/target.ts';
import type { Attempt } from '../context.ts';
import { createOrFind } from './requests.ts';

/** Throws what the server has against the replacement. It validates and admits before it finds the name taken. */
export async function checkReplacement({
  target,
  writer,
}: {
  target: Pick<Target, 'type' | 'identity' | 'object' | 'ignoredFields'>;
  writer: Client;
}): Promise<void> {
  await writer
    .send({
      method: 'POST',
      path: collectionPath(target.type, target.identity.namespace),
      query: { dryRun: 'All', fieldManager: FIELD_MANAGER, fieldValidation: 'Strict' },
      body: canonicalJson(intentToCreate(target)),
    })
    .catch((error: unknown) => {
      if (!hasCode(error, 409) || error.reason !== 'AlreadyExists') throw error;
    });
}

/** The one place where the controller deletes a resource. It does so only once the replacement is known to be valid. */
export async function recreate(attempt: Attempt, live: JsonObject): Promise<JsonObject> {
  const { target, state, writer } = attempt;
  await checkReplacement(attempt);
  checkUnprotected(target, live);
  // A child that is going would never create the replacement.
  await state.handle.confirm();
  await remove(writer, target.type, readMeta(live), 'Background');
  const { created, object } = await createOrFind(attempt);
  if (!created) throw deletionPending(readMeta(object));
  return object;
}
