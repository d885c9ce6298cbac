import type { Commit } from '../../../../internal/sources/remote.ts';
import type { Track } from '../../../engine/index.ts';

/** As many as the history could have held. */
const KEPT = 10;

const stateOf = ({ meta, status }: Track) => [meta.generation, status.revision, status.pinnedTo].join();

/** The commits that changed nothing for a track, and that it has passed with no record in its status. */
export class UnrecordedCommits {
  #last: { commit: Commit; over: string } | undefined;
  #revisions: string[] = [];

  note(track: Track, commit: Commit): void {
    this.#last = { commit, over: stateOf(track) };
    this.#revisions = [...new Set([commit.sha, ...this.#revisions])].slice(0, KEPT);
  }

  /** Adds them to the track. It forgets the last one once the status has moved, which a rollback might undo. */
  addTo(track: Track): Track {
    if (this.#last?.over !== stateOf(track)) this.#last = undefined;
    const unrecorded = { last: this.#last?.commit, revisions: this.#revisions };
    return this.#revisions.length > 0 ? { ...track, unrecorded } : track;
  }
}
