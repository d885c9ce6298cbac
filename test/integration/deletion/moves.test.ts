// An object keeps its UID when it changes its track, its file or its version.
import { beforeAll, describe, expect, test } from 'vitest';
import { createScene, items, ORPHAN, ownerUids, shard, without } from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  merge,
  secret,
  soak,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  const args = ['--attach-fence=2m'];
  [controller] = await Promise.all([
    cluster.startController({ args }),
    cluster.startController({ args: [...args, '--shard=other'] }),
  ]);
});

const move = (objects, from = 'a', to = 'b') => ({ ...without(objects, from), ...filesOf(objects, to) });

/** Tracks on the folders `a` and `b`, which fetch only when asked. `differences` gives what sets each apart. */
async function twoTracks(objects, differences = async () => ({}), stay = [configMap('stay-a')]) {
  const files = { ...filesOf([...objects, ...stay], 'a'), ...filesOf([configMap('stay-b')], 'b') };
  const scene = await createScene(cluster, files);
  const { namespace, repository } = scene;
  const fields = await differences(scene);
  const [a, b] = await Promise.all(
    ['a', 'b'].map(async (name) =>
      cluster.waitReady(await scene.createTrack({ name, subPath: name, interval: '1h', ...fields[name] })),
    ),
  );
  return {
    ...scene,
    a,
    b,
    before: await scene.uids(),
    async expectOwner(track, childName = 'configmap-item-00') {
      await eventually(async () =>
        expect(ownerUids(await scene.get('GitTrackObject', childName))).toEqual([track.metadata.uid]),
      );
    },
    async push(changes, seer) {
      const revision = await repository.commit(changes);
      await cluster.requestSync(seer);
      return revision;
    },
    expectNoErrors: () => expect(controller.errors(`${namespace}/`)).toEqual([]),
  };
}

const otherSpelling = async ({ repository }) => ({
  b: { repository: repository.url.replace(/\.git$/, '') + '/' },
});
const clusterWide = ({ namespace }) => ({
  namespace: undefined,
  name: namespace,
  defaultNamespace: namespace,
});

const MIXED_SCOPES = 'are a GitTrack and a ClusterGitTrack';
const PAIRS = {
  'share a poll': async () => ({}),
  'spell the URL and the branch differently': async (scene) =>
    merge(await otherSpelling(scene), { b: { reference: 'refs/remotes/origin/main' } }),
  'have different credentials': async ({ namespace, repository }) => {
    repository.auth = 'user:password';
    const keyed = async (name) => {
      await cluster.client.create(secret({ namespace, name }, { key: repository.auth }));
      return { deployKey: { secretName: name, key: 'key', type: 'HTTPBasicAuth' } };
    };
    return { a: await keyed('key-a'), b: await keyed('key-b') };
  },
  'are in different shards': async () => ({ b: { labels: shard('other') } }),
  [MIXED_SCOPES]: async (scene) => ({
    b: { ...clusterWide(scene), ...(await otherSpelling(scene)).b },
  }),
};

