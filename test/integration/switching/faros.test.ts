// The interface that Faros users know: fields, conditions, events, hand-written children, flags and modes.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { tether } from '../../../hack/processes/processes.ts';
import {
  conditionOf,
  configMap,
  eventually,
  filesOf,
  isWrite,
  job,
  manifest,
  ref,
  reservePort,
  runGittrack,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { builtProgram, programEnvironment } from '../../support/program.ts';
import { base64, controlledBy, deny, handWritten, waitEvent } from '../../support/tenancy.ts';

const cluster = useCluster();
const STEPS = ['FilesFetched', 'FilesParsed', 'ChildrenUpToDate', 'ChildrenGarbageCollected'];
const reasonsOf = (track) => STEPS.map((type) => conditionOf(track, type).reason);
const answer = (child, expected) => cluster.waitCondition(child, 'ObjectInSync', expected);
const valueOf = async (namespace, name) =>
  (await cluster.client.get(ref('ConfigMap', namespace, name))).data.key;
const withStrategy = (name, strategy) => ({
  name,
  annotations: { 'faros.pusher.com/update-strategy': strategy },
});

async function setUp(files, spec = {}) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(files);
  const track = await cluster.createTrack({ namespace, repository, ...spec });
  const event = (kind, reason) => waitEvent(cluster, namespace, kind, reason);
  const push = async (changes) => {
    await repository.commit(changes);
    await cluster.requestSync(track);
  };
  return { namespace, repository, track, event, push };
}

