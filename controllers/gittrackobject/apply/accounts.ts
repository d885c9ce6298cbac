// Whose rights a child's resource is written with, and whether the child may claim them.
import type { JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { ApiError } from '../../../internal/kube/errors.ts';
import type { Meta } from '../../../internal/kube/meta.ts';
import { find, type ResourceType } from '../../../internal/kube/objects.ts';
import { detach } from '../../shared/detach.ts';
import { originOf, type Child, type Track } from '../../core/model/model.ts';
import { accountOf, userOf, type Scope } from '../../core/model/scope.ts';
import { Problem } from '../../core/resource/problem.ts';
import { redact } from '../../core/resource/redact.ts';
import type { ChildContext, ChildState } from '../state.ts';

const SERVICE_ACCOUNTS = { apiVersion: 'v1', plural: 'serviceaccounts', namespaced: true };

/** One read answers for all of a burst of writes. */
const KNOWN_FOR_MS = 1000;

/** What anyone who can write a child gets: the default account, or else the controller's own rights. */
function baselineAccount({ defaultServiceAccount: name }: Scope, { meta }: Child): string | undefined {
  return name && `${meta.namespace ?? ''}/${name}`;
}

/** The account that the child asks for, as `namespace/name`. Undefined for the controller's own rights. */
export function claimedAccount(scope: Scope, child: Child): string | undefined {
  return (
    child.spec.serviceAccount ??
    (originOf(child) === 'ClusterGitTrack' ? undefined : baselineAccount(scope, child))
  );
}

/**
 * Anyone can write any owner reference or account into a child. So a claim beyond the baseline needs proof: that
 * the track declares this very spec, or that the controller applied it with that account before.
 */
export function checkClaim(scope: Scope, child: Child, track: Track | undefined, proven: boolean): void {
  const claimed = claimedAccount(scope, child);
  if (claimed?.startsWith('/')) {
    throw new Problem(
      'ErrorImpersonating',
      'a ClusterGitTrackObject with no track has no namespace to find the default service account in: declare the object in a ClusterGitTrack',
    );
  }
  if (!proven && claimed !== baselineAccount(scope, child))
    throw waiting("it asks for a track's rights, and no track has declared it so");
  // A track's earlier account ends when its spec changes, even while Git is down and the child cannot be rewritten.
  if (track && claimed !== accountOf(scope, track))
    throw waiting('its track has not declared it with the service account that the track has now');
}

const waiting = (why: string) => new Problem('WaitingForTrack', `not applied: ${why}`, 'waiting');

export function impersonating(client: Client, account: string | undefined): Client {
  return account === undefined ? client : client.with({ as: userOf(account) });
}

/**
 * Takes the child's reference off its resource. This happens even for a child that is refused, so it never uses
 * an account that is merely claimed.
 */
export async function detachResource(
  { client, scope, declarations }: ChildContext,
  { child, applied }: ChildState,
  type: ResourceType,
  resource: Meta,
): Promise<JsonObject | undefined> {
  const undeclared = applied ? applied.account : baselineAccount(scope, child);
  const proven = declarations.behind(child) ? claimedAccount(scope, child) : undeclared;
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

/** The API server impersonates an account that does not exist, and bindings to its name would still count. */
export class Accounts {
  readonly #recent = new Map<string, Promise<unknown>>();

  constructor(private readonly client: Client) {}

  async require(account: string): Promise<void> {
    let read = this.#recent.get(account);
    if (!read) {
      const [namespace, name = ''] = account.split('/');
      this.#recent.set(account, (read = find(this.client, SERVICE_ACCOUNTS, { namespace, name })));
      setTimeout(() => this.#recent.delete(account), KNOWN_FOR_MS).unref();
    }
    if (!(await read))
      throw new Problem('ErrorImpersonating', `the ServiceAccount ${account} does not exist: create it`);
  }
}