describe.concurrent('one commit that moves files keeps the objects', () => {
  const moved = [configMap('item-00'), secret('token')];

  test.for(Object.keys(PAIRS))('whichever track sees it first, when the tracks %s', async (pair) => {
    const scene = await twoTracks(moved, PAIRS[pair]);
    const secrets = await scene.uids('Secret');
    const requests = cluster.audit(USERS.controller);
    // There and back with the giver first, then with the taker first. Between tracks of one kind, the two directions
    // mirror each other, so one move of each sort is the sample.
    const moves = soak || pair === MIXED_SCOPES ? ['aba', 'bab', 'abb', 'baa'] : ['aba', 'baa'];
    for (const [from, to, seer] of moves) {
      const revision = await scene.push(move(moved, from, to), scene[seer]);
      await Promise.all([scene.a, scene.b].map((track) => cluster.waitReady(track, revision)));
      await scene.expectOwner(scene[to]);
      await scene.expectOwner(scene[to], 'secret-token');
    }
    await scene.expectSurvivors(scene.before);
    await scene.expectSurvivors(secrets, 'Secret');
    expect(
      requests().filter(({ verb, namespace }) => verb === 'delete' && namespace === scene.namespace),
    ).toEqual([]);
    scene.expectNoErrors();
  });

  test.for(['a', 'b'])("when they are a track's last files, and %s sees it first", async (seer) => {
    const scene = await twoTracks(items(7), otherSpelling, []);
    await cluster.waitReady(scene.b, await scene.push(move(items(7)), scene[seer]));
    await scene.expectOwner(scene.b);
    const { status } = await cluster.waitCondition(scene.a, 'Ready', { reason: 'ErrorParsingFiles' });
    expect(status.pendingPrune).toBeUndefined();
    await cluster.client.delete(scene.a);
    await cluster.waitGone(scene.a);
    await scene.expectSurvivors(scene.before);
  });

  test('and does not count them toward the brake', async () => {
    const claim = manifest('PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const objects = [...items(7), claim];
    const scene = await twoTracks([...objects, configMap('dropped')], otherSpelling);
    const claims = await scene.uids('PersistentVolumeClaim');
    const revision = await scene.push({ ...move(objects), ...without([configMap('dropped')], 'a') }, scene.a);
    await Promise.all([scene.a, scene.b].map((track) => cluster.waitReady(track, revision)));
    const { dropped, ...kept } = scene.before;
    expect(Object.values(await scene.uids())).not.toContain(dropped);
    await scene.expectSurvivors(kept);
    await scene.expectSurvivors(claims, 'PersistentVolumeClaim');
    scene.expectNoErrors();
  });

  test('while the taker is suspended, even if the giver is deleted meanwhile', async () => {
    const scene = await twoTracks(items(1));
    await cluster.client.patch(scene.b, { spec: { suspend: true } });
    await cluster.waitReady(scene.a, await scene.push(move(items(1)), scene.a));
    const { metadata } = await scene.get('GitTrackObject', 'configmap-item-00');
    expect(metadata.ownerReferences ?? []).toEqual([]);
    expect(metadata.annotations['faros.pusher.com/released-to']).toBe(scene.b.metadata.uid);
    await cluster.client.delete(scene.a);
    await cluster.waitGone(scene.named('ConfigMap', 'stay-a'));
    await cluster.client.patch(scene.b, { spec: { suspend: false } });
    await scene.expectOwner(scene.b);
    await scene.expectSurvivors({ 'item-00': scene.before['item-00'] });
  });

  test('when the moved file does not parse', async () => {
    const scene = await twoTracks(items(1), otherSpelling);
    const { namespace } = scene;
    const taker = await scene.createTrack({
      namespace: undefined,
      name: namespace,
      subPath: 'c',
      interval: '1h',
    });
    await scene.push({ ...without(items(1), 'a'), 'c/moved.yaml': 'metadata: {name: item-00' }, scene.a);
    await cluster.waitCondition(scene.a, 'Ready', { reason: 'PruneBlocked', message: /have errors/ });
    await scene.push({ 'c/moved.yaml': toYaml(configMap({ namespace, name: 'item-00' })) }, scene.a);
    await scene.expectOwner(taker);
    await scene.expectSurvivors(scene.before);
  });
});

describe.concurrent('two tracks that declare one object', () => {
  const rival = filesOf([configMap('item-00', { key: 'of b' })], 'b');
  const namesFirst = ({ namespace }) => ({
    status: 'False',
    message: new RegExp(`GitTrack ${namespace}/a declares`),
  });

  test('the first keeps it, the second names the first, nothing flaps, and a drop hands it over', async () => {
    const scene = await twoTracks(items(1), async () => ({ a: { interval: '1s' }, b: { interval: '1s' } }));
    const elsewhere = await cluster.createRepository({ ...rival, ...filesOf([configMap('stay-b')], 'b') });
    await cluster.client.patch(scene.b, { spec: { repository: elsewhere.url } });
    await cluster.waitCondition(scene.b, 'Ready', namesFirst(scene));
    await scene.expectEvent('ControllerMismatch', `${scene.namespace}/a`);
    await eventually(async () =>
      JSON.stringify(await scene.get('GitTrackObject', 'configmap-item-00')).includes('claim.'),
    );
    await cluster.sync(scene.a);
    await cluster.requestSync(scene.b);
    await cluster.waitCondition(scene.b, 'Ready', namesFirst(scene));
    await cluster.expectQuiet({ namespace: scene.namespace, ms: 3000 });
    expect((await scene.get('ConfigMap', 'item-00')).data).toEqual({ key: 'value' });

    await scene.repository.commit(without(items(1), 'a'));
    await cluster.waitReady(scene.b);
    expect((await scene.get('ConfigMap', 'item-00')).data).toEqual({ key: 'of b' });
    await scene.expectSurvivors(scene.before);
  });

  test("a commit that drops it from both meets the first one's brake, not the second's policy", async () => {
    const differences = async (scene) => merge(await otherSpelling(scene), { b: { prune: 'Always' } });
    const scene = await twoTracks(items(1), differences, []);
    const revision = await scene.push(rival, scene.b);
    await cluster.waitCondition(scene.b, 'Ready', namesFirst(scene));
    await cluster.waitReady(scene.a, revision);
    await scene.push({ ...without(items(1), 'a'), ...without(items(1), 'b'), 'a/.gitkeep': '' }, scene.a);
    await cluster.waitCondition(scene.a, 'Ready', { reason: 'PruneHeld' });
    await cluster.sync(scene.b);
    await scene.expectSurvivors(scene.before);
  });
});

describe.concurrent('a rename', () => {
  test.for(['app', 'renamed'])(
    'by an orphan delete and a track named %s adopts all, and restarts no pod',
    async (name) => {
      const scene = await createScene(cluster, filesOf([deployment('web'), secret('token'), ...items(2)]));
      const track = await cluster.waitReady(await scene.createTrack());
      const state = async () => {
        const named = [
          ['Deployment', 'web'],
          ['Secret', 'token'],
          ['ConfigMap', 'item-00'],
        ];
        const objects = await Promise.all(named.map(([kind, name]) => scene.get(kind, name)));
        return objects.map(({ metadata: { uid, resourceVersion } }) => ({ uid, resourceVersion }));
      };
      const [before, children] = [await state(), await scene.uids('GitTrackObject')];
      await cluster.client.delete(track, ORPHAN);
      const heir = await cluster.waitReady(await eventually(() => scene.createTrack({ name })));

      await scene.expectSurvivors(children, 'GitTrackObject');
      for (const child of await cluster.client.list(scene.named('GitTrackObject')))
        expect(ownerUids(child)).toEqual([heir.metadata.uid]);
      // Not one write to the Deployment, so no rollout.
      expect(await state()).toEqual(before);
      expect(controller.errors(`${scene.namespace}/`)).toEqual([]);
    },
  );

  test("of a file, or a change of an object's apiVersion, deletes nothing", async () => {
    const scaler = (version) =>
      manifest(`autoscaling/${version}/HorizontalPodAutoscaler`, 'web', {
        spec: { maxReplicas: 3, scaleTargetRef: { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web' } },
      });
    const kind = 'autoscaling/v2/HorizontalPodAutoscaler';
    const scene = await createScene(cluster, filesOf([scaler('v1'), ...items(1)]));
    const track = await cluster.waitReady(await scene.createTrack());
    const [maps, scalers] = [await scene.uids(), await scene.uids(kind)];
    const changes = { ...move(items(1), '', 'deeper'), ...filesOf([scaler('v2')]) };
    await cluster.sync(track, await scene.repository.commit(changes));
    await scene.expectSurvivors(maps);
    await scene.expectSurvivors(scalers, kind);
    const child = await scene.get('GitTrackObject', 'horizontalpodautoscaler-web');
    expect(JSON.parse(atob(child.spec.data)).apiVersion).toBe('autoscaling/v2');
  });
});

describe.concurrent("a child's name", () => {
  test('differs for a:b, a-b and A-b', async () => {
    const scene = await createScene(cluster, {
      'roles.yaml': toYaml(...['a:b', 'a-b', 'A-b', 'x'.repeat(253)].map((name) => manifest('Role', name))),
    });
    await cluster.waitReady(await scene.createTrack());
    expect(Object.keys(await scene.uids('Role'))).toHaveLength(4);
    expect(Object.keys(await scene.uids('GitTrackObject'))).toHaveLength(4);
  });

  test('that another identity holds is never overwritten or retried hot, and is taken once it is free', async () => {
    const { namespace, createTrack } = await createScene(cluster, filesOf(items(2)));
    const spec = { kind: 'ConfigMap', name: 'other', data: btoa(JSON.stringify(configMap('other'))) };
    const squatter = await cluster.waitCondition(
      await cluster.client.create(
        manifest('GitTrackObject', { namespace, name: 'configmap-item-00' }, { spec }),
      ),
      'ObjectInSync',
      { status: 'True' },
    );
    const requests = cluster.audit(USERS.controller);
    const track = await createTrack({ interval: '1s' });
    await cluster.waitCondition(track, 'Ready', {
      status: 'False',
      message: /name is taken by .*ConfigMap .*\/other/,
    });
    await eventually(async () => (await cluster.client.get(track)).status.objectsInSync === 1);
    await cluster.expectQuiet({ namespace, ms: 3000 });
    const own = requests().filter((entry) => entry.namespace === namespace);
    expect(own.filter(({ name }) => name === 'configmap-item-00')).toEqual([]);
    expect(await cluster.client.get(squatter)).toEqual(squatter);

    await cluster.client.delete(squatter);
    await cluster.waitReady(track);
  });
});

test('a status never speaks of deletion for an object that moves', async () => {
  const scene = await twoTracks(items(1));
  const messages = new Set();
  await cluster.client.watch(scene.named('GitTrack'), (_type, track) => {
    if (track.metadata.name === 'a') messages.add(conditionOf(track, 'Ready').message);
  });
  const revision = await scene.push(move(items(1)), scene.a);
  await eventually(() => messages.has(`1 object in sync at ${revision.slice(0, 7)}`));
  expect([...messages].filter((message) => message.includes('item-00'))).toEqual([
    `Letting go of 1 object, with no deletion: ConfigMap ${scene.namespace}/item-00`,
  ]);
});
