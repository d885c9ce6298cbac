// What the user may do. It asks beforehand, since a refused dry run would not tell whose rights are lacking.
import { SERVICE_ACCOUNTS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import { isAllowed, type ResourceType } from '../../../internal/kube/objects.ts';
import { remembered } from '../../../internal/remember.ts';

export class Rights {
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(private readonly client: Client) {}

  /** With no name, for every object of the type. */
  may(verb: string, type: ResourceType, namespace: string | undefined, name?: string): Promise<boolean> {
    const attributes = { verb, group: groupOf(type.apiVersion), resource: type.plural, namespace, name };
    // Where even the question is forbidden, the request itself will tell.
    const ask = () => isAllowed(this.client, attributes).catch(ifForbidden(true));
    return remembered(this.#answers, JSON.stringify(attributes), ask);
  }

  /** A role may name single objects. */
  async mayGet(
    type: ResourceType,
    { namespace, name }: { namespace: string | undefined; name: string },
  ): Promise<boolean> {
    return (await this.may('get', type, namespace)) || this.may('get', type, namespace, name);
  }

  /** @param account As `namespace/name`. */
  mayImpersonate(account: string): Promise<boolean> {
    const [namespace, name] = account.split('/');
    return this.may('impersonate', SERVICE_ACCOUNTS, namespace, name);
  }
}
