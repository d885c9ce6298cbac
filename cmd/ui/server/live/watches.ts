import type { JsonObject } from '../../../../internal/json.ts';
import type { Client } from '../../../../internal/kube/client.ts';
import { hasCode } from '../../../../internal/kube/errors.ts';
import { Informer } from '../../../../internal/kube/informer.ts';
import { type Meta, readMeta } from '../../../../internal/kube/meta.ts';
import type { ResourceType, Selection } from '../../../../internal/kube/objects.ts';
import { Pulse } from './pulse.ts';

export interface Item {
  meta: Meta;
  object: JsonObject;
}

export type Filter = Pick<Selection, 'namespace' | 'labelSelector' | 'fieldSelector'>;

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
    client: Client,
    type: ResourceType,
    filter: Filter,
    private readonly onStop: () => void,
  ) {
    const { tell } = this;
    const read = (object: JsonObject) => ({ meta: readMeta(object), object });
    this.informer = new Informer(client, { type, ...filter, read, onChange: tell, onState: tell });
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
  readonly pulse: Pulse;

  constructor(private readonly client: Client) {
    this.pulse = new Pulse(client);
    const tellAll = () => this.#running.forEach((watch) => watch.tell());
    void this.pulse.run(() => this.#running.size > 0, tellAll, this.#stopped.signal);
  }

  of(type: ResourceType, filter: Filter): Watch {
    // A page's last frame may still be due, and a new watch would keep the process from ending.
    if (this.#stopped.signal.aborted) throw new Error('gittrack ui is stopping');
    const { namespace, labelSelector, fieldSelector } = filter;
    const key = JSON.stringify([type.apiVersion, type.plural, namespace, labelSelector, fieldSelector]);
    const watch =
      this.#running.get(key) ?? new Watch(this.client, type, filter, () => this.#running.delete(key));
    this.#running.set(key, watch);
    return watch;
  }

  stop(): void {
    this.#stopped.abort();
    for (const watch of this.#running.values()) watch.stop();
  }
}
