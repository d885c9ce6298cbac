// Decides which events wake which tracks.
import { conditionOf } from '../../api/v1alpha1/conditions.ts';
import { jsonEqual } from '../../internal/json.ts';
import { controllerOf } from '../../internal/kube/meta.ts';
import { isTouched } from '../../internal/render/delta.ts';
import type { WorkQueue } from '../../internal/runtime/queue.ts';
import {
  type Child,
  claimsOn,
  groupKind,
  handedTo,
  type Inventory,
  isPlainlyNewer,
  isReady,
  isTrack,
  lastRevisionOf,
  ownerOf,
  SECRET,
  type Track,
  tracksConcernedWith,
  waitsForDependency,
} from '../engine/index.ts';
import type { Records } from '../shared/memory/records.ts';
import { promotionNews } from '../shared/tracks/promotion-news.ts';
import type { Move } from './source/fetch/polls.ts';
import type { TrackState } from './state.ts';
import { PROGRESS_MS } from './status/write-status.ts';

/** A track that a commit does not touch, and that cannot leave it for later, still goes behind those that it does. */
const BYSTANDERS_AFTER_MS = 100;
const BYSTANDER_GAP_MS = 8;

/** A pass looks at all of a track's children, so a large track gathers more of their news for each. */
const gatherMs = ({ newest: { renderings } }: TrackState) =>
  5 + (renderings.last?.declared.objects.size ?? 0) / 25;

function onlyStatusDiffers(before: Track | undefined, after: Track | undefined): boolean {
  const [a, b] = [before, after].map((track) => JSON.stringify({ ...track?.meta, resourceVersion: '' }));
  return a === b;
}

const readiness = (track: Track | undefined) => track && isReady(track) && track.status.revision;

const holderKeyOf = (child: Child | undefined) =>
  child && `${controllerOf(child.meta)?.uid ?? ''}/${child.id ?? ''}`;

/** Whether it waits for its spec or an input, or for the track whose place it may take. */
const awaitsTrack = ({ track, newest, earlier }: TrackState) =>
  newest.wholeCommit.isWaiting ||
  earlier.isWaiting ||
  conditionOf(track.status, 'Ready')?.reason === 'WaitingForTrack';

/** Whether news of any other track, or of its children, may end a wait. */
const isAttentive = (state: TrackState) =>
  state.waits.wantsChildren ||
  state.waits.dropsChildren ||
  state.waits.dependsOnOtherTracks ||
  awaitsTrack(state) ||
  waitsForDependency(state.track);

const mayBeGiven = ({ identity }: Child) =>
  identity && (isTrack(identity) || ['ConfigMap', SECRET].includes(groupKind(identity)));

export class TrackWakeUps {
  /** The tracks that are in a pass, or that their last one left attentive. No event has to look at the others. */
  readonly #attentive = new Set<string>();

  constructor(
    private readonly inventory: Inventory,
    private readonly records: Records,
    private readonly states: ReadonlyMap<string, TrackState>,
    private readonly queue: WorkQueue,
  ) {}

  /** Every pass goes through here, since only a pass changes what a track waits for. */
  async during<T>(key: string, pass: () => Promise<T>): Promise<T> {
    this.#attentive.add(key);
    try {
      return await pass();
    } finally {
      const state = this.states.get(key);
      if (!state || !isAttentive(state)) this.#attentive.delete(key);
    }
  }

  onFetched(keys: string[], move: Move | undefined): void {
    let delayMs = BYSTANDERS_AFTER_MS;
    for (const key of keys) {
      const state = this.states.get(key);
      const rendering = state?.newest.renderings.last?.declared.rendering;
      if (!move || !state || !rendering || isTouched(rendering, move.changed)) this.queue.add(key);
      else if (!this.#putInLine(state, move))
        this.queue.addAfter(key, (delayMs += BYSTANDER_GAP_MS), 'background');
    }
  }

  /** A track that was at rest at the commit before needs no pass until its turn. Returns whether this one can wait. */
  #putInLine({ track: { key }, newest: { unrecorded } }: TrackState, { from, to }: Move): boolean {
    const stored = this.inventory.tracks.get(key);
    if (!stored || this.queue.isRunning(key)) return false;
    const track = unrecorded.addTo(stored);
    // Only a pass can tell whether the source went back.
    const isForward =
      lastRevisionOf(track) === from.sha && to.tag === from.tag && isPlainlyNewer(track, to, from.time);
    if (!isForward || !this.records.putInLine(track)) return false;
    unrecorded.note(track, to);
    return true;
  }

  onTurn(key: string): void {
    if (this.states.has(key)) this.queue.add(key, 'background');
  }

  /** Children that could not be created in the namespace need not wait any longer. A new limit holds at once. */
  onNamespace(namespace: string, hasNewLimit: boolean): void {
    for (const [key, { failures, track, newest }] of this.states) {
      const isLimited = hasNewLimit && (track.meta.namespace === namespace || newest.neighbours.isWaiting);
      if (failures.retryNow(namespace) || isLimited) this.queue.addAfter(key, 100);
    }
  }

