// Each way to delete a track or a child, and the rules that docs/deploying/deletion.md gives for them.
import { readFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  awaitCollector,
  createScene,
  FENCE,
  items,
  ORPHAN,
  ownerUids,
  shard,
  watchReturningReferences,
  without,
} from '../../support/deletion.ts';
import {
  configMap,
  crd,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster({ crds: 'after-collector' });
const proxies = [];
let returningReferences;
const shared = {};
beforeAll(async () => {
  await Promise.all(
    ['1s', '2m'].map(async (fence) => {
      shared[fence] = await cluster.startController({
        args: [`--shard=${fence}`, `--attach-fence=${fence}`],
      });
    }),
  );
  returningReferences = await watchReturningReferences(cluster);
});
afterAll(() => Promise.all(proxies.map((proxy) => proxy.stop())));

const finalizersOf = async (object) => (await cluster.client.get(object)).metadata.finalizers ?? [];
const waitForFenceAlone = (object) =>
  eventually(async () => expect(await finalizersOf(object)).toEqual([FENCE]));

async function startOwn(name: string, fence: string, intercept) {
  const proxy = Object.assign(await startApiProxy(cluster), { intercept });
  proxies.push(proxy);
  const args = [`--shard=${name}`, `--attach-fence=${fence}`];
  return { name, proxy, controller: await cluster.startController({ args, kubeconfig: proxy.kubeconfig }) };
}

/** With `own` or `intercept`, the scene has a controller to itself, behind a proxy. */
async function setUp({ files = filesOf(items(3)), fence = '2m', own = false, intercept = undefined } = {}) {
  const scene = await createScene(cluster, files);
  const { namespace } = scene;
  const { name, proxy, controller } =
    own || intercept
      ? await startOwn(namespace, fence, intercept)
      : { name: fence, controller: shared[fence] };
  const createTrack = (fields = {}) => scene.createTrack({ labels: shard(name), ...fields });
  return {
    ...scene,
    proxy,
    controller,
    createTrack,
    async synced(fields?) {
      const track = await cluster.waitReady(await createTrack(fields));
      if (fence === '1s') await cluster.waitUnfenced(track);
      await awaitCollector(cluster);
      return { track, before: await scene.uids() };
    },
    async expectUnharmed(uids, kind?) {
      await scene.expectSurvivors(uids, kind);
      expect(returningReferences(namespace)).toEqual([]);
      expect(controller.errors()).toEqual([]);
    },
    async createByHand(name) {
      const { metadata } = await cluster.client.create(configMap({ namespace, name }, { key: 'by hand' }));
      return { [name]: metadata.uid };
    },
  };
}

/** Holds the first request that matches until `release`, which resolves once it has landed. */
function holding(matches, { cutSender = false } = {}) {
  const hold = {
    release: undefined,
    reached: () => eventually(() => hold.release !== undefined),
    intercept({ request, forward, fail, cut }) {
      if (!matches(request)) return forward();
      if (hold.release) return cutSender ? fail(429) : forward();
      hold.release = forward;
      if (cutSender) cut();
    },
  };
  return hold;
}

/** Orphan-deletes the track, and lets the held request land only after the collector has had its turn. */
async function orphanDuring(hold, track) {
  await hold.reached();
  await cluster.client.delete(track, ORPHAN);
  await waitForFenceAlone(track);
  await hold.release();
  await cluster.waitGone(track);
}

/** Keeps the controller's cache of one kind behind, from `begin` to `end`. */
function lagging(resource) {
  let pause;
  const lag = {
    end: undefined,
    begin: () => (pause = new Promise((resolve) => (lag.end = resolve))),
    intercept: ({ request, forward }) =>
      forward(request.resource === resource ? { onEvent: () => pause } : {}),
  };
  return lag;
}

const createsChild = ({ verb, resource }) => verb === 'create' && resource === 'gittrackobjects';

// These come first: the collector hears of the CRDs 30 s after it started.
describe.concurrent('within seconds of installing the CRDs, an orphan delete loses nothing', () => {
  test('of the track', async () => {
    const { createTrack, uids, expectUnharmed } = await setUp({ files: filesOf(items(10)) });
    const track = await cluster.waitReady(await createTrack());
    const before = await uids();
    await cluster.client.delete(track, ORPHAN);
    await cluster.waitGone(track);
    await expectUnharmed(before);
  });

  test('of the track, with the controller killed until the collector has had its turn', async () => {
    const { createTrack, uids, controller, expectUnharmed } = await setUp({
      files: filesOf(items(10)),
      own: true,
    });
    const track = await cluster.waitReady(await createTrack());
    const before = await uids();
    await controller.kill();
    await cluster.client.delete(track, ORPHAN);
    await waitForFenceAlone(track);
    await controller.start();
    await cluster.waitGone(track);
    await expectUnharmed(before);
  });

  test('of a child whose resource is of a kind just installed', async () => {
    const kind = 'example.com/v1/Widget';
    await cluster.client.create(crd('Widget'));
    await eventually(() => cluster.client.list(ref(kind)));
    const { createTrack, uids, get, expectUnharmed } = await setUp({
      files: filesOf([manifest(kind, 'a')]),
      own: true,
    });
    const track = await cluster.waitReady(await createTrack());
    const before = await uids(kind);
    const child = await get('GitTrackObject', Object.keys(await uids('GitTrackObject'))[0]);
    expect(child.metadata.finalizers).toEqual([FENCE]);
    await cluster.client.delete(child, ORPHAN);
    await eventually(async () => (await uids('GitTrackObject'))[child.metadata.name] !== child.metadata.uid);
    await cluster.sync(track);

    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'absent', uid: 'absent' }];
    const { namespace } = child.metadata;
    await cluster.waitGone(
      await cluster.client.create(manifest(kind, { namespace, name: 'bait', ownerReferences })),
    );
    await expectUnharmed(before, kind);
  });
});

