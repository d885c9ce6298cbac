// When the update strategy `recreate` may delete a resource.
import type { JsonObject } from '../../../../internal/json.ts';
import { hasCode } from '../../../../internal/kube/errors.ts';
import { isTrack } from '../identity.ts';
import { protectionIn } from '../lifetime/protection.ts';
import { IgnoredChange } from './ignored-changes.ts';
import { Problem, unquoted } from './problem.ts';
import { readResource } from './resource.ts';
import { isProtected, type Target } from './target.ts';

/** The API has no code for an immutable field, so these are the words of validators and webhooks. */
const IMMUTABLE =
  /immutable|may not change|cannot change|updates to .* are forbidden|may not be (changed|updated)|cannot be (changed|updated)/i;

/** Any other refusal may be a freeze, or a rule such as "no downgrades", which a deletion must not get round. */
function isAboutTheChange(refusal: unknown): boolean {
  if (refusal instanceof IgnoredChange) return true;
  if (!hasCode(refusal, 400, 403, 422)) return false;
  return (refusal.code === 422 ? IMMUTABLE : /immutable/i).test(unquoted(refusal.message));
}

/** Whether a replacement may get past the refusal of an update. It must then pass a dry run, and `checkUnprotected`. */
export function callsForRecreate(
  { strategy, identity, data }: Pick<Target, 'strategy' | 'identity' | 'data'>,
  refusal: unknown,
): boolean {
  // A track's deletion would take all its objects with it.
  return strategy === 'recreate' && !data && !isTrack(identity) && isAboutTheChange(refusal);
}

export function checkUnprotected(target: Pick<Target, 'protection' | 'strategy'>, live: JsonObject): void {
  if (!isProtected(target, readResource(live))) return;
  const protection = target.protection ?? protectionIn(live) ?? '';
  throw new Problem(
    'ErrorUpdatingChild',
    `an immutable field changed, but the resource is not recreated, because it is protected by ${protection}: undo the change, remove the protection, or delete the resource by hand`,
  );
}