describe.concurrent("Faros's API", () => {
  beforeAll(async () => {
    const controller = await cluster.startController();
    return () => controller.stop();
  });

  test('a track takes each form of reference, subPath and URL', async () => {
    const repository = await cluster.createRepository({
      'deploy/a.yaml': toYaml(configMap('a', { key: 'tagged' })),
      'deploy/deep/b.yml': toYaml(configMap('b')),
      'deploy/c.json': JSON.stringify(configMap('c')),
      'deploy/d.txt': toYaml(configMap('d')),
      'deploy-not/e.yaml': toYaml(configMap('e')),
    });
    const sha = await repository.git('rev-parse', 'HEAD');
    await repository.git('push', 'origin', 'HEAD:refs/tags/v1.0.0');
    await repository.commit({ 'deploy/a.yaml': toYaml(configMap('a', { key: 'newest' })) });
    const forms = [
      ['newest', { reference: 'main', subPath: 'deploy' }],
      ['newest', { reference: 'refs/remotes/origin/main', subPath: '/deploy' }],
      ['tagged', { reference: 'v1.0.0', subPath: 'deploy/' }],
      ['tagged', { reference: 'refs/tags/v1.0.0', subPath: '/deploy/' }],
      ['tagged', { reference: sha, subPath: 'deploy', repository: repository.url.replace(/\.git$/, '') }],
    ];
    await Promise.all(
      forms.map(async ([value, spec]) => {
        const namespace = await cluster.createNamespace();
        await cluster.waitReady(await cluster.createTrack({ namespace, repository, ...spec }));
        expect(Object.keys(await cluster.uids(ref('ConfigMap', namespace)))).toEqual(['a', 'b', 'c']);
        expect(await valueOf(namespace, 'a')).toBe(value);
      }),
    );
  });

  test("a sync has Faros's reasons, child fields, events and columns", async () => {
    const { namespace, track, event, push } = await setUp(filesOf([configMap('a')]));
    const live = await cluster.waitReady(track);
    expect(reasonsOf(live)).toEqual([
      'GitFetchSuccess',
      'FileParseSuccess',
      'ChildUpdateSuccess',
      'GCSuccess',
    ]);
    const child = await answer(ref('GitTrackObject', namespace, 'configmap-a'), {
      reason: 'ChildAppliedSuccess',
    });
    expect(child.spec).toMatchObject({ kind: 'ConfigMap', name: 'a' });
    expect(JSON.parse(atob(child.spec.data))).toEqual(configMap({ name: 'a', namespace }));
    const columns = async (kind) =>
      (await cluster.kubectl(['get', kind, '-n', namespace, '-o', 'wide'])).split('\n')[0];
    expect(await columns('gittracks')).toMatch(
      /REPOSITORY +REFERENCE .*CHILDREN CREATED +RESOURCES DISCOVERED +RESOURCES IGNORED +CHILDREN IN SYNC +AGE/,
    );
    expect(await columns('gittrackobjects')).toMatch(/IN SYNC +AGE/);
    await event('GitTrack', 'CheckoutSuccessful');
    await event('GitTrack', 'CreateSuccessful');
    await push(filesOf([configMap('a', { key: 'new' })]));
    await event('GitTrack', 'UpdateSuccessful');
  });

  test('a failed fetch is ErrorFetchingFiles, and leaves the later steps StatusUnknown', async () => {
    const { track, event } = await setUp(filesOf([configMap('a')]), { reference: 'absent' });
    const live = await cluster.waitCondition(track, 'FilesFetched', { status: 'False' });
    expect(reasonsOf(live)).toEqual([
      'ErrorFetchingFiles',
      'StatusUnknown',
      'StatusUnknown',
      'StatusUnknown',
    ]);
    await event('GitTrack', 'CheckoutFailed');
  });

  test('the counts and ignoredFiles tell of bad files by path, and of objects by child name', async () => {
    const objects = [configMap('a'), configMap('Invalid_Name'), configMap({ name: 'b', namespace: 'other' })];
    const { track, event } = await setUp({ ...filesOf(objects), 'broken.yaml': 'kind: [' });
    await cluster.waitCondition(track, 'FilesParsed', { status: 'False', reason: 'ErrorParsingFiles' });
    await eventually(async () =>
      expect((await cluster.client.get(track)).status).toMatchObject({
        objectsDiscovered: 3,
        objectsApplied: 2,
        objectsIgnored: 2,
        objectsInSync: 1,
        ignoredFiles: { 'broken.yaml': expect.any(String), 'other/configmap-b': expect.any(String) },
      }),
    );
    await event('GitTrack', 'UnmarshalFailed');
  });

  test('a child that cannot be created, updated or deleted gives the reason and event of each', async () => {
    const { namespace, track, event, push } = await setUp(
      filesOf(['a', 'b', 'c'].map((name) => configMap(name))),
    );
    await cluster.waitReady(track);
    await deny(cluster, namespace, 'request.kind.kind == "GitTrackObject"');
    await push({ ...filesOf([configMap('a', { key: 'new' }), configMap('d')]), 'configmap-b.yaml': null });
    const { status } = await cluster.waitCondition(track, 'ChildrenUpToDate', {
      status: 'False',
      reason: 'ErrorUpdatingChildren',
    });
    // The prune waits for the refused writes.
    const annotations = { 'faros.pusher.com/approve-prune': status.pendingPrune.id };
    await cluster.client.patch(track, { metadata: { annotations } });
    await cluster.waitCondition(track, 'ChildrenGarbageCollected', {
      status: 'False',
      reason: 'ErrorDeletingChildren',
    });
    for (const reason of ['CreateFailed', 'UpdateFailed', 'CleanupFailed']) await event('GitTrack', reason);
  });

  test("a second track that declares another's object gets ControllerMismatch", async () => {
    const { namespace, repository, track, event } = await setUp(filesOf([configMap('a')]));
    await cluster.waitReady(track);
    await cluster.createTrack({ namespace, repository, name: 'second' });
    expect((await event('GitTrack', 'ControllerMismatch')).involvedObject.name).toBe('second');
  });

  test('the update strategies keep their meaning', async () => {
    const objects = (key) => [
      configMap(withStrategy('update', 'update'), { key }),
      configMap(withStrategy('never', 'never'), { key }),
      { ...configMap(withStrategy('recreate', 'recreate'), { key }), immutable: true },
    ];
    const { namespace, repository, track, push } = await setUp(filesOf(objects('1')));
    await cluster.waitReady(track);
    await cluster.sync(track, await repository.commit(filesOf(objects('2'))));
    const values = await Promise.all(['update', 'never', 'recreate'].map((name) => valueOf(namespace, name)));
    expect(values).toEqual(['2', '1', '2']);
    await push(filesOf([configMap(withStrategy('update', 'sometimes'))]));
    await cluster.waitCondition(track, 'Ready', { status: 'False', message: /update, never or recreate/ });
  });

  test.for([
    ['JSON', JSON.stringify],
    ['YAML', toYaml],
  ])('a hand-written child in %s creates, updates, reverts and deletes its resource', async ([, encode]) => {
    const namespace = await cluster.createNamespace();
    const data = (key) => base64(encode(configMap('a', { key })));
    const child = await cluster.client.create(
      handWritten(configMap('a'), { namespace, name: 'any' }, { data: data('1') }),
    );
    await answer(child, { status: 'True' });
    await answer(await cluster.client.patch(child, { spec: { data: data('2') } }), { status: 'True' });
    expect(await valueOf(namespace, 'a')).toBe('2');
    await cluster.client.patch(ref('ConfigMap', namespace, 'a'), { data: { key: 'edited' } });
    await waitEvent(cluster, namespace, 'GitTrackObject', 'UpdateSuccessful');
    expect(await valueOf(namespace, 'a')).toBe('2');
    await cluster.client.delete(child);
    await cluster.waitGone(ref('ConfigMap', namespace, 'a'));
  });

  test('a hand-written cluster child makes a cluster-scoped resource', async () => {
    const role = manifest('ClusterRole', 'by:hand');
    const child = await answer(await cluster.client.create(handWritten(role)), { status: 'True' });
    expect((await cluster.client.get(role)).metadata.ownerReferences).toEqual(controlledBy(child));
  });

  test.for([
    ['ErrorUnmarshallingData', 'UnmarshalFailed', () => [configMap('a'), { data: base64('kind: [') }]],
    ['ErrorGettingChild', 'UpdateFailed', () => [manifest('example.com/v1/Unknown', 'a')]],
    ['ErrorCreatingChild', 'CreateFailed', () => [configMap('a', { 'not a key': '' })]],
    [
      'ErrorUpdatingChild',
      'UpdateFailed',
      async (namespace) => {
        await cluster.client.create({ ...configMap({ namespace, name: 'a' }), immutable: true });
        return [configMap('a', { key: 'new' })];
      },
    ],
    [
      'ErrorAddingOwnerReference',
      'ControllerMismatch',
      async (namespace) => {
        const owner = await cluster.client.create(configMap({ namespace, name: 'owner' }));
        await cluster.client.create(
          configMap({ namespace, name: 'a', ownerReferences: controlledBy(owner) }),
        );
        return [configMap('a')];
      },
    ],
  ])('a child reports %s, with the event %s', async ([reason, eventReason, prepare]) => {
    const namespace = await cluster.createNamespace();
    const [object, spec] = await prepare(namespace);
    await answer(await cluster.client.create(handWritten(object, { namespace }, spec)), {
      status: 'False',
      reason,
    });
    await waitEvent(cluster, namespace, 'GitTrackObject', eventReason);
  });
});

