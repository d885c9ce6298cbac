// etcd goes back to a backup, and with it every resourceVersion, while the controller runs on.
import { expect, test } from 'vitest';
import { Client } from '../../../internal/kube/client.ts';
import { Connection } from '../../../internal/kube/connection/connection.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import type { Controller } from '../../support/controller.ts';
import { latch } from '../../support/latch.ts';
import { configMap, eventually, filesOf, secret, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

// With flags of its own, the file has servers that no other shares.
const cluster = useCluster({ apiServerArgs: [] });
const WITHIN_A_MINUTE = { timeout: 60_000 };

/** On a busy machine each replica in turn can lose the Lease, and exit. Then one starts again, as its Pod would. */
async function keepOneRunning(replicas: Controller[]) {
  const losesLease = async (replica: Controller) =>
    (await replica.exited()) === 1 && replica.lines.join().includes('Lost the leader Lease');
  while ((await Promise.all(replicas.map(losesLease))).every(Boolean))
    await replicas[0].start({ ready: false });
}

test('after a restore, a controller and a standby see the cluster again, and it converges to Git', async () => {
  const scene = await createPruneScene(
    cluster,
    filesOf([configMap('changed'), configMap('dropped'), secret('key')]),
  );
  const elected = await createPruneScene(cluster, filesOf([configMap('changed')]));
  const controller = await scene.startOwnController();
  const election = ['--leader-election', `--leader-election-namespace=${elected.namespace}`];
  const leader = await elected.startOwnController(election);
  const [track, electedTrack] = [
    await scene.startTrack({ driftPolicy: 'Report' }),
    await elected.startTrack(),
  ];
  void keepOneRunning([leader, await elected.startOwnController(election)]);
  await cluster.waitUnfenced(track);
  const kept = await scene.live([configMap('changed'), secret('key')]);
  const restore = await cluster.backUpEtcd();

  // Enough writes that the restored counter does not catch up by itself.
  for (let round = 0; round < 300; round++)
    await cluster.client.apply(scene.located(configMap('noise', { round: String(round) })));
  const changes = filesOf([configMap('changed', { key: 'new' }), configMap('added')]);
  const revision = await scene.push(track, { ...changes, 'configmap-dropped.yaml': null });
  const electedRevision = await elected.push(electedTrack, changes);
  await cluster.waitReady(track, revision);
  await cluster.waitReady(electedTrack, electedRevision);

  // If this takes 10 s, the leader exits for want of its Lease. The standby must then have noticed too.
  await cluster.controllerManager.stop();
  await restore();
  await cluster.controllerManager.start();

  // Under Report, a controller that remembered its later writes would take the restored state for drift.
  await cluster.waitReady(track, revision, WITHIN_A_MINUTE);
  await cluster.waitReady(electedTrack, electedRevision, WITHIN_A_MINUTE);
  expect(Object.keys(await scene.uids())).toEqual(['added', 'changed']);
  expect((await scene.get('ConfigMap', 'changed')).data).toEqual({ key: 'new' });
  await scene.expectKept(kept);
  expect(controller.lines.filter((line) => line.includes('restored from a backup'))).toHaveLength(1);

  await cluster.client.patch(elected.named('ConfigMap', 'changed'), { data: { key: 'edited' } });
  await eventually(async () =>
    expect((await elected.get('ConfigMap', 'changed')).data).toEqual({ key: 'new' }),
  );
}, 240_000);

test.for(['behind it, with no failure in between', 'past it again, after an outage'])(
  'a cache notices a restored server that is %s',
  async (state, { onTestFinished }) => {
    const isPast = state.startsWith('past');
    const namespace = await cluster.createNamespace();
    const put = async (name: string, key: string) =>
      Number((await cluster.client.apply(configMap({ name, namespace }, { key }))).metadata.resourceVersion);
    await put('watched', 'old');
    const restore = await cluster.backUpEtcd();
    for (let round = 0; round < 100; round++) await put('noise', String(round));
    const lostVersion = await put('watched', 'lost');

    const proxy = await startApiProxy(cluster);
    let restores = 0;
    const informer = new Informer(
      new Client(new Connection({ kubeconfig: proxy.kubeconfig }), { userAgent: 'test' }),
      {
        type: { apiVersion: 'v1', plural: 'configmaps', namespaced: true },
        namespace,
        read: (object) => ({ meta: readMeta(object), key: object.data.key }),
        onRestore: () => restores++,
      },
    );
    onTestFinished(() => [informer, proxy].forEach((part) => part.stop()));
    void informer.run();
    await eventually(() => proxy.watches().length > 0);

    const restored = latch();
    proxy.intercept = isPast
      ? ({ fail }) => fail(503)
      : ({ forward }) => restored.opened.then(() => forward());
    await restore();
    for (let version = 0; isPast && version <= lostVersion;) version = await put('noise', `after ${version}`);
    proxy.intercept = ({ forward }) => forward();
    restored.open();
    await eventually(() => expect([informer.get(`${namespace}/watched`).key, restores]).toEqual(['old', 1]));
  },
);
