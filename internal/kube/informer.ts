import { stringAt, type JsonObject } from '../json.ts';
import { Alarm, backoffDelay, PERMANENT, type Backoff } from '../runtime/time.ts';
import type { Client } from './client.ts';
import { hasCode, isTransient } from './errors.ts';
import { keyOf, type Meta } from './meta.ts';
import { currentVersion, list, type ResourceType, type Selection } from './objects.ts';
import { watch } from './watch.ts';

const RECONNECT: Backoff = { firstMs: 100, factor: 2, capMs: 10_000 };
const LASTED_MS = 1000;
/** After so many watches in a row that ended at once with no news, a list skips what they cannot get past. */
const EMPTY_WATCHES = 3;

export interface InformerOptions<T> extends Omit<Selection, 'signal'> {
  type: ResourceType;
  /** Makes the value to cache. */
  read: (object: JsonObject) => T;
  /** The cache has changed, through a list, the watch or a remembered write. */
  onChange?: (before: T | undefined, after: T | undefined) => void;
  /**
   * Each state of an object as the server tells it, in order, even when the cache is already ahead.
   * A `listed` one may have skipped states.
   */
  onSeen?: (object: JsonObject, how: 'listed' | 'watched' | 'deleted') => void;
  /** The cache was filled for the first time, or `failure` changed. */
  onState?: () => void;
  /** Watches have begun to end at once, so that only lists bring news. */
  onShortWatches?: () => void;
  /** The server has gone back in time, as when etcd is restored from a backup. The cache follows it. */
  onRestore?: () => void;
  silenceMs?: number;
}

/** How one watch went. */
interface WatchRun {
  openedAt: number | undefined;
  broughtNews: boolean;
}

const hasWorked = ({ openedAt = Infinity, broughtNews }: WatchRun) =>
  broughtNews || performance.now() - openedAt > LASTED_MS;

/** The versions of one kind's objects come from one counter. Where they are no numbers, nothing counts as older. */
function isOlder(version: string, than: string): boolean {
  return /^\d+$/.test(version) && /^\d+$/.test(than) && BigInt(version) < BigInt(than);
}

const isNewer = (version: string, than: string) => version !== than && !isOlder(version, than);
const versionOf = (object: JsonObject) => stringAt(object, 'metadata', 'resourceVersion') ?? '';
const keyIn = (object: JsonObject) =>
  keyOf({
    namespace: stringAt(object, 'metadata', 'namespace'),
    name: stringAt(object, 'metadata', 'name') ?? '',
  });

/** A cache of one kind, kept by list and watch. An object in it goes back to an older version only if the server does. */
export class Informer<T extends { meta: Meta }> {
  /** Whether a whole list has been read. Until then, an object's absence means nothing. */
  synced = false;
  /** Why the last attempt to list or watch failed. */
  failure: Error | undefined;
  #items = new Map<string, T>();
  #version = '';
  #writtenWhileListing: Set<string> | undefined;
  readonly #stop = new AbortController();
  readonly #alarm = new Alarm(this.#stop.signal);

  constructor(
    private readonly client: Client,
    private readonly options: InformerOptions<T>,
  ) {}

  get(key: string): T | undefined {
    return this.#items.get(key);
  }

  values(): Iterable<T> {
    return this.#items.values();
  }

