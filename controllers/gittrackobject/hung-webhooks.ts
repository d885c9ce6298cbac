// When webhooks together outlast a request's deadline, the API server ends the request without naming any of them.
import { type JsonObject, objectAt } from '../../internal/json.ts';
import { NAMESPACES } from '../../internal/kube/built-in.ts';
import { type Client, DEADLINE_MS } from '../../internal/kube/client.ts';
import { hasCode } from '../../internal/kube/errors.ts';
import { find, listAll } from '../../internal/kube/objects.ts';
import { firstFew } from '../../internal/text.ts';
import { Problem, type Target, webhooksFor } from '../engine/index.ts';

const CONFIGURATIONS = ['mutating', 'validating'].map((sort) => ({
  apiVersion: 'admissionregistration.k8s.io/v1',
  plural: `${sort}webhookconfigurations`,
  namespaced: false,
}));

/** The server gives up a little before the deadline. */
const AT_DEADLINE_MS = DEADLINE_MS - 5000;
/** The API server itself may be what hangs. */
const LOOK_UP_MS = 3000;
/** One read answers for all the writes that run out of time together. */
const KNOWN_FOR_MS = 20_000;

export class HungWebhooks {
  readonly #recent = new Map<string, Promise<JsonObject[]>>();

  constructor(private readonly client: Client) {}

  /** The problem with the webhooks that may be its cause, if its request ran out of time. Otherwise it is unchanged. */
  async nameIn(problem: unknown, { identity, type, object }: Target, tookMs: number): Promise<unknown> {
    if (!(problem instanceof Problem) || !hasCode(problem.cause, 0, 504) || tookMs < AT_DEADLINE_MS)
      return problem;
    const { group, namespace: name } = identity;
    const [[namespace], ...configurations] = await Promise.all([
      this.#read(`namespaces/${name ?? ''}`, async (client) =>
        name ? [(await find(client, NAMESPACES, { name })) ?? {}] : [],
      ),
      ...CONFIGURATIONS.map((sort) => this.#read(sort.plural, (client) => listAll(client, sort, {}))),
    ]);
    const names = webhooksFor(configurations.flat(), {
      group,
      plural: type.plural,
      labels: objectAt(object, 'metadata', 'labels'),
      namespaceLabels: namespace && objectAt(namespace, 'metadata', 'labels'),
    });
    if (names.length === 0) return problem;
    const suspects = firstFew(
      names.map((webhook) => `"${webhook}"`),
      5,
    );
    const message = `the request timed out, though the API server answers others, so an admission webhook may hang: check ${suspects}`;
    return Object.assign(new Problem(problem.reason, message, problem.nature), { cause: problem.cause });
  }

  /** Nothing where the read fails, as it does for a controller that has rights in one namespace only. */
  #read(key: string, read: (client: Client) => Promise<JsonObject[]>): Promise<JsonObject[]> {
    let objects = this.#recent.get(key);
    if (!objects) {
      objects = read(this.client.with({ signal: AbortSignal.timeout(LOOK_UP_MS) })).catch(() => []);
      this.#recent.set(key, objects);
      setTimeout(() => this.#recent.delete(key), KNOWN_FOR_MS).unref();
    }
    return objects;
  }
}
