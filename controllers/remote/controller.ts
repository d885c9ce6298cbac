// Runs the tracks that have spec.cluster. Each cluster has a queue of its own, so one that hangs holds up no other.
import { keyOf } from '../../internal/kube/meta.ts';
import type { Priority, WorkQueue } from '../../internal/runtime/queue.ts';
import { startTimer } from '../../internal/runtime/time.ts';
import { messageOf } from '../../internal/text.ts';
import {
  clusterIdOf,
  clusterSecretOf,
  inShard,
  isStored,
  Principal,
  runsElsewhere,
  type Stored,
  type Track,
} from '../engine/index.ts';
import type { Context, Controller } from '../shared/context.ts';
import type { Failure } from '../shared/loop/failure.ts';
import { Handle } from '../shared/loop/handle.ts';
import { createWorkLoop, IDLE, type Outcome } from '../shared/loop/work-loop.ts';
import { promotionNews } from '../shared/tracks/promotion-news.ts';
import { reconcile } from './reconcile.ts';
import { SecretCopies } from './secret-copies.ts';
import { Target } from './target.ts';

const GATHER_MS = 20;
/** Finding which tracks are awaited looks at them all, so it is not done for each change. */
const AWAITED_MS = 200;
const NAME = 'remote-controller';
const TRACKS_AT_ONCE = { quick: 4, most: 8, share: 8, reserve: 0 };

/** The tracks that name one Secret, or those that name none any more. */
interface Lane {
  target: Target | undefined;
  queue: WorkQueue;
  keys: Set<string>;
}

function laneNameOf(track: Track): string {
  const secret = clusterSecretOf(track);
  return secret?.namespace ? keyOf(secret) : '';
}

export class RemoteController implements Controller {
  readonly #lanes = new Map<string, Lane>();
  readonly #laneOfTrack = new Map<string, Lane>();
  readonly #refusals = new Map<string, Failure>();
  readonly #askedOfRoot = new Map<string, string>();
  readonly #copies: SecretCopies;
  #awaited = new Set<string>();
  #awaitedTimer: NodeJS.Timeout | undefined;
  #hubId: Promise<string> | undefined;
  #isStopped = false;

