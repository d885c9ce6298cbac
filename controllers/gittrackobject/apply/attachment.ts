import { instant, msSince } from '../../../internal/runtime/clock.ts';

/** A refusal to delete is asked for again after this long. */
const PROBE_LIFETIME_MS = 60_000;
/** How long data stays attached for a deletion that does not come. */
const APPROVAL_LIFETIME_MS = 60_000;

/** What one child remembers of its reference on the resource, for when the child is deleted. */
export class Attachment {
  #isFresh = false;
  #isOrphaned = false;
  #deletingSince: number | undefined;
  #approvedSince: number | undefined;
  #probe: { at: number; refusal: string | undefined } | undefined;

  /** Whether an orphan delete may have missed a reference that this process put on. */
  get needsOrphaning(): boolean {
    return this.#isOrphaned && this.#isFresh;
  }

  get isOrphaned(): boolean {
    return this.#isOrphaned;
  }

  noteAttached(): void {
    this.#isFresh = true;
  }

  noteDetached(): void {
    this.#isFresh = false;
  }

  noteOrphanDelete(): void {
    this.#isOrphaned = true;
  }

  /** The time runs from the first call. */
  approvalLeftMs(): number {
    return (this.#approvedSince ??= instant()) + APPROVAL_LIFETIME_MS - instant();
  }

  noteApprovalEnded(): void {
    this.#approvedSince = undefined;
  }

  /** Returns how long the child has been seen to be deleted. */
  noteDeleting(): number {
    return instant() - (this.#deletingSince ??= instant());
  }

  /** Runs the probe, unless it has run a moment ago. */
  async probeDeletion(probe: () => Promise<string | undefined>): Promise<string | undefined> {
    if (!this.#probe || msSince(this.#probe.at) > PROBE_LIFETIME_MS)
      this.#probe = { at: instant(), refusal: await probe() };
    return this.#probe.refusal;
  }
}
