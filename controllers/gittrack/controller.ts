// Decides which events wake which tracks.
import { controllerOf } from '../../internal/kube/meta.ts';
import { isTouched } from '../../internal/render/delta.ts';
import type { WorkQueue } from '../../internal/runtime/queue.ts';
import { Slots } from '../../internal/runtime/slots.ts';
import type { Sources } from '../../internal/sources/types.ts';
import type { Context, Controller } from '../shared/context.ts';
import { tracksConcernedWith } from '../core/model/inventory.ts';
import {
  answerOf,
  claimsOn,
  isReady,
  ownerOf,
  releasedTo,
  trackName,
  type Child,
  type Track,
} from '../core/model/model.ts';
import { inShard } from '../core/model/scope.ts';
import { createWorkLoop, IDLE, type Outcome } from '../shared/work-loop.ts';
import { dependencyKeys } from '../core/plan/dependencies.ts';
import { Polls } from './source/polls.ts';
import { reconcile } from './reconcile.ts';
import { TrackState, type TrackContext } from './state.ts';
import { PROGRESS_MS } from './status/write-status.ts';

const TRACKS_AT_ONCE = { quick: 8, most: 32, share: 32 };
/** Of all tracks together. Children are written as fast as they are applied, which keeps their statuses for last. */
const CHILD_WRITES_AT_ONCE = { quick: 4, most: 48, share: 16 };

/** The tracks that a commit does not touch only record it. They do so in turn, behind those that it does. */
const BYSTANDERS_AFTER_MS = 100;
const BYSTANDER_GAP_MS = 8;

/** A pass looks at all of a track's children, so a large track gathers more of their news for each. */
function gatherMs({ unanswered, last }: TrackState, changed: Child | undefined): number {
  if (!changed || !unanswered.has(changed.key)) return 5 + (last?.declared.objects.size ?? 0) / 25;
  if (answerOf(changed)) unanswered.delete(changed.key);
  return unanswered.size > 0 ? PROGRESS_MS : 0;
}

function onlyStatusDiffers(before: Track | undefined, after: Track | undefined): boolean {
  const [a, b] = [before, after].map((track) => JSON.stringify({ ...track?.meta, resourceVersion: '' }));
  return a === b;
}

export class TrackController implements Controller {
  readonly #context: TrackContext;
  readonly #states = new Map<string, TrackState>();
  readonly #queue: WorkQueue;

