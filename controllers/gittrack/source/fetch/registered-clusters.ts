// One watch for each namespace whose registered clusters some generator chooses from.
import { jsonEqual } from '../../../../internal/json.ts';
import { SECRETS } from '../../../../internal/kube/built-in.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import { isTransient } from '../../../../internal/kube/errors.ts';
import { Informer } from '../../../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../../../internal/kube/meta.ts';
import type { NamedCluster } from '../../../../internal/render/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import {
  type ClusterQuery,
  clustersAmong,
  kubeconfigKeyOf,
  type Principal,
  registeredIn,
  Unavailable,
  usableAmong,
} from '../../../engine/index.ts';

/** No watch tells of a right that is granted. */
const ASK_AGAIN_MS = 30_000;

interface Watch {
  informer: Informer<{ meta: Meta }>;
  users: Set<{ trackKey: string }>;
}

const unreadable = (namespace: string, error: unknown) =>
  new Unavailable(
    `cannot list the clusters in ${namespace}: ${messageOf(error)}`,
    isTransient(error) ? 'waiting' : 'failed',
  );

/** Which clusters one account may use. A yes stands until the selected clusters change, or someone asks for a sync. */
class Rights {
  #last: { names: string[]; usable?: string[] | Unavailable } | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly ask: (names: string[]) => Promise<string[] | Unavailable>,
    private readonly wake: () => void,
  ) {}

  /** Undefined until the answer has come. */
  among(names: string[]): string[] | Unavailable | undefined {
    if (!jsonEqual(names, this.#last?.names)) {
      this.forget();
      void this.#find((this.#last = { names }));
    }
    return this.#last?.usable;
  }

  forget(): void {
    clearTimeout(this.#timer);
    this.#last = undefined;
  }

  async #find(question: { names: string[]; usable?: string[] | Unavailable }): Promise<void> {
    const usable = await this.ask(question.names);
    if (this.#last !== question) return;
    question.usable = usable;
    if (usable instanceof Unavailable || usable.length < question.names.length)
      this.#timer = setTimeout(() => void this.#find(question), ASK_AGAIN_MS).unref();
    this.wake();
  }
}

export class RegisteredClusters {
  readonly #watches = new Map<string, Watch>();

  constructor(
    private readonly client: Client,
    private readonly wake: (trackKeys: string[]) => void,
  ) {}

  subscribe(principal: Principal, trackKey: string, query: ClusterQuery) {
    const { namespace } = query;
    const watch = this.#watches.get(namespace) ?? this.#start(namespace);
    const user = { trackKey };
    this.#watches.set(namespace, watch);
    watch.users.add(user);
    const rights = new Rights(
      (names) =>
        usableAmong(this.client, principal, namespace, names).catch((error: unknown) =>
          unreadable(namespace, error),
        ),
      () => this.wake([trackKey]),
    );
    return {
      read(): NamedCluster[] | Unavailable {
        const { informer } = watch;
        const pending = new Unavailable(`listing the clusters in ${namespace}`, 'pending');
        if (!informer.synced) return informer.failure ? unreadable(namespace, informer.failure) : pending;
        const selected = clustersAmong(
          [...informer.values()].map(({ meta }) => meta),
          query,
        );
        if (principal.account === undefined) return selected;
        const usable = rights.among(selected.map(({ name }) => name)) ?? pending;
        return usable instanceof Unavailable ? usable : selected.filter(({ name }) => usable.includes(name));
      },
      refresh: () => rights.forget(),
      cancel: () => {
        rights.forget();
        if (!watch.users.delete(user) || watch.users.size > 0) return;
        watch.informer.stop();
        this.#watches.delete(namespace);
      },
    };
  }

  stop(): void {
    for (const { informer } of this.#watches.values()) informer.stop();
  }

  #start(namespace: string): Watch {
    const users: Watch['users'] = new Set();
    const wake = () => this.wake([...users].map(({ trackKey }) => trackKey));
    const informer = new Informer<{ meta: Meta }>(this.client, {
      type: SECRETS,
      ...registeredIn(namespace),
      // kubectl apply keeps a copy of the values in an annotation.
      read: (object) => ({ meta: { ...readMeta(object), annotations: undefined } }),
      onChange: (before, after) => {
        const [was, is] = [before, after].map((one) =>
          one && kubeconfigKeyOf(one.meta) ? one.meta.labels : undefined,
        );
        if (!jsonEqual(was, is)) wake();
      },
      onState: wake,
    });
    void informer.run();
    return { informer, users };
  }
}
