import { Label, managedByValue } from '../../../api/v1alpha1/keys.ts';
import { stringAt } from '../../../internal/json.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import type { ResourceType } from '../../../internal/kube/objects.ts';
import { type Identity, idOf } from '../../engine/model/identity.ts';
import { healthCheckOf } from '../../engine/model/spec/overrides.ts';
import { readResource, type Resource } from '../../engine/model/resource/resource.ts';
import type { Context } from '../../shared/context.ts';

interface Watch {
  name: string;
  informer: Informer<Resource>;
  /** The keys of the children whose resources are of this kind. */
  users: Set<string>;
}

export interface WatchListeners {
  /** `witnessed` says that the watch told of a deletion as it happened, with no state skipped. */
  onChange: (before: Resource | undefined, after: Resource | undefined, witnessed: boolean) => void;
  /** The child's watch was filled, failed or recovered. */
  onState: (childKey: string) => void;
}

/** One watch for each kind that some child needs, on the resources that carry our label. */
export class ResourceWatches {
  readonly #byType = new Map<string, Watch>();
  readonly #byChild = new Map<string, Watch>();

  constructor(
    private readonly context: Context,
    private readonly listeners: WatchListeners,
  ) {}

  use(childKey: string, type: ResourceType): Informer<Resource> {
    const name = `${type.apiVersion}/${type.plural}`;
    const watch = this.#byType.get(name) ?? this.#start(name, type);
    if (this.#byChild.get(childKey) !== watch) this.stopUsing(childKey);
    this.#byChild.set(childKey, watch);
    watch.users.add(childKey);
    return watch.informer;
  }

  stopUsing(childKey: string): void {
    const watch = this.#byChild.get(childKey);
    this.#byChild.delete(childKey);
    if (!watch?.users.delete(childKey) || watch.users.size > 0) return;
    watch.informer.stop();
    this.#byType.delete(watch.name);
  }

  retryFailed(): void {
    for (const { informer } of this.#byType.values()) informer.retryNow();
  }

  stop(): void {
    for (const { informer } of this.#byType.values()) informer.stop();
  }

  #start(name: string, type: ResourceType): Watch {
    const {
      client,
      scope,
      caches: { inventory },
    } = this.context;
    const checkFor = (identity: Identity) => {
      const [child] = inventory.childrenWithId(idOf(identity));
      return child && healthCheckOf(inventory.trackOf(child), identity);
    };
    const users = new Set<string>();
    let lastDeleted: string | undefined;
    const informer = new Informer(client, {
      type,
      namespace: scope.namespace,
      labelSelector: `${Label.managedBy}=${managedByValue(scope.shard)}`,
      read: (object) => readResource(object, checkFor),
      onSeen: (object, how) => {
        lastDeleted = how === 'deleted' ? stringAt(object, 'metadata', 'uid') : undefined;
      },
      onChange: (before, after) => this.listeners.onChange(before, after, before?.meta.uid === lastDeleted),
      onState: () => users.forEach((key) => this.listeners.onState(key)),
    });
    const watch = { name, informer, users };
    this.#byType.set(name, watch);
    void informer.run();
    return watch;
  }
}
