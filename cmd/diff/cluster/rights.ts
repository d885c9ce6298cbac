// What the user may do. It asks beforehand, since a refused dry run would not tell whose rights are lacking.
import type { Client } from '../../../internal/kube/client.ts';
import { at } from '../../../internal/json.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import { create, type ResourceType } from '../../../internal/kube/objects.ts';
import { ifForbidden } from '../../shared/tracks.ts';

const REVIEWS = {
  apiVersion: 'authorization.k8s.io/v1',
  plural: 'selfsubjectaccessreviews',
  namespaced: false,
};
const SERVICE_ACCOUNTS = { apiVersion: 'v1', plural: 'serviceaccounts', namespaced: true };

export class Rights {
  readonly #answers = new Map<string, Promise<boolean>>();

  constructor(private readonly client: Client) {}

  /** With no name, for every object of the type. */
  may(verb: string, type: ResourceType, namespace: string | undefined, name?: string): Promise<boolean> {
    const resourceAttributes = {
      verb,
      group: groupOf(type.apiVersion),
      resource: type.plural,
      namespace,
      name,
    };
    const review = {
      apiVersion: REVIEWS.apiVersion,
      kind: 'SelfSubjectAccessReview',
      spec: { resourceAttributes },
    };
    const key = JSON.stringify(resourceAttributes);
    // Where even the question is forbidden, the request itself will tell.
    const answer =
      this.#answers.get(key) ??
      create(this.client, REVIEWS, review).then(
        (result) => at(result, 'status', 'allowed') === true,
        ifForbidden(true),
      );
    this.#answers.set(key, answer);
    return answer;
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
