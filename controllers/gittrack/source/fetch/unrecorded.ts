import type { Commit } from '../../../../internal/sources/remote.ts';
import type { SeenCommit, Track } from '../../../engine/index.ts';

/** As many as the history could have held. */
const KEPT = 10;

const stateOf = ({ meta, status }: Track) => [meta.generation, status.revision, status.pinnedTo].join();

/** The commits that changed nothing for a track, and that it has passed with no record in its status. */
export class UnrecordedCommits {
  #last: { commit: Commit; over: string } | undefined;
  #seen: { commit: SeenCommit; over: string } | undefined;
  #revisions: string[] = [];

  note(track: Track, commit: Commit): void {
    this.#last = { commit, over: stateOf(track) };
    this.#revisions = [...new Set([commit.sha, ...this.#revisions])].slice(0, KEPT);
  }

  /** For a commit that no render has confirmed. It serves only to notice a step back. */
  noteSeen(track: Track, { sha, time }: SeenCommit): void {
    const over = stateOf(track);
    const isBehind = this.#seen?.over === over && time < this.#seen.commit.time;
    if (sha !== track.status.revision && !isBehind) this.#seen = { commit: { sha, time }, over };
  }

  /** For when the reference is back at the recorded commit. Else each new input would pass for that step back. */
  forget(): void {
    this.#last = this.#seen = undefined;
  }

  /** Adds them to the track. It forgets the last one once the status has moved, which a rollback might undo. */
  addTo(track: Track): Track {
    if (this.#last?.over !== stateOf(track)) this.#last = undefined;
    if (this.#seen?.over !== stateOf(track)) this.#seen = undefined;
    const unrecorded = { last: this.#last?.commit, revisions: this.#revisions };
    return this.#revisions.length > 0 || this.#seen
      ? { ...track, unrecorded, seen: this.#seen?.commit }
      : track;
  }
}
