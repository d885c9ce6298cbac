import { parseDuration } from '../../internal/duration.ts';
import type { Slots } from '../../internal/runtime/slots.ts';
import type { Child, Stored, Timer, Track } from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import { Handle } from '../shared/loop/handle.ts';
import { OperationFailures } from './execute/failures.ts';
import { Waits } from './execute/waits.ts';
import { FailureTimer, WindowTimer } from './revision/timers.ts';
import { Validator } from './revision/validation.ts';
import { EarlierRevisions } from './source/earlier-revision.ts';
import { type ReaderContext, RevisionReader } from './source/reader.ts';
import { Announcer } from './status/announce.ts';
import { HealthTimer, OrderTimer } from './status/health-wait.ts';
import { StatusWriter } from './status/write-status.ts';

export interface TrackContext extends Context, ReaderContext {
  /** Bounds the writes of all tracks together. */
  writeSlots: Slots;
}

/**
 * What the reconciler remembers of one track between passes. Each part keeps its own data. A restart loses it all, at
 * no cost but a render.
 */
export class TrackState {
  readonly handle: Handle<Stored<Track>>;
  readonly newest: RevisionReader;
  readonly earlier: EarlierRevisions;
  readonly validator = new Validator();
  readonly windowTimer = new WindowTimer();
  readonly timers: Record<Timer, FailureTimer> = {
    failure: new FailureTimer(),
    loss: new FailureTimer(),
  };
  readonly failures = new OperationFailures();
  readonly waits = new Waits();
  readonly healthTimer = new HealthTimer();
  readonly orderTimer = new OrderTimer();
  readonly announcer: Announcer;
  readonly status: StatusWriter;
  /** The children that hold data. The collector may have removed them by the time that the track is seen to be gone. */
  data: Child[] = [];

  constructor(context: TrackContext, track: Stored<Track>) {
    this.handle = new Handle(context, track);
    const intervalMs = () => Math.max(parseDuration(this.track.spec.interval) ?? 30_000, 1000);
    this.newest = new RevisionReader(context, track.key, intervalMs, () => {
      this.failures.retryNow();
      this.validator.retryNow();
    });
    const ahead = context.records.tipsAtStart.aheadOf(track);
    if (ahead) this.newest.unrecorded.noteSeen(track, ahead);
    this.earlier = new EarlierRevisions(context);
    this.announcer = new Announcer(context.emit, this.handle);
    this.status = new StatusWriter(
      context,
      this.handle,
      this.announcer,
      this.newest.unrecorded,
      () => this.newest.renderings.images.statuses,
    );
  }

  get track(): Stored<Track> {
    return this.handle.current;
  }

  /** Ends the polls and watches that only this track needs. */
  stopFollowing(): void {
    this.newest.stop();
    this.earlier.stop();
  }
}
