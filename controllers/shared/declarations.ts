import { sameSpec, type Declaration } from '../core/model/declaration.ts';
import { ownerOf, type Child, type Track } from '../core/model/model.ts';

/**
 * What each track declares, in memory alone. It carries the two things that cannot pass through the cluster:
 * the values of Secrets, and the proof that a child's spec comes from its track and not from someone's hand.
 */
export class Declarations {
  readonly listeners: ((track: Track) => void)[] = [];
  readonly #byTrack = new Map<string, ReadonlyMap<string, Declaration>>();

  publish(track: Track, byId: ReadonlyMap<string, Declaration>): void {
    if (this.#byTrack.get(track.meta.uid) === byId) return;
    this.#byTrack.set(track.meta.uid, byId);
    for (const listener of this.listeners) listener(track);
  }

  forget(trackUid: string): void {
    this.#byTrack.delete(trackUid);
  }

  /** The declaration of the child's track, when it matches the child's spec exactly. */
  behind(child: Child): Declaration | undefined {
    const declaration = this.#byTrack.get(ownerOf(child)?.uid ?? '')?.get(child.id ?? '');
    return declaration && sameSpec(declaration.spec, child.spec) ? declaration : undefined;
  }
}
