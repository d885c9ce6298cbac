import { expect, onTestFinished, test } from 'vitest';
import { KUBERNETES } from '../../../hack/tools/kubernetes-version.ts';
import { admitConfigMaps } from '../../support/admission.ts';
import { latch } from '../../support/latch.ts';
import * as support from '../../support/index.ts';
import {
  Client,
  configMap,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { watchStatuses } from '../../support/status-watch.ts';

const cluster = useCluster();

function clientWith(token) {
  const client = new Client({ server: cluster.server, ca: cluster.ca, token });
  onTestFinished(() => client.close());
  return client;
}

test('the server has the version that GITTRACK_KUBERNETES_VERSION asks for', async () => {
  const { gitVersion } = await cluster.client.request('GET', '/version');
  expect(gitVersion).toMatch(`v1.${KUBERNETES.minor}.`);
});

test('the server accepts what the builders make, through kubectl too', async () => {
  const namespace = await cluster.createNamespace();
  const objects = ['configMap', 'secret', 'deployment', 'job', 'service'].map((kind) => support[kind]('a'));
  await cluster.kubectl(['create', '-n', namespace, '-f', '-'], support.toYaml(...objects));
  for (const { kind } of objects)
    expect(Object.keys(await cluster.uids(ref(kind, namespace)))).toEqual(['a']);

  const widget = manifest('example.com/v1/Widget', { name: 'a', namespace }, { spec: { size: 2n ** 60n } });
  expect(await cluster.client.find(widget)).toBeUndefined();
  await cluster.client.apply(support.crd('Widget'));
  await eventually(() => cluster.client.apply(widget));
  expect(await cluster.client.patchStatus(widget, { ok: true })).toMatchObject({
    ...widget,
    status: { ok: true },
  });
});

test('the collector knows our kinds from the start, and honours the propagation policy', async () => {
  const namespace = await cluster.createNamespace();
  for (const propagationPolicy of ['Orphan', 'Background']) {
    const name = propagationPolicy.toLowerCase();
    const track = await cluster.createTrack({ name, namespace, repository: cluster.git.url });
    const { apiVersion, kind, metadata } = track;
    const ownerReferences = [{ apiVersion, kind, name, uid: metadata.uid }];
    await cluster.client.create(configMap({ name, namespace, ownerReferences }));
    // The collector's cache takes objects in order, so it knows the dependent once it has removed this.
    const absentOwner = [{ ...ownerReferences[0], uid: 'absent' }];
    await cluster.waitGone(
      await cluster.client.create(configMap({ name: 'x', namespace, ownerReferences: absentOwner })),
    );
    await cluster.client.delete(track, { propagationPolicy });
    await cluster.waitGone(track, { timeout: 20_000 });
  }
  await cluster.waitGone(ref('ConfigMap', namespace, 'background'));
  expect(Object.keys(await cluster.uids(ref('ConfigMap', namespace)))).toEqual(['orphan']);
});

test('the audit log tells users, dry runs and impersonation apart, and expectQuiet reads it', async () => {
  const namespace = await cluster.createNamespace();
  const create = (...args) =>
    cluster.kubectl([
      `--kubeconfig=${cluster.controllerKubeconfig}`,
      '-n',
      namespace,
      'create',
      'cm',
      ...args,
    ]);
  const requests = cluster.audit(USERS.controller);
  await cluster.client.create(configMap({ name: 'other', namespace }));
  await create('a', '--dry-run=server');
  await expect(create('b', '--as=nobody')).rejects.toThrow(/forbidden/);
  expect(requests().filter(isWrite)).toMatchObject([
    { verb: 'create', resource: 'configmaps', namespace, name: 'a', code: 201, dryRun: true },
    { code: 403, dryRun: false, user: USERS.controller, impersonatedUser: 'nobody' },
  ]);

  await cluster.expectQuiet({ ms: 50 });
  const writer = setInterval(() => void cluster.client.apply(configMap({ name: 'c', namespace })), 20);
  onTestFinished(() => clearInterval(writer));
  await eventually(() =>
    expect(cluster.expectQuiet({ ms: 100, user: USERS.admin })).rejects.toThrow(/writes/),
  );
});

test('an audit leaves out a request that arrived before its start, and ends after it', async () => {
  const namespace = await cluster.createNamespace();
  const [arrival, release] = [latch(), latch()];
  function hold() {
    arrival.open();
    return release.opened;
  }
  await admitConfigMaps(cluster, namespace, hold, onTestFinished);
  const early = cluster.client.create(configMap({ name: 'early', namespace }));
  await arrival.opened;
  // The log's times count in milliseconds.
  const arrived = Date.now();
  await eventually(() => Date.now() > arrived);

  const requests = cluster.audit(USERS.admin);
  release.open();
  await early;
  await cluster.client.create(configMap({ name: 'late', namespace }));
  const writes = requests().filter(isWrite);
  expect(writes.map(({ name }) => name)).toEqual(['late']);
});

test("a ServiceAccount's token has that account's rights", async () => {
  const namespace = await cluster.createNamespace();
  await cluster.waitFor(ref('ServiceAccount', namespace, 'default'));
  const client = clientWith(await cluster.serviceAccountToken(namespace, 'default'));
  await expect(client.list(ref('Secret', namespace))).rejects.toThrow(
    `403 secrets is forbidden: User "system:serviceaccount:${namespace}:default"`,
  );
});

test('a wait that fails shows the status, and the status watch reports a contradiction', async () => {
  const namespace = await cluster.createNamespace();
  const track = await cluster.createTrack({ namespace, repository: cluster.git.url });
  const conditions = [{ type: 'Ready', status: 'False', reason: 'Broken', message: 'it broke' }];
  const live = await cluster.client.patchStatus(track, { observedGeneration: 1, conditions });
  await cluster.waitCondition(track, 'Ready', { status: 'False', message: /broke/ });
  await expect(cluster.waitReady(track, undefined, { timeout: 0 })).rejects.toThrow(
    /Ready=False Broken it broke/,
  );

  const faultsOf = async (seen) =>
    (await watchStatuses({ watch: (_ref, handler) => handler('MODIFIED', seen) }))();
  expect(await faultsOf(live)).toEqual([]);
  live.metadata.managedFields.push({ manager: 'gittrack', fieldsV1: { 'f:status': {} } });
  expect((await faultsOf(live))[0]).toContain(`GitTrack ${namespace}/app: Reconciling is missing`);
});

test('objects, watches and the collector outlast restarts', async () => {
  const namespace = await cluster.createNamespace();
  const before = await cluster.client.create(configMap({ name: 'before', namespace }));
  const seen = new Set();
  onTestFinished(
    await cluster.client.watch(ref('ConfigMap', namespace), (_type, { metadata }) => seen.add(metadata.name)),
  );
  await cluster.controllerManager.stop();
  await cluster.apiServer.restart();
  await cluster.controllerManager.start();
  await cluster.client.create(configMap({ name: 'after', namespace }));
  await eventually(() => expect([...seen]).toEqual(['before', 'after']));
  expect((await cluster.client.get(before)).metadata.uid).toBe(before.metadata.uid);
});

test('a controller is started, observed, stopped and started again', async () => {
  const controller = await cluster.startController();
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(filesOf([configMap('a')]));
  const track = await cluster.createTrack({ namespace, repository });
  await cluster.waitReady(track);
  await cluster.sync(track, await repository.commit(filesOf([configMap('a', { key: 'new' })])));
  expect((await cluster.client.get(ref('ConfigMap', namespace, 'a'))).data).toEqual({ key: 'new' });
  await cluster.waitUnfenced(track);
  await cluster.expectQuiet({ namespace, ms: 500 });
  expect(controller.errors(namespace)).toEqual([]);
  expect(controller.logs).toContainEqual(expect.objectContaining({ level: 'info' }));
  const labels = { namespace, status: 'inSync' };
  expect(await controller.metrics('faros_gittrack_child_status', labels)).toMatchObject([{ value: 1 }]);

  expect(await controller.stop()).toBe(0);
  await controller.start();
  expect(await controller.kill()).toBe('SIGKILL');
  await expect(controller.start({ args: ['--no-such-flag'] })).rejects.toThrow(/exited[^]*no-such-flag/);
  expect(controller.errors('no-such-flag')).not.toEqual([]);
  expect(await cluster.runGittrack(['--version'])).toMatchObject({ code: 0, stderr: '' });
});
