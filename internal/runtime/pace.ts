/** How many of the latest answers tell how busy the server is. Their median ignores the few that a webhook holds up. */
const SAMPLES = 15;
/** The fastest answer stands for the distance for this long, since a route can change. */
const DISTANCE_LIFETIME_MS = 300_000;
/** The least that a write is taken to keep the server busy. */
const LEAST_WORK_MS = 5;
const MOST_SPREAD = 16;
const ANSWERS_PER_STEP = 4;
const THROTTLED_MS = 5000;

/** What the answers to writes say of the API server: how far it is, how busy, and whether it has asked for less. */
export class Pace {
  readonly #latest: number[] = [];
  #fastest = { ms: 0, until: -Infinity };
  #spread = 1;
  #throttledUntil = -Infinity;

  /** The time of a write that did not have to wait. */
  get roundTripMs(): number {
    return this.#fastest.ms;
  }

  /** How many requests are in flight for each one that is at the server. The others are on their way there or back. */
  get spread(): number {
    return this.#spread;
  }

  get isThrottled(): boolean {
    return performance.now() < this.#throttledUntil;
  }

  noteWrite(code: number, ms: number): void {
    const now = performance.now();
    if (code === 429) this.#throttledUntil = now + THROTTLED_MS;
    if (code === 0 || code >= 300) return;
    if (this.#latest.push(ms) > SAMPLES) this.#latest.shift();
    const sorted = this.#latest.toSorted((a, b) => a - b);
    const [least = ms, median = ms] = [sorted[0], sorted[sorted.length >> 1]];
    if (ms <= this.#fastest.ms || now > this.#fastest.until)
      this.#fastest = { ms: least, until: now + DISTANCE_LIFETIME_MS };
    const shareAtServer = Math.max(median - this.#fastest.ms, LEAST_WORK_MS) / Math.max(median, 1);
    // As in TCP Vegas. The answers tell of the last round trip, so a larger step would overshoot and swing.
    const step = (1 - this.#spread * shareAtServer) / (ANSWERS_PER_STEP * this.#spread);
    this.#spread = Math.min(Math.max(this.#spread + step, 1), MOST_SPREAD);
  }
}
