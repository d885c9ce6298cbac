// What a user sees while the API server, or a webhook behind it, is slow to answer.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { items, ORPHAN } from '../../support/deletion.ts';
import { latch } from '../../support/latch.ts';
import { conditionOf, eventually, filesOf, ref, useCluster } from '../../support/index.ts';

const cluster = useCluster();
let proxy;
beforeAll(async () => {
  proxy = await startApiProxy(cluster);
  await cluster.startController({ kubeconfig: proxy.kubeconfig });
});
afterAll(() => proxy.stop());

async function trackOf(count: number) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(filesOf(items(count)));
  return { namespace, repository, track: await cluster.createTrack({ namespace, repository }) };
}

test('the status counts the children while they are still being written', async () => {
  let slow = true;
  let turn = Promise.resolve();
  proxy.intercept = async ({ request, forward }) => {
    if (request.verb === 'create' && request.resource === 'gittrackobjects')
      await (turn = turn.then(() => (slow ? sleep(400) : undefined)));
    return forward();
  };
  const { track } = await trackOf(40);

  await eventually(async () => {
    const live = await cluster.client.get(track);
    const { objectsApplied } = live.status;
    expect(objectsApplied).toBeGreaterThan(0);
    expect(objectsApplied).toBeLessThan(40);
    expect(conditionOf(live, 'Ready').message).toContain(`Applying ${40 - objectsApplied} objects`);
  });
  slow = false;
  await cluster.waitReady(track);
});

test('a slow adoption is not called Ready before the status has its revision', async () => {
  proxy.intercept = undefined;
  const { namespace, repository, track } = await trackOf(3);
  await cluster.waitReady(track);
  await cluster.client.delete(track, ORPHAN);
  await cluster.waitGone(track);

  let turn = Promise.resolve();
  proxy.intercept = async ({ request, forward }) => {
    if (request.verb === 'patch' && request.resource === 'gittrackobjects')
      await (turn = turn.then(() => sleep(1200)));
    return forward();
  };
  const revisions = new Set();
  await cluster.client.watch(ref('GitTrack', namespace), (_type, live) => {
    if (conditionOf(live, 'Ready')?.status === 'True') revisions.add(live.status.revision);
  });
  await cluster.createTrack({ namespace, repository });
  await eventually(() => revisions.size > 0);
  expect([...revisions]).toEqual([await repository.git('rev-parse', 'HEAD')]);
});

test('tracks whose applies all hang hold up no other track', async () => {
  const { opened, open } = latch();
  let isStuck = () => true;
  let hung = 0;
  proxy.intercept = async ({ request, forward }) => {
    if (request.verb === 'patch' && request.resource === 'configmaps' && isStuck(request) && ++hung)
      await opened;
    return forward();
  };
  const stuck = await Promise.all([1, 2, 3, 4, 5, 6].map(() => trackOf(20)));
  await eventually(() => hung >= 48);
  isStuck = (request) => stuck.some(({ namespace }) => namespace === request.namespace);

  // Sooner than a request's deadline, which would free the slots too.
  await cluster.waitReady((await trackOf(5)).track, undefined, { timeout: 25_000 });
  expect(hung).toBeLessThan(6 * 20);
  open();
  for (const { track } of stuck) await cluster.waitReady(track);
});

test('ten applies that hang hold up no other object', async () => {
  const { opened, open } = latch();
  let hung = 0;
  proxy.intercept = async ({ request, forward }) => {
    if (request.verb === 'patch' && request.resource === 'configmaps' && hung++ < 10) await opened;
    return forward();
  };
  const { namespace, track } = await trackOf(25);

  // Sooner than a request's deadline, which would free the slots too.
  await eventually(
    async () => expect(await cluster.client.list(ref('ConfigMap', namespace))).toHaveLength(15),
    { timeout: 30_000 },
  );
  open();
  await cluster.waitReady(track);
});
