import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import { instant, secondsSince } from '../../../internal/runtime/clock.ts';
import type { Commit } from '../../../internal/sources/remote.ts';
import {
  hookPhaseOf,
  isReady,
  type Operation,
  problemsIn,
  type StatusReport,
  type Track,
} from '../../engine/index.ts';
import type { Sink, Tally } from '../../shared/events/events.ts';
import type { Handle } from '../../shared/loop/handle.ts';

const isFetched = ({ status }: Track) => conditionOf(status, 'FilesFetched')?.status === 'True';

/** Emits one track's events. Each thing is announced when it becomes true, and not again. */
export class Announcer {
  /** The fingerprint of the last problem on each subject. */
  readonly #lastAnnounced = new Map<string, string>();
  #revision: string | undefined;
  /** When the change under way was noticed. */
  #changeBegan: number | undefined;
  #tally: Tally = {};

  constructor(
    private readonly emit: Sink,
    private readonly handle: Handle<Track>,
  ) {}

  workingOn(revision: string): void {
    const track = this.handle.current;
    if (revision !== this.#revision) this.summarize();
    this.#revision = revision;
    if (!isReady(track) || track.status.revision !== revision) this.#changeBegan ??= instant();
  }

  /** The wait for its turn to record a commit is no part of any sync's duration. */
  nothingChanged(): void {
    this.#changeBegan = undefined;
  }

  done(operation: Operation, commit: Commit, seconds: number): void {
    if (!hookPhaseOf(operation)) this.#tally[operation.action] = (this.#tally[operation.action] ?? 0) + 1;
    this.emit({ type: 'OperationDone', track: this.handle.current, operation, commit, seconds });
  }

  /** Sums up the operations since the last summary, so that the phases of one change make one event. */
  summarize(): void {
    const [tally, revision] = [this.#tally, this.#revision];
    this.#tally = {};
    if (revision && Object.keys(tally).length > 0)
      this.emit({ type: 'ChildrenChanged', track: this.handle.current, revision, tally });
  }

  problems(report: StatusReport): void {
    const track = this.handle.current;
    for (const [subject, problem] of Object.entries(problemsIn(report, track.status))) {
      if (!problem) this.#lastAnnounced.delete(subject);
      else if (problem.fingerprint !== this.#lastAnnounced.get(subject)) {
        this.#lastAnnounced.set(subject, problem.fingerprint);
        this.emit({ type: 'TrackProblem', track, problem, revision: this.#revision });
      }
    }
  }

  /** Tells of the good turns since the status `before`. */
  progressSince(before: Track): void {
    const track = this.handle.current;
    this.emit({ type: 'StatusWritten', track, before });
    if (isFetched(track) && !isFetched(before))
      this.emit({ type: 'Fetched', track, revision: this.#revision });
    const accepted = track.status.acceptedSync;
    if (accepted?.note && accepted.id !== before.status.acceptedSync?.id)
      this.emit({ type: 'SyncAccepted', track, accepted });
    if (!isReady(track)) return;
    const seconds = this.#changeBegan === undefined ? undefined : secondsSince(this.#changeBegan);
    this.#changeBegan = undefined;
    this.emit({ type: 'Ready', track, wasReady: isReady(before), seconds });
  }
}
