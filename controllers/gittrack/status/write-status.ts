import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import { canonicalJson, jsonEqual } from '../../../internal/json.ts';
import { instant, wallClock } from '../../../internal/runtime/clock.ts';
import {
  evidenceAfter,
  ownedHealth,
  statusFor,
  type StatusReport,
  type Track,
  withFollowing,
  withHealthAlone,
  withImages,
  withPhases,
  withUnresolvedFailures,
} from '../../engine/index.ts';
import type { Context } from '../../shared/context.ts';
import type { Handle } from '../../shared/loop/handle.ts';
import type { UnrecordedCommits } from '../source/fetch/unrecorded.ts';
import type { Announcer } from './announce.ts';

export const PROGRESS_MS = 1000;

/** All that someone may wait or act on. A change to the rest is mere progress. */
function essence(status: TrackStatus): string {
  const flags = (['Ready', 'Reconciling', 'Stalled'] as const).map(
    (type) => conditionOf(status, type)?.status,
  );
  const { observedGeneration, pendingPrune, approvedPrune, lastHandledReconcileAt } = status;
  const reached = conditionOf(status, 'FilesParsed')?.status;
  const records = [
    status.release?.number,
    status.release?.digest,
    status.release?.revision,
    status.hookRun,
    status.deleteRun,
    status.followsHealth,
    status.acceptedSync?.id,
    status.pendingSync?.id,
    status.pendingSync?.waitsFor,
    status.rollback?.id,
    status.pinnedTo,
    status.wentBack,
    status.evidence,
    status.follow?.current,
    status.follow?.state,
    status.images,
    status.failedImages,
  ];
  const values = [
    flags.join(),
    reached,
    observedGeneration,
    pendingPrune?.id,
    approvedPrune,
    status.sizeBeforeDoubt,
    status.clusterInputs,
    status.pendingInputs,
    lastHandledReconcileAt,
  ];
  return canonicalJson([...values, ...records].map((value) => value ?? null));
}

function delayFor(track: Track, next: TrackStatus): number {
  const underWay = conditionOf(next, 'Reconciling')?.status === 'True';
  return underWay && essence(next) === essence(track.status) ? PROGRESS_MS : 0;
}

export class StatusWriter {
  #dueAt: number | undefined;

  constructor(
    private readonly context: Pick<Context, 'caches' | 'liveHealths' | 'records'>,
    private readonly handle: Handle<Track>,
    private readonly announcer: Announcer,
    private readonly unrecorded: UnrecordedCommits,
    /** Each choice is stored with the next status, whichever revision that is about. */
    private readonly images: () => TrackStatus['images'],
  ) {}

  /**
   * Writes the status if it changed. A mere record waits for its turn, and mere progress is coalesced. It returns how
   * long until that progress is due, or the end of a follower's soak.
   */
  async write(report: StatusReport | undefined): Promise<number | undefined> {
    const before = this.handle.current;
    const { records } = this.context;
    const { inventory } = this.context.caches;
    const time = wallClock().getTime();
    const { evidence, dueInMs } = evidenceAfter(before, report, inventory, time);
    const status = this.#statusFor(before, report && withFollowing(before, report, inventory, time));
    if (!status && jsonEqual(evidence, before.status.evidence)) return undefined;
    const next = { ...(status ?? before.status), evidence };
    if (report) this.announcer.problems(report);
    if (report?.applied && records.putOff(before, next)) {
      this.unrecorded.note(before, report.applied);
      this.announcer.nothingChanged();
      return undefined;
    }
    if (!jsonEqual(next, before.status)) {
      const now = instant();
      this.#dueAt = Math.min(this.#dueAt ?? Infinity, now + delayFor(before, next));
      if (this.#dueAt > now) return this.#dueAt - now;
      await this.handle.writeStatus(next);
      this.announcer.progressSince(before);
    }
    if (report) records.settle(before.key);
    this.#dueAt = undefined;
    return dueInMs;
  }

  /** Health is told also while no revision can be read, and while the rest of the status is to stay as it is. */
  #statusFor(track: Track, report: StatusReport | undefined): TrackStatus | undefined {
    const { caches, liveHealths } = this.context;
    const health =
      report?.health ?? ownedHealth(track, caches.inventory.childrenOwnedBy(track.meta.uid), liveHealths.of);
    const status = report
      ? withPhases(
          statusFor(track, withImages(track, { ...report, health }, this.images()), wallClock()),
          report,
        )
      : withHealthAlone(track, health, wallClock());
    return status && withUnresolvedFailures(status);
  }
}
