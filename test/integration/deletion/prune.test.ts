// The brake, and the doubts that stop a prune. More cases are in test/unit/prune-{holds,doubts}.test.ts.
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  awaitCollector,
  createScene,
  items,
  ownerUids,
  refuse,
  shard,
  without,
} from '../../support/deletion.ts';
import {
  conditionOf,
  configMap,
  crd,
  eventually,
  filesOf,
  manifest,
  ref,
  service,
  useCluster,
} from '../../support/index.ts';

const APPROVE = 'faros.pusher.com/approve-prune';
const DISABLED = { 'faros.pusher.com/prune': 'disabled' };

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController({ args: ['--attach-fence=2m'] });
});

async function synced(objects, fields = {}) {
  const scene = await createScene(cluster, { '.gitkeep': '', ...filesOf(objects, fields.subPath) });
  const track = await cluster.waitReady(await scene.createTrack({ interval: '1h', ...fields }));
  const names = async () => Object.keys(await scene.uids());
  const push = async (files) => {
    const revision = await scene.repository.commit(files);
    await cluster.requestSync(track);
    return revision;
  };
  const waitReason = (reason, message = /./) =>
    cluster.waitCondition(track, 'Ready', { status: 'False', reason, message });
  return {
    ...scene,
    track,
    before: await scene.uids(),
    names,
    push,
    waitReason,
    blocked: (doubt) =>
      cluster.waitCondition(track, 'ChildrenGarbageCollected', {
        status: 'False',
        message: new RegExp(`^Not deleting .*${doubt.source}`),
      }),
    held: async () => (await waitReason('PruneHeld')).status.pendingPrune,
    approve: (id) => cluster.client.patch(track, { metadata: { annotations: { [APPROVE]: id } } }),
  };
}

const namesOf = (objects) => objects.map(({ metadata }) => metadata.name);

describe.concurrent('Guarded', () => {
  test('prunes 6 of 12 objects with no approval', async () => {
    const { track, push, names } = await synced(items(12));
    await cluster.waitReady(track, await push(without(items(6))));
    expect(await names()).toEqual(namesOf(items(12).slice(6)));
  });

  test('holds more than 5 and more than half, applies the rest, and gives a command that releases it', async () => {
    const scene = await synced(items(11));
    const { track, namespace, before } = scene;
    const rest = [configMap('item-10', { key: 'new' }), configMap('added-1'), configMap('added-2')];
    const revision = await scene.push({ ...without(items(6)), ...filesOf(rest) });
    await scene.held();
    await eventually(async () =>
      expect((await scene.get('ConfigMap', 'item-10')).data).toEqual({ key: 'new' }),
    );
    await eventually(async () => (await cluster.client.get(track)).status.objectsInSync === 7);

    // The added objects exist now, and have not diluted the hold.
    await cluster.requestSync(track);
    const live = await cluster.waitCondition(track, 'Ready', { status: 'False', reason: 'PruneHeld' });
    const { id, ...pending } = live.status.pendingPrune;
    const objects = namesOf(items(6)).map((name) => `ConfigMap ${namespace}/${name}`);
    expect(pending).toMatchObject({ count: 6, objects });
    await scene.expectSurvivors(before);
    const command = `kubectl annotate gittrack app -n ${namespace} --overwrite ${APPROVE}=${id}`;
    expect(conditionOf(live, 'Ready').message).toContain(command);
    await scene.expectEvent('PruneHeld', command);
    expect(controller.errors(`${namespace}/`)).toMatchObject([{ message: expect.stringContaining(command) }]);

    await cluster.kubectl(command.split(' ').slice(1));
    const { status } = await cluster.waitReady(track, revision);
    expect([status.pendingPrune, status.approvedPrune]).toEqual([undefined, undefined]);
    expect(await scene.names()).toEqual(['added-1', 'added-2', ...namesOf(items(11).slice(6))]);
  });

  test('holds a prune that includes a Namespace', async () => {
    const object = manifest('Namespace', 'precious');
    const { repository, namespace, named } = await createScene(cluster, filesOf([object, ...items(3)]));
    const track = await cluster.createTrack({ name: namespace, repository, defaultNamespace: namespace });
    await cluster.waitReady(track);
    await repository.commit(without([object, ...items(1)]));
    await cluster.requestSync(track);
    const message = new RegExp(
      `it includes ${object.kind} .*annotate clustergittrack ${namespace} --overwrite`,
    );
    const { status } = await cluster.waitCondition(track, 'Ready', { reason: 'PruneHeld', message });
    expect(status.pendingPrune.count).toBe(2);
    await awaitCollector(cluster);
    for (const kept of [named(object.kind, object.metadata.name), named('ConfigMap', 'item-00')])
      expect((await cluster.client.get(kept)).metadata.deletionTimestamp).toBeUndefined();
  });

  test('takes an approval for exactly its set, and only once', async () => {
    const { track, push, held, approve, before, expectSurvivors, names } = await synced(items(8));
    await push(without(items(6)));
    const six = await held();
    await push({ 'README.md': 'The set is the same.' });
    expect((await held()).id).toBe(six.id);

    await push(without(items(7)));
    const seven = await held();
    await approve(six.id);
    await cluster.requestSync(track);
    expect(await held()).toEqual({ ...seven, count: 7 });
    await expectSurvivors(before);

    await approve(seven.id);
    await cluster.waitReady(track);
    expect(await names()).toEqual(['item-07']);
    await cluster.waitReady(track, await push(filesOf(items(8))));
    await push(without(items(7)));
    expect((await held()).id).not.toBe(seven.id);
    expect(await names()).toHaveLength(8);
  });
});

