import { Pace } from './pace.ts';

/** Work that takes this much longer than its round trips is waiting, as for a webhook, and not keeping the server busy. */
const SLOW_MS = 100;
const ROUND_TRIPS = 4;
/** A first answer that a webhook has held up must not pass for the distance. */
const LONGEST_ROUND_TRIP_MS = 250;
const THROTTLE_RECHECK_MS = 250;

export interface SlotLimits {
  /** How many pieces of work are at the server at once, not counting the slow ones. More run where it is far. */
  quick: number;
  /** The same, with the slow ones. */
  most: number;
  /** The most for one party, so that its slow work leaves room for the others. */
  share: number;
  /** Further slots, for parties that have no slow work. So any number of stuck parties leave room for the others. */
  reserve: number;
}

/** Begins some work, or returns undefined when there is none any more. The work must not reject. */
type Start = () => Promise<unknown> | undefined;

interface Slot {
  since: number;
}

/**
 * Bounds the work in flight. Once the API server is busy, each further request only makes every answer slower, a
 * user's and a revert's too. So few run at once, but slow ones make room, and hold up nothing else.
 */
export class Slots {
  /** Both have the oldest first. */
  readonly #held: Slot[] = [];
  readonly #heldBy = new Map<unknown, Slot[]>();
  readonly #waiting = new Map<unknown, Start>();
  #timer: NodeJS.Timeout | undefined;

  #granting = false;

  constructor(
    private readonly limits: SlotLimits,
    private readonly pace = new Pace(),
  ) {}

  /** Calls `start` when the party gets a slot, in the order of asking. A party that is waiting already keeps its place. */
  request(party: unknown, start: Start): void {
    this.#waiting.set(party, start);
    this.#grant();
  }

  /**
   * Runs `work` on every item, taking turns with other callers item by item. It ends only when all the work has,
   * and then throws the first failure.
   */
  async each<T>(items: Iterable<T>, work: (item: T) => Promise<unknown>): Promise<void> {
    const party = Symbol();
    const running = new Set<Promise<unknown>>();
    const failures: unknown[] = [];
    for (const item of items) {
      await new Promise<void>((started) =>
        this.request(party, () => {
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

  get #quick(): number {
    const { quick } = this.limits;
    return this.pace.isThrottled ? Math.ceil(quick / 2) : Math.floor(quick * this.pace.spread);
  }

  /** How long until the work counts as slow. */
  #quickForMs({ since }: Slot): number {
    const travelMs = ROUND_TRIPS * Math.min(this.pace.roundTripMs, LONGEST_ROUND_TRIP_MS);
    return since + SLOW_MS + travelMs - performance.now();
  }

  #grant(): void {
    if (this.#granting) return;
    this.#granting = true;
    for (const [party, start] of this.#waiting) {
      if (!this.#hasRoom()) break;
      if (!this.#mayHaveMore(party)) continue;
      this.#waiting.delete(party);
      const work = start();
      if (work) this.#hold(party, work);
    }
    this.#granting = false;
    // Nothing tells when a throttle ends, and the work that holds the slots may hang for much longer.
    if (this.#waiting.size > 0 && this.pace.isThrottled) this.#lookAgainIn(THROTTLE_RECHECK_MS);
  }

  /** Any look that is due already will arrange for the next. */
  #lookAgainIn(ms: number): void {
    if (this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.#grant();
    }, Math.ceil(ms)).unref();
  }

  #hold(party: unknown, work: Promise<unknown>): void {
    const slot = { since: performance.now() };
    const own = this.#heldBy.get(party) ?? [];
    this.#heldBy.set(party, own);
    for (const list of [this.#held, own]) list.push(slot);
    void work.then(() => {
      for (const list of [this.#held, own]) list.splice(list.indexOf(slot), 1);
      if (own.length === 0) this.#heldBy.delete(party);
      this.#grant();
    });
  }

  /** Where only time is lacking, this arranges for another look. */
  #hasRoom(): boolean {
    const { most, reserve } = this.limits;
    if (this.#held.length >= most + (this.pace.isThrottled ? 0 : reserve)) return false;
    const oldestOfQuick = this.#held.at(-this.#quick);
    const leftMs = oldestOfQuick ? this.#quickForMs(oldestOfQuick) : 0;
    if (leftMs <= 0) return true;
    this.#lookAgainIn(leftMs);
    return false;
  }

  #mayHaveMore(party: unknown): boolean {
    const { quick, most, share } = this.limits;
    const own = this.#heldBy.get(party) ?? [];
    const onTheWay = Math.max(this.#quick - quick, 0);
    if (own.length >= share + onTheWay) return false;
    if (!own[0] || this.#quickForMs(own[0]) > 0) return true;
    // After a 429, slow work is work that the server has told to wait.
    return !this.pace.isThrottled && this.#held.length < most + onTheWay;
  }
}
