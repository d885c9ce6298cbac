import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { parseDuration } from '../../../internal/duration.ts';
import type { TrackState } from '../state.ts';
import { hasApplied } from '../../core/status/conditions.ts';

/**
 * How long the track still waits for health, or undefined when it does not wait. The time runs from a new
 * revision or spec, or from when a healthy track stopped being so.
 */
export function healthTimeLeft(state: TrackState, revision: string): number | undefined {
  const { meta, spec, status } = state.track;
  if (!spec.wait) return undefined;
  const healthy = conditionOf(status, 'Healthy');
  const subject = `${revision}/${meta.generation}`;
  if (!state.healthWait && hasApplied(state.track, revision)) {
    // After a restart, the status tells when the wait began.
    const times = [healthy?.lastTransitionTime, status.history?.[0]?.appliedAt].map(
      (time) => Date.parse(time ?? '') || 0,
    );
    state.healthWait = { subject, since: Math.max(...times) };
  }
  if (state.healthWait?.subject !== subject || healthy?.status === 'True')
    state.healthWait = { subject, since: Date.now() };
  return Math.max(state.healthWait.since + (parseDuration(spec.timeout) ?? 0) - Date.now(), 0);
}
