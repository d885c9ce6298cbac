// Fetches and renders one revision of a track: its newest, or one that its status records.
import { msSince } from '../../../internal/runtime/clock.ts';
import { Unreadable } from '../../../internal/sources/errors.ts';
import type { UrlLimit } from '../../../internal/sources/remote.ts';
import type { Snapshot } from '../../../internal/sources/types.ts';
import { messageOf } from '../../../internal/text.ts';
import {
  ifOpen,
  type Neighbourhood,
  Principal,
  type PruneInput,
  RangeWentBack,
  type RenderedChange,
  type StatusInput,
  type StatusReport,
  type Step,
  type Stored,
  type Track,
} from '../../engine/index.ts';
import { isSameLimit } from '../../shared/watches/namespaces.ts';
import { Fetches } from './fetch/fetches.ts';
import { Inputs } from './fetch/inputs.ts';
import { Polls } from './fetch/polls.ts';
import { type ReadFailure, ReadFailures } from './fetch/read-failures.ts';
import { ReferencedObjects } from '../../shared/watches/referenced-objects.ts';
import { RegisteredClusters } from './fetch/registered-clusters.ts';
import { UnrecordedCommits } from './fetch/unrecorded.ts';
import { NeighbourReader } from './neighbours.ts';
import { Renderings, RERENDER_MS } from './render/renderings.ts';
import type { FirstRenders } from './restart/first-renders.ts';
import type { ChangeGuesser } from './restart/guess.ts';
import { type CheckContext, type Incomplete, WholeCommitCheck } from './whole-commit/check.ts';

/** A fetch that answers sooner than this is not worth a status of its own. */
const SLOW_FETCH_MS = 1000;

/** With no report, the status stays as it is. */
export interface PassResult {
  report?: StatusReport | undefined;
  delays?: (number | undefined)[];
  /** A fetch or a write of the newest commit is still to come. */
  isCatchingUp?: boolean;
  /** A hook, a wave or another track keeps the revision from being applied. */
  isHeldUp?: boolean;
}

/** A commit that has been fetched and rendered, with all that its plan needs besides the caches. */
export interface Prepared extends RenderedChange, Pick<StatusInput, 'token'> {
  neighbourhood: Neighbourhood;
  /** All that was fetched for it. */
  snapshots: Snapshot[];
  pending?: PruneInput['pending'];
  reader: RevisionReader;
}

/** With `isRefused`, the source is in reach, but what it offers is unverified or a lower version. */
export type Reading =
  { prepared: Prepared } | { prepared?: undefined; instead: PassResult; isRefused?: boolean | undefined };

export interface ReaderContext extends CheckContext {
  polls: Polls;
  firstRenders: FirstRenders;
  guesser: ChangeGuesser;
  referencedObjects: ReferencedObjects;
  registeredClusters: RegisteredClusters;
}

export class RevisionReader {
  readonly fetches: Fetches;
  readonly unrecorded = new UnrecordedCommits();
  readonly renderings: Renderings;
  readonly neighbours: NeighbourReader;
  readonly wholeCommit: WholeCommitCheck;
  readonly #failures: ReadFailures;
  #hasJustFetched = false;
  #limit: UrlLimit | undefined;

  constructor(
    private readonly context: ReaderContext,
    trackKey: string,
    intervalMs: () => number,
    onSyncRequest?: () => void,
  ) {
    const inputs = () => new Inputs(context, trackKey, intervalMs);
    this.fetches = new Fetches(context.polls, trackKey, intervalMs, () => {
      onSyncRequest?.();
      this.renderings.inputs.refresh();
    });
    this.#failures = new ReadFailures(intervalMs);
    this.renderings = new Renderings(context, inputs());
    this.neighbours = new NeighbourReader(context, inputs(), context.renderingOf);
    this.wholeCommit = new WholeCommitCheck(context, inputs());
  }

  /** @param track The stored one, or what stands for it at a promoted revision, or at one that its status records. */
  async read(
    stored: Stored<Track>,
    onCommit?: (sha: string) => void,
    track: Track = stored,
  ): Promise<Reading> {
    const { poll } = this.fetches;
    if (poll?.snapshot && poll.snapshot.commit.sha === track.status.revision) this.unrecorded.forget();
    // While fetches fail, the track goes on with its last rendering, which is no step back from a later commit.
    const known = poll?.failure ? track : this.unrecorded.addTo(track);
    const reading = await this.#read(stored, onCommit, known);
    this.fetches.endRead(track, reading.prepared !== undefined || !reading.instead.isCatchingUp);
    return reading;
  }

