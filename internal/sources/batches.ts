import pLimit from 'p-limit';

interface Batch<T> {
  result: Promise<T>;
  controller: AbortController;
  callers: number;
}

/**
 * Runs one piece of work at a time. Callers with one key share a run that has not begun, and never one that has:
 * its answer could be older than their question. A run is aborted when all of its callers have left.
 */
export class Batches<T> {
  readonly #inTurn = pLimit(1);
  readonly #waiting = new Map<string, Batch<T>>();

  join(key: string, signal: AbortSignal, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
    signal.throwIfAborted();
    const batch = this.#waiting.get(key) ?? this.#schedule(key, work);
    batch.callers++;
    return new Promise((resolve, reject) => {
      const leave = () => {
        reject(new Error('aborted'));
        if (--batch.callers > 0) return;
        this.#close(key, batch);
        batch.controller.abort();
      };
      signal.addEventListener('abort', leave, { once: true });
      batch.result.finally(() => signal.removeEventListener('abort', leave)).then(resolve, reject);
    });
  }

  #schedule(key: string, work: (signal: AbortSignal) => Promise<T>): Batch<T> {
    const controller = new AbortController();
    const result = this.#inTurn(() => {
      this.#close(key, batch);
      controller.signal.throwIfAborted();
      return work(controller.signal);
    });
    const batch: Batch<T> = { result, controller, callers: 0 };
    this.#waiting.set(key, batch);
    return batch;
  }

  #close(key: string, batch: Batch<T>): void {
    if (this.#waiting.get(key) === batch) this.#waiting.delete(key);
  }
}
