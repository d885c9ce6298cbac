// Whose rights a child's resource is written with, and whether the child may claim them.
import type { Client } from '../../internal/kube/client.ts';
import { find } from '../../internal/kube/objects.ts';
import { originOf, type Child, type Track } from '../model.ts';
import { accountOf, type Scope } from '../scope.ts';
import { Problem } from './problem.ts';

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
  // A child from before its track had an account must not be applied without it.
  const outdated = track !== undefined && claimed === undefined && accountOf(scope, track) !== undefined;
  if (outdated || (!proven && claimed !== baselineAccount(scope, child))) {
    throw new Problem(
      'WaitingForTrack',
      "not applied: it asks for a track's rights, and no track has declared it so",
      'waiting',
    );
  }
}

export function impersonating(client: Client, account: string | undefined): Client {
  return account === undefined
    ? client
    : client.with({ as: `system:serviceaccount:${account.replace('/', ':')}` });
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