describe.concurrent('the other policies', () => {
  test('Never keeps what Git dropped, and says so', async () => {
    const { track, push, before, expectSurvivors } = await synced(items(2), { prune: 'Never' });
    const live = await cluster.waitReady(track, await push(without(items(1))));
    expect(conditionOf(live, 'Ready').message).toContain('Keeping 1 object');
    await expectSurvivors(before);
  });
});

describe.concurrent('prune: disabled', () => {
  const inGit = configMap({ name: 'in-git', annotations: DISABLED });
  const objects = [inGit, configMap('by-hand'), configMap('later'), configMap('ordinary')];

  test.for(['prune', 'Background', 'Foreground'])('leaves no reference, and survives: %s', async (how) => {
    const { track, named, get, push, before, names, uids, expectSurvivors } = await synced([
      ...objects,
      service('s'),
    ]);
    await cluster.client.patch(named('ConfigMap', 'by-hand'), { metadata: { annotations: DISABLED } });
    await cluster.waitReady(
      track,
      await push(filesOf([configMap({ name: 'later', annotations: DISABLED })])),
    );
    const { ordinary, ...kept } = before;
    for (const name of Object.keys(kept))
      await eventually(async () => expect(ownerUids(await get('ConfigMap', name))).toEqual([]));

    if (how === 'prune') await cluster.waitReady(track, await push(without(objects)));
    else await cluster.client.delete(track, { propagationPolicy: how });
    await eventually(async () => !Object.values(await uids()).includes(ordinary));
    const left = how === 'prune' ? ['service-s'] : [];
    await eventually(async () => expect(Object.keys(await uids('GitTrackObject'))).toEqual(left));
    await expectSurvivors(kept);
    expect(await names()).toEqual(['by-hand', 'in-git', 'later']);
  });
});

describe.concurrent('a deletion stays in the status until it is done', () => {
  test('when it is stuck on a finalizer', async () => {
    const { track, named, push, waitReason, names } = await synced(items(2));
    const stuck = named('ConfigMap', 'item-00');
    await cluster.client.patch(stuck, { metadata: { finalizers: ['example.com/hold'] } });
    const revision = await push(without(items(1)));
    await waitReason('DeletionPending', /item-00.*example\.com\/hold/);
    await cluster.client.patch(stuck, { metadata: { finalizers: null } });
    await cluster.waitReady(track, revision);
    expect(await names()).toEqual(['item-01']);
  });

  test.for([
    ['gittrackobjects', 'ErrorDeletingChildren', /item-00.*deletes are frozen/],
    ['configmaps', 'DeletionPending', /item-00.*the garbage collector has not deleted/],
  ])('when the delete of %s is refused', async ([plural, reason, message]) => {
    const { track, namespace, push, waitReason, names } = await synced(items(2));
    const path =
      plural === 'configmaps'
        ? `/api/v1/namespaces/${namespace}/configmaps/item-01`
        : `/apis/faros.pusher.com/v1alpha1/namespaces/${namespace}/gittrackobjects/configmap-item-01`;
    const allow = await refuse(cluster, namespace, {
      rule: { operations: ['DELETE'], resources: [plural] },
      message: 'deletes are frozen',
      probe: () => cluster.client.request('DELETE', path, { body: { dryRun: ['All'] } }),
    });
    const revision = await push(without(items(1)));
    await waitReason(reason, message);
    await allow();
    await cluster.sync(track, revision);
    expect(await names()).toEqual(['item-01']);
  });
});

