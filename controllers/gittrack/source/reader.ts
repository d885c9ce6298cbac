// Fetches and renders one revision of a track: its newest, or one that its status records.
import type { Rendering } from '../../../internal/render/types.ts';
import { Unreadable } from '../../../internal/sources/errors.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Track } from '../../core/model/model.ts';
import type { Neighbourhood } from '../../core/prune/neighbours.ts';
import type { Change } from '../../core/revisions/history.ts';
import type { StatusReport } from '../../core/status/conditions.ts';
import type { StatusInput } from '../../core/status/input.ts';
import type { Step } from '../../core/status/steps.ts';
import { Fetches } from './fetch/fetches.ts';
import { Inputs } from './fetch/inputs.ts';
import { NeighbourReader } from './neighbours.ts';
import { Polls } from './fetch/polls.ts';
import { type ReadFailure, ReadFailures } from './fetch/read-failures.ts';
import { ReferencedObjects } from './fetch/referenced-objects.ts';
import { Renderings, type SourceContext } from './render/renderings.ts';
import { RangeWentBack } from './render/direction.ts';

/** A fetch that answers sooner than this is not worth a status of its own. */
const SLOW_FETCH_MS = 1000;

/** With no report, the status stays as it is. */
export interface PassResult {
  report?: StatusReport | undefined;
  delays?: (number | undefined)[];
  /** A fetch or a write of the newest commit is still to come. */
  isCatchingUp?: boolean;
  /** A hook, a wave or a dependency keeps the revision from being applied. */
  isHeldUp?: boolean;
}

/** A commit that has been fetched and rendered, with all that its plan needs besides the caches. */
export interface Prepared extends Change, Pick<StatusInput, 'source' | 'declared' | 'fetch' | 'token'> {
  neighbourhood: Neighbourhood;
  reader: RevisionReader;
  /** For an earlier revision, what is different about the track. */
  asRecorded?: Pick<Track, 'spec' | 'recorded'> | undefined;
}

/** With `isRefused`, the source is in reach, but what it offers is unverified or a lower version. */
export type Reading =
  { prepared: Prepared } | { prepared?: undefined; instead: PassResult; isRefused?: boolean | undefined };

export interface ReaderContext extends SourceContext {
  polls: Polls;
  referencedObjects: ReferencedObjects;
  /** What another track last rendered, so that reading its folder costs only what changed. */
  renderingOf: (trackKey: string) => Rendering | undefined;
}

export class RevisionReader {
  readonly fetches: Fetches;
  readonly renderings: Renderings;
  readonly neighbours: NeighbourReader;
  readonly #failures: ReadFailures;

  constructor(
    context: ReaderContext,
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
  }

  async read(track: Track, onCommit?: (sha: string) => void): Promise<Reading> {
    const { fetches, renderings, neighbours } = this;
    const fetched = fetches.follow(track);
    if (fetched.state === 'pending') return whileFetching(track, fetched.forMs);
    const { token, askedAt, isUnverified } = fetched;
    const snapshot = fetched.snapshot ?? renderings.lastSnapshotOf(track);
    if (snapshot) onCommit?.(snapshot.commit.sha);

    const subject = JSON.stringify([snapshot?.commit.sha, track.meta.generation, token]);
    const failure = this.#failures.standing(subject);
    if (failure) return whileUnreadable(failure, token);
    const rendered = snapshot && (await renderings.render(track, snapshot, askedAt).catch(messageOf));
    if (typeof rendered === 'string') return this.#unreadable(subject, rendered, token);
    const { revision, unavailable } = rendered ?? {};
    let fetch = fetched.step;
    if (unavailable && fetch.state === 'done') {
      if (unavailable.state === 'pending') return whileFetching(track, performance.now() - askedAt);
      fetch = { state: unavailable.state, reason: 'ErrorFetchingFiles', message: unavailable.message };
    }
    if (!revision) {
      const report = { steps: { fetch }, fields: { lastHandledReconcileAt: token } };
      const isRefused = unavailable instanceof RangeWentBack || isUnverified;
      return { instead: { report, delays: [renderings.retryMs()] }, isRefused };
    }

    const neighbourhood = await neighbours.read(track, revision, askedAt).catch((error: unknown) => {
      if (error instanceof Unreadable) return error.message;
      throw error;
    });
    if (typeof neighbourhood === 'string') return this.#unreadable(subject, neighbourhood, token);
    this.#failures.clear();
    // A child handed over meanwhile may be declared by a newer commit than this, and would look dropped.
    if (fetches.mayBeBehind) return { instead: { delays: [0], isCatchingUp: true } };
    const { source, declared, recipe, fingerprint } = revision;
    const asRecorded = track.recorded && { spec: track.spec, recorded: track.recorded };
    return {
      prepared: {
        commit: revision.snapshot.commit,
        source,
        declared,
        recipe,
        fingerprint,
        fetch,
        token,
        neighbourhood,
        asRecorded,
        reader: this,
      },
    };
  }

  stop(): void {
    this.fetches.stop();
    this.renderings.stop();
    this.neighbours.stop();
  }

  /** The next fetch heals a damaged clone. */
  #unreadable(subject: string, message: string, token: string | undefined): Reading {
    this.fetches.askAgain();
    this.renderings.inputs.refresh();
    return whileUnreadable(this.#failures.add(subject, message), token);
  }
}

function whileUnreadable({ step, retryMs }: ReadFailure, token: string | undefined): Reading {
  const report = { steps: { fetch: step }, fields: { lastHandledReconcileAt: token } };
  return { instead: { report, delays: [retryMs] } };
}

/** A status about the current spec stands until the fetch answers, so that a restart writes nothing. */
function whileFetching({ meta, status }: Track, forMs: number): Reading {
  if (status.observedGeneration === meta.generation) return { instead: { isCatchingUp: true } };
  if (forMs < SLOW_FETCH_MS) return { instead: { delays: [SLOW_FETCH_MS - forMs], isCatchingUp: true } };
  const fetch: Step = { state: 'waiting', reason: 'Progressing', message: 'Fetching the repository' };
  return { instead: { report: { steps: { fetch } }, isCatchingUp: true } };
}