  onTrack(before: Track | undefined, after: Track | undefined): void {
    const track = after ?? before;
    if (!track) return;
    const respecified = before?.meta.generation !== after?.meta.generation;
    const state = this.states.get(track.key);
    // News that this very pass wrote is looked at again, but behind other tracks' work.
    if (respecified || !this.queue.isRunning(track.key)) this.queue.add(track.key);
    else if (state && onlyStatusDiffers(before, after))
      this.queue.addAfter(track.key, gatherMs(state), 'background');
    else this.queue.add(track.key, 'background');

    this.#wakeDependents(track.key, respecified, readiness(before) !== readiness(after));
    // The awaited one may have to apply that object out of turn.
    for (const key of [...promotionNews(before, after, this.inventory), after?.status.awaitedObject?.track])
      if (key !== undefined && key !== track.key) this.#wake(this.states.get(key));
    for (const other of this.#attentiveStates()) {
      const { waits } = other;
      // Any new spec may close or break a cycle, or settle who gets a child.
      if (respecified && (waits.wantsChildren || waits.dropsChildren || waitsForDependency(other.track)))
        this.queue.add(other.track.key);
      else if (other !== state && (waits.dependsOnOtherTracks || awaitsTrack(other))) this.#wake(other);
    }
    // The owners of what a gone track claimed remove its claims.
    if (!after || (respecified && after.spec.cluster))
      for (const child of this.inventory.childrenConcerning(track))
        this.#wake(this.#stateOf(ownerOf(child)?.uid));
  }

  #wakeDependents(trackKey: string, respecified: boolean, readinessChanged: boolean): void {
    const direct = new Set(this.inventory.dependentsOf(trackKey));
    const all = new Set(direct);
    for (const key of all) {
      for (const next of this.inventory.dependentsOf(key)) all.add(next);
      const track = this.states.get(key)?.track;
      if (!track) continue;
      if (respecified || (readinessChanged && direct.has(key) && !this.records.isInLine(key)))
        this.queue.add(key);
      // Its status names the root cause, which may be anywhere down the chain.
      else if (waitsForDependency(track)) this.queue.addAfter(key, PROGRESS_MS, 'background');
    }
  }

  onChild(before: Child | undefined, after: Child | undefined): void {
    if (after) this.#noteNewerCommit(before, after);
    const sides = [before, after].filter((child) => child !== undefined);
    for (const uid of new Set(sides.flatMap(tracksConcernedWith))) this.#wake(this.#stateOf(uid), after);

    if (sides.some(mayBeGiven))
      for (const state of this.#attentiveStates()) if (state.newest.wholeCommit.isWaiting) this.#wake(state);

    const changedHands = holderKeyOf(before) !== holderKeyOf(after);
    const changedFate =
      after?.meta.deletionTimestamp !== undefined ||
      !jsonEqual(before?.meta.annotations, after?.meta.annotations) ||
      before?.status.applied?.protected !== after?.status.applied?.protected;
    if (!changedHands && !changedFate) return;
    for (const state of this.#attentiveStates()) {
      const {
        waits,
        newest: { renderings },
      } = state;
      // A child that goes may also free a name.
      const mayHaveIt =
        changedHands &&
        waits.wantsChildren &&
        (before ?? renderings.last?.declared.objects.has(after?.id ?? ''));
      if (mayHaveIt || waits.dependsOnOtherTracks) this.#wake(state);
    }
  }

  onHealth(child: Child): void {
    this.#wake(this.#stateOf(ownerOf(child)?.uid));
  }

  /** A track that claims a child, or hands one over, may have seen a commit that the other has not. */
  #noteNewerCommit(before: Child | undefined, after: Child): void {
    const newOwner = handedTo(after);
    if (newOwner !== undefined && newOwner !== (before && handedTo(before)))
      this.#stateOf(newOwner)?.newest.fetches.askAgain();
    else if (claimsOn(after).length > (before ? claimsOn(before).length : 0))
      this.#stateOf(ownerOf(after)?.uid)?.newest.fetches.askAgain();
  }

  #attentiveStates(): TrackState[] {
    return [...this.#attentive].flatMap((key) => this.states.get(key) ?? []);
  }

  #stateOf(uid: string | undefined): TrackState | undefined {
    return this.states.get(this.inventory.trackWithUid(uid)?.key ?? '');
  }

  /** Of the answers that a track awaits, only the last is worth a pass at once. */
  #wake(state: TrackState | undefined, changed?: Child): void {
    if (!state) return;
    const awaited = changed && state.waits.see(changed);
    this.queue.addAfter(
      state.track.key,
      awaited === undefined ? gatherMs(state) : awaited > 0 ? PROGRESS_MS : 0,
    );
  }
}