  /** Takes the answer to a write of ours, which must match the selector, ahead of the watch. */
  remember(object: JsonObject): T {
    const key = keyIn(object);
    const version = versionOf(object);
    const cached = this.#items.get(key);
    if (cached?.meta.resourceVersion === version) return cached;
    const value = this.options.read(object);
    // Once the watch is past this version it has told the truth, which may be that the object is gone.
    if (isNewer(version, this.#version) && !isOlder(version, cached?.meta.resourceVersion ?? '')) {
      this.#writtenWhileListing?.add(key);
      this.#set(key, value);
    }
    return value;
  }

  /** Makes the cached value anew from a live read, for when `read` would now make another of it. */
  reread(object: JsonObject): T | undefined {
    const key = keyIn(object);
    const cached = this.#items.get(key);
    if (cached && !isOlder(versionOf(object), cached.meta.resourceVersion))
      this.#set(key, this.options.read(object));
    return this.#items.get(key);
  }

  /** Cuts short the wait after a failure. */
  retryNow(): void {
    if (this.failure) this.#alarm.ring();
  }

  stop(): void {
    this.#stop.abort();
  }

  /** Runs until stopped. */
  async run(): Promise<void> {
    const { signal } = this.#stop;
    const stopped = () => signal.aborted;
    let mustList = true;
    let emptyWatches = 0;
    // Counted apart: a server that is just back from an outage may refuse once, which is no reason to wait for minutes.
    const failures = new Map<Backoff, number>();
    while (!stopped()) {
      const run: WatchRun = { openedAt: undefined, broughtNews: false };
      let backoff = RECONNECT;
      try {
        if (mustList || (await this.#isAheadOfServer())) await this.#list();
        mustList = false;
        await this.#watch(run);
      } catch (error) {
        if (stopped()) return;
        const expired =
          hasCode(error, 410) || (hasCode(error, 504) && /too large resource/i.test(error.message));
        if (!isTransient(error)) backoff = PERMANENT;
        // A server that was away may have been restored, and be past our version again by the time that we ask.
        const wasAway = run.openedAt === undefined && hasCode(error, 0, 502, 503, 504);
        mustList ||= expired || wasAway || backoff === PERMANENT;
        if (!expired) this.#setFailure(error instanceof Error ? error : new Error(String(error)));
      }
      // Only a watch that lasted or got ahead ends a run of failures, or a server that is slow to fail, or that closes
      // each watch at once, would be hammered. With longer waits, one that is often cut would fall ever further behind.
      if (hasWorked(run)) {
        failures.clear();
        emptyWatches = 0;
      } else if (run.openedAt !== undefined && ++emptyWatches % EMPTY_WATCHES === 0) {
        mustList = true;
        if (emptyWatches === EMPTY_WATCHES) this.options.onShortWatches?.();
      }
      const count = (failures.get(backoff) ?? 0) + 1;
      failures.set(backoff, count);
      await this.#alarm.wait(backoffDelay(backoff, count));
    }
  }

  /** The server accepts a watch from a version that it has not reached, and tells it nothing until it gets there. */
  async #isAheadOfServer(): Promise<boolean> {
    const selection = { ...this.options, signal: this.#stop.signal };
    return isOlder(await currentVersion(this.client, this.options.type, selection), this.#version);
  }

  async #list(): Promise<void> {
    const { type, read, onSeen, onChange, onState, onRestore } = this.options;
    const listed = new Map<string, T>();
    const written = (this.#writtenWhileListing = new Set<string>());
    const version = await list(
      this.client,
      type,
      { ...this.options, signal: this.#stop.signal },
      (object) => {
        onSeen?.(object, 'listed');
        const cached = this.#items.get(keyIn(object));
        listed.set(keyIn(object), cached?.meta.resourceVersion === versionOf(object) ? cached : read(object));
      },
    ).finally(() => (this.#writtenWhileListing = undefined));

    const before = this.#items;
    if (isOlder(version, this.#version) || [...listed].some(([key, value]) => this.#hasGoneBack(key, value)))
      onRestore?.();
    for (const key of written) {
      const ours = before.get(key);
      if (ours && isOlder(version, ours.meta.resourceVersion)) listed.set(key, ours);
    }
    this.#items = listed;
    this.#version = version;
    const first = !this.synced;
    this.synced = true;
    for (const [key, value] of before) if (!listed.has(key)) onChange?.(value, undefined);
    for (const [key, value] of listed) if (before.get(key) !== value) this.#announce(before.get(key), value);
    if (first) {
      this.failure = undefined;
      onState?.();
    }
  }

  /** Only a version that the watch had reached counts. A write of ours may be newer than the list. */
  #hasGoneBack(key: string, listed: T): boolean {
    const cached = this.#items.get(key)?.meta.resourceVersion ?? '';
    return isOlder(listed.meta.resourceVersion, cached) && !isOlder(this.#version, cached);
  }

  #watch(run: WatchRun): Promise<void> {
    const options = { ...this.options, resourceVersion: this.#version, signal: this.#stop.signal };
    const onOpen = () => {
      run.openedAt = performance.now();
      this.#setFailure(undefined);
    };
    return watch(this.client, this.options.type, { ...options, onOpen }, (type, object) => {
      const version = versionOf(object);
      this.#version = version;
      if (type === 'BOOKMARK') return;
      run.broughtNews = true;
      this.options.onSeen?.(object, type === 'DELETED' ? 'deleted' : 'watched');
      const key = keyIn(object);
      const cachedVersion = this.#items.get(key)?.meta.resourceVersion ?? '';
      if (type !== 'DELETED') {
        if (isNewer(version, cachedVersion)) this.#set(key, this.options.read(object));
      } else if (this.#items.has(key) && !isOlder(version, cachedVersion)) this.#set(key, undefined);
    });
  }

  #set(key: string, value: T | undefined): void {
    const before = this.#items.get(key);
    if (value) this.#items.set(key, value);
    else this.#items.delete(key);
    this.#announce(before, value);
  }

  /** An object that was replaced under its name is told as a deletion and a creation. */
  #announce(before: T | undefined, after: T | undefined): void {
    const replaced = before && after && before.meta.uid !== after.meta.uid;
    if (replaced) this.options.onChange?.(before, undefined);
    this.options.onChange?.(replaced ? undefined : before, after);
  }

  #setFailure(failure: Error | undefined): void {
    const changed = failure?.message !== this.failure?.message;
    this.failure = failure;
    if (changed) this.options.onState?.();
  }
}
