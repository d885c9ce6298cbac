// Chooses the revision that a pass works on. The rules are here in their order: a rename, a pin, a rollback, the gates.
import type { AcceptedSync, RollbackStatus } from '../../../api/v1alpha1/revisions.ts';
import { type Admission, admit, admitAtOnce } from '../../engine/plan/revision/admit.ts';
import { staysBehind } from '../../engine/model/model.ts';
import type { Operation } from '../../engine/plan/operations.ts';
import type { SyncPlan } from '../../engine/plan/plan.ts';
import { lostInput } from '../../engine/plan/prune/cluster-inputs.ts';
import {
  type Detour,
  heldDetour,
  inForceDetour,
  pinDetour,
  rollbackDetour,
} from '../../engine/plan/revision/earlier-revision.ts';
import type { Succession } from '../../engine/plan/revision/holds.ts';
import { pinOf } from '../../engine/model/revisions/pin.ts';
import { seenAs, activeRollback } from '../../engine/plan/revision/rollback.ts';
import { isNewRequest, planOf } from '../advance.ts';
import type { PassResult, Prepared, Reading } from '../source/reader.ts';
import type { TrackContext, TrackState } from '../state.ts';
import { watchForFailure, watchRevisionInForce } from './failure.ts';
import { awaitingHandOver } from './renames.ts';

export type Course = { delays?: (number | undefined)[]; notes?: string[] } & (
  | { is: 'newest'; prepared: Prepared; acceptedSync: AcceptedSync | undefined }
  /** `claims` are those of the newest revision, so that no other track deletes what is moving here. */
  | { is: 'detour'; detour: Detour; claims?: Operation[] }
  | { is: 'undecided'; instead: PassResult }
);

type Held = Extract<Admission, { is: 'held' }>;

/** In this time an input is put back, or the track that removed it says so. No watch tells of the latter. */
const LOST_INPUT_MS = 3000;

const CATCHING_UP: Course = { is: 'undecided', instead: { isCatchingUp: true } };

const newClaimsIn = ({ children }: SyncPlan) =>
  children.claims.filter(({ child, annotation }) => child.meta.annotations?.[annotation] === undefined);

export async function chooseCourse(
  context: TrackContext,
  state: TrackState,
  newest: Reading,
  succession: Succession | undefined,
): Promise<Course> {
  const { track } = state;
  if (succession && newest.prepared) {
    const claims = newClaimsIn(planOf(context, state, newest.prepared));
    return { is: 'detour', detour: awaitingHandOver(succession), claims };
  }
  const pin = pinOf(track);
  if (pin) return { is: 'detour', detour: pinDetour(track, pin) };

  const rollback = activeRollback(track);
  if (!newest.prepared) {
    const hasEarlier = (newest.isRefused ?? false) || staysBehind(track);
    if (newest.instead.isCatchingUp || !hasEarlier) return { is: 'undecided', instead: newest.instead };
    return { is: 'detour', detour: rollback ? rollbackDetour(track, rollback) : inForceDetour(track) };
  }

  const { prepared } = newest;
  return (
    (rollback && (await stayRolledBack(state, rollback, prepared))) ?? passGates(context, state, prepared)
  );
}

/** Undefined when the newest revision is another change than the one that failed. */
async function stayRolledBack(
  state: TrackState,
  rollback: RollbackStatus,
  newest: Prepared,
): Promise<Course | undefined> {
  const stay = (failed: RollbackStatus['failed']): Course => ({
    is: 'detour',
    detour: rollbackDetour(state.track, { ...rollback, failed }),
  });
  // What cannot be read is no fix.
  if (newest.declared.errors.length > 0 || newest.fetch.state !== 'done') return stay(rollback.failed);
  const isFailedOne = await state.failedRevision.matches(state, rollback, newest);
  if (isFailedOne === undefined) return CATCHING_UP;
  return isFailedOne ? stay({ ...rollback.failed, ...seenAs(newest) }) : undefined;
}

async function passGates(context: TrackContext, state: TrackState, prepared: Prepared): Promise<Course> {
  const lost = lostInput(state.track, prepared.source, context.caches.inventory);
  const lostForMs = state.lostInputTimer.advance(lost && prepared.fingerprint);
  const known = admitAtOnce(state.track, prepared, () => planOf(context, state, prepared), lost);
  if (known) return goAhead(context, state, prepared, known.acceptedSync);
  if (lost && lostForMs < LOST_INPUT_MS)
    return { is: 'undecided', instead: { delays: [LOST_INPUT_MS / 20], isCatchingUp: true } };

  const plan = planOf(context, state, prepared);
  if (plan.prune.undecided.length > 0) {
    const delays = prepared.reader.neighbours.isWaiting ? [] : [0];
    return { is: 'undecided', instead: { delays, isCatchingUp: true } };
  }
  const admission = await askGates(context, state, prepared, plan, lost);
  return admission.is === 'open'
    ? goAhead(context, state, prepared, admission.acceptedSync)
    : hold(context, state, prepared, plan, admission);
}

/** Makes the dry runs whenever the gates ask for them. */
async function askGates(
  context: TrackContext,
  state: TrackState,
  change: Prepared,
  plan: SyncPlan,
  lost: string | undefined,
) {
  const { track, validator, windowTimer } = state;
  for (;;) {
    const admission = admit({
      track,
      change,
      declared: change.declared,
      plan,
      request: isNewRequest(track, change.token) ? change.token : undefined,
      validation: validator.resultFor(change),
      closed: windowTimer.closed(track),
      lostInput: lost,
    });
    if (admission.is !== 'to validate') return admission;
    await validator.validate(context, track, change, plan);
  }
}

async function goAhead(
  context: TrackContext,
  state: TrackState,
  prepared: Prepared,
  acceptedSync: AcceptedSync | undefined,
): Promise<Course> {
  const watch = await watchForFailure(context, state, prepared);
  if (!watch) return CATCHING_UP;
  const { rollback, notes, delays } = watch;
  return rollback
    ? { is: 'detour', detour: rollbackDetour(state.track, rollback) }
    : { is: 'newest', prepared, acceptedSync, notes, delays };
}

/** The revision in force can fail while the next waits. A rollback ends only when another revision goes ahead. */
async function hold(
  context: TrackContext,
  state: TrackState,
  prepared: Prepared,
  plan: SyncPlan,
  held: Held,
): Promise<Course> {
  const { track } = state;
  const watch = await watchRevisionInForce(context, state);
  if (!watch) return CATCHING_UP;
  const { rollback = activeRollback(track), notes, delays = [] } = watch;
  return {
    is: 'detour',
    detour: heldDetour(track, held, rollback),
    claims: newClaimsIn(plan),
    notes,
    delays: [
      ...delays,
      nextTryMs(state, held),
      lostInput(track, prepared.source, context.caches.inventory) ? LOST_INPUT_MS : undefined,
      prepared.reader.renderings.retryMs(),
    ],
  };
}

/** An approval and a new commit wake the track by themselves. */
function nextTryMs({ validator, windowTimer }: TrackState, { pendingSync, step }: Held): number | undefined {
  if (pendingSync.waitsFor === 'Window') return windowTimer.leftMs();
  return step?.reason === 'ValidationFailed' ? validator.retryMs() : undefined;
}
