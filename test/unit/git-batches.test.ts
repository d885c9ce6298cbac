import { expect, test } from 'vitest';
import { Batches } from '../../internal/sources/batches.ts';

test('a shared run goes on until its last caller has left, and the next caller gets a new one', async () => {
  const batches = new Batches<string>();
  const runs: AbortSignal[] = [];
  const hang = (signal: AbortSignal) =>
    new Promise<string>((_resolve, reject) => {
      runs.push(signal);
      signal.addEventListener('abort', reject);
    });
  const callers = [new AbortController(), new AbortController()];
  const results = Promise.allSettled(callers.map(({ signal }) => batches.join('key', signal, hang)));
  await expect.poll(() => runs).toHaveLength(1);
  const later = batches.join('key', new AbortController().signal, async () => 'fresh');

  callers[0].abort();
  expect(runs[0].aborted).toBe(false);
  callers[1].abort();
  expect((await results).map(({ status }) => status)).toEqual(['rejected', 'rejected']);
  expect(await later).toBe('fresh');
});
