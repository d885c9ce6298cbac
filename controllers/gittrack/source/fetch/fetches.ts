import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { instant, msSince } from '../../../../internal/runtime/clock.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { DONE, type Origin, originOfTrack, Principal, type Step, type Track } from '../../../engine/index.ts';
import { type Poll, type Polls, stateAfter, type Subscription } from './polls.ts';

export type Fetched =
  | { state: 'pending'; forMs: number }
  /** The snapshot is missing after a failure. `token` is the sync request that the fetch answers. */
  | {
      state: 'answered';
      step: Step;
      snapshot: Snapshot | undefined;
      isUnverified?: boolean;
      token: string | undefined;
      askedAt: number;
    };

interface FetchRequest {
  poll: Poll;
  ticket: number;
  generation: number;
  token: string | undefined;
  at: number;
  isServed: boolean;
}

const tokenOf = ({ meta }: Track) => meta.annotations?.[TrackAnnotation.reconcileRequestedAt];

/** Gets one track its commit from a poll. A new track, a new spec and a request each wait for a fetch that begins after them. */
export class Fetches {
  #request: FetchRequest | undefined;
  #mayBeBehind = false;
  #subscription: Subscription | undefined;

  constructor(
    private readonly polls: Polls,
    private readonly trackKey: string,
    private readonly intervalMs: () => number,
    private readonly onSyncRequest: () => void,
  ) {}

  get poll(): Poll | undefined {
    return this.#subscription?.poll;
  }

  /** Whether a newer commit may exist than the one last fetched. Until the next fetch, nothing may be removed. */
  get mayBeBehind(): boolean {
    return this.#mayBeBehind;
  }

  /** For when another track has claimed a child or handed one over, or the clone could not be read. */
  askAgain(): void {
    this.#mayBeBehind = true;
  }

  stop(): void {
    this.#subscription?.cancel();
    this.#subscription = this.#request = undefined;
  }

  /** Subscribes to the track's poll, and asks it for a fetch where the last one will not do. */
  follow(principal: Principal, track: Track): Fetched {
    const poll = this.#pollOf(principal, this.polls.originFor(principal, originOfTrack(track)));
    const last = this.#request;
    const stands =
      last?.poll === poll &&
      last.generation === track.meta.generation &&
      !this.#mayBeBehind &&
      // If each request took the place of the last, those that come faster than a fetch would starve the track.
      (last.token === tokenOf(track) || !last.isServed);
    const request = stands ? last : this.#ask(poll, track);
    if (!stands) this.#mayBeBehind = false;
    if (!poll.hasAnswered(request.ticket)) return { state: 'pending', forMs: msSince(request.at) };

    const { failure, snapshot } = poll;
    const answered = { state: 'answered', token: request.token, askedAt: request.at } as const;

    if (!failure) return { ...answered, step: DONE, snapshot };

    const step: Step = { state: stateAfter(failure), reason: 'ErrorFetchingFiles', message: failure.message };
    return { ...answered, step, snapshot: undefined, isUnverified: failure.isUnverified };
  }

  /** @param isServed Whether the pass got all that it waited for. Then a sync request that came meanwhile is next. */
  endRead(track: Track, isServed: boolean): void {
    const request = this.#request;
    if (!request) return;
    request.isServed ||= isServed;
    if (request.token === tokenOf(track)) return;
    if (request.isServed) this.#ask(request.poll, track);
    // A remote input may hang, which a newer commit no longer names.
    else if (request.poll.hasAnswered(request.ticket)) request.poll.fetchNow();
  }

  #ask(poll: Poll, track: Track): FetchRequest {
    const [token, { generation }] = [tokenOf(track), track.meta];
    if (this.#request?.token !== token) this.onSyncRequest();
    const ticket = poll.request(this.trackKey);
    return (this.#request = { poll, ticket, generation, token, at: instant(), isServed: false });
  }

  #pollOf(principal: Principal, origin: Origin): Poll {
    const before = this.#subscription;
    if (before && JSON.stringify(before.poll.origin) === JSON.stringify(origin)) return before.poll;
    this.#subscription = this.polls.subscribe(origin, {
      principal,
      trackKey: this.trackKey,
      intervalMs: this.intervalMs,
      isOwnSource: true,
    });
    before?.cancel();
    return this.#subscription.poll;
  }
}