describe("Faros's flags", () => {
  test('start the controller with no subcommand, and each has its effect', async ({ onTestFinished }) => {
    const { namespace, repository, track } = await setUp(filesOf([configMap('a'), job('skipped')]));
    const outsider = await setUp(filesOf([configMap('a')]));
    const port = await reservePort();
    const clones = path.join(cluster.dir, 'clones');
    const args =
      `--kubeconfig ${cluster.controllerKubeconfig} --namespace=${namespace} --gittrack-mode=enabled
      --clustergittrack-mode DISABLED --ignore-resource=jobs.batch/v1,secrets./v1 --ignore-resource cronjobs.batch/v1
      --server-dry-run=false --sync-period=1s --fetch-timeout=1m30s --repository-dir=${clones} --leader-election
      --leader-election-id=faros --leader-election-namespace=${namespace} -v=2
      --metrics-bind-address=127.0.0.1:${port.number} --health-probe-bind-address=0`.split(/\s+/);
    const requests = cluster.audit(USERS.controller);
    const child = tether(spawn(process.execPath, [builtProgram(), ...args], { env: programEnvironment() }));
    let log = '';
    child.stdout.on('data', (chunk) => (log += chunk));
    onTestFinished(async () => {
      if (child.kill()) await once(child, 'close');
      port.release();
    });

    const { status } = await cluster.waitReady(track);
    expect(status.ignoredFiles).toEqual({
      [`${namespace}/job-skipped`]: expect.stringContaining('--ignore-resource'),
    });
    await cluster.sync(track, await repository.commit(filesOf([configMap('a', { key: 'new' })])));
    expect(requests().filter(({ dryRun }) => dryRun)).toEqual([]);
    expect(await cluster.client.list(ref('GitTrackObject', outsider.namespace))).toEqual([]);
    expect((await cluster.client.get(ref('Lease', namespace, 'faros'))).spec.holderIdentity).toBeTruthy();
    expect(readdirSync(clones)).toHaveLength(1);
    expect(log).toContain('"level":"debug"');

    const reconciles = async () => {
      const text = await (await fetch(`http://127.0.0.1:${port.number}/metrics`)).text();
      return Number(/time_seconds_count\{controller="gittrackobject-controller"\} (\d+)/.exec(text)[1]);
    };
    const before = await reconciles();
    await eventually(async () => (await reconciles()) >= before + 3);
  });

  test.for([
    [
      ['--namespace=a', '--clustergittrack-mode=IncludeNamespaced'],
      /^error: --namespace cannot go with [^\n]*\.\n$/,
    ],
    [['--sync-period=5'], /--sync-period.*such as 30s/],
    [['--logtostderr'], /unknown option/],
  ])('%j are refused in a sentence', async ([args, message]) => {
    expect(await runGittrack(args)).toMatchObject({ code: 1, stderr: expect.stringMatching(message) });
  });

  test('--version prints the version, among other flags too', async () => {
    expect(await runGittrack(['--leader-election', '--version'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^\d+\.\d+\.\d+\n$/),
    });
  });
});