  async #read(
    stored: Stored<Track>,
    onCommit: ((sha: string) => void) | undefined,
    track: Track,
  ): Promise<Reading> {
    const { fetches, renderings, neighbours } = this;
    const { namespaces } = this.context.caches;
    const principal = Principal.ofTrack(stored, this.context.scope);
    if (!namespaces.knows(principal.namespace)) return { instead: { isCatchingUp: true } };
    this.#keepTo(namespaces.limitOf(principal.namespace));
    const fetched = fetches.follow(principal, track);
    if (fetched.state === 'pending') return whileFetching(track, fetched.forMs);
    const { token, askedAt, isUnverified } = fetched;
    const snapshot = fetched.snapshot ?? renderings.lastSnapshotOf(track);
    if (snapshot && (await this.#mayWait(principal, track, snapshot)))
      return { instead: { isCatchingUp: true } };
    if (snapshot) onCommit?.(snapshot.commit.sha);

    const subject = JSON.stringify([snapshot?.commit.sha, track.meta.generation, token]);
    const failure = this.#failures.active(subject);
    if (failure) return whileUnreadable(failure, token);
    const rendered =
      snapshot && (await renderings.render(principal, track, snapshot, askedAt).catch(messageOf));
    if (typeof rendered === 'string') return this.#unreadable(subject, rendered, token);
    const { revision, unavailable } = rendered ?? {};
    let fetch = fetched.step;
    if (unavailable && fetch.state === 'done') {
      if (unavailable.state === 'pending') {
        const { instead } = whileFetching(track, msSince(askedAt));
        return { instead: { ...instead, delays: [...(instead.delays ?? []), renderings.images.retryMs()] } };
      }
      fetch = { state: unavailable.state, reason: 'ErrorFetchingFiles', message: unavailable.message };
    }
    if (!revision) {
      const report = { steps: { fetch }, fields: { lastHandledReconcileAt: token } };
      const isRefused = unavailable instanceof RangeWentBack || unavailable?.isUnverified || isUnverified;
      return { instead: { report, delays: [snapshot && renderings.retryMs()] }, isRefused };
    }

    const incomplete = await this.wholeCommit
      .check({ principal, track, revision, askedAt })
      .catch(ifUnreadable);
    if (typeof incomplete === 'string') return this.#unreadable(subject, incomplete, token);
    if (incomplete && !(track.recorded && incomplete.step)) return whileIncomplete(incomplete, fetch, token);
    const neighbourhood = await neighbours.read(track, revision, askedAt).catch(ifUnreadable);
    if (typeof neighbourhood === 'string') return this.#unreadable(subject, neighbourhood, token);
    this.#failures.clear();
    // A child handed over meanwhile may be declared by a newer commit than this, and would look dropped.
    if (fetches.mayBeBehind) return { instead: { delays: [0], isCatchingUp: true } };
    const { source, declared, recipe, fingerprint } = revision;
    const { spec, recorded, promotion } = track;
    const asRecorded = (recorded ?? promotion) && { spec, recorded, promotion };
    return {
      prepared: {
        commit: revision.snapshot.commit,
        snapshots: [revision.snapshot, ...revision.inputs],
        source,
        declared,
        recipe,
        fingerprint,
        fetch,
        token,
        neighbourhood,
        asRecorded,
        reader: this,
        mismatch: incomplete?.step?.message,
      },
    };
  }

  /** Returns whether a step that needs the very newest files must wait for a fetch. The pass after that one may take it. */
  fetchFirst(isNeeded: boolean): boolean {
    this.#hasJustFetched = isNeeded && !this.#hasJustFetched;
    if (this.#hasJustFetched) this.#askAgain();
    return this.#hasJustFetched;
  }

  /** The inputs that the guess follows wake the track when they have news, and then serve its render. */
  async #mayWait(principal: Principal, track: Track, snapshot: Snapshot): Promise<boolean> {
    const { firstRenders, guesser } = this.context;
    const isShared = (this.fetches.poll?.subscribers.size ?? 0) > 1;
    const supplier = this.renderings.inputs.for(principal);
    const guess = () => guesser.guess({ track, snapshot, isShared, supplier });
    const waits = !track.recorded && (await firstRenders.defers(track.key, guess));
    if (waits) this.unrecorded.noteSeen(track, snapshot.commit);
    return waits;
  }

  #askAgain(): void {
    this.fetches.askAgain();
    this.renderings.inputs.refresh();
  }

  stop(): void {
    this.fetches.stop();
    this.renderings.stop();
    this.neighbours.stop();
    this.wholeCommit.stop();
  }

  /** What was fetched under another limit is not applied any further. */
  #keepTo(limit: UrlLimit | undefined): void {
    if (isSameLimit(limit, this.#limit)) return;
    this.#limit = limit;
    this.stop();
    this.renderings.forget();
  }

  /** The next fetch heals a damaged clone. */
  #unreadable(subject: string, message: string, token: string | undefined): Reading {
    this.#askAgain();
    return whileUnreadable(this.#failures.add(subject, message), token);
  }
}

function ifUnreadable(error: unknown): string {
  if (error instanceof Unreadable) return error.message;
  throw error;
}

/** The other track is seldom more than a moment behind. */
function whileIncomplete({ step, forMs }: Incomplete, fetched: Step, token: string | undefined): Reading {
  if (forMs < SLOW_FETCH_MS) return { instead: { delays: [SLOW_FETCH_MS - forMs], isCatchingUp: true } };
  const reading: Step = {
    state: 'waiting',
    reason: 'Progressing',
    message: 'Reading the files of other tracks',
  };
  const fetch = ifOpen(fetched) ?? step ?? reading;
  const report = { steps: { fetch }, fields: { lastHandledReconcileAt: token } };
  return { instead: { report, delays: [RERENDER_MS], isHeldUp: true, isCatchingUp: fetch === reading } };
}

function whileUnreadable({ step, retryMs }: ReadFailure, token: string | undefined): Reading {
  const report = { steps: { fetch: step }, fields: { lastHandledReconcileAt: token } };
  return { instead: { report, delays: [retryMs] } };
}

/** A status about the current spec stands until the fetch answers, so that a restart writes nothing. */
function whileFetching({ meta, status }: Track, forMs: number): { instead: PassResult } {
  if (status.observedGeneration === meta.generation) return { instead: { isCatchingUp: true } };
  if (forMs < SLOW_FETCH_MS) return { instead: { delays: [SLOW_FETCH_MS - forMs], isCatchingUp: true } };
  const fetch: Step = { state: 'waiting', reason: 'Progressing', message: 'Fetching the repository' };
  return { instead: { report: { steps: { fetch } }, isCatchingUp: true } };
}
