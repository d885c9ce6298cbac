import fc from 'fast-check';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { WorkQueue } from '../../internal/runtime/queue.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const tick = (ms = 0) => vi.advanceTimersByTimeAsync(ms);

/** A started queue whose work takes 100 ms. A key's group is its first letter. */
function setUp(most = 1, share = most) {
  const began = [];
  const running = [];
  const overlaps = [];
  async function run(key) {
    if (running.includes(key)) overlaps.push(key);
    began.push(key);
    running.push(key);
    await new Promise((resolve) => setTimeout(resolve, 100));
    running.splice(running.indexOf(key), 1);
  }
  const queue = new WorkQueue({
    limits: { quick: most, most, share, reserve: 0 },
    run,
    groupOf: (key) => key[0],
  });
  queue.start();
  return { queue, began, running, overlaps };
}

test('nothing runs before the start', async () => {
  const run = vi.fn(async () => undefined);
  const queue = new WorkQueue({ limits: { quick: 1, most: 1, share: 1, reserve: 0 }, run });
  queue.add('a');
  await tick(1000);
  expect(run).not.toHaveBeenCalled();
  queue.start();
  await tick();
  expect(run).toHaveBeenCalledOnce();
});

test('a key that is added many times while it waits runs once', async () => {
  const { queue, began } = setUp();
  for (const priority of ['background', 'normal', 'normal', 'urgent', 'background']) queue.add('a', priority);
  expect(queue.length).toBe(1);
  await tick(1000);
  expect(began).toEqual(['a']);
  expect(queue.length).toBe(0);
});

test('a key that is added while it runs runs once more, afterwards', async () => {
  const { queue, began } = setUp(4);
  queue.add('a');
  await tick(50);
  queue.add('a');
  queue.add('a', 'urgent');
  await tick(40);
  expect(began).toEqual(['a']);
  await tick(1000);
  expect(began).toEqual(['a', 'a']);
});

test('urgent goes before normal and normal before background, and a key is promoted but never demoted', async () => {
  const { queue, began } = setUp();
  queue.add('a-background', 'background');
  queue.add('a-promoted', 'background');
  queue.add('a-normal');
  queue.add('a-promoted');
  queue.add('a-normal', 'background');
  queue.add('a-urgent', 'urgent');
  await tick(1000);
  expect(began).toEqual(['a-urgent', 'a-normal', 'a-promoted', 'a-background']);
});

test('urgent work starts while every ordinary slot is busy, and is bounded too', async () => {
  const { queue, running } = setUp(2);
  for (const key of ['a1', 'a2', 'a3']) queue.add(key);
  await tick(10);
  expect(running).toEqual(['a1', 'a2']);
  for (const key of ['u1', 'u2', 'u3']) queue.add(key, 'urgent');
  await tick(10);
  expect(running).toEqual(['a1', 'a2', 'u1', 'u2']);
});

test("groups take turns, so that one key does not wait for another group's thousand", async () => {
  const { queue, began } = setUp();
  for (let index = 0; index < 1000; index++) queue.add(`a${index}`);
  queue.add('b0', 'background');
  queue.add('b1', 'background');
  queue.add('c0');
  await tick(550);
  expect(began).toEqual(['a0', 'b0', 'c0', 'a1', 'b1', 'a2']);
});

test('a group takes no more than its share of the slots, and the rest stay free for others', async () => {
  const { queue, began, running } = setUp(4, 2);
  for (let index = 0; index < 6; index++) queue.add(`a${index}`);
  await tick(10);
  queue.add('b0');
  await tick(10);
  expect(running).toEqual(['a0', 'a1', 'b0']);
  await tick(1000);
  expect(began).toHaveLength(7);
});

test('of several delays the earliest wins, and the key runs once', async () => {
  const { queue, began } = setUp();
  for (const ms of [5000, 1000, 3000]) queue.addAfter('a', ms);
  await tick(999);
  expect(began).toEqual([]);
  await tick(10);
  expect(began).toEqual(['a']);
  await tick(10_000);
  expect(began).toEqual(['a']);
});

test('a run cancels an earlier delay, but not one that is set while it runs', async () => {
  const { queue, began } = setUp();
  queue.addAfter('a', 1000);
  queue.add('a');
  await tick(500);
  expect(vi.getTimerCount()).toBe(0);
  queue.add('a');
  await tick(50);
  queue.addAfter('a', 10);
  await tick(5000);
  expect(began).toEqual(['a', 'a', 'a']);
});

test("a delay beyond the range of Node's timers does not fire at once", async () => {
  const { queue, began } = setUp();
  queue.addAfter('a', 2 ** 40);
  await tick(86_400_000);
  expect(began).toEqual([]);
});

test('work that never waits leaves the event loop a turn', async () => {
  let runs = 0;
  const run = async () => {
    vi.spyOn(performance, 'now').mockReturnValue(++runs * 4);
    if (runs < 100) queue.add('a');
  };
  const queue = new WorkQueue({ limits: { quick: 1, most: 1, share: 1, reserve: 0 }, run });
  queue.add('a');
  queue.start();
  const runsBeforeOthers = new Promise((resolve) => setImmediate(() => resolve(runs)));
  await tick();
  expect(await runsBeforeOthers).toBe(3);
  vi.restoreAllMocks();
});

test('stopping waits for what runs, drops the rest and leaves no timer', async () => {
  const { queue, began } = setUp();
  queue.add('a');
  queue.add('b');
  queue.addAfter('c', 500);
  await tick(50);
  const stopped = vi.fn();
  void queue.stop().then(stopped);
  queue.addAfter('d', 500);
  await tick(40);
  expect(stopped).not.toHaveBeenCalled();
  await tick(20);
  expect(stopped).toHaveBeenCalled();
  expect(vi.getTimerCount()).toBe(0);
  expect(began).toEqual(['a']);
});

test('whatever is added when, a run begins after each add, and no key ever runs twice at once', async () => {
  const add = fc.record({
    key: fc.constantFrom('a1', 'a2', 'a3', 'b1', 'b2', 'c1'),
    priority: fc.constantFrom('urgent', 'normal', 'background'),
    delay: fc.option(fc.nat(300)),
    pause: fc.nat(120),
  });
  const property = fc.asyncProperty(fc.array(add, { maxLength: 25, size: 'max' }), async (adds) => {
    const { queue, began, running, overlaps } = setUp(2);
    const owed = [];
    for (const { key, priority, delay, pause } of adds) {
      owed.push([key, began.length]);
      if (delay === null) queue.add(key, priority);
      else queue.addAfter(key, delay, priority);
      await tick(pause);
      expect(running.length).toBeLessThanOrEqual(4);
    }
    await tick(10_000);
    expect(overlaps).toEqual([]);
    for (const [key, from] of owed) expect(began.slice(from)).toContain(key);
    expect([queue.length, vi.getTimerCount()]).toEqual([0, 0]);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