describe.concurrent('an orphan delete', () => {
  test('at rest loses nothing, and the children go on reverting drift with no track', async () => {
    const { synced, expectUnharmed, named, get } = await setUp({ fence: '1s' });
    const { track, before } = await synced();
    await cluster.kubectl(['delete', 'gittrack', 'app', '-n', track.metadata.namespace, '--cascade=orphan']);
    await expectUnharmed(before);

    await cluster.client.patch(named('ConfigMap', 'item-00'), { data: { key: 'drifted' } });
    await eventually(async () => expect((await get('ConfigMap', 'item-00')).data).toEqual({ key: 'value' }));
  });

  test('at rest does not wait for a stopped controller, of a track or of a child', async () => {
    const { synced, controller, expectUnharmed, named, get, namespace } = await setUp({
      fence: '1s',
      own: true,
    });
    const { track, before } = await synced();
    await controller.stop();
    for (const object of [track, named('GitTrackObject', 'configmap-item-00')]) {
      await cluster.client.delete(object, ORPHAN);
      await cluster.waitGone(object);
    }
    await controller.start();
    await cluster.expectQuiet({ namespace });
    await expectUnharmed(before);
    expect(ownerUids(await get('ConfigMap', 'item-00'))).toEqual([]);
  });

  test('of a ClusterGitTrack keeps the objects of both scopes', async () => {
    const files = filesOf([configMap('a'), manifest('ClusterRole', 'orphaned')]);
    const { synced, namespace, expectUnharmed } = await setUp({ files });
    const { track, before } = await synced({ namespace: undefined, defaultNamespace: namespace });
    const role = await cluster.client.get(ref('ClusterRole', undefined, 'orphaned'));
    await cluster.client.delete(track, ORPHAN);
    await cluster.waitGone(track);
    await expectUnharmed(before);
    expect((await cluster.client.get(role)).metadata.uid).toBe(role.metadata.uid);
    const child = await cluster.client.get(ref('ClusterGitTrackObject', undefined, 'clusterrole-orphaned'));
    expect(ownerUids(child)).toEqual([]);
  });

  test('waits for a child whose creation is in flight', async () => {
    const hold = holding(createsChild);
    const scene = await setUp({ files: filesOf(items(1)), intercept: hold.intercept });
    const before = await scene.createByHand('item-00');
    const track = await scene.createTrack();
    await orphanDuring(hold, track);
    await scene.expectUnharmed(before);
    expect(ownerUids(await scene.get('GitTrackObject', 'configmap-item-00'))).toEqual([]);
  });

  test('keeps the fence up until a reference that could not be stripped at first is gone', async () => {
    const hold = holding(createsChild);
    let refusals = 0;
    const intercept = (exchange) => {
      const { verb, resource } = exchange.request;
      const refuse = verb === 'patch' && resource === 'gittrackobjects' && refusals++ === 0;
      return refuse ? exchange.fail(500) : hold.intercept(exchange);
    };
    // Its resource is never applied, so the child gets no other patch.
    const files = filesOf([configMap('item-00', { 'bad key': 'x' })]);
    const scene = await setUp({ files, intercept });
    const track = await scene.createTrack();
    await orphanDuring(hold, track);
    await awaitCollector(cluster);
    expect(ownerUids(await scene.get('GitTrackObject', 'configmap-item-00'))).toEqual([]);
    expect(refusals).toBeGreaterThan(1);
  });

  test('waits for a write whose outcome is unknown, and which lands late', async () => {
    const hold = holding(createsChild, { cutSender: true });
    const scene = await setUp({ files: filesOf(items(1)), fence: '12s', intercept: hold.intercept });
    const before = await scene.createByHand('item-00');
    const track = await scene.createTrack();
    await hold.reached();
    await cluster.client.delete(track, ORPHAN);
    await waitForFenceAlone(track);
    await awaitCollector(cluster);
    await hold.release();
    await cluster.waitGone(track);
    await scene.expectUnharmed(before);
    expect(ownerUids(await scene.get('GitTrackObject', 'configmap-item-00'))).toEqual([]);
  });

  test('loses nothing when the controller is killed with the fence up and a write on its way', async () => {
    const hold = holding(createsChild);
    const scene = await setUp({ files: filesOf(items(1)), intercept: hold.intercept });
    const before = await scene.createByHand('item-00');
    const track = await scene.createTrack();
    await hold.reached();
    await scene.controller.kill();
    await cluster.client.delete(track, ORPHAN);
    await waitForFenceAlone(track);
    await hold.release();
    await scene.controller.start();
    await cluster.waitGone(track);
    await scene.expectUnharmed(before);
    expect(ownerUids(await scene.get('GitTrackObject', 'configmap-item-00'))).toEqual([]);
  });

  test('of a child waits for the adoption of its resource that is in flight', async () => {
    const hold = holding(
      ({ resource, body, query }) =>
        resource === 'configmaps' &&
        body?.metadata?.uid &&
        body.metadata.ownerReferences &&
        !query.has('dryRun'),
    );
    const scene = await setUp({ files: filesOf(items(1)), intercept: hold.intercept });
    const before = await scene.createByHand('item-00');
    const track = await scene.createTrack();
    await hold.reached();
    const child = await cluster.client.delete(scene.named('GitTrackObject', 'configmap-item-00'), ORPHAN);
    await waitForFenceAlone(child);
    await hold.release();
    await cluster.sync(track);
    await scene.expectUnharmed(before);
  });

  test.for([
    ['track', 'gittracks', 'GitTrack', 'app'],
    ['child', 'gittrackobjects', 'GitTrackObject', 'configmap-item-00'],
  ])(
    'of a %s brings no reference back while the cache still shows it alive',
    async ([, plural, kind, name]) => {
      const lag = lagging(plural);
      const scene = await setUp({ files: filesOf(items(1)), fence: '1s', intercept: lag.intercept });
      const { before } = await scene.synced();
      const { length } = scene.proxy.requests;
      lag.begin();
      await cluster.client.delete(scene.named(kind, name), ORPHAN);
      await cluster.waitGone(scene.named(kind, name));
      // The controller sees the reference go, wants it back, and finds out that the owner is gone.
      await eventually(() =>
        scene.proxy.requests.slice(length).some(({ resource, code }) => resource === plural && code >= 404),
      );
      await scene.expectUnharmed(before);
      lag.end();
      await scene.expectUnharmed(before);
    },
  );
});

