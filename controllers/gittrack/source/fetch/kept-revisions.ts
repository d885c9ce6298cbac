import type { RecordedRevision } from '../../../../api/v1alpha1/revisions.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { remoteKey } from '../../../../internal/sources/remote-key.ts';
import type { Signers } from '../../../../internal/sources/remote.ts';
import type { Snapshot } from '../../../../internal/sources/types.ts';
import { type Origin, pinValue, type Track } from '../../../engine/index.ts';

/** Equal where only the reference differs: the URL, the Secrets and the limit are the same. */
const sourceOf = (origin: Origin) => JSON.stringify({ ...origin, reference: undefined, revision: undefined });

/** What the revisions in the tracks' histories were rendered from, so that a rollback can do without the server. */
export class KeptRevisions {
  readonly #fetchedBy = new WeakMap<Snapshot, { source: string; signers: Signers | undefined }>();
  /** By the track's key. Its revisions are by `pinValue`. */
  readonly #kept = new Map<string, { source: string | undefined; revisions: Map<string, Snapshot[]> }>();

  noteFetch(snapshot: Snapshot, origin: Origin, signers: Signers | undefined): void {
    this.#fetchedBy.set(snapshot, { source: sourceOf(origin), signers });
  }

  /**
   * Lets go of the track's revisions that have left its history, or are from another repository.
   * @param snapshots The track's own comes first.
   */
  keep({ key, status: { history = [] } }: Track, revision: RecordedRevision, snapshots: Snapshot[]): void {
    const [known, source] = [this.#kept.get(key), this.#sourceOf(snapshots[0])];
    const recorded = new Set([revision, ...history].map(pinValue));
    const before = known && known.source === source ? [...known.revisions] : [];
    const revisions = new Map(before.filter(([pin]) => recorded.has(pin)));
    // What is here already may have been renewed since the render.
    if (revisions.get(pinValue(revision))?.length !== snapshots.length)
      revisions.set(pinValue(revision), snapshots);
    this.#kept.set(key, { source, revisions });
  }

  forget(trackKey: string): void {
    this.#kept.delete(trackKey);
  }

  /**
   * Each login has a clone of its own. Once all polls work with a new one, what only the old clone has is given up, or a
   * token that rotates would fill the disk.
   */
  renew(polled: Snapshot[]): void {
    const groups = groupBy(polled, (snapshot) => this.#sourceOf(snapshot) ?? '');
    const bySource = new Map(groups.map((group) => [this.#sourceOf(group[0]), group]));
    const renewed = (old: Snapshot) => {
      const peers = bySource.get(this.#sourceOf(old)) ?? [old];
      const isInUse = peers.some(({ remote }) => remoteKey(remote) === remoteKey(old.remote));
      return peers.find(({ commit }) => commit.sha === old.commit.sha) ?? (isInUse ? old : []);
    };
    for (const { revisions } of this.#kept.values())
      for (const [pin, snapshots] of revisions) revisions.set(pin, snapshots.flatMap(renewed));
  }

  /** The origin's exact revision, if one of these tracks has had it from that source, verified by the same keys. */
  find(trackKeys: string[], origin: Origin, signers: Signers | undefined): Snapshot | undefined {
    const { revision, reference } = origin;
    const wanted = JSON.stringify({ source: sourceOf(origin), signers });
    const found = this.of(trackKeys).find(
      (snapshot) =>
        snapshot.commit.sha === revision && JSON.stringify(this.#fetchedBy.get(snapshot)) === wanted,
    );
    return found && { ...found, reference, commit: { ...found.commit, tag: undefined } };
  }

  of(trackKeys = [...this.#kept.keys()]): Snapshot[] {
    return trackKeys.flatMap((key) => [...(this.#kept.get(key)?.revisions.values() ?? [])].flat());
  }

  #sourceOf(snapshot: Snapshot | undefined): string | undefined {
    return snapshot && this.#fetchedBy.get(snapshot)?.source;
  }
}
