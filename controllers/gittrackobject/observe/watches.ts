import { Label, managedByValue } from '../../../api/v1alpha1/keys.ts';
import { firstReportDueInMs, UNREPORTED } from '../../../internal/health/first-report.ts';
import { at, compactJson, type JsonObject, stringAt } from '../../../internal/json.ts';
import type { ServedKind } from '../../../internal/kube/discovery.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { healthCheckOf, type Identity, idOf, readResource, type Resource } from '../../engine/index.ts';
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

const LONGEST_COPY = 32_768;

/** Only what rolls out is worth the memory: the read that this spares pays for the write that records its health. */
function copyOf(object: JsonObject): string | undefined {
  const json = object.status && at(object, 'metadata', 'generation') ? compactJson(object) : '';
  return json && json.length <= LONGEST_COPY ? json : undefined;
}

/** One watch for each kind that some child needs, on the resources that carry our label. */
export class ResourceWatches {
  readonly #byType = new Map<string, Watch>();
  readonly #byChild = new Map<string, Watch>();

  constructor(
    private readonly context: Context,
    private readonly listeners: WatchListeners,
  ) {}

  use(childKey: string, type: ServedKind): Informer<Resource> {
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

  #start(name: string, type: ServedKind): Watch {
    const {
      client,
      scope,
      healthChecks,
      caches: { inventory },
    } = this.context;
    const basisFor = (identity: Identity) => {
      const [child] = inventory.childrenWithId(idOf(identity));
      const check = healthCheckOf(child && inventory.trackOf(child), identity, healthChecks.of(identity));
      return { check, hasStatus: type.hasStatus };
    };
    const unreported = new WeakMap<Resource, JsonObject>();
    // No event tells that the wait for a first report is over. If one came meanwhile, `reread` does nothing.
    const rereadWhenDue = (object: JsonObject | undefined) =>
      object &&
      setTimeout(() => users.size > 0 && informer.reread(object), firstReportDueInMs(object)).unref();
    const users = new Set<string>();
    let lastDeleted: string | undefined;
    const informer: Informer<Resource> = new Informer(client, {
      type,
      namespace: scope.namespace,
      labelSelector: `${Label.managedBy}=${managedByValue(scope.shard)}`,
      read: (object) => {
        const resource = readResource(object, basisFor);
        // An inner track writes its status at the very commit that changes it, so its copy would be stale.
        if (!resource.trackConditions) resource.copy = copyOf(object);
        if (resource.health === UNREPORTED) unreported.set(resource, object);
        return resource;
      },
      onSeen: (object, how) => {
        lastDeleted = how === 'deleted' ? stringAt(object, 'metadata', 'uid') : undefined;
      },
      onChange: (before, after) => {
        rereadWhenDue(after && unreported.get(after));
        this.listeners.onChange(before, after, before?.meta.uid === lastDeleted);
      },
      onState: () => users.forEach((key) => this.listeners.onState(key)),
    });
    const watch = { name, informer, users };
    this.#byType.set(name, watch);
    void informer.run();
    return watch;
  }
}
