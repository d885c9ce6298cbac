import type { JsonObject } from '../../../../internal/json.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import { hasCode } from '../../../../internal/kube/errors.ts';
import { Informer } from '../../../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../../../internal/kube/meta.ts';
import type { ResourceType, Selection } from '../../../../internal/kube/objects.ts';
import type { Obstacle } from '../../protocol/views.ts';
import { obstacleOf } from './obstacles.ts';
import { Pulse } from './pulse.ts';

export interface Item {
  meta: Meta;
  object: JsonObject;
}

export type Filter = Pick<Selection, 'namespace' | 'labelSelector' | 'fieldSelector'>;

/** A watch that the user may read, or a part of one. */
export interface Grant {
  watch: Watch;
  admits?: (item: Item) => boolean;
  /** Set where all namespaces were asked for, and only these are given. */
  namespaces?: string[];
}

export interface WatchSource {
  outage(): Obstacle | undefined;
  /** @param onChange Called when the answer would be another. */
  open(type: ResourceType, filter: Filter, onChange: () => void): Grant | Obstacle;
}

/** A watch outlives its last reader for this long, so that Back shows its screen at once. */
const LINGER_MS = 60_000;
/** How soon a kind is found once it is installed. */
const MISSING_KIND_MS = 3000;

export class Watch {
  readonly informer: Informer<Item>;
  readonly #listeners = new Set<() => void>();
  readonly tell = () => this.#listeners.forEach((listener) => listener());
  #linger: NodeJS.Timeout | undefined;
  readonly #retry = setInterval(() => {
    if (hasCode(this.informer.failure, 404)) this.informer.retryNow();
  }, MISSING_KIND_MS);

  constructor(
    readonly client: Client,
    type: ResourceType,
    filter: Filter,
    onState: () => void,
    private readonly onStop: () => void,
  ) {
    const read = (object: JsonObject) => ({ meta: readMeta(object), object });
    this.informer = new Informer(client, { type, ...filter, read, onChange: this.tell, onState });
    void this.informer.run();
  }

  listen(listener: () => void): void {
    clearTimeout(this.#linger);
    this.#listeners.add(listener);
  }

  leave(listener: () => void): void {
    if (this.#listeners.delete(listener) && this.#listeners.size === 0)
      this.#linger = setTimeout(() => this.stop(), LINGER_MS).unref();
  }

  stop(): void {
    clearInterval(this.#retry);
    this.informer.stop();
    this.onStop();
  }
}

/** The watches of one cluster. All open pages share them, and only what a page shows is watched. */
export class Watches {
  readonly #running = new Map<string, Watch>();
  readonly #stopped = new AbortController();
  readonly #pulse: Pulse;
  readonly #tellAll = () => this.#running.forEach((watch) => watch.tell());

  constructor(client: Client) {
    this.#pulse = new Pulse(client);

    void this.#pulse.run(() => this.#running.size > 0, this.#tellAll, this.#stopped.signal);
  }

  /** Why the cluster is out of reach. A watch that is new cannot tell yet, so it goes by all of them. */
  outage(): Obstacle | undefined {
    if (this.#pulse.isSilent) return { kind: 'unreachable', message: 'the API server does not answer' };
    const failures = [...this.#running.values()].map(({ informer }) => informer.failure);
    const failure = failures.find((one) => hasCode(one, 0, 401));
    return failure && obstacleOf(failure);
  }

  of(type: ResourceType, filter: Filter, newClient: () => Client): Watch {
    // A page's last frame may still be due, and a new watch would keep the process from ending.
    if (this.#stopped.signal.aborted) throw new Error('gittrack ui is stopping');
    const { namespace, labelSelector, fieldSelector } = filter;
    const key = JSON.stringify([type.apiVersion, type.plural, namespace, labelSelector, fieldSelector]);
    const onStop = () => {
      if (this.#running.get(key)?.informer.failure) this.#tellAll();
      this.#running.delete(key);
    };
    const watch = this.#running.get(key) ?? new Watch(newClient(), type, filter, this.#tellAll, onStop);
    this.#running.set(key, watch);
    return watch;
  }

  stop(): void {
    this.#stopped.abort();
    for (const watch of this.#running.values()) watch.stop();
  }
}
