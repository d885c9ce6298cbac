import { getEventListeners } from 'node:events';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { nextFailure, waitMs } from '../../controllers/shared/loop/failure.ts';
import { OwnerChanged } from '../../controllers/shared/loop/fence.ts';
import { createWorkLoop, IDLE } from '../../controllers/shared/loop/work-loop.ts';
import { RightOfWay } from '../../internal/runtime/right-of-way.ts';
import { ApiError } from '../../internal/kube/errors.ts';
import { Alarm, backoffDelay, sleep } from '../../internal/runtime/time.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => {
  vi.restoreAllMocks();
  vi.useRealTimers();
});

const tick = (ms = 0) => vi.advanceTimersByTimeAsync(ms);
const MINUTE = 60_000;
const withoutJitter = () => vi.spyOn(Math, 'random').mockReturnValue(0);

/** Whether the promise resolves within the time. */
async function endsWithin(promise: Promise<unknown>, ms: number) {
  let ended = false;
  void promise.then(() => (ended = true));
  await tick(ms);
  return ended;
}

test('a sleep ends with its time or its signal, and leaves no listener or timer', async () => {
  const stop = new AbortController();
  const timed = sleep(100, stop.signal);
  expect([await endsWithin(timed, 99), await endsWithin(timed, 1)]).toEqual([false, true]);
  expect(getEventListeners(stop.signal, 'abort')).toEqual([]);
  const aborted = sleep(100, stop.signal);
  stop.abort();
  expect([await endsWithin(aborted, 0), await endsWithin(sleep(100, stop.signal), 0)]).toEqual([true, true]);
  expect(vi.getTimerCount()).toBe(0);
});

describe('an alarm', () => {
  test('ends the current wait, and not the next', async () => {
    const alarm = new Alarm(new AbortController().signal);
    const wait = alarm.wait(MINUTE);
    alarm.ring();
    expect([await endsWithin(wait, 0), await endsWithin(alarm.wait(MINUTE), 1000)]).toEqual([true, false]);
  });

  test('keeps the rings that come between two waits, as one', async () => {
    const alarm = new Alarm(new AbortController().signal);
    alarm.ring();
    alarm.ring();
    expect(await endsWithin(alarm.wait(MINUTE), 0)).toBe(true);
    expect(await endsWithin(alarm.wait(MINUTE), 1000)).toBe(false);
  });

  test('never waits again once its signal has aborted', async () => {
    const stop = new AbortController();
    const alarm = new Alarm(stop.signal);
    const wait = alarm.wait(MINUTE);
    stop.abort();
    expect([await endsWithin(wait, 0), await endsWithin(alarm.wait(MINUTE), 0)]).toEqual([true, true]);
  });
});

describe('backoff', () => {
  const backoff = { firstMs: 100, factor: 2, capMs: 500 };

  test('grows to its cap, and stays there however many the failures', () => {
    withoutJitter();
    const delays = [1, 2, 3, 4, 100_000].map((failures) => backoffDelay(backoff, failures));
    expect(delays).toEqual([100, 200, 400, 500, 500]);
  });

  test('is jittered by up to a tenth, and only upwards', () => {
    const delays = Array.from({ length: 100 }, () => backoffDelay(backoff, 10));
    expect(new Set(delays).size).toBeGreaterThan(1);
    expect(delays.filter((ms) => ms < 500 || ms > 550)).toEqual([]);
  });
});

describe('a run of failures', () => {
  function failures(count: number, transient: boolean, messageOf: (attempt: number) => string = () => 'no') {
    const all = [];
    for (let attempt = 0; attempt < count; attempt++)
      all.push(nextFailure(all.at(-1), { input: 'a', message: messageOf(attempt), transient }));
    return all;
  }

  test('by a refusal settles at under one request a minute, though an attempt may take three', () => {
    withoutJitter();
    const waits = failures(100, false).map((failure) => waitMs(failure, 'a'));
    expect(waits.slice(0, 4)).toEqual([1000, 5000, 25_000, 125_000]);
    expect(Math.min(...waits.slice(4)) / 3).toBeGreaterThan(MINUTE);
  });

  test('by a transient fault settles at one attempt a minute', () => {
    withoutJitter();
    expect(
      new Set(
        failures(100, true)
          .slice(11)
          .map((failure) => waitMs(failure, 'a')),
      ),
    ).toEqual(new Set([MINUTE]));
  });

  test('does not delay another input, which begins a run of its own', () => {
    const last = failures(10, false).at(-1);
    expect(waitMs(last, 'b')).toBe(0);
    expect(nextFailure(last, { input: 'b', message: 'no', transient: false }).attempts).toBe(1);
  });

  test('is news once: a refusal at once, and a transient fault when it has lasted, whatever its words', () => {
    const newsAt = (all) => all.filter(({ isNews }) => isNews).map(({ attempts }) => attempts);
    expect(newsAt(failures(20, false))).toEqual([1]);
    expect(newsAt(failures(20, true, (attempt) => `request ${attempt}`))).toEqual([7]);
  });
});

describe('the work loop', () => {
  function setUp(error: Error) {
    withoutJitter();
    const log = { debug: vi.fn(), warn: vi.fn(), error: vi.fn() };
    const metrics = {
      reconcileTime: { startTimer: () => vi.fn() },
      reconcileErrors: { inc: vi.fn() },
      addQueue: vi.fn(),
    };
    const reconcile = vi.fn().mockRejectedValue(error);
    const context = { rightOfWay: new RightOfWay(), log, metrics, stopping: new AbortController().signal };
    const queue = createWorkLoop(context, {
      name: 'test',
      limits: { quick: 1, most: 1, share: 1 },
      reconcile,
      fieldsOf: () => ({}),
    });
    queue.start();
    queue.add('a');
    return { queue, reconcile, log };
  }

  test.each([
    ['a 403', new ApiError('no', 403), { warn: 0, error: 1 }],
    ['a 500', new ApiError('no', 500), { warn: 1, error: 0 }],
    ['a conflict that no news follows', new OwnerChanged(), { warn: 0, error: 0 }],
  ])('goes on after %s, but at most once a minute, and does not repeat itself', async (_, error, lines) => {
    const { reconcile, log } = setUp(error);
    await tick(10 * MINUTE);
    reconcile.mockClear();
    await tick(60 * MINUTE);
    expect(reconcile.mock.calls.length).toBeGreaterThan(10);
    expect(reconcile.mock.calls.length).toBeLessThanOrEqual(60);
    expect({ warn: log.warn.mock.calls.length, error: log.error.mock.calls.length }).toEqual(lines);
  });

  test.each([new ApiError('no', 403), new OwnerChanged()])(
    'drops the retry of a key that is done: %s',
    async (error) => {
      const { queue, reconcile } = setUp(error);
      await tick(10 * MINUTE);
      reconcile.mockResolvedValueOnce(IDLE);
      queue.add('a');
      await tick(1);
      expect(vi.getTimerCount()).toBe(0);

      reconcile.mockClear();
      queue.add('a');
      await tick(3000);
      expect(reconcile).toHaveBeenCalledTimes(2);
    },
  );
});
