// Notices that the revision which is being applied has failed for good, for spec.rollback.
import type { RollbackStatus } from '../../../api/v1alpha1/revisions.ts';
import { shortSha } from '../../../internal/text.ts';
import { inForceOf } from '../../engine/model/model.ts';
import { isSameChange } from '../../engine/model/revisions/fingerprint.ts';
import { rollbackPatienceMs } from '../../engine/plan/revision/patience.ts';
import { mayRollBack, rollbackFor } from '../../engine/plan/revision/rollback.ts';
import { planOf } from '../advance.ts';
import { whyUnusable } from '../source/earlier-revision.ts';
import type { Prepared } from '../source/reader.ts';
import type { TrackContext, TrackState } from '../state.ts';

interface Watch {
  /** Set when it is to begin now. */
  rollback?: RollbackStatus;
  /** Why one that is due cannot. */
  notes?: string[];
  delays?: (number | undefined)[];
}

/** Nothing is changed until the last healthy revision has been rendered again. Undefined while that is being fetched. */
export async function watchForFailure(
  context: TrackContext,
  state: TrackState,
  running: Prepared,
): Promise<Watch | undefined> {
  const { track, failureTimer, earlier } = state;
  const rollback = rollbackFor(track, running);
  const lastedMs = failureTimer.advance(rollback?.failed.fingerprint);
  if (!rollback) return {};
  const leftMs = rollbackPatienceMs(track, planOf(context, state, running)) - lastedMs;
  if (leftMs > 0) return { delays: [leftMs] };

  const healthy = await earlier.read(track, rollback.to, 'rollback');
  if (!healthy.prepared && healthy.instead.isCatchingUp)
    return healthy.instead.delays ? { delays: healthy.instead.delays } : undefined;
  const obstacle = isSameChange(healthy.prepared?.fingerprint, running.fingerprint)
    ? 'with the ConfigMaps and Secrets as they are now, it declares the same'
    : whyUnusable(healthy);
  if (!obstacle) return { rollback };
  return {
    notes: [`Cannot roll back to ${shortSha(rollback.to.revision)}: ${obstacle}`],
    delays: healthy.prepared ? [healthy.prepared.reader.renderings.retryMs()] : healthy.instead.delays,
  };
}

/** The same while a gate holds the newest revision. */
export async function watchRevisionInForce(
  context: TrackContext,
  state: TrackState,
): Promise<Watch | undefined> {
  const { track, failureTimer, earlier } = state;
  const inForce = mayRollBack(track) ? inForceOf(track) : undefined;
  const reading = inForce && (await earlier.read(track, inForce, 'in force'));
  if (reading?.prepared) return watchForFailure(context, state, reading.prepared);
  failureTimer.advance(undefined);
  return {};
}