describe.concurrent('the fence', () => {
  test('is up before the first child is written, and comes down after a restart too', async () => {
    const scene = await setUp({ own: true });
    const { track } = await scene.synced();
    const writes = scene.proxy.requests.filter((request) => request.isWrite);
    const raised = writes.findIndex(({ body }) => body?.metadata?.finalizers?.includes(FENCE));
    expect(writes[raised].resource).toBe('gittracks');
    expect(raised).toBeLessThan(writes.findIndex(createsChild));
    await scene.controller.kill();
    expect(await finalizersOf(track)).toEqual([FENCE]);
    await scene.controller.start({ args: [`--shard=${scene.namespace}`, '--attach-fence=1s'] });
    await cluster.waitUnfenced(track);
  });

  test('is on a child that adopts its resource, and not on one that creates it', async () => {
    const { createByHand, synced, named } = await setUp();
    await createByHand('item-00');
    await synced();
    expect(await finalizersOf(named('GitTrackObject', 'configmap-item-00'))).toEqual([FENCE]);
    expect(await finalizersOf(named('GitTrackObject', 'configmap-item-01'))).toEqual([]);
  });

  test('keeps the children, and says so, when the kind of delete cannot be known', async () => {
    const { synced, controller, expectUnharmed, expectEvent } = await setUp({ own: true });
    const { track, before } = await synced();
    await controller.kill();
    await cluster.client.delete(track);
    await controller.start();
    await cluster.waitGone(track);
    await expectUnharmed(before);
    await expectEvent('DependentsKept', 'Kept 3 child objects');
    expect(controller.lines.join()).toContain('may have been an orphan delete');
  });

  test('can be lifted by hand with the command in the docs', async () => {
    const { synced, controller, namespace, expectUnharmed } = await setUp({ own: true });
    const { track, before } = await synced();
    await controller.kill();
    await cluster.client.delete(track, ORPHAN);
    await waitForFenceAlone(track);
    const doc = readFileSync(new URL('../../../docs/deploying/deletion.md', import.meta.url), 'utf8');
    const [, command, patch] = /^kubectl (patch gittrack .*) \\\n\s*-p '(.*)'$/m.exec(doc);
    await cluster.kubectl([...command.replace('shop', namespace).split(' '), '-p', patch]);
    await cluster.waitGone(track);
    await expectUnharmed(before);
  });
});

