// What the user may do. It asks beforehand, since a refused dry run would not tell whose rights are lacking.
import { at, leaves, listAt } from '../../../internal/json.ts';
import { RULES_REVIEWS, SERVICE_ACCOUNTS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import { create, isAllowed, type ResourceType } from '../../../internal/kube/objects.ts';
import { remembered } from '../../../internal/remember.ts';

/** After this many, it is cheaper to ask which objects the user's roles name than to ask about each. */
const FEW_QUESTIONS = 20;

export class Rights {
  readonly #answers = new Map<string, Promise<boolean>>();
  readonly #namedObjects = new Map<string | undefined, Promise<string[] | undefined>>();
  #firstNamespace: string | undefined;

  constructor(private readonly client: Client) {}

  /** With no name, for every object of the type. */
  may(verb: string, type: ResourceType, namespace: string | undefined, name?: string): Promise<boolean> {
    const attributes = { verb, group: groupOf(type.apiVersion), resource: type.plural, namespace, name };
    // From the second namespace on, one answer for the whole cluster may serve them all.
    const isFurther = namespace !== undefined && namespace !== (this.#firstNamespace ??= namespace);
    const ask = async () =>
      (isFurther && (await this.may(verb, type, undefined))) ||
      // Where even the question is forbidden, the request itself will tell.
      isAllowed(this.client, attributes).catch(ifForbidden(true));
    return remembered(this.#answers, [verb, attributes.group, type.plural, namespace, name].join('/'), ask);
  }

  /** A role may name single objects. */
  async mayGet(
    type: ResourceType,
    { namespace, name }: { namespace: string | undefined; name: string },
  ): Promise<boolean> {
    if (await this.may('get', type, namespace)) return true;
    const named = this.#answers.size > FEW_QUESTIONS ? await this.#namedIn(namespace) : undefined;
    return named?.includes(name) !== false && this.may('get', type, namespace, name);
  }

  /** The names in all of the user's rules. Undefined where the server cannot list those, as with a webhook. */
  #namedIn(namespace: string | undefined): Promise<string[] | undefined> {
    const ask = async () => {
      // The answer for any namespace has the rules for the whole cluster.
      const { status } = await create(this.client, RULES_REVIEWS, {
        spec: { namespace: namespace ?? 'default' },
      });
      if (at(status, 'incomplete') !== false || at(status, 'evaluationError')) return undefined;
      return listAt(status, 'resourceRules').flatMap((rule) => leaves(at(rule, 'resourceNames')));
    };
    return remembered(this.#namedObjects, namespace, () => ask().catch(() => undefined));
  }

  /** @param account As `namespace/name`. */
  mayImpersonate(account: string): Promise<boolean> {
    const [namespace, name] = account.split('/');
    return this.may('impersonate', SERVICE_ACCOUNTS, namespace, name);
  }
}
