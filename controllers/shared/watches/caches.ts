import { type ChildKind, KINDS, type TrackKind } from '../../../api/v1alpha1/kinds.ts';
import type { JsonObject } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import type { Log } from '../../../internal/runtime/log.ts';
import {
  type Child,
  childKinds,
  fromApiServer,
  Inventory,
  type Owner,
  type Scope,
  type Track,
  trackKinds,
} from '../../engine/index.ts';
import { Deletions } from './deletions.ts';
import { Namespaces } from './namespaces.ts';

type Listener<T> = (before: T | undefined, after: T | undefined) => void;

/** Watches on our four kinds, of every shard: a track must see who else holds an object. */
export class Caches {
  readonly inventory: Inventory;
  readonly namespaces: Namespaces;
  readonly deletions = new Deletions();
  readonly trackListeners: Listener<Track>[] = [];
  readonly childListeners: Listener<Child>[] = [];
  readonly #informers = new Map<TrackKind | ChildKind, Informer<Track> | Informer<Child>>();
  #onState: () => void = () => undefined;

  constructor(
    private readonly client: Client,
    private readonly scope: Scope,
    private readonly log: Log,
    private readonly onRestore: () => void,
  ) {
    this.namespaces = new Namespaces(client, log);
    const inventory = (this.inventory = new Inventory(trackKinds(scope)));
    this.trackListeners.push((before, after) => inventory.replaceTrack(before, after));
    this.childListeners.push((before, after) => inventory.replaceChild(before, after));
    for (const kind of trackKinds(scope))
      this.#informers.set(kind, this.#watch<Track>(kind, fromApiServer.readTrack, this.trackListeners));
    for (const kind of childKinds(scope))
      this.#informers.set(kind, this.#watch<Child>(kind, fromApiServer.readChild, this.childListeners));
  }

  get kinds(): (TrackKind | ChildKind)[] {
    return [...this.#informers.keys()];
  }

  /** Takes the answer to a write ahead of the watch, so that the next decision is not based on the old state. */
  remember(kind: TrackKind | ChildKind, object: JsonObject): void {
    this.#informers.get(kind)?.remember(object);
  }

  /** Starts the watches. Resolves when all are filled or the signal aborts, and rejects when one is forbidden. */
  fill(signal: AbortSignal): Promise<void> {
    const informers = [...this.#informers.values()];
    let hasNamespaces = false;
    void this.namespaces.start(this.scope.namespace).then(() => {
      hasNamespaces = true;
      this.#onState();
    });
    return new Promise((resolve, reject) => {
      this.#onState = () => {
        const refusal = informers.map(({ failure }) => failure).find((failure) => hasCode(failure, 403));
        if (refusal)
          reject(new Error(`${refusal.message}: grant the rights in config/rbac, or pass --namespace.`));
        if (signal.aborted || (hasNamespaces && informers.every(({ synced }) => synced))) resolve();
      };
      signal.addEventListener('abort', this.#onState);
      for (const informer of informers) void informer.run();
      this.#onState();
    });
  }

  stop(): void {
    this.namespaces.stop();
    for (const informer of this.#informers.values()) informer.stop();
  }

  #watch<T extends Owner>(
    kind: TrackKind | ChildKind,
    read: (object: JsonObject) => T,
    listeners: Listener<T>[],
  ) {
    let failing = false;
    const informer: Informer<T> = new Informer(this.client, {
      type: KINDS[kind],
      namespace: this.scope.namespace,
      read,
      onSeen: (object, how) => this.deletions.see(object, how),
      onChange: (before, after) => {
        for (const listener of listeners) listener(before, after);
        if (before && !after) this.deletions.forget(before.meta.uid);
      },
      onState: () => {
        this.#onState();
        const { failure, synced } = informer;
        // That one ends the start, with a sentence of its own.
        if (!synced && hasCode(failure, 403)) return;
        if (failure && !failing) this.log.warn(`Cannot watch ${kind}s, and retrying: ${failure.message}`);
        if (!failure && failing) this.log.info(`Watching ${kind}s again`);
        failing = failure !== undefined;
      },
      onRestore: this.onRestore,
      onShortWatches: () =>
        this.log.warn(
          `Each watch of ${kind}s ends at once, so changes are seen late: check any proxy in front of the API server`,
        ),
    });
    return informer;
  }
}
