import pLimit from 'p-limit';
import { afterEach, beforeEach, expect, test, vi, describe } from 'vitest';
import { Slots } from '../../internal/runtime/slots.ts';
import { Pace } from '../../internal/runtime/pace.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const tick = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

/** Each item is a name, and how long its work takes. */
function setUp(limits, pace?) {
  const slots = new Slots({ share: limits.most, reserve: 0, ...limits }, pace);
  const [began, running] = [[], new Set()];
  const runAll = (items) =>
    slots.each(items, async ([name, ms]) => {
      began.push(name);
      running.add(name);
      await new Promise((resolve) => setTimeout(resolve, ms));
      running.delete(name);
    });
  return { runAll, began, running };
}

const many = (prefix, length, ms) => Array.from({ length }, (_, index) => [`${prefix}${index}`, ms]);

test('quick work runs a few at a time, however long the list', async () => {
  const { runAll, began, running } = setUp({ quick: 2, most: 8 });
  void runAll(many('a', 100, 30));
  for (let ms = 0; ms < 1000; ms += 7) {
    await tick(7);
    expect(running.size).toBe(2);
  }
  await tick(1000);
  expect(began).toHaveLength(100);
});

test('slow work makes room for the rest, up to the greater limit', async () => {
  const { runAll, began, running } = setUp({ quick: 2, most: 5 });
  void runAll([...many('hung', 2, 35_000), ...many('a', 10, 10), ...many('slow', 10, 35_000)]);
  await tick(99);
  expect(began).toEqual(['hung0', 'hung1']);
  await tick(5000);
  expect(began).toContain('a9');
  expect([...running]).toEqual(['hung0', 'hung1', 'slow0', 'slow1', 'slow2']);
});

test('a short list takes turns with a long one', async () => {
  const { runAll, began } = setUp({ quick: 1, most: 1, share: 2 });
  void runAll(many('a', 1000, 10));
  await tick(5);
  void runAll(many('b', 2, 10));
  await tick(50);
  expect(began).toEqual(['a0', 'a1', 'b0', 'a2', 'b1', 'a3']);
});

test('a list of hung work leaves room for another', async () => {
  const { runAll, began } = setUp({ quick: 2, most: 4, share: 3 });
  void runAll(many('hung', 10, 35_000));
  await tick(1000);
  void runAll(many('b', 2, 10));
  await tick(1000);
  expect(began).toEqual(['hung0', 'hung1', 'hung2', 'b0', 'b1']);
});

test('any number of lists of hung work leave room for one that works', async () => {
  const { runAll, began, running } = setUp({ quick: 2, most: 4, share: 3, reserve: 20 });
  for (const list of 'uvwxyz') void runAll(many(list, 10, 35_000));
  await tick(2000);
  expect(running.size).toBeLessThanOrEqual(4 + 6 * 2);
  void runAll(many('b', 10, 10));
  await tick(100);
  expect(began).toContain('b9');
});

describe('with a server that does two requests at a time, in 10 ms each', () => {
  /** Sends 1,000 requests. Returns the time that took, and how many were at the server on average. */
  async function send(distanceMs) {
    const [pace, server, crowds] = [new Pace(), pLimit(2), []];
    const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
    const start = performance.now();
    const done = new Slots({ quick: 4, most: 48, share: 16, reserve: 144 }, pace)
      .each(many('a', 1000), async () => {
        const began = performance.now();
        await wait(distanceMs);
        crowds.push(server.activeCount + server.pendingCount);
        await server(wait, 10);
        await wait(distanceMs);
        pace.noteWrite(200, performance.now() - began);
      })
      .then(() => performance.now() - start);
    await tick(60_000);
    return { ms: await done, crowd: crowds.reduce((sum, one) => sum + one) / crowds.length };
  }

  test.for([0, 25, 100])('it is kept busy and no more, at a distance of %i ms', async (distanceMs) => {
    const { ms, crowd } = await send(distanceMs);
    expect(ms).toBeLessThan(1.3 * 5000);
    expect(crowd).toBeLessThan(12);
  });
});

test('after a 429, half as much runs, and work that waits makes no room, for a while', async () => {
  const pace = new Pace();
  const { runAll, running } = setUp({ quick: 4, most: 16 }, pace);
  pace.noteWrite(429, 1);
  void runAll(many('a', 100, 1000));
  await tick(4500);
  expect(running.size).toBe(2);
  await tick(1000);
  expect(running.size).toBe(16);
});

test('when a throttle ends, the reserve opens without waiting for hung work', async () => {
  const pace = new Pace();
  const { runAll, began } = setUp({ quick: 2, most: 2, reserve: 2 }, pace);
  void runAll(many('hung', 2, 35_000));
  await tick(1000);
  pace.noteWrite(429, 1);
  void runAll(many('b', 1, 10));
  await tick(4500);
  expect(began).not.toContain('b0');
  await tick(1000);
  expect(began).toContain('b0');
});

test('a list ends only when all of its work has', async () => {
  const { runAll } = setUp({ quick: 2, most: 2 });
  const ended = vi.fn();
  void runAll([...many('long', 1, 500), ...many('a', 3, 10)]).then(ended);
  await tick(499);
  expect(ended).not.toHaveBeenCalled();
  await tick(1);
  expect(ended).toHaveBeenCalled();
});

test('a failure stops no other item, and is thrown at the end', async () => {
  const done = [];
  const work = async (item) => {
    if (item === 'bad') throw new Error('refused');
    await new Promise((resolve) => setTimeout(resolve, 10));
    done.push(item);
  };
  const outcome = new Slots({ quick: 1, most: 1, share: 1, reserve: 0 })
    .each(['a', 'bad', 'b'], work)
    .catch(({ message }) => [message, ...done]);
  await tick(100);
  expect(await outcome).toEqual(['refused', 'a', 'b']);
});
