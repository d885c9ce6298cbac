import { instant, msSince } from '../../../internal/runtime/clock.ts';
import { answerOf, type Child, isStorageKind, isTrack, type SyncPlan } from '../../engine/index.ts';

/** What shows no progress for this long no longer holds up the next wave, and is no longer called brief. */
const PATIENCE_MS = 5000;

/** What one track waits for after a pass, so that the right watch events wake it and no pass has to sleep. */
export class Waits {
  /** The keys of the children that have not answered. */
  #unanswered = new Set<string>();
  /** Names the inner tracks, and the children in other tracks, that the prune waits for. */
  #elsewhere = '';
  #progressAt = 0;
  #hasBriefBarrier = false;
  #wantsChildren = false;
  #dropsChildren = false;
  #dropsTracks = false;
  #awaitsHookElsewhere = false;

  /** Whether it waits for children that it does not own. */
  get wantsChildren(): boolean {
    return this.#wantsChildren;
  }

  /** Whether another track's spec may decide what becomes of its dropped children. */
  get dropsChildren(): boolean {
    return this.#dropsChildren;
  }

  /** Whether its prune or its hooks depend on the status and the children of other tracks. */
  get dependsOnOtherTracks(): boolean {
    return this.#dropsTracks || this.#awaitsHookElsewhere || this.#elsewhere !== '';
  }

  get hasWaitedLong(): boolean {
    const isWaiting = this.#unanswered.size > 0 || this.#elsewhere !== '';
    return isWaiting && msSince(this.#progressAt) >= PATIENCE_MS;
  }

  note({ children, prune, phases, order, awaitedTracks }: SyncPlan): void {
    const unanswered = children.notInSync
      .filter(({ child }) => !answerOf(child))
      .map(({ child }) => child.key);
    const moving =
      prune.toDelete.length > 0 ? [...children.awaited, ...prune.toHandOver.map(({ child }) => child)] : [];
    const elsewhere = [...awaitedTracks.map(({ track }) => track), ...moving]
      .map(({ key }) => key)
      .sort()
      .join();
    if (elsewhere !== this.#elsewhere || unanswered.some((key) => !this.#unanswered.has(key)))
      this.#progressAt = instant();
    this.#unanswered = new Set(unanswered);
    this.#elsewhere = elsewhere;
    this.#hasBriefBarrier = phases.some(({ barrier }) => barrier?.brief);
    this.#wantsChildren = children.obstacles.length + children.writes.length > 0;
    this.#dropsChildren = children.dropped.length > 0;
    this.#awaitsHookElsewhere = order.wait?.isElsewhere ?? false;
    const leaving = [
      ...prune.toDelete,
      ...prune.inDoubt,
      ...children.obstacles.filter(({ cause }) => cause === 'leaving'),
    ];
    this.#dropsTracks = [...leaving.map(({ child }) => child), ...children.deleting].some(
      ({ identity }) => identity && (isTrack(identity) || isStorageKind(identity)),
    );
  }

  /** Takes news of a child. Returns how many answers are still to come, or undefined if it awaited none from that one. */
  see(child: Child): number | undefined {
    if (!this.#unanswered.has(child.key)) return undefined;
    if (answerOf(child)) {
      this.#unanswered.delete(child.key);
      this.#progressAt = instant();
    }
    return this.#unanswered.size;
  }

  /** How long until the patience ends, where that would change the plan. */
  patienceLeftMs(): number | undefined {
    const leftMs = this.#progressAt + PATIENCE_MS - instant();
    return this.#hasBriefBarrier && leftMs > 0 ? leftMs : undefined;
  }
}
