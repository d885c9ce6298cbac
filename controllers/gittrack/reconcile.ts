// One pass over a track: read its newest revision, choose that or an earlier one, advance it, and report.
import { staysBehind, type Track } from '../engine/model/model.ts';
import { specProblem } from '../engine/model/spec/spec-problems.ts';
import type { Step } from '../engine/model/steps.ts';
import { holdHandedTo } from '../engine/plan/revision/holds.ts';
import { againAfter, type Outcome } from '../shared/work-loop.ts';
import { answerDataRequest } from './execute/data.ts';
import { finalize } from './execute/finalize.ts';
import { choose } from './revision/choose.ts';
import { followChoice, recallSecrets } from './revision/follow.ts';
import { carryHold } from './revision/renames.ts';
import type { PassResult } from './source/reader.ts';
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
  const renamed = holdHandedTo(track, context.caches.inventory);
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
  const chosen = await choose(context, state, newest);
  const result = await followChoice(context, state, chosen);
  if (result.isHeldUp) await recallSecrets(context, state);
  // The revision that is needed next may be one that this pass did not get to read.
  if (chosen.choice.state !== 'undecided' || result.isHeldUp) state.earlier.endPass();
  return { ...result, delays: [...(result.delays ?? []), ...chosen.delays] };
}

function whyHalted(track: Track): Step | undefined {
  const problem = specProblem(track);
  if (problem) return { state: 'failed', reason: 'InvalidSpec', message: problem };
  const message = 'Suspended: nothing is fetched, applied, pruned or reverted';
  return track.spec.suspend ? { state: 'paused', reason: 'Suspended', message } : undefined;
}
