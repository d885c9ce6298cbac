/** An urgent job that is slow, or a stream of them, delays each other request by no more than this. */
const LONGEST_WAIT_MS = 100;

/** Lets urgent work have the API server to itself for a moment: its answers slow down with each request in flight. */
export class RightOfWay {
  #urgent = 0;
  #cleared: { promise: Promise<void>; resolve: () => void } | undefined;

  async take<T>(work: () => Promise<T>): Promise<T> {
    this.#urgent++;
    try {
      return await work();
    } finally {
      if (--this.#urgent === 0) this.#clear();
    }
  }

  /** What other work awaits before it begins. Undefined while the way is clear. */
  give(): Promise<void> | undefined {
    if (this.#urgent === 0) return undefined;
    if (!this.#cleared) {
      let resolve = (): void => undefined;
      const promise = new Promise<void>((done) => {
        const timer = setTimeout(() => this.#clear(), LONGEST_WAIT_MS);
        resolve = () => {
          clearTimeout(timer);
          done();
        };
      });
      this.#cleared = { promise, resolve };
    }
    return this.#cleared.promise;
  }

  #clear(): void {
    this.#cleared?.resolve();
    this.#cleared = undefined;
  }
}
