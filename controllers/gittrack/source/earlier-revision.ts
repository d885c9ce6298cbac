import type { RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import {
  asRecorded,
  isExactRevision,
  pinValue,
  RECIPE_LOST,
  type Recorded,
  type Stored,
  type Track,
} from '../../engine/index.ts';
import { type ReaderContext, type Reading, RevisionReader } from './reader.ts';

/** A recorded revision does not move. This is how soon one that was lost is looked for again. */
const INTERVAL_MS = 300_000;

/** Reads the revisions that a track needs besides its newest. It keeps only those that the last pass has read. */
export class EarlierRevisions {
  readonly #readers = new Map<string, RevisionReader>();
  readonly #inUse = new Set<string>();

  constructor(private readonly context: ReaderContext) {}

  /** Whether the present pass has read one. */
  get isInUse(): boolean {
    return this.#inUse.size > 0;
  }

  /** Whether one waits for the inputs of its own commit. */
  get isWaiting(): boolean {
    return [...this.#readers.values()].some(({ wholeCommit }) => wholeCommit.isWaiting);
  }

  async read(track: Stored<Track>, record: RecordedRevision, role: Recorded['role']): Promise<Reading> {
    const key = pinValue(record);
    this.#inUse.add(key);
    if (!isExactRevision(record.revision))
      return unreadable('a revision is a full SHA, or a version with its digest');
    const recorded = asRecorded(track, record, role);
    if (!recorded) return unreadable(RECIPE_LOST);
    const reader = this.#readers.get(key) ?? new RevisionReader(this.context, track.key, () => INTERVAL_MS);
    this.#readers.set(key, reader);
    return reader.read(track, undefined, recorded);
  }

  endPass(): void {
    for (const [key, reader] of this.#readers)
      if (!this.#inUse.has(key) && this.#readers.delete(key)) reader.stop();
    this.#inUse.clear();
  }

  stop(): void {
    this.#inUse.clear();
    this.endPass();
  }
}

function unreadable(message: string): Reading {
  return {
    instead: { report: { steps: { fetch: { state: 'failed', reason: 'ErrorFetchingFiles', message } } } },
  };
}
