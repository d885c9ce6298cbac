import { instant, msSince, wallClock } from '../../../internal/runtime/clock.ts';
import { isSameChange, nextOpening, type Track } from '../../engine/index.ts';

/** How long an answer of "no window in sight" is kept. */
const LOOK_AGAIN_MS = 3_600_000;

/** Remembers when the next window opens, which can take long to work out. */
export class WindowTimer {
  #closed: { windows: string; at: number | undefined; until: number } | undefined;

  /** Undefined while a window is open. */
  closed({ spec: { windows = [] } }: Track): { at: number | undefined } | undefined {
    const [now, key] = [wallClock().getTime(), JSON.stringify(windows)];
    if (this.#closed?.windows === key && now < this.#closed.until) return this.#closed;
    const at = nextOpening(windows, now);
    this.#closed = at === now ? undefined : { windows: key, at, until: at ?? now + LOOK_AGAIN_MS };
    return this.#closed;
  }

  leftMs(): number | undefined {
    return this.#closed && Math.max(this.#closed.until - wallClock().getTime(), 1);
  }
}

/** Measures how long one failure has lasted without a break. */
export class FailureTimer {
  #failure: { fingerprint: string; since: number } | undefined;

  /** Without a fingerprint, there is no failure. */
  advance(fingerprint: string | undefined): number {
    const since =
      (isSameChange(this.#failure?.fingerprint, fingerprint) ? this.#failure?.since : undefined) ?? instant();
    this.#failure = fingerprint === undefined ? undefined : { fingerprint, since };
    return msSince(since);
  }
}
