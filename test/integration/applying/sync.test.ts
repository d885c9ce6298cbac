import { beforeAll, describe, expect, test } from 'vitest';
import {
  conditionOf,
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  secret,
  service,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

async function setUp(files, spec = {}) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(files);
  const track = await cluster.createTrack({ namespace, repository, ...spec });
  const get = (kind, name) => cluster.client.get(ref(kind, namespace, name));
  const names = async (kind) => Object.keys(await cluster.uids(ref(kind, namespace))).sort();
  const events = async () =>
    (await cluster.client.list(ref('Event', namespace))).map(
      ({ reason, message }) => `${reason}: ${message}`,
    );
  return { namespace, repository, track, get, names, events };
}

describe.concurrent('a GitTrack', () => {
  test('creates an owned child and resource for each manifest, in three writes each, and goes quiet', async () => {
    const requests = cluster.audit(USERS.controller);
    const { namespace, repository, track, get, names } = await setUp(
      filesOf([configMap('a'), deployment('web'), service('web'), secret('key')]),
    );
    const { status, metadata } = await cluster.waitReady(track, await repository.git('rev-parse', 'HEAD'));

    expect(status).toMatchObject({
      objectsDiscovered: 4,
      objectsApplied: 4,
      objectsIgnored: 0,
      objectsInSync: 4,
    });
    expect(await names('GitTrackObject')).toEqual([
      'configmap-a',
      'deployment-web',
      'secret-key',
      'service-web',
    ]);
    const child = await get('GitTrackObject', 'deployment-web');
    expect(child.metadata.ownerReferences).toMatchObject([{ uid: metadata.uid, controller: true }]);
    expect((await get('Deployment', 'web')).metadata.ownerReferences).toMatchObject([
      { uid: child.metadata.uid, controller: true },
    ]);
    await cluster.waitUnfenced(track);
    await cluster.expectQuiet({ namespace });
    const perObject = requests().filter(
      (entry) => entry.namespace === namespace && !['gittracks', 'events'].includes(entry.resource),
    );
    expect(perObject.filter(isWrite)).toHaveLength(12);
    expect(perObject).toHaveLength(12);
    expect(controller.errors(namespace)).toEqual([]);
  });

  test('touches only the changed object, and logs one line for it', async () => {
    const { namespace, repository, track, get, events } = await setUp(
      filesOf(['a', 'b', 'c'].map((name) => configMap(name))),
    );
    await cluster.waitReady(track);
    await cluster.waitUnfenced(track);
    const requests = cluster.audit(USERS.controller);
    const revision = await repository.commit(filesOf([configMap('b', { key: 'new' })]), 'Change b');
    const { status } = await cluster.sync(track, revision);

    expect((await get('ConfigMap', 'b')).data).toEqual({ key: 'new' });
    expect(status.history[0]).toMatchObject({ revision, subject: 'Change b' });
    await eventually(async () =>
      expect(await events()).toContain(`UpdateSuccessful: Revision ${revision.slice(0, 7)}: 1 updated`),
    );
    const sent = requests().filter((entry) => entry.namespace === namespace);
    expect(sent.length).toBeLessThanOrEqual(10);
    expect(sent.filter(({ name }) => /^(configmap-)?[ac]$/.test(name ?? ''))).toEqual([]);
    expect(
      controller.logs.filter(
        (entry) => entry.object === `ConfigMap ${namespace}/b` && entry.revision === revision,
      ),
    ).toMatchObject([
      { level: 'info', track: `${namespace}/app`, action: 'update', duration: expect.any(Number) },
    ]);
  });

  test('polls at its interval, and a poll with nothing new only lists refs', async () => {
    const { repository, track } = await setUp(filesOf([configMap('a')]), { interval: '1s' });
    await cluster.waitReady(track, await repository.commit(filesOf([configMap('b')])));
    const ours = () => cluster.git.requests.filter(({ url }) => repository.url.endsWith(url.split('/')[1]));
    const before = ours().length;
    await eventually(() => ours().length >= before + 2);
    expect(
      ours()
        .slice(before)
        .map(({ method }) => method),
    ).not.toContain('POST');
    await cluster.client.patch(track, { spec: { suspend: true } });
  });

  test('prunes what Git dropped, and survives a force-push', async () => {
    const { namespace, repository, track, names } = await setUp(filesOf([configMap('a')]));
    await cluster.sync(track, await repository.commit(filesOf([configMap('b')])));
    await repository.git('reset', '--hard', 'HEAD~1');
    await cluster.sync(track, await repository.commit(filesOf([configMap('c')])));
    expect(await names('ConfigMap')).toEqual(['a', 'c']);
    expect(await names('GitTrackObject')).toEqual(['configmap-a', 'configmap-c']);
    expect(controller.errors(namespace)).toEqual([]);
  });

  test('reads only subPath, and lists a file that is no manifest without calling it an error', async () => {
    const files = {
      ...filesOf([configMap('outside')]),
      ...filesOf([configMap('hidden')], 'app/.github'),
      'app/many.yml': toYaml(configMap('a'), configMap('b')),
      'app/deep/list.json': JSON.stringify({ apiVersion: 'v1', kind: 'List', items: [configMap('c')] }),
      'app/package.json': '{"name": "x"}',
    };
    const { track, names } = await setUp(files, { subPath: '/app/' });
    const { status } = await cluster.waitReady(track);
    expect(await names('ConfigMap')).toEqual(['a', 'b', 'c']);
    expect(Object.keys(status.ignoredFiles)).toEqual(['app/package.json']);
  });

  test('names a half manifest by file and line, and both files of an object declared twice, and applies the rest', async () => {
    const { track, names, events } = await setUp({
      'good.yaml': toYaml(configMap('good')),
      'half.yaml': '# a comment\n---\nkind: ConfigMap\nmetadata: {name: half}\n',
      'one.yaml': toYaml(configMap('twice')),
      'two.yaml': toYaml(configMap('twice')),
    });
    const live = await cluster.waitCondition(track, 'Stalled', {
      status: 'True',
      reason: 'ErrorParsingFiles',
    });
    expect(conditionOf(live, 'Ready').message).toMatch(
      /half\.yaml:3: apiVersion is missing.*two\.yaml:1.*one\.yaml:1/,
    );
    expect(await names('ConfigMap')).toEqual(['good']);
    await eventually(async () => expect((await events()).join()).toContain('UnmarshalFailed'));
  });

  test('ignores other namespaces and the cluster scope, and says so in three places', async () => {
    const { track, events } = await setUp(
      filesOf([
        configMap('a'),
        configMap({ name: 'far', namespace: 'default' }),
        manifest('ClusterRole', 'wide'),
      ]),
    );
    const live = await cluster.waitReady(track);
    expect(Object.keys(live.status.ignoredFiles).sort()).toEqual([
      'clusterrole-wide',
      'default/configmap-far',
    ]);
    expect(live.status).toMatchObject({ objectsDiscovered: 3, objectsApplied: 1, objectsIgnored: 2 });
    expect(conditionOf(live, 'Ready').message).toMatch(
      /Ignoring 2 objects.*ClusterRole wide.*ConfigMap default\/far/,
    );
    await eventually(async () =>
      expect((await events()).join()).toContain('ObjectsIgnored: Ignoring 2 objects'),
    );
    expect(await cluster.client.find(ref('ConfigMap', 'default', 'far'))).toBeUndefined();
    expect(await cluster.client.find(ref('ClusterRole', undefined, 'wide'))).toBeUndefined();
  });

  test('keeps its status small however many objects fail, logs each failure once, and applies the good one', async () => {
    const bad = Array.from({ length: 70 }, (_, index) =>
      service(`bad-${index}`, { ports: [{ port: 99999 }] }),
    );
    const unknown = Array.from({ length: 200 }, (_, index) =>
      manifest('nowhere.example/v1/Thing', `thing-${index}`),
    );
    const { namespace, track, get } = await setUp(filesOf([...bad, ...unknown, configMap('good')]));
    const live = await cluster.waitCondition(track, 'Stalled', {
      status: 'True',
      message: /70 objects not in sync/,
    });
    expect(conditionOf(live, 'Ready').message).toMatch(
      /unknown kind Thing.*Service .*must be between 1 and 65535/,
    );
    expect(JSON.stringify(live.status).length).toBeLessThan(20_000);
    await get('ConfigMap', 'good');
    const retried = cluster.audit(USERS.controller);
    await eventually(() =>
      retried().some((entry) => entry.namespace === namespace && entry.name === 'bad-0'),
    );
    expect(controller.errors(`${namespace}/bad-0"`)).toHaveLength(1);
  });

  test("is not Ready on a child's answer about an older spec", async () => {
    const { repository, track } = await setUp(filesOf([service('web')]));
    await cluster.waitReady(track);
    const seen = [];
    const stop = await cluster.client.watch(ref('GitTrack', track.metadata.namespace), (_, live) =>
      seen.push(live),
    );
    const revision = await repository.commit(filesOf([service('web', { ports: [{ port: 99999 }] })]));
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Stalled', { status: 'True' });
    const ofRevision = () => seen.filter(({ status }) => status.revision === revision);
    await eventually(() => ofRevision().length > 0);
    stop();
    expect(ofRevision().map((live) => conditionOf(live, 'Ready').status)).not.toContain('True');
  });

  test('while suspended fetches, prunes and reverts nothing, and catches up when resumed', async () => {
    const { namespace, repository, track, get, names } = await setUp(
      filesOf([configMap('a'), configMap('b')]),
      { interval: '1s' },
    );
    await cluster.waitReady(track);
    await cluster.waitUnfenced(track);
    await cluster.client.patch(track, { spec: { suspend: true } });
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    const revision = await repository.commit({ 'configmap-b.yaml': null });
    const fetches = () =>
      cluster.git.requests.filter(({ url }) => repository.url.endsWith(url.split('/')[1])).length;
    const before = fetches();
    await cluster.client.patch(ref('ConfigMap', namespace, 'a'), { data: { key: 'edited' } });
    await cluster.expectQuiet({ namespace, ms: 2500 });
    expect(fetches()).toBe(before);

    await cluster.client.patch(track, { spec: { suspend: false } });
    await cluster.waitReady(track, revision);
    expect(await names('ConfigMap')).toEqual(['a']);
    await eventually(async () => expect((await get('ConfigMap', 'a')).data).toEqual({ key: 'value' }));
    await cluster.client.patch(track, { spec: { suspend: true } });
  });

  test('restores a child that was edited or deleted by hand', async () => {
    const { track, get } = await setUp(filesOf([configMap('a')]));
    await cluster.waitReady(track);
    const [child, resource] = [await get('GitTrackObject', 'configmap-a'), await get('ConfigMap', 'a')];
    await cluster.client.patch(child, { spec: { data: btoa(JSON.stringify(configMap('other'))) } });
    await eventually(async () =>
      expect((await get('GitTrackObject', 'configmap-a')).spec).toEqual(child.spec),
    );
    expect((await get('ConfigMap', 'a')).metadata.uid).toBe(resource.metadata.uid);

    await cluster.client.delete(child);
    await eventually(async () => {
      const { uid } = (await get('GitTrackObject', 'configmap-a')).metadata;
      expect(uid).not.toBe(child.metadata.uid);
      expect((await get('ConfigMap', 'a')).metadata.ownerReferences).toMatchObject([{ uid }]);
    });
  });
});

