// What is sent and logged when, on a paused clock.
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Availability } from '../../internal/kube/availability.ts';
import { Discovery, readCatalog } from '../../internal/kube/discovery.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

function observe() {
  const warn = vi.fn();
  const ping = vi.fn((limitMs) => new Promise((resolve) => setTimeout(resolve, limitMs)));
  return {
    warn,
    ping,
    availability: new Availability({ server: 'S', log: { warn }, ping, onReturn: vi.fn() }),
  };
}

test('requests that get answers cause no ping, however they are spaced', async () => {
  const { availability, ping } = observe();
  for (let pause = 0; pause < 4000; pause += 50) {
    availability.onRequest();
    await vi.advanceTimersByTimeAsync(200);
    availability.onResponse(200);
    await vi.advanceTimersByTimeAsync(pause);
  }
  expect(ping).not.toHaveBeenCalled();
});

test('silence is logged 6 s after the first request that meets it', async () => {
  const { availability, warn } = observe();
  availability.onRequest();
  await vi.advanceTimersByTimeAsync(5999);
  expect(warn).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(warn).toHaveBeenCalledOnce();
});

test('at rest, discovery finds a new version within six minutes, for at most one request a minute', async () => {
  let gitVersion = 'v1.34.3';
  const send = vi.fn(async ({ path }) => (path === '/version' ? { gitVersion } : { items: [] }));
  const stop = new AbortController();
  const discovery = new Discovery({ send }, await readCatalog({ send }), stop.signal);
  const onChange = vi.fn();
  void discovery.run(onChange);
  send.mockClear();
  await vi.advanceTimersByTimeAsync(60 * 60_000);
  expect(send.mock.calls.length).toBeLessThanOrEqual(60);
  expect(onChange).not.toHaveBeenCalled();

  gitVersion = 'v1.34.4';
  await vi.advanceTimersByTimeAsync(6 * 60_000);
  stop.abort();
  expect(discovery.catalog.kubeVersion).toBe('v1.34.4');
  expect(onChange).toHaveBeenCalledOnce();
});
