// Chooses the revision that a pass works on. The rules are here in their order: a pin, a rollback, the gates.
import type { AcceptedSync, RollbackStatus } from '../../../api/v1alpha1/revisions.ts';
import { printable, shortSha, truncate } from '../../../internal/text.ts';
import { admit, admitAtOnce, inForceOf } from '../../core/gates/admit.ts';
import { deleteRequestOf } from '../../core/model/hooks.ts';
import { staysBehind, type Track } from '../../core/model/model.ts';
import type { Operation } from '../../core/plan/operations.ts';
import { isSameChange } from '../../core/revisions/fingerprint.ts';
import {
  pinnedStep,
  pinOf,
  pinValue,
  rollbackFor,
  rollbackPatienceMs,
  rolledBackStep,
  seenAs,
  standingRollback,
} from '../../core/revisions/rollback.ts';
import { type Detour, NO_DETOUR } from '../../core/status/course-report.ts';
import { ifOpen } from '../../core/status/steps.ts';
import { isNewRequest, planOf } from '../advance.ts';
import type { PassResult, Prepared, Reading } from '../source/reader.ts';
import { type TrackContext, TrackState } from '../state.ts';

export type Course = { delays?: (number | undefined)[] } & (
  | { is: 'newest'; prepared: Prepared; acceptedSync: AcceptedSync | undefined; notes: string[] }
  /** `claims` are those of the newest revision, so that no other track deletes what is moving here. */
  | { is: 'detour'; detour: Detour; claims?: Operation[] }
  | { is: 'undecided'; instead: PassResult }
);

export async function chooseCourse(
  context: TrackContext,
  state: TrackState,
  newest: Reading,
): Promise<Course> {
  const { track } = state;
  const pin = pinOf(track);
  if (pin) {
    const fields = { ...NO_DETOUR, pinnedTo: truncate(printable(pinValue(pin)), 300) };
    return {
      is: 'detour',
      detour: {
        to: pin,
        role: 'rollback',
        step: pinnedStep(track, pin),
        state: 'Pending',
        note: 'pinned',
        fields,
      },
    };
  }

  const rollback = standingRollback(track);
  if (!newest.prepared) {
    if (newest.instead.isCatchingUp || (!(newest.isUnverified ?? false) && !staysBehind(track)))
      return { is: 'undecided', instead: newest.instead };
    return rollback
      ? rolledBack(track, rollback)
      : { is: 'detour', detour: { to: inForceOf(track), role: 'in force' } };
  }

  const { prepared } = newest;
  if (rollback) {
    // What cannot be read is no fix.
    if (prepared.declared.errors.length > 0 || prepared.fetch.state !== 'done')
      return rolledBack(track, rollback);
    const isFailedOne = await state.failedRevision.matches(state, rollback, prepared);
    if (isFailedOne === undefined) return { is: 'undecided', instead: { isCatchingUp: true } };
    if (isFailedOne)
      return rolledBack(track, { ...rollback, failed: { ...rollback.failed, ...seenAs(prepared) } });
  }

  const course = await passGates(context, state, prepared);
  return course.is === 'newest' ? watchForFailure(context, state, course) : course;
}

function rolledBack(track: Track, rollback: RollbackStatus): Course {
  const note = `rolled back from ${shortSha(rollback.failed.revision)}`;
  const fields = { ...NO_DETOUR, rollback };
  return {
    is: 'detour',
    detour: {
      to: rollback.to,
      role: 'rollback',
      step: rolledBackStep(track, rollback),
      state: 'Failed',
      note,
      fields,
    },
  };
}

async function passGates(context: TrackContext, state: TrackState, prepared: Prepared): Promise<Course> {
  const { track, validator, windowTimer } = state;
  const known = admitAtOnce(track, prepared);
  if (known) return { is: 'newest', prepared, acceptedSync: known.acceptedSync, notes: [] };

  const plan = planOf(context, state, prepared);
  if (plan.prune.undecided.length > 0)
    return {
      is: 'undecided',
      instead: { delays: prepared.reader.neighbours.isWaiting ? [] : [0], isCatchingUp: true },
    };
  const request = isNewRequest(track, prepared.token) ? prepared.token : undefined;
  for (;;) {
    const admission = admit({
      track,
      change: prepared,
      declared: prepared.declared,
      plan,
      request,
      validation: validator.resultFor(prepared),
      closed: windowTimer.closed(track),
    });
    if (admission.is === 'open')
      return { is: 'newest', prepared, acceptedSync: admission.acceptedSync, notes: [] };
    if (admission.is === 'to validate') {
      await validator.validate(context, track, prepared, plan);
      continue;
    }
    const { pendingSync, step } = admission;
    const isRefused = pendingSync.waitsFor === 'Validation';
    // A rollback ends only when another revision goes ahead.
    const rollback = standingRollback(track);
    return {
      is: 'detour',
      detour: {
        to: rollback?.to ?? inForceOf(track),
        role: rollback ? 'rollback' : 'in force',
        step,
        state: isRefused ? 'Failed' : 'Pending',
        fields: { ...NO_DETOUR, rollback, pendingSync },
      },
      claims: plan.children.claims.filter(
        ({ child, annotation }) => child.meta.annotations?.[annotation] === undefined,
      ),
      delays: [
        isRefused
          ? step && validator.retryMs()
          : pendingSync.waitsFor === 'Window'
            ? windowTimer.leftMs()
            : undefined,
        prepared.reader.renderings.retryMs(),
      ],
    };
  }
}

/** Nothing is changed for a rollback until the last healthy revision has been rendered again. */
async function watchForFailure(
  context: TrackContext,
  state: TrackState,
  course: Extract<Course, { is: 'newest' }>,
): Promise<Course> {
  const { track, failureTimer, earlier } = state;
  const { prepared } = course;
  const rollback = staysBehind(track) || deleteRequestOf(track) ? undefined : rollbackFor(track, prepared);
  const lastedMs = failureTimer.advance(rollback?.failed.fingerprint);
  const leftMs = rollback && rollbackPatienceMs(track, planOf(context, state, prepared)) - lastedMs;
  if (!rollback || (leftMs ?? 0) > 0) return { ...course, delays: [leftMs] };

  const reading = await earlier.read(track, rollback.to, 'rollback');
  if (!reading.prepared && reading.instead.isCatchingUp) return { is: 'undecided', instead: reading.instead };
  const isSame = isSameChange(reading.prepared?.fingerprint, prepared.fingerprint);
  const obstacle = isSame
    ? 'with the ConfigMaps and Secrets as they are now, it declares the same'
    : whyUnusable(reading);
  if (!obstacle) return rolledBack(track, rollback);
  return {
    ...course,
    notes: [`Cannot roll back to ${shortSha(rollback.to.revision)}: ${obstacle}`],
    delays: [reading.prepared?.reader.renderings.retryMs()],
  };
}

/** An earlier revision is applied whole or not at all. */
export function whyUnusable(reading: Reading): string | undefined {
  if (!reading.prepared) return ifOpen(reading.instead.report?.steps.fetch)?.message ?? 'it is being fetched';
  return reading.prepared.declared.errors[0]?.message;
}