test("controllers in different modes never touch or prune each other's children", async () => {
  const namespace = await cluster.createNamespace();
  const role = manifest('ClusterRole', namespace);
  const repository = await cluster.createRepository({
    ...filesOf([configMap('team')], 'team'),
    ...filesOf([configMap('platform'), configMap('dropped'), role], 'platform'),
  });
  const team = await cluster.createTrack({ namespace, repository, subPath: 'team' });
  const platform = await cluster.createTrack({
    repository,
    subPath: 'platform',
    defaultNamespace: namespace,
    prune: 'Always',
  });
  const [teams, clusters] = await Promise.all([
    cluster.startController({ args: [`--namespace=${namespace}`] }),
    cluster.startController({ args: ['--gittrack-mode=Disabled'] }),
  ]);
  await Promise.all([team, platform].map((track) => cluster.waitReady(track)));
  const touched = ({ logs }) =>
    logs.flatMap(({ object }) => (object?.includes(namespace) ? object : [])).sort();
  expect(touched(teams)).toEqual([`ConfigMap ${namespace}/team`]);
  expect(touched(clusters)).not.toContain(`ConfigMap ${namespace}/team`);

  // From here on, no controller has the ClusterGitTrack's namespaced children in its scope.
  await clusters.stop();
  const requests = cluster.audit(USERS.controller);
  await cluster.client.patch(ref('ConfigMap', namespace, 'platform'), { data: { key: 'edited' } });
  await clusters.start({ args: ['--gittrack-mode=Disabled', '--clustergittrack-mode=ExcludeNamespaced'] });
  const { status } = await cluster.sync(
    platform,
    await repository.commit({ 'platform/configmap-dropped.yaml': null }),
  );
  expect(status.ignoredFiles).toEqual({
    [`${namespace}/configmap-platform`]: expect.stringContaining('ExcludeNamespaced'),
  });
  await cluster.client.delete(role);
  await cluster.waitFor(role);
  await cluster.client.delete(ref('ConfigMap', namespace, 'team'));
  await cluster.waitFor(ref('ConfigMap', namespace, 'team'));
  expect(
    requests().filter(
      (entry) => isWrite(entry) && /^(configmap-)?(platform|dropped)$/.test(entry.name ?? ''),
    ),
  ).toEqual([]);
  expect(Object.keys(await cluster.uids(ref('ConfigMap', namespace)))).toEqual([
    'dropped',
    'platform',
    'team',
  ]);
});