describe.concurrent('a track that is being deleted', () => {
  test('is neither synced nor pruned', async () => {
    const { synced, repository, namespace, uids } = await setUp({ fence: '1s' });
    const { track, before } = await synced({ interval: '1s' });
    await cluster.client.patch(track, { metadata: { finalizers: ['example.com/hold'] } });
    await cluster.client.delete(track);
    await repository.commit({ ...without(items(1)), ...filesOf([configMap('new')]) });
    await cluster.requestSync(track);
    await cluster.expectQuiet({ namespace, ms: 3000 });
    expect(await uids()).toEqual(before);
  });

  test('is no error for a status on its way, which never lands on a new track of that name', async () => {
    const hold = holding(({ resource, subresource }) => resource === 'gittracks' && subresource === 'status');
    const { createTrack, controller, proxy } = await setUp({ intercept: hold.intercept });
    const first = await createTrack();
    await hold.reached();
    await cluster.client.delete(first);
    const second = await createTrack({ suspend: true });
    await hold.release();
    const { status } = await cluster.waitCondition(second, 'Ready', { reason: 'Suspended' });
    expect(status.objectsDiscovered ?? 0).toBe(0);
    const codes = () => proxy.requests.filter(({ subresource }) => subresource).map(({ code }) => code);
    await eventually(() => expect(codes()).toEqual([409, 200]));
    expect(controller.logs.filter(({ level }) => ['warn', 'error'].includes(level))).toEqual([]);
  });

  test.for([
    ['Background', '1s'],
    ['Background', '2m'],
    ['Foreground', '1s'],
    ['Foreground', '2m'],
  ])(
    'in the %s removes everything with no fight, given a fence of %s',
    async ([propagationPolicy, fence]) => {
      const { createByHand, synced, uids, namespace, controller, named } = await setUp({ fence });
      await createByHand('item-00');
      const { track } = await synced();
      if (fence === '1s') await cluster.waitUnfenced(named('GitTrackObject', 'configmap-item-00'));
      const requests = cluster.audit(USERS.controller);
      await cluster.client.delete(track, { propagationPolicy });
      await cluster.waitGone(track);
      await eventually(async () =>
        expect({ ...(await uids()), ...(await uids('GitTrackObject')) }).toEqual({}),
      );

      const fights = requests()
        .filter((entry) => entry.namespace === namespace && entry.resource !== 'events' && isWrite(entry))
        .filter(({ verb, resource }) => resource === 'configmaps' || ['create', 'delete'].includes(verb));
      expect(fights).toEqual([]);
      expect(controller.errors()).toEqual([]);
    },
  );

  test('lets the deletion of its namespace finish, with every fence up', async () => {
    const { createByHand, synced, namespace, controller } = await setUp();
    await createByHand('item-00');
    await synced();
    await cluster.client.delete(ref('Namespace', undefined, namespace));
    await cluster.waitGone(ref('Namespace', undefined, namespace));
    expect(controller.errors()).toEqual([]);
  });
});

