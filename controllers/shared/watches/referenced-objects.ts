// One watch for each Secret or ConfigMap that some track renders from.
import { jsonEqual } from '../../../internal/json.ts';
import { Client } from '../../../internal/kube/client.ts';
import { isTransient } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../../internal/kube/meta.ts';
import {
  type ClusterReference,
  Principal,
  readReferenced,
  type Referenced,
  REFERENCED_TYPES,
  referenceKey,
  requireReach,
  Unavailable,
} from '../../engine/index.ts';

interface Watch {
  informer: Informer<{ meta: Meta; value: Referenced }>;
  /** It stays the same object while the data does, so that a new label renders nothing. */
  value: Referenced | undefined;
  users: Set<{ trackKey: string }>;
}

export interface ObjectSubscription {
  /** Undefined when the object does not exist. */
  read(): Referenced | Unavailable | undefined;
  cancel(): void;
}

const contentOf = (value: Referenced | undefined) => value && [value.data, value.hiddenValues ?? []];

export class ReferencedObjects {
  readonly #watches = new Map<string, Watch>();

  constructor(
    private readonly client: Client,
    private readonly wake: (trackKeys: string[]) => void,
  ) {}

  subscribe(principal: Principal, trackKey: string, reference: ClusterReference): ObjectSubscription {
    requireReach(principal, reference);
    const key = referenceKey(reference);
    const watch = this.#watches.get(key) ?? this.#start(reference);
    const user = { trackKey };
    this.#watches.set(key, watch);
    watch.users.add(user);
    return {
      read() {
        const { synced, failure } = watch.informer;
        if (synced) return watch.value;
        return failure
          ? new Unavailable(
              `cannot read the ${key}: ${failure.message}`,
              isTransient(failure) ? 'waiting' : 'failed',
            )
          : new Unavailable(`reading the ${key}`, 'pending');
      },
      cancel: () => {
        if (!watch.users.delete(user) || watch.users.size > 0) return;
        watch.informer.stop();
        this.#watches.delete(key);
      },
    };
  }

  stop(): void {
    for (const { informer } of this.#watches.values()) informer.stop();
  }

  #start(reference: ClusterReference): Watch {
    const wake = () => this.wake([...watch.users].map(({ trackKey }) => trackKey));
    const informer: Watch['informer'] = new Informer<{ meta: Meta; value: Referenced }>(this.client, {
      type: REFERENCED_TYPES[reference.kind],
      namespace: reference.namespace,
      fieldSelector: `metadata.name=${reference.name}`,
      read: (object) => ({
        meta: { ...readMeta(object), annotations: undefined },
        value: readReferenced(reference, object),
      }),
      onChange: (_, after) => {
        if (jsonEqual(contentOf(after?.value), contentOf(watch.value))) return;
        watch.value = after?.value;
        wake();
      },
      onState: wake,
    });
    const watch: Watch = { informer, value: undefined, users: new Set() };
    void informer.run();
    return watch;
  }
}