  constructor(context: Context, sources: Sources) {
    const polls = new Polls(context, sources, (keys, changed) => this.#onFetched(keys, changed));
    this.#context = {
      ...context,
      sources,
      polls,
      states: this.#states,
      writeSlots: new Slots(CHILD_WRITES_AT_ONCE),
    };
    this.#queue = createWorkLoop(context, {
      name: 'gittrack-controller',
      limits: TRACKS_AT_ONCE,
      reconcile: (key) => this.#reconcile(key),
      fieldsOf: (key) => ({ track: key.includes('/') ? key : `cluster/${key}` }),
    });
  }

  start(): void {
    const { caches } = this.#context;
    caches.trackListeners.push((before, after) => this.#onTrack(before, after));
    caches.childListeners.push((before, after) => this.#onChild(before, after));
    this.resync();
    this.#queue.start();
  }

  resync(): void {
    for (const key of this.#context.caches.inventory.tracks.keys()) this.#queue.add(key, 'background');
  }

  onCatalogChange(): void {
    this.resync();
  }

  /** Children that could not be created in the namespace need not wait any longer. */
  onNamespaceCreated(namespace: string): void {
    for (const [key, { failures }] of this.#states) {
      const waiting = [...failures].filter(([id]) => id.startsWith(`${namespace}/`));
      for (const [, failure] of waiting) failure.retryAt = 0;
      if (waiting.length > 0) this.#queue.addAfter(key, 100);
    }
  }

  /** Returns whether this process polls for the track. */
  fetchNow({ key }: Track): boolean {
    const poll = this.#context.polls.of(key);
    poll?.fetchNow();
    return poll !== undefined;
  }

  async stop(): Promise<void> {
    await this.#queue.stop();
    this.#context.polls.stop();
  }

  async #reconcile(key: string): Promise<Outcome> {
    const { caches, scope } = this.#context;
    const found = caches.inventory.tracks.get(key);
    const track = found && inShard(scope, found) ? found : undefined;
    const known = this.#states.get(key);
    if (known && known.track.meta.uid !== track?.meta.uid) this.#forget(known.track);
    if (!track) return IDLE;

    const state = this.#states.get(key) ?? new TrackState(this.#context, track);
    this.#states.set(key, state);
    state.track = track;
    return reconcile(this.#context, state);
  }

  #forget(track: Track): void {
    const { polls, declarations, metrics, log } = this.#context;
    this.#states.delete(track.key);
    polls.unsubscribe(track.key);
    declarations.forget(track.meta.uid);
    metrics.forgetTrack(track);
    log.info('No longer tracking', { track: trackName(track) });
  }

  #onFetched(keys: string[], changed: string[] | undefined): void {
    let delayMs = BYSTANDERS_AFTER_MS;
    for (const key of keys) {
      const rendering = this.#states.get(key)?.last?.declared.rendering;
      if (!changed || !rendering || isTouched(rendering, changed)) this.#queue.add(key);
      else this.#queue.addAfter(key, (delayMs += BYSTANDER_GAP_MS), 'background');
    }
  }

  #onTrack(before: Track | undefined, after: Track | undefined): void {
    const track = after ?? before;
    if (!track) return;
    const respecified = before?.meta.generation !== after?.meta.generation;
    const state = this.#states.get(track.key);
    // News that this very pass wrote is looked at again, but behind other tracks' work.
    if (respecified || !this.#queue.isRunning(track.key)) this.#queue.add(track.key);
    else if (state && onlyStatusDiffers(before, after))
      this.#queue.addAfter(track.key, gatherMs(state, undefined), 'background');
    else this.#queue.add(track.key, 'background');

    const readiness = (track: Track | undefined) => track && isReady(track) && track.status.revision;
    if (!respecified && readiness(before) === readiness(after)) return;
    for (const [key, state] of this.#states) {
      // Any new spec may close or break a cycle, or settle who gets a child.
      const concerned = respecified
        ? state.contested || state.others.size > 0 || state.track.spec.dependsOn !== undefined
        : dependencyKeys(state.track).includes(track.key);
      if (concerned) this.#queue.add(key);
    }
  }

  #onChild(before: Child | undefined, after: Child | undefined): void {
    const { inventory } = this.#context.caches;
    const stateOf = (uid: string | undefined) => this.#states.get(inventory.trackWithUid(uid)?.key ?? '');
    const wake = (state: TrackState | undefined) =>
      state && this.#queue.addAfter(state.track.key, gatherMs(state, after));

    if (after) {
      const heir = releasedTo(after);
      const claimed = claimsOn(after).length > (before ? claimsOn(before).length : 0);
      const handed = heir !== undefined && heir !== (before && releasedTo(before));
      const behind = stateOf(handed ? heir : claimed ? ownerOf(after)?.uid : undefined);
      if (behind) behind.needsFetch = true;
    }
    const sides = [before, after].filter((child) => child !== undefined);
    for (const uid of new Set(sides.flatMap(tracksConcernedWith))) wake(stateOf(uid));

    const holder = (child: Child | undefined) =>
      child && `${controllerOf(child.meta)?.uid ?? ''}/${child.id ?? ''}`;
    if (holder(before) === holder(after)) return;
    for (const state of this.#states.values()) {
      // A child that goes may also free a name.
      if (state.contested && (before || state.last?.declared.objects.has(after?.id ?? ''))) wake(state);
    }
  }
}
