import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { parseDuration } from '../../../internal/duration.ts';
import type { Track } from '../../core/model/model.ts';
import { hasApplied } from '../../core/status/conditions.ts';

/** The time runs from a new revision or spec, or from when a healthy track stopped being so. */
export class HealthTimer {
  #wait: { subject: string; since: number } | undefined;

  /** Starts the wait anew where that is due. Returns how long is left, or undefined when the track does not wait. */
  advance(track: Track, revision: string): number | undefined {
    const { meta, spec, status } = track;
    if (!spec.wait) return undefined;
    const healthy = conditionOf(status, 'Healthy');
    const subject = `${revision}/${meta.generation}`;
    if (!this.#wait && hasApplied(track, revision)) {
      // After a restart, the status tells when the wait began.
      const times = [healthy?.lastTransitionTime, status.history?.[0]?.appliedAt].map(
        (time) => Date.parse(time ?? '') || 0,
      );
      this.#wait = { subject, since: Math.max(...times) };
    }
    if (this.#wait?.subject !== subject || healthy?.status === 'True')
      this.#wait = { subject, since: Date.now() };
    return Math.max(this.#wait.since + (parseDuration(spec.timeout) ?? 0) - Date.now(), 0);
  }
}