  constructor(private readonly context: Context) {
    this.#copies = new SecretCopies(context, (keys) => {
      for (const key of keys) this.#refusals.delete(key);
      for (const key of keys) this.#wake(key);
    });
  }

  start(): void {
    const { caches, records } = this.context;
    records.listeners.push((key) => this.#laneOfTrack.get(key)?.queue.add(key, 'background'));
    this.#awaited = records.awaited();
    caches.trackListeners.push((before, after) => {
      this.#onTrack(before, after);
      this.#wakeOthers(before, after);
    });
    for (const track of caches.inventory.tracks.values()) this.#onTrack(undefined, track);
  }

  resync(): void {
    for (const { target, queue, keys } of this.#lanes.values()) {
      target?.forgetCopies();
      for (const key of keys) queue.add(key, 'background');
    }
  }

  /** Undefined unless a track of this controller names the Secret. */
  targetOf(secretKey: string): Target | undefined {
    return this.#lanes.get(secretKey)?.target;
  }

  onCatalogChange(): void {
    // The hub's kinds are nothing to another cluster.
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#copies.stop();
    await Promise.all([...this.#lanes.values()].map((lane) => this.#close(lane)));
  }

  #isOurs(track: Track | undefined): track is Stored<Track> {
    return (
      track !== undefined && isStored(track) && runsElsewhere(track) && inShard(this.context.scope, track)
    );
  }

  #onTrack(before: Track | undefined, after: Track | undefined): void {
    const key = (after ?? before)?.key;
    if (key === undefined || this.#isStopped) return;
    const old = this.#laneOfTrack.get(key);
    const lane = this.#isOurs(after) ? this.#laneFor(after) : undefined;
    if (old && old !== lane) this.#leave(old, key);
    if (old && !lane && before) this.context.emit({ type: 'TrackForgotten', track: before });
    if (lane) this.#laneOfTrack.set(key, lane);
    lane?.keys.add(key);
    this.#wake(key);
  }

  /** Those that have to be told of this change: as a dependency, an upstream, a follower or a member of their group. */
  #wakeOthers(before: Track | undefined, after: Track | undefined): void {
    if (this.#laneOfTrack.size === 0) return;
    const { inventory } = this.context.caches;
    const dependents = inventory.dependentsOf((after ?? before)?.key ?? '');
    for (const key of [...dependents, ...promotionNews(before, after, inventory)])
      this.#laneOfTrack.get(key)?.queue.addAfter(key, GATHER_MS);
    if (!this.#awaitedTimer) this.#awaitedTimer = startTimer(AWAITED_MS, () => this.#noteAwaited()).unref();
  }

  #noteAwaited(): void {
    const before = this.#awaited;
    this.#awaited = this.context.records.awaited();
    this.#awaitedTimer = undefined;
    for (const key of this.#laneOfTrack.keys())
      if (before.has(key) !== this.#awaited.has(key)) this.#wake(key);
  }

  #wake(key: string): void {
    this.#laneOfTrack.get(key)?.queue.add(key);
  }

  #laneFor(track: Stored<Track>): Lane {
    const name = laneNameOf(track);
    const known = this.#lanes.get(name);
    if (known) return known;
    const queue = createWorkLoop(this.context, {
      name: NAME,
      limits: TRACKS_AT_ONCE,
      reconcile: (key) => this.#reconcile(lane, key),
      fieldsOf: (key) => ({ track: key.includes('/') ? key : `cluster/${key}` }),
    });
    const keys = new Set<string>();
    const wake = (key?: string, priority?: Priority) => {
      for (const one of key === undefined ? keys : keys.has(key) ? [key] : []) queue.add(one, priority);
    };
    const secret = name ? clusterSecretOf(track) : undefined;
    const principal = Principal.ofTrack(track, this.context.scope);
    const target =
      secret && new Target(this.context, { secret, principal, hubId: () => this.#ownId(), wake });
    const lane: Lane = { target, queue, keys };
    const lanes = this.#lanes.set(name, lane);
    this.context.metrics.addQueue(NAME, {
      get length() {
        return [...lanes.values()].reduce((sum, one) => sum + one.queue.length, 0);
      },
    });
    queue.start();
    return lane;
  }

  #leave(lane: Lane, key: string): void {
    lane.keys.delete(key);
    this.#laneOfTrack.delete(key);
    this.#refusals.delete(key);
    this.#askedOfRoot.delete(key);
    this.#copies.forget(key);
    this.context.oldMirrors.forget(key);
    this.context.records.settle(key);
    if (lane.keys.size > 0) return;
    for (const [name, other] of this.#lanes) if (other === lane) this.#lanes.delete(name);
    void this.#close(lane);
  }

  #close({ target, queue }: Lane): Promise<void> {
    target?.stop();
    return queue.stop();
  }

  #ownId(): Promise<string> {
    return (this.#hubId ??= clusterIdOf(this.context.client).catch((error: unknown) => {
      this.#hubId = undefined;
      throw new Error(`the hub cannot read its own id: ${messageOf(error)}`, { cause: error });
    }));
  }

  async #reconcile(lane: Lane, key: string): Promise<Outcome> {
    const { context } = this;
    const track = context.caches.inventory.tracks.get(key);
    if (!this.#isOurs(track) || !lane.keys.has(key)) return IDLE;
    const handle = new Handle(context, track);
    return reconcile({
      context,
      handle,
      target: lane.target,
      copies: this.#copies,
      refusals: this.#refusals,
      askedOfRoot: this.#askedOfRoot,
      isAwaited: this.#awaited.has(key),
    });
  }
}
