/** Work that takes longer than this is waiting, as for a webhook, and not keeping the API server busy. */
const SLOW_MS = 100;

export interface SlotLimits {
  /** How many pieces of work run at once, not counting the slow ones. */
  quick: number;
  /** The same, with them. */
  most: number;
  /** The most for one party, so that its slow work leaves room for the others. */
  share: number;
}

/** Begins some work, or returns undefined when there is none any more. The work must not reject. */
type Start = () => Promise<unknown> | undefined;

/**
 * Bounds the work in flight. Once the API server is busy, each further request only makes every answer slower, a
 * user's and a revert's too. So few run at once, but slow ones make room, and hold up nothing else.
 */
export class Slots {
  readonly #held = new Set<{ since: number }>();
  readonly #waiting = new Set<Start>();
  #timer: NodeJS.Timeout | undefined;
  #granting = false;

  constructor(private readonly limits: SlotLimits) {}

  /** Calls `start` when a slot is free, in the order of asking. One that is waiting already keeps its place. */
  request(start: Start): void {
    this.#waiting.add(start);
    this.#grant();
  }

  /**
   * Runs `work` on every item, taking turns with other callers item by item. It ends only when all the work has,
   * and then throws the first failure.
   */
  async each<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
    const running = new Set<Promise<unknown>>();
    const failures: unknown[] = [];
    for (const item of items) {
      if (running.size >= this.limits.share) await Promise.race(running);
      await new Promise<void>((started) =>
        this.request(() => {
          const run: Promise<unknown> = work(item)
            .catch((error: unknown) => failures.push(error))
            .finally(() => running.delete(run));
          running.add(run);
          started();
          return run;
        }),
      );
    }
    await Promise.all(running);
    if (failures.length > 0) throw failures[0];
  }

  #grant(): void {
    if (this.#granting) return;
    this.#granting = true;
    for (const start of this.#waiting) {
      if (!this.#hasRoom()) break;
      this.#waiting.delete(start);
      const work = start();
      if (work) this.#hold(work);
    }
    this.#granting = false;
  }

  #hold(work: Promise<unknown>): void {
    const slot = { since: performance.now() };
    this.#held.add(slot);
    void work.then(() => {
      this.#held.delete(slot);
      this.#grant();
    });
  }

  /** Where only time is lacking, this arranges for another look. */
  #hasRoom(): boolean {
    if (this.#held.size >= this.limits.most) return false;
    const oldestOfQuick = [...this.#held].at(-this.limits.quick);
    const leftMs = oldestOfQuick ? oldestOfQuick.since + SLOW_MS - performance.now() : 0;
    if (leftMs <= 0) return true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#grant(), Math.ceil(leftMs)).unref();
    return false;
  }
}
