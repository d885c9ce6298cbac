import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RightOfWay } from '../../internal/runtime/right-of-way.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

async function waitBehind(urgentMs) {
  const way = new RightOfWay();
  const began = Date.now();
  void way.take(() => new Promise((resolve) => setTimeout(resolve, urgentMs)));
  const waited = way.give().then(() => Date.now() - began);
  await vi.runAllTimersAsync();
  expect(way.give()).toBeUndefined();
  return waited;
}

test('other work waits until the urgent work has ended', async () => {
  expect(await waitBehind(30)).toBe(30);
});

test('urgent work that hangs holds up the rest only briefly', async () => {
  expect(await waitBehind(35_000)).toBe(100);
});

test('urgent work that hangs holds up nothing that comes later', async () => {
  const way = new RightOfWay();
  void way.take(() => new Promise(() => undefined));
  await vi.advanceTimersByTimeAsync(100);
  expect(way.give()).toBeUndefined();
});
