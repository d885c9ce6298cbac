/** Node fires a longer timer at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export function startTimer(ms: number, callback: () => void): NodeJS.Timeout {
  return setTimeout(callback, Math.min(Math.max(ms, 0), LONGEST_TIMER_MS));
}

/** Resolves after the time, or as soon as the signal aborts. */
export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const finish = () => {
      clearTimeout(timer);
      signal.removeEventListener('abort', finish);
      resolve();
    };
    const timer = startTimer(signal.aborted ? 0 : ms, finish);
    signal.addEventListener('abort', finish);
  });
}

/** A sleep that can be cut short, for a loop that runs on a schedule and on demand. */
export class Alarm {
  #interrupt = new AbortController();

  constructor(private readonly signal: AbortSignal) {
    signal.addEventListener('abort', () => this.ring(), { once: true });
  }

  /** Ends the current wait, or else the next one. */
  ring(): void {
    this.#interrupt.abort();
  }

  async wait(ms: number): Promise<void> {
    if (this.signal.aborted) return;
    await sleep(ms, this.#interrupt.signal);
    this.#interrupt = new AbortController();
  }
}

/** Up to a tenth longer, so that things which began together drift apart. */
export function jitter(ms: number): number {
  return ms * (1 + Math.random() / 10);
}

export interface Backoff {
  firstMs: number;
  factor: number;
  capMs: number;
}

/** The wait after the given number of failures in a row, from 1. */
export function backoffDelay({ firstMs, factor, capMs }: Backoff, failures: number): number {
  return jitter(Math.min(firstMs * factor ** (failures - 1), capMs));
}

/** For a fault that may pass by itself: a lost connection, a conflict, an overloaded server. */
export const TRANSIENT: Backoff = { firstMs: 50, factor: 2, capMs: 60_000 };

/** For a refusal. One attempt can take three requests, and the cap keeps that under one a minute. */
export const PERMANENT: Backoff = { firstMs: 1000, factor: 5, capMs: 200_000 };
