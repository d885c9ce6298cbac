// When the update strategy `recreate` may delete a resource.
import type { JsonObject } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { isTrack } from '../model/identity.ts';
import { protectionIn } from '../model/lifetime/protection.ts';
import { Problem, unquoted } from '../model/resource/problem.ts';
import { readResource } from '../model/resource/resource.ts';
import { isProtected } from '../model/resource/target.ts';
import { IgnoredChange } from './ignored-changes.ts';
import { intentToCreate } from './intent.ts';
import type { Apply } from './requests.ts';

/** The API has no code for an immutable field, so these are the words of validators and webhooks. */
const IMMUTABLE =
  /immutable|may not change|cannot change|updates to .* are forbidden|may not be (changed|updated)|cannot be (changed|updated)/i;

/** Any other refusal may be a freeze, or a rule such as "no downgrades", which a deletion must not get round. */
function isAboutTheChange(refusal: unknown): boolean {
  if (refusal instanceof IgnoredChange) return true;
  if (!hasCode(refusal, 400, 403, 422)) return false;
  return (refusal.code === 422 ? IMMUTABLE : /immutable/i).test(unquoted(refusal.message));
}

/** Whether a replacement may get past the refusal of an update. */
export function callsForRecreate({ strategy, identity }: Apply['target'], refusal: unknown): boolean {
  // A track's deletion would take all its objects with it.
  return strategy === 'recreate' && !isTrack(identity) && isAboutTheChange(refusal);
}

/** Throws what the server has against the replacement. It validates and admits before it finds the name taken. */
export async function checkReplacement({ target, requests }: Apply): Promise<void> {
  await requests.dryRunCreate(intentToCreate(target)).catch((error: unknown) => {
    if (!hasCode(error, 409) || error.reason !== 'AlreadyExists') throw error;
  });
}

/** The one place where the controller deletes a resource. It does so only once the replacement is known to be valid. */
export async function recreate(apply: Apply, live: JsonObject): Promise<JsonObject> {
  const { target, requests } = apply;
  await checkReplacement(apply);
  if (!target.data && !isProtected(target, readResource(live))) return requests.replace(live);
  const why = target.data
    ? 'it holds data: undo the change'
    : `it is protected by ${target.protection ?? protectionIn(live) ?? ''}: undo the change, remove the protection`;
  throw new Problem(
    'ErrorUpdatingChild',
    `an immutable field changed, but the resource is not recreated, because ${why}, or delete the resource by hand`,
  );
}
