import { FIELD_MANAGER } from '../../../api/v1alpha1/keys.ts';
import { canonicalJson, type JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { collectionPath, remove } from '../../../internal/kube/objects.ts';
import { holdsData } from '../../core/model/identity.ts';
import { intentToCreate } from '../../core/resource/intent.ts';
import { unquoted } from '../../core/resource/problem.ts';
import type { Attempt } from '../state.ts';
import type { Target } from '../../core/resource/target.ts';

/** The API has no code for an immutable field, so these are the words of its validators. */
const IMMUTABLE =
  /immutable|may not change|cannot change|updates to .* are forbidden|may not be (changed|updated)|cannot be (changed|updated)/i;

export function isImmutableChange(error: unknown): boolean {
  return hasCode(error, 422) && IMMUTABLE.test(unquoted(error.message));
}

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

/**
 * The one place where the controller deletes a resource: when the manifest asks for it, the refusal is about an
 * immutable field, and the replacement is valid. In any other case it throws.
 */
export async function deleteToRecreate(attempt: Attempt, live: JsonObject, refusal: unknown): Promise<void> {
  const { target, state, writer } = attempt;
  if (target.strategy !== 'recreate' || holdsData(target.identity) || !isImmutableChange(refusal))
    throw refusal;
  await checkReplacement(attempt);
  // A child that is going would never create the replacement.
  await state.fence.confirm(state.child);
  await remove(writer, target.type, readMeta(live), 'Background');
}
