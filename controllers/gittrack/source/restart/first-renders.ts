import { instant, msSince } from '../../../../internal/runtime/clock.ts';
import { startTimer } from '../../../../internal/runtime/time.ts';
import type { Guess } from './guess.ts';

/** The turns begin when no pass has run for this long, so that every track has been looked at and each change applied. */
const QUIET_MS = 500;
/** On a controller that is never quiet, they begin this long after the first track has lined up. */
const PATIENCE_MS = 10_000;
/** To find the awaited tracks means to look at all, which is too much for each turn. */
const AWAITED_KEPT_MS = 250;

/**
 * After a start, the tracks that look unchanged are rendered last, and one at a time. Until then each is as it is during
 * a slow fetch: its status stands, and its children revert drift. So a wrong guess costs only time.
 */
export class FirstRenders {
  /** The tracks whose first render may still be put off. */
  readonly #deferrable = new Set<string>();
  readonly #line = new Set<string>();
  #awaited = { keys: new Array<string>(), at: -Infinity };
  #turn: string | undefined;
  #passes = 0;
  #state: 'waiting' | 'taking turns' | 'stopped' = 'waiting';
  #beginBy: number | undefined;
  #timer: NodeJS.Timeout | undefined;

  /** @param awaited The tracks whose next revision another waits for. They go first. */
  constructor(
    private readonly wake: (key: string, isTurn: boolean) => void,
    private readonly awaited: () => Set<string>,
  ) {}

  get hasLine(): boolean {
    return this.#line.size > 0;
  }

  start(keys: Iterable<string>): void {
    for (const key of keys) this.#deferrable.add(key);
  }

  stop(): void {
    this.#state = 'stopped';
    clearTimeout(this.#timer);
  }

  /** Whether this pass is to end before the render. Each pass guesses anew, so any news ends the wait. */
  async defers(key: string, guess: () => Promise<Guess>): Promise<boolean> {
    if (!this.#deferrable.has(key)) return false;
    const found = await guess();
    if (found === 'changed') this.#remove(key);
    if (!this.#deferrable.has(key)) return false;
    if (found === 'unchanged') this.#line.add(key);
    else this.#line.delete(key);
    return true;
  }

  /** For a track whose rendering or status someone waits for. */
  hurry(key: string): void {
    if (this.#remove(key)) this.wake(key, false);
  }

  /** Every pass over a track goes through here. */
  async during<T>(key: string, pass: () => Promise<T>): Promise<T> {
    const isTurn = this.#turn === key;
    this.#passes++;
    try {
      return await pass();
    } finally {
      this.#passes--;
      if (isTurn) this.#turn = undefined;
      if (this.#state === 'waiting') this.#beginWhenQuiet();
      else this.#giveTurn();
    }
  }

  #remove(key: string): boolean {
    this.#line.delete(key);
    return this.#deferrable.delete(key);
  }

  #beginWhenQuiet(): void {
    if (this.#line.size === 0) return;
    const leftMs = (this.#beginBy ??= instant() + PATIENCE_MS) - instant();
    clearTimeout(this.#timer);
    if (leftMs <= 0) return this.#begin();
    this.#timer = startTimer(Math.min(QUIET_MS, leftMs), () =>
      this.#passes > 0 ? this.#beginWhenQuiet() : this.#begin(),
    );
  }

  #begin(): void {
    this.#state = 'taking turns';
    this.#giveTurn();
  }

  #giveTurn(): void {
    const [first] = this.#line;
    if (first === undefined || this.#turn !== undefined || this.#state === 'stopped') return;
    if (msSince(this.#awaited.at) > AWAITED_KEPT_MS)
      this.#awaited = { keys: [...this.awaited()], at: instant() };
    const key = this.#awaited.keys.find((one) => this.#line.has(one)) ?? first;
    this.#remove((this.#turn = key));
    this.wake(key, true);
  }
}
