import { randomUUID } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Alarm, backoffDelay, jitter } from '../../../../internal/runtime/time.ts';
import { Unverified } from '../../../../internal/sources/errors.ts';
import type { Commit, Remote, Signers } from '../../../../internal/sources/remote.ts';
import type { Snapshot, Sources } from '../../../../internal/sources/types.ts';
import { messageOf } from '../../../../internal/text.ts';
import {
  CloudLogins,
  liveReader,
  namingSecretOf,
  type Origin,
  Principal,
  readRemote,
  readSigners,
  requireRevision,
  type Supplier,
} from '../../../engine/index.ts';
import type { Context } from '../../../shared/context.ts';
import { KeptRevisions } from './kept-revisions.ts';

/** After this many failed fetches in a row, the failure is no longer taken for a blip. */
const FIRM_AFTER = 3;

export const stateAfter = ({ count, isUnverified }: NonNullable<Poll['failure']>) =>
  isUnverified || count >= FIRM_AFTER ? 'failed' : 'waiting';

interface Subscriber {
  principal: Principal;
  /** The track to wake. It is another than the principal where one track reads the folder of another. */
  trackKey: string;
  intervalMs: () => number;
  /** It gets a poll of its own, which wakes nobody: looking at a commit must not start its sync. */
  isPreview?: boolean;
  /** Unset for a remote input, whose paths say nothing of the track's own files. */
  isOwnSource?: boolean;
}

export interface Subscription {
  poll: Poll;
  cancel: () => void;
}

/** A reference has gone from one commit to another, which differs in these paths. */
export interface Move {
  from: Commit;
  to: Commit;
  changed: string[];
}

/** With `move`, that is the only news. */
type Wake = (trackKeys: string[], move?: Move) => void;

/** One loop of fetches, for all the tracks that have the same origin. No reconcile ever waits for the network. */
export class Poll {
  /** The last success, which a later failure leaves in place. */
  snapshot: Snapshot | undefined;
  failure: { message: string; count: number; isUnverified: boolean } | undefined;
  /** Unset while the credentials cannot be read. */
  remote: Remote | undefined;
  readonly subscribers = new Set<Subscriber>();
  #started = 0;
  #finished = 0;
  readonly #requesters = new Set<string>();
  readonly #stop = new AbortController();
  readonly #alarm = new Alarm(this.#stop.signal);

  constructor(
    private readonly context: Context,
    private readonly sources: Sources,
    private readonly kept: KeptRevisions,
    readonly origin: Origin,
    private readonly on: { news: Wake; cloneChange: () => void },
  ) {}

  /** Asks for a fetch that begins after this call. The track is woken when `hasAnswered(ticket)`. */
  request(trackKey: string): number {
    this.#requesters.add(trackKey);
    if (this.#started > 0) this.#alarm.ring();
    return this.#started + 1;
  }

  hasAnswered(ticket: number): boolean {
    return this.#finished >= ticket;
  }

  fetchNow(): void {
    this.#alarm.ring();
  }

  stop(): void {
    this.#stop.abort();
  }

  async run(): Promise<void> {
    // Tracks that start together subscribe before the first fetch, and share it.
    await new Promise(setImmediate);
    while (!this.#stop.signal.aborted) {
      this.#started++;
      const requesters = [...this.#requesters];
      this.#requesters.clear();
      const [commit, failureState] = [this.snapshot?.commit, this.#failureState()];
      const [subscriber] = this.subscribers;
      if (subscriber) await this.#fetch(subscriber.principal);
      this.#finished = this.#started;
      this.on.news(requesters);
      if (this.#failureState() !== failureState) this.#tellAll(undefined);
      else if (this.snapshot?.commit.sha !== commit?.sha || this.snapshot?.commit.tag !== commit?.tag)
        this.#tellAll(await this.#moveSince(commit));

      const intervalMs = Math.min(...[...this.subscribers].map((subscriber) => subscriber.intervalMs()));
      // A short interval is for the Git server. The API server is asked for a missing Secret once a minute.
      const capMs = this.remote ? intervalMs : Math.max(intervalMs, 60_000);
      const retry = { firstMs: 1000, factor: 2, capMs };
      await this.#alarm.wait(
        this.failure && !this.failure.isUnverified
          ? backoffDelay(retry, this.failure.count)
          : jitter(intervalMs),
      );
    }
  }

  #failureState(): string | undefined {
    return this.failure && `${stateAfter(this.failure)} ${this.failure.message}`;
  }

  /** Only worth knowing where it tells some tracks from others. */
  async #moveSince(from: Commit | undefined): Promise<Move | undefined> {
    const { snapshot } = this;
    if (!from || !snapshot || this.subscribers.size < 2) return undefined;
    const changed = await this.sources.changedPaths(from, snapshot).catch(() => undefined);
    return changed && { from, to: snapshot.commit, changed };
  }

  #tellAll(move: Move | undefined): void {
    const keysOf = (isOwn: boolean) =>
      [...this.subscribers].flatMap(({ trackKey, isOwnSource = false }) =>
        isOwnSource === isOwn ? trackKey : [],
      );
    this.on.news(keysOf(false));
    this.on.news(keysOf(true), move);
  }

