// What a user sees while the API server, or a webhook behind it, is slow to answer.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startApiProxy } from '../support/api-proxy.ts';
import { items } from '../support/deletion.ts';
import { gate } from '../support/gate.ts';
import { conditionOf, eventually, filesOf, ref, useCluster } from '../support/index.ts';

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
  return { namespace, track: await cluster.createTrack({ namespace, repository }) };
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

test('ten applies that hang hold up no other object', async () => {
  const { opened, open } = gate();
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
