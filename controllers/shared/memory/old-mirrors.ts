import {
  dependencyKeys,
  inShard,
  type Inventory,
  isInGroupOf,
  type Scope,
  type Track,
  upstreamKeysOf,
} from '../../engine/index.ts';

/**
 * The mirrored statuses that this process found at its start, and has neither renewed nor marked as stale yet. They may
 * be of any age, and to mark them all would cost two writes for each track at each start.
 */
export class OldMirrors {
  readonly #keys: Set<string>;

  constructor(
    private readonly inventory: Inventory,
    scope: Scope,
  ) {
    const old = [...inventory.tracks.values()].filter(
      (track) => track.status.cluster && !track.status.cluster.staleSince && inShard(scope, track),
    );
    this.#keys = new Set(old.map(({ key }) => key));
  }

  forget(key: string): void {
    this.#keys.delete(key);
  }

  /** Whether one of them has a say in which revision the track may take. */
  bearOn(track: Track): boolean {
    if (this.#keys.size === 0 || !(track.spec.follow ?? track.spec.dependsOn)) return false;
    const { tracks } = this.inventory;
    const named = new Set([...dependencyKeys(track), ...upstreamKeysOf(track, tracks)]);
    return [...this.#keys].some((key) => {
      const other = key === track.key ? undefined : tracks.get(key);
      return other && !other.meta.deletionTimestamp && (named.has(key) || isInGroupOf(track, other));
    });
  }
}

export const OLD_MIRROR_WAIT_MS = 200;
