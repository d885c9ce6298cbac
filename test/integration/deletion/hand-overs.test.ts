// A hand-over never lets an object be pruned past the policy and the brake of the track that had it.
import { beforeAll, describe, expect, test } from 'vitest';
import { ownerUids, without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, secret, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const SHARED = [configMap('shared'), secret('shared')];

describe.concurrent('a track gives back what it was handed but never declared', () => {
  /** The second track's claim is stale: it was suspended when its repository dropped the objects. */
  async function handOverOnStaleClaim(scene, prune, whileHandedOver = () => undefined) {
    await scene.repository.commit(filesOf(SHARED));
    const first = await scene.startTrack({ name: 'first', prune });
    const before = await scene.live(SHARED);
    const repository = await cluster.createRepository(filesOf([...SHARED, configMap('other')]));
    const second = await scene.createTrack({ name: 'second', repository, prune: 'Always' });
    const children = () =>
      Promise.all(['configmap', 'secret'].map((kind) => scene.get('GitTrackObject', `${kind}-shared`)));
    await eventually(async () =>
      (await children()).every(
        ({ metadata }) => `claim.faros.pusher.com/${second.metadata.uid}` in metadata.annotations,
      ),
    );
    await cluster.client.patch(second, { spec: { suspend: true } });
    await cluster.waitCondition(second, 'Ready', { reason: 'Suspended' });
    const revision = await repository.commit(without(SHARED));

    await scene.push(first, without(SHARED));
    await eventually(async () => expect((await children()).flatMap(ownerUids)).toEqual([]));
    await whileHandedOver();
    await cluster.client.patch(second, { spec: { suspend: false } });
    await cluster.sync(second, revision);
    return { first, before };
  }

  test('so prune: Never keeps it, also across a restart', async () => {
    const scene = await createPruneScene(cluster);
    const controller = await scene.startOwnController();
    const { first, before } = await handOverOnStaleClaim(scene, 'Never', () => controller.restart());
    await scene.expectKept(before);
    for (const object of SHARED) await scene.waitManagedBy(first, object);
    await cluster.waitCondition(first, 'Ready', { status: 'True', message: /Keeping 2 objects/ });
  });

  test("so the first track's brake holds it", async () => {
    const scene = await createPruneScene(cluster);
    const { first, before } = await handOverOnStaleClaim(scene, 'Guarded');
    await scene.expectKept(before);
    await eventually(async () => expect((await scene.waitPending(first)).count).toBe(2));
    await scene.approve(first, await scene.waitPending(first));
    await scene.waitDeleted(before);
  });
});

test.concurrent(
  'what a tag still declares is handed over, though the branch of its name drops it',
  async () => {
    const scene = await createPruneScene(cluster, {
      ...filesOf([...SHARED, configMap('stay')], 'a'),
      ...filesOf([...SHARED, configMap('other')], 'b'),
    });
    await scene.repository.git('push', 'origin', 'HEAD:refs/tags/main');
    const onBranch = await scene.startTrack({ subPath: 'a', reference: 'refs/heads/main' });
    const onTag = await scene.createTrack({ name: 'tagged', subPath: 'b', reference: 'refs/tags/main' });
    const before = await scene.live(SHARED);
    await eventually(async () => {
      const children = await cluster.client.list(scene.named('GitTrackObject'));
      return children.filter((child) => JSON.stringify(child).includes('claim.faros')).length === 2;
    });
    // A claim makes the owner fetch, and that fetch must not bring the commit before diff has run.
    await cluster.sync(onBranch);
    const revision = await scene.repository.commit({ ...without(SHARED, 'a'), ...without(SHARED, 'b') });
    expect(await scene.diff(onBranch)).toEqual({ 'hand over': scene.titles(SHARED) });
    await cluster.sync(onBranch, revision);
    await cluster.waitReady(onTag);
    await scene.expectKept(before);
  },
);
