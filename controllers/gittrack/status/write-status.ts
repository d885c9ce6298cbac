import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track.ts';
import { jsonEqual } from '../../../internal/json.ts';
import { replaceStatus } from '../../../internal/kube/objects.ts';
import type { Context } from '../../shared/context.ts';
import { guardedByOwner } from '../../shared/fence.ts';
import { readTrack } from '../../core/model/model.ts';
import { announceProgress, announceTroubles } from './announce.ts';
import type { TrackState } from '../state.ts';
import { statusFor, type Report } from '../../core/status/conditions.ts';

export const PROGRESS_MS = 1000;

/** All that someone may wait or act on. A change to the rest is mere progress. */
function essence(status: TrackStatus): string {
  const flags = (['Ready', 'Reconciling', 'Stalled'] as const).map(
    (type) => conditionOf(status, type)?.status,
  );
  const { observedGeneration, pendingPrune, approvedPrune, lastHandledReconcileAt } = status;
  const reached = conditionOf(status, 'FilesParsed')?.status;
  return JSON.stringify([
    flags,
    reached,
    observedGeneration,
    pendingPrune?.id,
    approvedPrune,
    status.sizeBeforeDoubt,
    lastHandledReconcileAt,
  ]);
}

function delayFor({ track }: TrackState, next: TrackStatus): number {
  const underWay = conditionOf(next, 'Reconciling')?.status === 'True';
  return underWay && essence(next) === essence(track.status) ? PROGRESS_MS : 0;
}

/** Writes the status if it changed. Mere progress is coalesced: then it returns how long until it is due. */
export async function writeStatus(
  context: Context,
  state: TrackState,
  report: Report,
): Promise<number | undefined> {
  const before = state.track;
  const next = statusFor(before, report, new Date());
  announceTroubles(context, state, report);
  if (!jsonEqual(next, before.status)) {
    const now = performance.now();
    state.statusDue = Math.min(state.statusDue ?? Infinity, now + delayFor(state, next));
    if (state.statusDue > now) return state.statusDue - now;

    const written = await guardedByOwner(
      replaceStatus(context.client, KINDS[before.kind], before.kind, before.meta, next),
    );
    context.caches.remember(before.kind, written);
    state.track = readTrack(written);
    announceProgress(context, state, before);
  }
  state.statusDue = undefined;
  return undefined;
}
