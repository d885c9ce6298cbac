import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { find, type ResourceType } from '../../../internal/kube/objects.ts';
import {
  baselineAccount,
  type Child,
  detach,
  Principal,
  redactRefusalFor,
  requestedAccount,
} from '../../engine/index.ts';
import { OwnerChanged } from '../../shared/loop/fence.ts';
import type { ChildContext } from '../context.ts';
import type { ChildState } from '../state.ts';

/**
 * Takes the child's reference off its resource. This happens even for a child that is refused, so it never uses
 * an account that is merely claimed.
 */
export async function detachResource(
  { client, scope, declarations }: ChildContext,
  { child, record: { applied } }: ChildState,
  type: ResourceType,
  resource: Meta,
): Promise<JsonObject | undefined> {
  const undeclared = applied ? applied.account : baselineAccount(scope, child);
  const proven = declarations.behind(child) ? requestedAccount(scope, child) : undeclared;
  // A cluster-scoped child has no baseline account, and no tenant can write one.
  const principal = Principal.ofChild(child, proven?.startsWith('/') ? undefined : proven);
  try {
    return await detach(principal.clientFrom(client), type, resource, child.meta.uid);
  } catch (error) {
    if (error instanceof ApiError) error.message = redactRefusalFor(child, error.message);
    throw error;
  }
}

/** A reference on data may have been put there for an approval that the cache does not show yet. */
export async function requireNoApproval({ client }: ChildContext, { kind, meta }: Child): Promise<void> {
  const live = await find(client, KINDS[kind], meta);
  if (!live || readMeta(live).annotations?.[ChildAnnotation.deletionApproved]) throw new OwnerChanged();
}