  /** The origin names the Secrets, so every subscriber has the same right to them. */
  async #fetch(principal: Principal): Promise<void> {
    const stopTimer = this.context.metrics.fetchTime.startTimer();
    const [before, remoteBefore] = [this.snapshot, this.remote];
    try {
      const read = liveReader(this.context.client, principal);
      const signers = await readSigners(read, this.origin).catch(this.#withoutRemote);
      const snapshot = await this.#download(principal, read, signers).catch((error: unknown) => {
        const trackKeys = [...this.subscribers].map(({ trackKey }) => trackKey);
        const kept = !(error instanceof Unverified) && this.kept.find(trackKeys, this.origin, signers);
        if (!kept) throw error;
        return kept;
      });
      requireRevision(this.origin, snapshot.commit);
      this.kept.noteFetch(snapshot, this.origin, signers);
      this.snapshot = snapshot;
      this.failure = undefined;
    } catch (error) {
      this.failure = {
        message: messageOf(error),
        count: (this.failure?.count ?? 0) + 1,
        isUnverified: error instanceof Unverified,
      };
    }
    const hasMoved =
      this.snapshot?.commit.sha !== before?.commit.sha || this.snapshot?.remote !== before?.remote;
    if (hasMoved || this.remote !== remoteBefore || this.#stop.signal.aborted) this.on.cloneChange();
    stopTimer({ result: this.failure ? 'failure' : 'success' });
  }

  async #download(
    principal: Principal,
    read: Supplier['referenced'],
    signers: Signers | undefined,
  ): Promise<Snapshot> {
    const { origin } = this;
    const latest = await readRemote(read, CloudLogins.of(principal, this.context), origin).catch(
      this.#withoutRemote,
    );
    // The same object stands for the same clone and token.
    const remote = this.remote && isDeepStrictEqual(this.remote, latest) ? this.remote : latest;
    this.remote = remote;
    return this.sources
      .fetch(remote, origin.reference, this.#stop.signal, signers)
      .catch(namingSecretOf(origin, remote));
  }

  readonly #withoutRemote = (error: unknown): never => {
    this.remote = undefined;
    throw error;
  };
}

/** The polls of all tracks. A poll and its clone last as long as some track needs them. */
export class Polls {
  readonly kept = new KeptRevisions();
  readonly #byOrigin = new Map<string, Poll>();

  constructor(
    private readonly context: Context,
    private readonly sources: Sources,
    private readonly wake: Wake,
  ) {}

  /** What the principal gets when it asks for `origin`. */
  originFor({ namespace }: Principal, origin: Origin): Origin {
    return { ...origin, limit: this.context.caches.namespaces.limitOf(namespace) };
  }

  subscribe(wanted: Origin, subscriber: Subscriber): Subscription {
    const origin = this.originFor(subscriber.principal, wanted);
    const name = subscriber.isPreview ? randomUUID() : JSON.stringify(origin);
    let poll = this.#byOrigin.get(name);
    if (!poll) {
      const on = {
        news: subscriber.isPreview ? () => undefined : this.wake,
        cloneChange: () => this.#dropUnusedClones(),
      };
      poll = new Poll(this.context, this.sources, this.kept, origin, on);
      this.#byOrigin.set(name, poll);
      void poll.run();
    }
    const subscribed = poll;
    poll.subscribers.add(subscriber);
    return { poll, cancel: () => this.#unsubscribe(name, subscribed, subscriber) };
  }

  #unsubscribe(name: string, poll: Poll, subscriber: Subscriber): void {
    if (!poll.subscribers.delete(subscriber) || poll.subscribers.size > 0) return;
    poll.stop();
    this.#byOrigin.delete(name);
    this.#dropUnusedClones();
  }

  forgetTrack(trackKey: string): void {
    this.kept.forget(trackKey);
    this.#dropUnusedClones();
  }

  stop(): void {
    for (const poll of this.#byOrigin.values()) poll.stop();
  }

  #dropUnusedClones(): void {
    this.kept.renew([...this.#byOrigin.values()].flatMap(({ snapshot }) => snapshot ?? []));
    const remotes = [...this.#byOrigin.values()].flatMap(({ remote, snapshot }) => [
      remote,
      snapshot?.remote,
    ]);
    this.sources.retain(
      [...new Set(remotes)].filter((remote) => remote !== undefined),
      this.kept.of(),
    );
  }
}