describe.concurrent('a ClusterGitTrack', () => {
  test('brings up a Namespace, a CRD and its objects from one commit, with no error', async () => {
    const objects = [
      manifest('fresh.example/v1/Gadget', 'g', { spec: { size: 1 } }),
      configMap('plain'),
      crd('Gadget', { group: 'fresh.example' }),
      manifest('Namespace', 'fresh'),
    ];
    const repository = await cluster.createRepository(filesOf(objects));
    await cluster.waitReady(
      await cluster.createTrack({ name: 'fresh', repository, defaultNamespace: 'fresh' }),
    );
    expect((await cluster.client.get(ref('fresh.example/v1/Gadget', 'fresh', 'g'))).spec).toEqual({
      size: 1,
    });
    await cluster.client.get(ref('ConfigMap', 'fresh', 'plain'));
    expect(controller.errors('cluster/fresh')).toEqual([]);
  });
});

describe.concurrent('the CRDs', () => {
  test.each([
    [{ interval: '500ms' }, /at least 1s/],
    [{ interval: 'soon' }, /at least 1s/],
    [{ prune: 'Sometimes' }, /Guarded/],
    [{ reference: '' }, /spec.reference/],
    [{ deployKey: { secretName: 'a' } }, /both secretName and key/],
    [{ deployKey: { secretName: 'a', key: 'b' } }, /secretNamespace is required/],
    [{ serviceAccountName: 'a' }, /serviceAccountNamespace/],
  ])('refuse %j', async (spec, message) => {
    await expect(
      cluster.createTrack({ name: 'bad', repository: 'https://example.invalid/r', suspend: true, ...spec }),
    ).rejects.toThrow(message);
  });

  test('give kubectl short names, columns, descriptions and a Ready to wait for', async () => {
    const { namespace } = await setUp(filesOf([configMap('a')]));
    await cluster.kubectl(['wait', '-n', namespace, 'gt/app', '--for=condition=Ready', '--timeout=60s']);
    expect(await cluster.kubectl(['get', '-n', namespace, 'gt'])).toMatch(
      /READY +REVISION.*\napp +main +True +[0-9a-f]{40} +1 +1 +0 +1/,
    );
    expect(await cluster.kubectl(['get', '-n', namespace, 'gto'])).toMatch(/IN SYNC.*\nconfigmap-a +True/);
    expect(await cluster.kubectl(['explain', 'gittrack.spec.interval'])).toContain('How often Git is polled');
  });
});
