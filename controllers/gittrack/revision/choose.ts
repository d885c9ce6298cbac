// Gets the choice of revision what it asks for: revisions, dry runs and timers.
import { wallClock } from '../../../internal/runtime/clock.ts';
import {
  type ChoiceInput,
  chooseRevision,
  followingOf,
  ifOpen,
  isNewRequest,
  keyOfWanted,
  type RevisionCandidate,
  type RevisionChoice,
  staysBehind,
  type SyncPlan,
  TIMERS,
} from '../../engine/index.ts';
import { planOf } from '../advance.ts';
import type { Reading } from '../source/reader.ts';
import { type TrackContext, TrackState } from '../state.ts';

export interface Chosen {
  choice: RevisionChoice;
  /** The revisions that it has asked for, by `keyOfWanted` or `NEWEST`. */
  readings: ReadonlyMap<string, Reading>;
  /** When to choose again. An approval and a new commit wake the track by themselves. */
  delays: (number | undefined)[];
}

export const NEWEST = 'newest';

export async function choose(context: TrackContext, state: TrackState): Promise<Chosen> {
  const { track, validator, windowTimer, timers, announcer } = state;
  const readings = new Map<string, Reading>();
  const candidates = new Map<string, RevisionCandidate>();
  const lastedMs: ChoiceInput['lastedMs'] = {};
  const add = (key: string, reading: Reading) => {
    readings.set(key, reading);
    candidates.set(key, candidateOf(context, state, reading));
  };
  const following = followingOf(track, context.caches.inventory.tracks, wallClock().getTime());
  const promoted = following ? { ...track, promotion: following.promotion } : track;
  for (;;) {
    const prepared = readings.get(NEWEST)?.prepared;
    const next = chooseRevision({
      track,
      inventory: context.caches.inventory,
      following,
      newest: candidates.get(NEWEST),
      recorded: candidates,
      request: isNewRequest(track, prepared?.token) ? prepared?.token : undefined,
      validation: prepared && validator.resultFor(prepared),
      closed: () => windowTimer.closed(track),
      lastedMs,
    });
    if (!('need' in next)) {
      if (next.state !== 'undecided')
        for (const timer of TIMERS) if (lastedMs[timer] === undefined) timers[timer].advance(undefined);
      const retries = [...readings.values()].flatMap(retriesOf);
      return { choice: next, readings, delays: [...retries, next.retryMs, nextTryMs(state, next)] };
    }
    if (next.need === 'dry runs') await validator.validate(context, track, next.change, next.change.plan());
    else if (next.need === 'timer') lastedMs[next.timer] = timers[next.timer].advance(next.fingerprint);
    else if (next.need === 'revision')
      add(keyOfWanted(next), await state.earlier.read(track, next.record, next.role));
    else
      add(
        NEWEST,
        await state.newest.read(track, (sha) => staysBehind(track) || announcer.workingOn(sha), promoted),
      );
  }
}

function candidateOf(context: TrackContext, state: TrackState, reading: Reading): RevisionCandidate {
  const { prepared } = reading;
  let plan: SyncPlan | undefined;
  if (prepared)
    return { ...prepared, is: 'rendered', plan: () => (plan ??= planOf(context, state, prepared)) };
  if (reading.instead.isCatchingUp) return { is: 'fetching' };
  const problem = ifOpen(reading.instead.report?.steps.fetch)?.message ?? 'it is being fetched';
  return { is: reading.isRefused ? 'refused' : 'unreadable', problem };
}

const retriesOf = (reading: Reading) =>
  reading.prepared ? [reading.prepared.reader.renderings.retryMs()] : (reading.instead.delays ?? []);

function nextTryMs(
  { newest, validator, windowTimer }: TrackState,
  choice: RevisionChoice,
): number | undefined {
  if (choice.state === 'undecided' && choice.waitsFor === 'other tracks')
    return newest.neighbours.isWaiting ? newest.neighbours.retryMs(false) : 0;
  if (choice.state !== 'held') return undefined;
  if (choice.pendingSync.waitsFor === 'Window') return windowTimer.leftMs();
  return choice.step?.reason === 'ValidationFailed' ? validator.retryMs() : undefined;
}
