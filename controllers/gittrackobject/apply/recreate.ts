import type { JsonObject } from '../../../internal/json.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { remove } from '../../../internal/kube/objects.ts';
import { checkReplacement, checkUnprotected } from '../../engine/apply/recreate.ts';
import { deletionPending } from '../../engine/model/resource/problem.ts';
import type { Attempt } from '../context.ts';
import { createOrFind } from './requests.ts';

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
