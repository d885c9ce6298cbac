import { hasCode, isTransient } from '../../../../internal/kube/errors.ts';
import type { ResourceType } from '../../../../internal/kube/objects.ts';
import { Alarm, sleep } from '../../../../internal/runtime/time.ts';
import type { Frame, Obstacle } from '../../protocol/views.ts';
import type { Context } from './contexts.ts';
import { Loader } from './loader.ts';
import { LOADING, obstacleOf } from './obstacles.ts';
import type { Filter, Item, Watch } from './watches.ts';

/** It is empty where it has an obstacle. */
export interface Listing {
  obstacle?: Obstacle;
  /** Set where the user may list only these. */
  namespaces?: string[] | undefined;
  items(): Item[];
  get(key: string): Item | undefined;
}

const SHORTEST_PAUSE_MS = 50;
/** Under a flood of changes, making frames takes at most a quarter of a core. */
const PAUSE_PER_WORK = 3;

/** Nothing tells when a log's earlier lines have all come, hence the least. */
const WARM_UP_MS = { least: 500, most: 3000 };

const obstructed = (obstacle: Obstacle): Listing => ({ obstacle, items: () => [], get: () => undefined });

/** The informer lists again from time to time for someone who may not watch. */
const mayOnlyList = (failure: Error) => hasCode(failure, 403) && failure.message.includes('cannot watch');

/**
 * One screen of one open page. Its view is a plain function that reads through `list` and loaders, and never waits.
 * It runs again whenever something that it read has changed.
 */
export class Session {
  readonly #alarm: Alarm;
  readonly #loaders: Pick<Loader<unknown>, 'isLoading' | 'stop'>[] = [];
  #used = new Set<Watch>();
  #outages = new Map<string, string>();
  #isStale = false;
  #isLoading = false;
  /** The page is not told of it, since it would hold back what the hub says. */
  #isTargetLoading = false;
  /** A first list calls this for each of thousands of objects, and ringing is not cheap. */
  readonly changed = () => {
    if (!this.#isStale) this.#alarm.ring();
    this.#isStale = true;
  };

  constructor(
    readonly contexts: Context[],
    readonly signal: AbortSignal,
  ) {
    this.#alarm = new Alarm(signal);
  }

  list(context: Context, type: ResourceType, filter: Filter): Listing {
    const grant = context.watches.open(type, filter, this.changed);
    if (!('watch' in grant)) {
      if (grant.kind === 'loading') this.#noteLoading(context);
      return obstructed(grant);
    }
    const { watch, namespaces, admits = () => true } = grant;
    watch.listen(this.changed);
    this.#used.add(watch);
    const { informer } = watch;
    const { synced, failure } = informer;
    const outage = context.watches.outage() ?? (isTransient(failure) ? obstacleOf(failure) : undefined);
    if (outage) this.#outages.set(context.name, outage.message);
    if (hasCode(failure, 404)) return obstructed({ kind: 'not-installed', message: failure.message });
    if (!synced && !failure && !outage) this.#noteLoading(context);
    if (!synced) return obstructed(failure ? obstacleOf(failure) : (outage ?? LOADING));
    if (failure && !isTransient(failure) && !mayOnlyList(failure)) return obstructed(obstacleOf(failure));
    return {
      namespaces,
      items: () => [...informer.values()].filter(admits),
      get: (key) => [informer.get(key)].find((item) => item && admits(item)),
    };
  }

  loader<T>(maxAgeMs: number): Loader<T> {
    const loader = new Loader<T>(maxAgeMs, this.changed);
    this.#loaders.push(loader);
    return loader;
  }

  /**
   * Until the signal aborts. A page that is slow to take them gets fewer.
   * @param isShown The page has the view already, which must not give way to a part of it.
   */
  async *frames<View>(view: () => View, isShown = false): AsyncGenerator<Frame<View>> {
    try {
      // Told that it loads, the page keeps what it has until a whole view comes.
      if (isShown && !(await this.#warmUp(view))) yield { contexts: [], outages: [], obstacle: LOADING };
      while (!this.signal.aborted) {
        const began = performance.now();
        const frame = this.#frameOf(view);
        const pauseMs = Math.max((performance.now() - began) * PAUSE_PER_WORK, SHORTEST_PAUSE_MS);
        yield frame;
        await sleep(pauseMs, this.signal);
        await this.#alarm.wait(Infinity);
      }
    } finally {
      for (const watch of this.#used) watch.leave(this.changed);
      for (const loader of this.#loaders) loader.stop();
    }
  }

  /** Returns false if the view is still loading when the time is up. */
  async #warmUp(view: () => unknown): Promise<boolean> {
    const began = performance.now();
    for (let ms = 0; ms < WARM_UP_MS.most && !this.signal.aborted; ms = performance.now() - began) {
      if (ms === 0 || this.#isStale) this.#frameOf(view);
      const isWhole =
        !this.#isLoading && !this.#isTargetLoading && !this.#loaders.some(({ isLoading }) => isLoading);
      if (isWhole && ms >= WARM_UP_MS.least) break;
      await sleep(SHORTEST_PAUSE_MS, this.signal);
    }
    return !this.#isLoading;
  }

  #noteLoading({ isTarget }: Context): void {
    if (isTarget) this.#isTargetLoading = true;
    else this.#isLoading = true;
  }

  #frameOf<View>(view: () => View): Frame<View> {
    this.#isStale = false;
    const before = this.#used;
    this.#used = new Set();
    this.#outages = new Map();
    this.#isLoading = this.#isTargetLoading = false;
    let content: Pick<Frame<View>, 'view' | 'obstacle'>;
    try {
      content = { view: view() };
    } catch (error) {
      content = { obstacle: obstacleOf(error) };
    }
    for (const watch of before) if (!this.#used.has(watch)) watch.leave(this.changed);
    const outages = [...this.#outages].map(([context, message]) => ({ context, message }));
    return {
      contexts: this.contexts.map(({ name }) => name),
      outages,
      isLoading: this.#isLoading,
      ...content,
    };
  }
}
