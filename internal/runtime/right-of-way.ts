/** An urgent job has the way for no longer than this, and a stream of them delays each other job by no more. */
const LONGEST_MS = 100;

/** Resolves when the promise has settled, or after LONGEST_MS. */
function briefly(promise: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const end = () => {
      clearTimeout(timer);
      resolve();
    };
    const timer = setTimeout(end, LONGEST_MS);
    promise.then(end, end);
  });
}

/** Lets urgent work have the API server to itself for a moment: its answers slow down with each request in flight. */
export class RightOfWay {
  readonly #urgent = new Set<Promise<void>>();

  take<T>(work: () => Promise<T>): Promise<T> {
    const result = work();
    const way: Promise<void> = briefly(result).then(() => void this.#urgent.delete(way));
    this.#urgent.add(way);
    return result;
  }

  /** What other work awaits before it begins. Undefined while the way is clear. */
  give(): Promise<unknown> | undefined {
    return this.#urgent.size > 0 ? Promise.all(this.#urgent) : undefined;
  }
}
