// The deletion rules hold when the replacement, or the protection, is another track's.
import { beforeAll, describe, expect, test } from 'vitest';
import { without } from '../../support/deletion.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  merge,
  service,
  useCluster,
} from '../../support/index.ts';
import { createPruneScene, PRUNE_DISABLED, withMetadata } from '../../support/pruning.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const STAY = configMap('stay');

describe.concurrent('across tracks', () => {
  test('what a moved Deployment mounts stays until its new track has applied it', async () => {
    const web = (name) =>
      deployment('web', { template: { spec: { volumes: [{ name: 'v', configMap: { name } }] } } });
    const first = [web('old'), configMap('old')];
    const scene = await createPruneScene(cluster, {
      ...filesOf([...first, STAY], 'a'),
      ...filesOf([configMap('b')], 'b'),
    });
    const [a, b] = await Promise.all(['a', 'b'].map((name) => scene.startTrack({ name, subPath: name })));
    const [moved, old] = await scene.live(first);

    const misspelt = merge(web('new'), { spec: { replcas: 2 } });
    await scene.push(a, { ...without(first, 'a'), ...filesOf([misspelt, configMap('new')], 'b') });
    await cluster.waitCondition(b, 'Ready', { reason: 'ObjectsNotInSync' });
    expect((await scene.waitPending(a, 'PruneWaiting')).reason).toMatch(/web is moving to another track/);
    await cluster.waitCondition(a, 'Stalled', { status: 'True', reason: 'PruneWaiting' });
    await scene.expectKept([moved, old]);
    expect(
      await controller.metrics('gittrack_prune_held_objects', { namespace: scene.namespace, name: 'a' }),
    ).toMatchObject([{ value: 0 }]);

    await cluster.waitReady(a, await scene.push(b, filesOf([web('new')], 'b')));
    await scene.waitDeleted([old]);
    const { metadata } = await scene.get('GitTrackObject', 'deployment-web');
    expect(metadata.annotations).not.toHaveProperty(['faros.pusher.com/awaited-by']);
  });

  test('a renamed inner track stays while the replacement of its Service is refused', async () => {
    const scene = await createPruneScene(cluster);
    const inner = (name) => filesOf([scene.trackManifest({ name, subPath: name })], 'root');
    await scene.repository.commit({ ...inner('old'), ...filesOf([service('shop')], 'old') });
    const root = await scene.startTrack({ name: 'root', subPath: 'root' });
    const shop = await scene.live([service('shop')]);

    await scene.push(root, {
      root: null,
      old: null,
      ...inner('new'),
      ...filesOf([service('shop.v2')], 'new'),
    });
    expect((await scene.waitPending(root, 'PruneWaiting')).reason).toMatch(/new is not synced/);
    await scene.expectKept(shop);
    await cluster.waitReady(
      root,
      await scene.push(root, { new: null, ...filesOf([service('shop-v2')], 'new') }),
    );
    await scene.waitDeleted(shop);
  });

  test('a Namespace stays for a protected resource that an earlier commit released', async () => {
    const scene = await createPruneScene(cluster);
    const name = `${scene.namespace}-data`;
    const objects = [
      manifest('Namespace', name),
      withMetadata(configMap({ name: 'safe', namespace: name }), PRUNE_DISABLED),
    ];
    await scene.repository.commit(filesOf([...objects, STAY]));
    const track = await scene.startTrack({ ...scene.clusterWide(), prune: 'Always' });
    const kept = await scene.live(objects);
    const child = manifest('ClusterGitTrackObject', `namespace-${name}`);
    await eventually(async () =>
      expect((await cluster.client.get(child)).metadata.annotations).toHaveProperty([
        'faros.pusher.com/protected-content',
      ]),
    );

    for (const object of objects.toReversed())
      await cluster.waitReady(track, await scene.push(track, without([object])));
    await scene.expectKept(kept);
  });

  test('a Namespace goes once the protection of its content is lifted', async () => {
    const scene = await createPruneScene(cluster);
    const name = `${scene.namespace}-data`;
    const [namespace, content] = [manifest('Namespace', name), configMap({ name: 'safe', namespace: name })];
    await scene.repository.commit(filesOf([namespace, withMetadata(content, PRUNE_DISABLED), STAY]));
    const track = await scene.startTrack({ ...scene.clusterWide(), prune: 'Always' });
    const going = await scene.live([namespace]);
    await scene.waitUnowned([namespace]);
    await cluster.waitReady(track, await scene.push(track, filesOf([content])));
    await scene.waitManagedBy(track, namespace);
    await scene.push(track, without([namespace, content]));
    await scene.waitDeleted(going);
  });
});