describe('a restart of kube-controller-manager', () => {
  test('deletes nothing: references are valid, those that were not are removed, and orphaning is finished', async () => {
    const elsewhere = await cluster.createNamespace();
    const strays = [configMap({ name: 'stray', namespace: elsewhere }), manifest('ClusterRole', 'stray')];
    const scene = await setUp({ files: filesOf([...items(3), ...strays]), fence: '1s' });
    const { track, before } = await scene.synced();
    expect(await cluster.uids(ref('GitTrackObject', elsewhere))).toEqual({});
    expect(await cluster.uids(ref('ClusterGitTrackObject'))).not.toHaveProperty('clusterrole-stray');
    const leaving = await setUp({ fence: '1s' });
    const orphaned = await leaving.synced();

    await cluster.controllerManager.stop();
    await cluster.client.delete(orphaned.track, ORPHAN);
    await eventually(async () => {
      const children = await cluster.client.list(leaving.named('GitTrackObject'));
      expect(children.map(ownerUids)).toEqual([[], [], []]);
    });
    // As Faros wrote them.
    const { apiVersion, kind, metadata } = track;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    const inherited = [];
    for (const stray of strays) {
      const { namespace } = stray.metadata;
      const childMetadata = { name: 'inherited', namespace, labels: shard('1s'), ownerReferences };
      const spec = { name: 'stray', kind: stray.kind, data: btoa(JSON.stringify(stray)) };
      const childKind = namespace ? 'GitTrackObject' : 'ClusterGitTrackObject';
      const child = await cluster.client.create(manifest(childKind, childMetadata, { spec }));
      await eventually(async () => expect(ownerUids(await cluster.client.get(child))).toEqual([]));
      inherited.push(child, await cluster.waitFor(stray));
    }

    const requests = cluster.audit(USERS.collector);
    await cluster.controllerManager.start();
    await cluster.waitGone(orphaned.track);
    await scene.expectUnharmed(before);
    await leaving.expectUnharmed(orphaned.before);
    for (const object of inherited)
      expect((await cluster.client.get(object)).metadata.uid).toBe(object.metadata.uid);
    const deleted = requests().filter(
      ({ verb, name }) => verb === 'delete' && !/^(sentinel|collector)-/.test(name),
    );
    expect(deleted).toEqual([]);
  });
});