describe.concurrent('doubt never prunes, even with Always', () => {
  const always = { prune: 'Always' };

  test('a file that does not parse', async () => {
    const { track, push, blocked, before, expectSurvivors, names } = await synced(items(2), always);
    await push({ 'configmap-item-00.yaml': 'key: [unclosed' });
    await blocked(/files have errors/);
    await expectSurvivors(before);
    await cluster.waitReady(track, await push(without(items(1))));
    expect(await names()).toEqual(['item-01']);
  });

  test('a failed fetch, though the last commit dropped the object and it is approved', async () => {
    const { track, repository, push, held, approve, blocked, before, expectSurvivors, names } = await synced(
      items(1),
    );
    await push(without(items(1)));
    const { id } = await held();
    repository.auth = 'user:password';
    await cluster.requestSync(track);
    await blocked(/cannot be fetched/);
    await approve(id);
    await cluster.requestSync(track);
    await blocked(/cannot be fetched/);
    await expectSurvivors(before);
    repository.auth = undefined;
    await cluster.sync(track);
    expect(await names()).toEqual([]);
  });

  test('a reference that does not exist', async () => {
    const { track, before, expectSurvivors } = await synced(items(2), always);
    await cluster.client.patch(track, { spec: { reference: 'typo' } });
    await cluster.waitCondition(track, 'FilesFetched', { reason: 'ErrorFetchingFiles' });
    await expectSurvivors(before);
  });
});

describe('across a restart', () => {
  async function ownController(name: string) {
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    const own = await cluster.startController({ args: [`--shard=${name}`], kubeconfig: proxy.kubeconfig });
    return { own, proxy, labels: shard(name) };
  }

  test('a hold keeps its id, and an approved prune is finished', async () => {
    const { own, proxy, labels } = await ownController('approved');
    const { track, push, held, approve, names } = await synced(items(8), { labels });
    await push(without(items(8)));
    const { id } = await held();
    await own.restart();
    await cluster.requestSync(track);
    expect((await held()).id).toBe(id);

    proxy.intercept = ({ request, forward }) =>
      request.verb === 'delete' && request.name !== 'configmap-item-00' ? undefined : forward();
    await approve(id);
    await eventually(async () => (await names()).length === 7);
    await own.kill();
    proxy.intercept = undefined;
    await own.start();
    await cluster.waitReady(track);
    expect(await names()).toEqual([]);
  });

  test('a cache that is not filled prunes nothing, and neither does a flag that ignores the kind', async () => {
    const { own, proxy, labels } = await ownController('ignoring');
    const { track, push, before, expectSurvivors, uids } = await synced([...items(2), service('s')], {
      labels,
      prune: 'Always',
    });
    await own.kill();
    const revision = await push(without([...items(1), service('s')]));
    const held = [];
    proxy.intercept = ({ request, forward }) =>
      request.verb === 'list' && request.resource === 'gittrackobjects' ? held.push(forward) : forward();
    const { length } = proxy.requests;
    await own.start({ args: ['--shard=ignoring', '--ignore-resource=configmaps/v1'], ready: false });
    const since = () => proxy.requests.slice(length);
    await eventually(() => held.length > 0 && since().some(({ verb }) => verb === 'watch'));
    await expectSurvivors(before);
    expect(since().filter(({ isWrite }) => isWrite)).toEqual([]);

    proxy.intercept = undefined;
    await Promise.all(held.map((forward) => forward()));
    await cluster.waitReady(track, revision);
    expect(await uids('Service')).toEqual({});
    await expectSurvivors(before);
  });

  test('failed discovery prunes nothing', async () => {
    const kind = 'example.org/v1/Gadget';
    await cluster.client.create(crd('Gadget', { group: 'example.org' }));
    await eventually(() => cluster.client.list(ref(kind)));
    const { own, proxy, labels } = await ownController('discovery');
    const gadgets = [manifest(kind, 'a'), manifest(kind, 'b')];
    const { push, blocked, uids, expectSurvivors } = await synced([...gadgets, ...items(1)], {
      labels,
      prune: 'Always',
    });
    const before = await uids(kind);
    await own.kill();
    // What the server says of an aggregated API that is down.
    const stale = { metadata: { name: 'example.org' }, versions: [{ version: 'v1', freshness: 'Stale' }] };
    proxy.intercept = ({ request, forward, response }) =>
      /^\/apis(\?|$)/.test(request.url)
        ? response
            .setHeader('content-type', 'application/json')
            .end(JSON.stringify({ items: [faros, stale] }))
        : forward();
    const resources = ['GitTrack', 'ClusterGitTrack', 'GitTrackObject', 'ClusterGitTrackObject'].map(
      (name) => ({
        resource: `${name.toLowerCase()}s`,
        responseKind: { kind: name },
        scope: name.startsWith('Cluster') ? 'Cluster' : 'Namespaced',
      }),
    );
    const faros = { metadata: { name: 'faros.pusher.com' }, versions: [{ version: 'v1alpha1', resources }] };
    await own.start();
    await push({});
    await blocked(/unknown kinds/);
    await push(without(gadgets));
    await blocked(/example\.org\/v1 does not answer/);
    await expectSurvivors(before, kind);
  });
});
