import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { parseDuration } from '../../../internal/duration.ts';
import { instant, msUntil, wallClock } from '../../../internal/runtime/clock.ts';
import {
  type Change,
  hasApplied,
  hasSucceeded,
  runOf,
  sourcePartOf,
  type SyncPlan,
  type Track,
} from '../../engine/index.ts';

/** The time runs from a new change or spec, or from when a healthy track stopped being so. */
export class HealthTimer {
  #wait: { subject: string; since: number } | undefined;

  /** Starts the wait anew where that is due. Returns how long is left, or undefined when the track does not wait. */
  advance(track: Track, { commit, fingerprint }: Change): number | undefined {
    const { meta, spec, status } = track;
    if (!spec.wait) return undefined;
    const healthy = conditionOf(status, 'Healthy');
    // A commit elsewhere gives no more time, or in a busy repository it would never run out.
    const subject = `${meta.generation}/${sourcePartOf(fingerprint)}`;
    const began = runOf(status.history, fingerprint).at(-1);
    if (!this.#wait && hasApplied(track, began ? (status.revision ?? '') : commit.sha)) {
      // After a restart, the status tells when the wait began.
      const times = [healthy?.lastTransitionTime, (began ?? status.history?.[0])?.appliedAt].map(
        (time) => Date.parse(time ?? '') || 0,
      );
      this.#wait = { subject, since: Math.max(...times) };
    }
    if (this.#wait?.subject !== subject || healthy?.status === 'True')
      this.#wait = { subject, since: wallClock().getTime() };
    return Math.max(this.#wait.since + (parseDuration(spec.timeout) ?? 0) - wallClock().getTime(), 0);
  }
}

/** The time runs anew for each hook and each wave. */
export class OrderTimer {
  #wait: { subject: string; since: number } | undefined;

  /** Returns how long is left, or undefined when nothing is awaited that can be overdue. */
  advance({ meta, spec, status }: Track, { order, children }: SyncPlan): number | undefined {
    const { wait, steps, fields } = order;
    const wave = children.writes.reduce((lowest, { desired }) => Math.min(lowest, desired.wave), Infinity);
    const subject = [
      meta.generation,
      fields.hookRun?.id,
      wave,
      wait?.step?.reason,
      steps.filter(hasSucceeded).length,
      ...steps.map(({ status }) => status.retries),
    ].join();
    // After a restart, a wait that the status shows as overdue still is.
    const wasOverdue = !this.#wait && conditionOf(status, 'Ready')?.reason === wait?.overdue?.reason;
    if (this.#wait?.subject !== subject) this.#wait = { subject, since: wasOverdue ? -Infinity : instant() };
    return wait?.overdue && msUntil(this.#wait.since + (parseDuration(spec.timeout) ?? 0));
  }
}
