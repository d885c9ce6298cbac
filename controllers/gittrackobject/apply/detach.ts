import type { JsonObject } from '../../../internal/json.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import type { Meta } from '../../../internal/kube/meta.ts';
import type { ResourceType } from '../../../internal/kube/objects.ts';
import { baselineAccount, requestedAccount } from '../../core/resource/account.ts';
import { redact } from '../../core/resource/redact.ts';
import { detach } from '../../shared/detach.ts';
import type { ChildContext } from '../context.ts';
import type { ChildState } from '../state.ts';
import { impersonating } from './accounts.ts';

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
  const account = proven?.startsWith('/') ? undefined : proven;
  try {
    return await detach(impersonating(client, account), type, resource, child.meta.uid);
  } catch (error) {
    if (error instanceof ApiError && type.apiVersion === 'v1' && type.plural === 'secrets')
      error.message = redact(error.message, {});
    throw error;
  }
}
