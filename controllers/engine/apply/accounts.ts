import { SERVICE_ACCOUNTS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { find } from '../../../internal/kube/objects.ts';
import { Problem } from '../model/resource/problem.ts';

/** One read answers for all of a burst of writes. */
const KNOWN_FOR_MS = 1000;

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
