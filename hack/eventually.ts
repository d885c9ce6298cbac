import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../internal/text.ts';

export interface WaitOptions {
  /** In milliseconds. */
  timeout?: number;
  signal?: AbortSignal;
}

/**
 * Calls `check` until it neither throws nor returns false, and returns its result.
 * After the timeout, it throws what the last call threw.
 */
export async function eventually<T>(check: () => T | Promise<T>, options: WaitOptions = {}): Promise<T> {
  const { timeout = 60_000, signal } = options;
  const deadline = performance.now() + timeout;
  // Made here so that its stack shows the caller.
  const stillFalse = new Error(`Still false: ${check.toString()}`);
  for (let pause = 20; ; pause = Math.min(pause * 1.5, 200)) {
    signal?.throwIfAborted();
    let failure: unknown = stillFalse;
    try {
      const result = await check();
      if (result !== false) return result;
    } catch (error) {
      failure = error;
    }
    if (performance.now() >= deadline) {
      throw failure instanceof Error ? failure : new Error(messageOf(failure));
    }
    await sleep(pause);
  }
}
