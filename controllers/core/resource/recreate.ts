// When the update strategy `recreate` may delete a resource.
import type { JsonObject } from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { holdsData } from '../model/identity.ts';
import { protectionIn } from '../prune/protection.ts';
import { Problem, unquoted } from './problem.ts';
import { readResource } from './resource.ts';
import { isProtected, type Target } from './target.ts';

/** The API has no code for an immutable field, so these are the words of its validators. */
const IMMUTABLE =
  /immutable|may not change|cannot change|updates to .* are forbidden|may not be (changed|updated)|cannot be (changed|updated)/i;

function isImmutableChange(error: unknown): boolean {
  return hasCode(error, 422) && IMMUTABLE.test(unquoted(error.message));
}

/**
 * Whether the refusal of an update calls for a replacement. It throws where that is so but the resource is protected.
 */
export function needsRecreate(
  target: Omit<Target, 'type' | 'lacksValues' | 'digest'>,
  live: JsonObject,
  refusal: unknown,
): boolean {
  if (target.strategy !== 'recreate' || holdsData(target.identity) || !isImmutableChange(refusal))
    return false;
  if (!isProtected(target, readResource(live))) return true;
  const protection = target.protection ?? protectionIn(live) ?? '';
  throw new Problem(
    'ErrorUpdatingChild',
    `an immutable field changed, but the resource is not recreated, because it is protected by ${protection}: undo the change, remove the protection, or delete the resource by hand`,
  );
}
