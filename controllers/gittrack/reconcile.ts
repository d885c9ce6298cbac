// One pass over a track: choose a revision, advance it, and report.
import { setImmediate } from 'node:timers/promises';
import { runsElsewhere } from '../engine/index.ts';
import { againAfter, type Outcome } from '../shared/loop/work-loop.ts';
import { OLD_MIRROR_WAIT_MS } from '../shared/memory/old-mirrors.ts';
import { answerDataRequest } from './execute/data.ts';
import { finalize, leaveChildren } from './execute/finalize.ts';
import { choose } from './revision/choose.ts';
import { followChoice, recallSecrets } from './revision/follow.ts';
import type { PassResult } from './source/reader.ts';
import type { TrackContext, TrackState } from './state.ts';

export async function reconcile(context: TrackContext, state: TrackState): Promise<Outcome> {
  if (state.track.meta.deletionTimestamp) {
    state.stopFollowing();
    return finalize(context, state);
  }
  if (runsElsewhere(state.track)) {
    state.stopFollowing();
    return leaveChildren(context, state);
  }
  if (context.oldMirrors.bearOn(state.track)) return againAfter([OLD_MIRROR_WAIT_MS]);
  state.data = context.caches.inventory.dataOwnedBy(state.track.meta.uid);
  await answerDataRequest(context, state);
  context.resumptions.beginPass(state.track);
  const { report, delays = [], isCatchingUp } = await sync(context, state);
  // With no report, the status looks at each child's health. A fetch that was asked for goes out first.
  if (!report && state.newest.renderings.last) await setImmediate();
  const statusDelay = await state.status.write(report);
  if (!isCatchingUp) context.resumptions.caughtUp(state.track);
  const fenceDelay = await state.handle.fence.liftWhenDue(state.track);
  return againAfter([...delays, statusDelay, fenceDelay]);
}

async function sync(context: TrackContext, state: TrackState): Promise<PassResult> {
  const chosen = await choose(context, state);
  const result = await followChoice(context, state, chosen);
  if (result.isHeldUp) await recallSecrets(context, state);
  // The revision that is needed next may be one that this pass did not get to read.
  if (chosen.choice.state !== 'undecided' || result.isHeldUp) state.earlier.endPass();
  return { ...result, delays: [...(result.delays ?? []), ...chosen.delays] };
}
