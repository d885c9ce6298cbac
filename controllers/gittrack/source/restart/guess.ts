// Guesses, with no render, whether a track would declare what its status records.
import { areTouched } from '../../../../internal/render/tree/paths-read.ts';
import type { Remote } from '../../../../internal/sources/remote.ts';
import type { Snapshot, Sources } from '../../../../internal/sources/types.ts';
import {
  hasRecordedInputs,
  type Inventory,
  type Supplier,
  type Track,
  Unavailable,
} from '../../../engine/index.ts';
import { isAtRest } from './at-rest.ts';

/** `pending` waits for an input, whose answer wakes the track. */
export type Guess = 'unchanged' | 'changed' | 'pending';

/** A server that takes longer to send an earlier commit would hold up the tracks that have changed. */
const FETCH_MS = 10_000;

export interface Question {
  track: Track;
  snapshot: Snapshot;
  /** Whether other tracks have the same poll. One alone gains nothing from a second download. */
  isShared: boolean;
  supplier: Supplier;
}

export class ChangeGuesser {
  /** The paths that differ, by the pair of commits. All tracks of a poll share one comparison. */
  readonly #changes = new WeakMap<Remote, Map<string, Promise<string[]>>>();

  constructor(
    private readonly sources: Sources,
    private readonly inventory: Inventory,
  ) {}

  /** Any failure counts as a change, so that the render reports it. */
  async guess(question: Question): Promise<Guess> {
    const { track, supplier } = question;
    try {
      const isUnchanged =
        isAtRest(track, this.inventory.childrenConcerning(track)) &&
        (await this.#hasSameFiles(question)) &&
        (await hasRecordedInputs(supplier, track));
      return isUnchanged ? 'unchanged' : 'changed';
    } catch (error) {
      return error instanceof Unavailable && error.state === 'pending' ? 'pending' : 'changed';
    }
  }

  async #hasSameFiles({ track, snapshot, isShared }: Question): Promise<boolean> {
    const { paths, revision } = track.status;
    // An earlier release wrote no paths, and this one may render the same files otherwise.
    if (!paths || !revision) return false;
    if (snapshot.commit.sha === revision) return true;
    // A promotion passes on the commit itself, whatever it has changed. Only Git has earlier commits to compare.
    if (track.promotion || snapshot.remote.type !== undefined || !isShared) return false;
    return !areTouched(paths, await this.#changedSince(revision, snapshot));
  }

  #changedSince(revision: string, snapshot: Snapshot): Promise<string[]> {
    const { remote, commit } = snapshot;
    const known = this.#changes.get(remote) ?? new Map<string, Promise<string[]>>();
    const pair = `${revision} ${commit.sha}`;
    const changed =
      known.get(pair) ??
      this.sources
        .fetch(remote, revision, AbortSignal.timeout(FETCH_MS))
        .then((before) => this.sources.changedPaths(before.commit, snapshot));
    this.#changes.set(remote, known.set(pair, changed));
    return changed;
  }
}
