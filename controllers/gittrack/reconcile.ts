// One pass over a track: read its newest revision, choose that or an earlier one, advance it, and report.
import { staysBehind, type Track } from '../engine/model/model.ts';
import { holdHandedTo, successionOf } from '../engine/plan/revision/holds.ts';
import { specProblem } from '../engine/model/spec/spec-problems.ts';
import { goingAhead } from '../engine/report/status/choice-report.ts';
import type { Step } from '../engine/model/steps.ts';
import { againAfter, type Outcome } from '../shared/work-loop.ts';
import { advance } from './advance.ts';
import { chooseCourse, type Course } from './revision/choose.ts';
import { recallSecrets, takeDetour } from './revision/follow.ts';
import { carryHold } from './revision/renames.ts';
import { answerDataRequest } from './execute/data.ts';
import { finalize } from './execute/finalize.ts';
import type { PassResult, Reading } from './source/reader.ts';
import type { TrackContext, TrackState } from './state.ts';

export async function reconcile(context: TrackContext, state: TrackState): Promise<Outcome> {
  if (state.track.meta.deletionTimestamp) {
    state.stopFollowing();
    return finalize(context, state);
  }
  state.data = context.caches.inventory.dataOwnedBy(state.track.meta.uid);
  await answerDataRequest(context, state);
  context.resumptions.beginPass(state.track);
  const { report, delays = [], isCatchingUp } = await sync(context, state);
  const statusDelay = await state.status.write(report);
  if (!isCatchingUp) context.resumptions.caughtUp(state.track);
  const fenceDelay = await state.handle.fence.liftWhenDue(state.track);
  return againAfter([...delays, statusDelay, fenceDelay]);
}

async function sync(context: TrackContext, state: TrackState): Promise<PassResult> {
  const { track } = state;
  const { inventory } = context.caches;
  const renamed = holdHandedTo(track, inventory);
  if (renamed) return carryHold(state, renamed);
  const halt = whyHalted(track);
  if (halt) {
    state.stopFollowing();
    return { report: { steps: { hold: halt } } };
  }

  const newest = await state.newest.read(
    track,
    (sha) => staysBehind(track) || state.announcer.workingOn(sha),
  );
  const succession = newest.prepared && successionOf(track, newest.prepared.declared, inventory);
  if (succession?.isCertain) return carryHold(state, succession);
  const course = await chooseCourse(context, state, newest, succession);
  if (course.is === 'undecided' && !course.instead.isHeldUp) return course.instead;
  const result = await follow(context, state, course, newest);
  if (result.isHeldUp) await recallSecrets(context, state);
  state.earlier.endPass();
  return { ...result, delays: [...(result.delays ?? []), ...(course.delays ?? [])] };
}

async function follow(
  context: TrackContext,
  state: TrackState,
  course: Course,
  newest: Reading,
): Promise<PassResult> {
  if (course.is === 'undecided') return course.instead;
  if (course.is === 'detour') return takeDetour(context, state, course, newest);
  const { prepared, acceptedSync, notes } = course;
  return advance(
    context,
    state,
    prepared,
    (report) => report && goingAhead(state.track, report, prepared, acceptedSync, notes),
  );
}

function whyHalted(track: Track): Step | undefined {
  const problem = specProblem(track);
  if (problem) return { state: 'failed', reason: 'InvalidSpec', message: problem };
  const message = 'Suspended: nothing is fetched, applied, pruned or reverted';
  return track.spec.suspend ? { state: 'paused', reason: 'Suspended', message } : undefined;
}
