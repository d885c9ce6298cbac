// Runs the track reconciler, and holds what it remembers of each track.
import type { WorkQueue } from '../../internal/runtime/queue.ts';
import { Slots } from '../../internal/runtime/slots.ts';
import type { Sources } from '../../internal/sources/types.ts';
import { inShard, isStored, runsElsewhere, SharedRenders, type Track } from '../engine/index.ts';
import type { Context, Controller } from '../shared/context.ts';
import { createWorkLoop, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { requestFetch } from '../shared/tracks/fetch-request.ts';
import { hasLocalTies } from '../shared/tracks/local-ties.ts';
import { ReferencedObjects } from '../shared/watches/referenced-objects.ts';
import { announceDataLeft } from './execute/data.ts';
import { reconcile } from './reconcile.ts';
import { Polls } from './source/fetch/polls.ts';
import { RegisteredClusters } from './source/fetch/registered-clusters.ts';
import { PreviewSource } from './source/preview.ts';
import { FirstRenders } from './source/restart/first-renders.ts';
import { ChangeGuesser } from './source/restart/guess.ts';
import { type TrackContext, TrackState } from './state.ts';
import { TrackWakeUps } from './wake-ups.ts';

const TRACKS_AT_ONCE = { quick: 8, most: 32, share: 32, reserve: 96 };
/** Of all tracks together. Children are written as fast as they are applied, which keeps their statuses for last. */
const CHILD_WRITES_AT_ONCE = { quick: 4, most: 48, share: 16, reserve: 144 };

export class TrackController implements Controller {
  readonly #context: TrackContext;
  readonly #states = new Map<string, TrackState>();
  readonly #queue: WorkQueue;
  readonly #wakeUps: TrackWakeUps;

  constructor(context: Context, sources: Sources) {
    this.#context = {
      ...context,
      sources,
      polls: new Polls(context, sources, (keys, move) => this.#wakeUps.onFetched(keys, move)),
      referencedObjects: new ReferencedObjects(context.client, (keys) =>
        this.#wakeUps.onFetched(keys, undefined),
      ),
      registeredClusters: new RegisteredClusters(context.client, (keys) =>
        this.#wakeUps.onFetched(keys, undefined),
      ),
      renderingOf: (key) => this.#states.get(key)?.newest.renderings.last?.declared.rendering,
      firstRenders: new FirstRenders(
        (key, isTurn) => this.#queue.add(key, isTurn ? 'background' : 'normal'),
        () => context.records.awaited(),
      ),
      guesser: new ChangeGuesser(sources, context.caches.inventory),
      askToFetch: (track, sha) => {
        this.#context.firstRenders.hurry(track.key);
        if (!track.spec.suspend && !this.fetchNow(track)) void requestFetch(context, track, sha);
      },
      writeSlots: new Slots(CHILD_WRITES_AT_ONCE, context.pace),
      sharedRenders: new SharedRenders(),
    };
    this.#queue = createWorkLoop(context, {
      name: 'gittrack-controller',
      limits: TRACKS_AT_ONCE,
      groupOf: (key) => this.#groupOf(key),
      reconcile: (key) =>
        this.#context.firstRenders.during(key, () => this.#wakeUps.during(key, () => this.#reconcile(key))),
      fieldsOf: (key) => ({ track: key.includes('/') ? key : `cluster/${key}` }),
    });
    this.#wakeUps = new TrackWakeUps(context.caches.inventory, context.records, this.#states, this.#queue);
  }

  start(): void {
    const { caches, declarations, firstRenders } = this.#context;
    firstRenders.start(caches.inventory.tracks.keys());
    declarations.askListeners.push(({ key }) => firstRenders.hurry(key));
    caches.trackListeners.push((before, after) => this.#wakeUps.onTrack(before, after));
    caches.childListeners.push((before, after) => this.#wakeUps.onChild(before, after));
    this.#context.liveHealths.listeners.push((child) => this.#wakeUps.onHealth(child));
    this.#context.records.listeners.push((key) => this.#wakeUps.onTurn(key));
    caches.namespaces.listeners.push((name, hasNewLimit) => this.#wakeUps.onNamespace(name, hasNewLimit));
    this.resync();
    this.#queue.start();
  }

  resync(): void {
    for (const key of this.#context.caches.inventory.tracks.keys()) this.#queue.add(key, 'background');
  }

  onCatalogChange(): void {
    this.resync();
  }

  /** Returns whether this process polls for the track. */
  fetchNow({ key }: Track): boolean {
    const poll = this.#states.get(key)?.newest.fetches.poll;
    poll?.fetchNow();
    return poll !== undefined;
  }

  /** The same for the remote inputs at these URLs. */
  fetchInputsNow({ key }: Track, urls: string[]): boolean {
    const reader = this.#states.get(key)?.newest;
    reader?.renderings.inputs.fetchNow(urls);
    return reader?.fetches.poll !== undefined;
  }

  /** Undefined for a track that this process does not sync. */
  previewSource(key: string, signal: AbortSignal): PreviewSource | undefined {
    const state = this.#states.get(key);
    return state && new PreviewSource(this.#context, state.track, state.newest.renderings.last, signal);
  }

  async stop(): Promise<void> {
    this.#context.firstRenders.stop();
    await this.#queue.stop();
    this.#context.polls.stop();
    this.#context.referencedObjects.stop();
    this.#context.registeredClusters.stop();
  }

  /** The tracks of one repository wake together, and those that run a tool then wait for each other. */
  #groupOf(key: string): string {
    const { repository = '', helm, kustomize } = this.#context.caches.inventory.tracks.get(key)?.spec ?? {};
    const isPlain = !helm && !kustomize && this.#context.renderingOf(key)?.memo?.root.children !== undefined;
    return `${isPlain ? 'plain' : 'built'} ${repository}`;
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { caches, scope } = this.#context;
    const found = caches.inventory.tracks.get(key);
    const isHere = found && (!runsElsewhere(found) || hasLocalTies(found, caches.inventory));
    const track = isHere && isStored(found) && inShard(scope, found) ? found : undefined;
    const known = this.#states.get(key);
    if (known && known.track.meta.uid !== track?.meta.uid) await this.#forget(known);
    if (!track) return IDLE;

    const state = this.#states.get(key) ?? new TrackState(this.#context, track);
    this.#states.set(key, state);
    state.handle.see(track);
    return reconcile(this.#context, state);
  }

  async #forget(state: TrackState): Promise<void> {
    const { track } = state;
    const { inventory } = this.#context.caches;
    const data = new Map(
      [...state.data, ...inventory.dataOwnedBy(track.meta.uid)].map((child) => [child.key, child]),
    );
    if (!inventory.trackWithUid(track.meta.uid))
      await announceDataLeft(this.#context, track, [...data.values()]);
    this.#states.delete(track.key);
    state.stopFollowing();
    this.#context.polls.forgetTrack(track.key);
    this.#context.records.settle(track.key);
    this.#context.declarations.forget(track.meta.uid);
    this.#context.resumptions.forget(track.meta.uid);
    this.#context.emit({ type: 'TrackForgotten', track });
  }
}
