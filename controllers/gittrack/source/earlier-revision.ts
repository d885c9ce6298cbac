import type { RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import type { Recorded, Track } from '../../core/model/model.ts';
import { asRecorded, RECIPE_LOST } from '../../core/revisions/recipe.ts';
import { isExactRevision, pinValue } from '../../core/revisions/rollback.ts';
import { type ReaderContext, type Reading, RevisionReader } from './reader.ts';

/** A recorded revision does not move. This is how soon one that was lost is looked for again. */
const INTERVAL_MS = 300_000;

/** Reads the revision that a track goes on with in place of its newest. It holds nothing while there is none. */
export class EarlierRevision {
  #current: { key: string; reader: RevisionReader } | undefined;

  /** Whether the present pass has read one. */
  isInUse = false;

  constructor(private readonly context: ReaderContext) {}

  async read(track: Track, record: RecordedRevision, role: Recorded['role']): Promise<Reading> {
    const recorded = isExactRevision(record.revision) ? asRecorded(track, record, role) : undefined;
    const key = pinValue(record);
    this.isInUse = true;
    if (this.#current?.key !== key) this.stop();
    if (!recorded) {
      const message = isExactRevision(record.revision)
        ? RECIPE_LOST
        : 'a revision is a full SHA, or a version with its digest';
      return {
        instead: { report: { steps: { fetch: { state: 'failed', reason: 'ErrorFetchingFiles', message } } } },
      };
    }
    this.#current ??= { key, reader: new RevisionReader(this.context, track.key, () => INTERVAL_MS) };
    return this.#current.reader.read(recorded);
  }

  endPass(): void {
    if (!this.isInUse) this.stop();
    this.isInUse = false;
  }

  stop(): void {
    this.#current?.reader.stop();
    this.#current = undefined;
  }
}
