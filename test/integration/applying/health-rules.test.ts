// The health of custom resources: their first report, and the rules for all tracks.
import { beforeAll, expect, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { createAccount } from '../../support/tenancy.ts';
import { configMap, crd, eventually, manifest, merge, ref, secret, useCluster } from '../../support/index.ts';

const cluster = useCluster();
const RULES = ref('ConfigMap', 'default', 'health-checks');
let controller;
beforeAll(async () => {
  for (const kind of ['Database', 'Queue', 'Silent']) await cluster.client.create(crd(kind));
  controller = await cluster.startController({ args: ['--health-checks=default/health-checks'] });
});

async function healthInTree({ namespace }) {
  const { stdout } = await cluster.runGittrack(['tree', 'app', '-n', namespace, '-o', 'json']);
  return Object.fromEntries(JSON.parse(stdout).resources.map(({ kind, health }) => [kind, health]));
}

test('waits for the first report of a new custom resource, but only once and for a bounded time', async () => {
  const app = await newApp(cluster);
  const objects = (size) =>
    ['Queue', 'Silent'].map((kind) => manifest(`example.com/v1/${kind}`, 'a', { spec: { size } }));
  await app.start(objects(1), { wait: true });
  await app.notReady({ message: /Queue .* has not reported yet.*Silent .* has not reported yet/ });
  expect((await healthInTree(app)).Silent).toEqual({
    state: 'Progressing',
    message: 'its controller has not reported yet',
  });

  const queue = app.ref('example.com/v1/Queue', 'a');
  await cluster.client.patchStatus(queue, { phase: 'Failed', reason: 'NoQuota' });
  await app.notReady({ reason: 'Unhealthy', message: /phase is Failed \(NoQuota\)/ });
  await cluster.client.patchStatus(queue, { phase: 'Running' });
  await app.notReady({ reason: 'WaitingForHealth' });
  const requests = app.audit();
  await app.ready();
  expect(requests().filter(({ resource }) => resource === 'silents')).toEqual([]);

  // A wait that began anew would be stored before the track could be Ready.
  await controller.restart();
  await app.push(objects(2));
  const child = await app.waitFor('GitTrackObject', await childName(app, 'Silent'), {
    status: { observedGeneration: 2 },
  });
  expect(child.status.health.state).toBe('Healthy');
});

const childName = async (app, kind) =>
  (await cluster.client.list(app.ref('GitTrackObject'))).find(({ spec }) => spec.kind === kind).metadata.name;

test("a resource's message does not pass on a value from a Secret", async () => {
  const app = await newApp(cluster);
  await app.create(secret('login', { word: 'swordfish' }));
  await app.start([manifest('example.com/v1/Queue', 'a', { spec: { login: '${word}' } })], {
    wait: true,
    substitute: { from: [{ kind: 'Secret', name: 'login' }] },
  });
  await app.notReady({ message: /has not reported yet/ });
  await cluster.client.patchStatus(app.ref('example.com/v1/Queue', 'a'), {
    phase: 'Failed',
    message: 'swordfish is wrong',
  });
  await app.notReady({ message: /phase is Failed: \(hidden\) is wrong/ });
});

test("follows the cluster's rules as they change, and the command line agrees", async () => {
  expect(JSON.stringify(controller.logs)).toMatch(/default\/health-checks of --health-checks does not exist/);
  const data = {
    'Database.example.com': "current: status.mode.matches('(?i)^primary$')",
    'example.com': 'current: status.depth < 10',
    'databases.example.com': "current: 'true'",
  };
  await cluster.client.create(
    merge(configMap('health-checks', data), { metadata: { namespace: 'default' } }),
  );
  await eventually(() =>
    expect(JSON.stringify(controller.logs)).toMatch(/databases.example.com .* names no kind or group/),
  );
  const app = await newApp(cluster);
  await app.start(
    ['Database', 'Queue'].map((kind) => manifest(`example.com/v1/${kind}`, 'a')),
    { wait: true },
  );
  await app.notReady({ message: /Database .* needs the field status.*Queue .* needs the field status/ });
  await cluster.client.patchStatus(app.ref('example.com/v1/Queue', 'a'), { depth: 1, phase: 'Failed' });
  await cluster.client.patchStatus(app.ref('example.com/v1/Database', 'a'), { mode: 'PRIMARY' });
  await app.ready();
  expect((await healthInTree(app)).Queue.state).toBe('Healthy');

  const invalid =
    /health check Database.example.com in ConfigMap default\/health-checks is not valid: .*"curent"/;
  await cluster.client.patch(RULES, { data: { 'Database.example.com': "curent: 'true'" } });
  await app.notReady({ message: invalid });
  expect(await healthInTree(app)).toMatchObject({
    Database: { state: 'Progressing', message: expect.stringMatching(invalid) },
    Queue: { state: 'Healthy' },
  });
  expect(JSON.stringify(controller.errors())).toMatch(/Database.example.com .* is not valid/);

  await cluster.client.delete(RULES);
  await app.notReady({ reason: 'Unhealthy', message: /Queue .*: phase is Failed/ });
  expect((await healthInTree(app)).Queue.state).toBe('Failed');

  await cluster.client.patch(app.track, {
    spec: { healthChecks: [{ apiVersion: 'example.com/v1', current: 'true' }] },
  });
  await app.ready();
});

test('a controller that may not read the rules does not start', async () => {
  const namespace = await cluster.createNamespace();
  await createAccount(cluster, { namespace, name: 'narrow' }, [
    { apiGroups: ['*'], resources: ['*'], verbs: ['*'] },
  ]);
  const kubeconfig = await cluster.writeKubeconfig({
    token: await cluster.serviceAccountToken(namespace, 'narrow'),
  });
  const args = [`--namespace=${namespace}`, '--health-checks=default/health-checks'];
  const narrow = await cluster.startController({ args, kubeconfig, ready: false });
  expect(await narrow.exited()).toBe(1);
  expect(JSON.stringify(narrow.errors())).toMatch(
    /Cannot read the ConfigMap default\/health-checks of --health-checks/,
  );
});
