import { conditionOf } from '../../../api/v1alpha1/conditions.ts';
import type { Track } from '../../engine/index.ts';

/**
 * The tracks that are suspended, or have been resumed and have not caught up with Git yet. Their drift is not reverted:
 * the newest commit may make the same change, and a revert would bring the old version back for a moment.
 */
export class Resumptions {
  readonly listeners: ((track: Track) => void)[] = [];
  readonly #behind = new Set<string>();

  isBehind(track: Track): boolean {
    // The status covers the time until the track's own next pass, as after a restart.
    return this.#behind.has(track.meta.uid) || conditionOf(track.status, 'Ready')?.reason === 'Suspended';
  }

  /** To be called before a pass replaces the status. */
  beginPass(track: Track): void {
    if (track.spec.suspend || this.isBehind(track)) this.#behind.add(track.meta.uid);
  }

  /** The track has written its children, or cannot do so for now. */
  caughtUp(track: Track): void {
    if (track.spec.suspend || !this.#behind.delete(track.meta.uid)) return;
    for (const listener of this.listeners) listener(track);
  }

  forget(trackUid: string): void {
    this.#behind.delete(trackUid);
  }
}
