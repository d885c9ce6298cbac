// One installation's life, with the real helm: from `gittrack install` to the chart, and on to a track of its own.
import { createHmac } from 'node:crypto';
import { cpSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { output } from '../../../hack/processes/processes.ts';
import { filesUnder } from '../../support/charts.ts';
import { expectGrafanaToShow } from '../../support/grafana.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  manifest,
  ref,
  reservePort,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { startReceiver } from '../../support/receivers.ts';

const cluster = useCluster({ crds: 'none' });
const SYSTEM = 'gittrack-system';
const CHART = 'config/chart';
const CONTROLLER = ref('Deployment', SYSTEM, 'gittrack');
const OURS = '--selector=app.kubernetes.io/name=gittrack';
const PARTS =
  'deployments,poddisruptionbudgets,services,serviceaccounts,configmaps,clusterroles,clusterrolebindings,servicemonitors,prometheusrules';
const POLICIES = 'validatingadmissionpolicies,validatingadmissionpolicybindings';
const MANUAL = readFileSync('docs/start/installation.md', 'utf8');
const TAKE_OVER = ['install', 'gittrack', CHART, .../`(--take-ownership.*?)`/s.exec(MANUAL)[1].split(/\s+/)];
const EVERYTHING_ON = [
  '--set=serviceMonitor.enabled=true,alerts.enabled=true,grafanaDashboard.enabled=true',
  '--set=shards.blue.replicas=1,pushEvents.secretName=hook',
];

const withNewField = (crds: string) => crds.replace(/^( +)subPath:/gm, '$1novelty: { type: string }\n$&');
const trackCrd = () => cluster.kubectl(['get', 'crd', 'gittracks.faros.pusher.com', '--output=json']);
const helm = (...args: string[]) =>
  output('helm', [...args, `--namespace=${SYSTEM}`], {
    env: { PATH: process.env.PATH, HOME: cluster.dir, KUBECONFIG: cluster.kubeconfig },
  });
const containerOf = (object) => object.spec.template.spec.containers[0];

async function uidsOf(...args: string[]) {
  const { items } = JSON.parse(await cluster.kubectl(['get', '--all-namespaces', '--output=json', ...args]));
  return Object.fromEntries(
    items.map(({ kind, metadata }) => [
      `${kind}/${metadata.name}`,
      metadata.deletionTimestamp ?? metadata.uid,
    ]),
  );
}

/** What must outlast everything. */
const essentials = async () => ({
  ...(await uidsOf('crds,namespaces')),
  ...(await uidsOf(POLICIES, OURS)),
  ...(await uidsOf('gittracks,gittrackobjects,deployments', '--field-selector=metadata.namespace=shop')),
});

async function startAsPod(args: string[] = []) {
  const token = await cluster.serviceAccountToken(SYSTEM, 'gittrack');
  return cluster.startController({ args, kubeconfig: cluster.writeKubeconfig({ token }) });
}

beforeAll(async () => {
  for (const kind of ['ServiceMonitor', 'PrometheusRule'])
    await cluster.client.create(crd(kind, { group: 'monitoring.coreos.com' }));
  expect((await cluster.runGittrack(['install', '--image=example.com/gittrack:1'])).code).toBe(0);
  await cluster.client.create(manifest('Namespace', 'shop'));
});

test("the controller's role has the verbs that Rancher's webhook asks for", async () => {
  for (const [verb, resource] of [
    ['updatepsa', 'projects'],
    ['manage-namespaces', 'projects'],
    ['escalate', 'globalroles'],
  ]) {
    const user = `system:serviceaccount:${SYSTEM}:gittrack`;
    const spec = { user, resourceAttributes: { group: 'management.cattle.io', resource, verb } };
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    await eventually(
      async () => (await cluster.client.request('POST', path, { body: { spec } })).status.allowed,
    );
  }
});

test("each query of the Grafana dashboard finds something in a controller's metrics", async () => {
  const [port, hook, namespace] = [await reservePort(), await startReceiver(), 'shop'];
  const tokenFile = path.join(cluster.dir, 'token');
  writeFileSync(tokenFile, 'a-token-that-is-long-enough');
  const address = `127.0.0.1:${port.number}`;
  const controller = await startAsPod([
    `--webhook-bind-address=${address}`,
    `--webhook-secret-file=${tokenFile}`,
  ]);
  await cluster.client.create(secret({ name: 'hook', namespace }, { url: hook.url, token: 'token' }));
  const repository = await cluster.createRepository(filesOf([deployment('web'), configMap('a')]));
  const track = await cluster.createTrack({ namespace, repository });
  await cluster.waitReady(track);
  await cluster.sync(track, await repository.commit(filesOf([configMap('a', { key: 'new' })])));
  await cluster.client.delete(ref('ConfigMap', namespace, 'a'));
  await cluster.createTrack({
    namespace,
    name: 'broken',
    repository: await cluster.createRepository(filesOf([{ ...configMap('b'), unknown: true }])),
    notify: [{ type: 'Webhook', secretName: 'hook' }],
  });
  const body = JSON.stringify({ repository: repository.url });
  const signature = createHmac('sha256', readFileSync(tokenFile)).update(body).digest('hex');
  await fetch(`http://${address}`, {
    method: 'POST',
    body,
    headers: { 'X-Signature': `sha256=${signature}` },
  });

  await eventually(async () =>
    expect(await controller.metrics('gittrack_notifications_total')).not.toEqual([]),
  );
  await eventually(async () => expectGrafanaToShow(await controller.metrics(), cluster.dir));
  port.release();
});

test('helm takes over what `gittrack install` made, and loses no flag', async () => {
  const flag = '--default-service-account=deployer';
  await cluster.client.patch(CONTROLLER, [
    { op: 'add', path: '/spec/template/spec/containers/0/args/-', value: flag },
  ]);
  const before = { ...(await essentials()), ...(await uidsOf(PARTS, OURS)) };
  const takeOver = [...TAKE_OVER, '--set-string=image.tag=1'];
  await expect(helm(...takeOver)).rejects.toThrow(
    /runs with --default-service-account, which the values lack/,
  );

  await helm(...takeOver, `--set=flags.${flag.slice(2)}`);
  expect({ ...(await essentials()), ...(await uidsOf(PARTS, OURS)) }).toEqual(before);
  expect(containerOf(await cluster.client.get(CONTROLLER))).toMatchObject({
    image: 'gittrack:1',
    args: ['controller', '--leader-election', flag],
  });
  expect(await cluster.runGittrack(['install'])).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('the Helm release gittrack-system/gittrack manages'),
  });
});

test('`helm upgrade` upgrades the CRDs too, and the server accepts all that values add', async () => {
  const next = mkdtempSync(path.join(cluster.dir, 'chart-'));
  cpSync(CHART, next, { recursive: true });
  const crds = path.join(next, 'files/crds/crds.yaml');
  writeFileSync(crds, withNewField(readFileSync(crds, 'utf8')));
  await helm('upgrade', 'gittrack', next, ...EVERYTHING_ON);
  expect(await trackCrd()).toContain('"novelty"');
  expect(Object.keys(await uidsOf(PARTS, OURS))).toEqual(
    expect.arrayContaining([
      'Deployment/gittrack-blue',
      'ServiceMonitor/gittrack',
      'PrometheusRule/gittrack',
    ]),
  );
});

test('`helm uninstall` leaves the CRDs, policies, namespace, tracks and workloads for the next release', async () => {
  const before = await essentials();
  expect(Object.keys(before)).toEqual(
    expect.arrayContaining([
      'Deployment/web',
      'GitTrack/broken',
      'ValidatingAdmissionPolicy/gittrack-account',
    ]),
  );
  await helm('uninstall', 'gittrack');
  await eventually(async () => expect(await uidsOf(PARTS, OURS)).toEqual({}));
  expect(await essentials()).toEqual(before);
  await helm(...TAKE_OVER, '--set=flags.cluster-name=test');
  expect(await essentials()).toEqual(before);
});

test('a track of its own takes over and upgrades it, and deletes no part of it', async () => {
  const controller = await startAsPod();
  const everything = async () => ({ ...(await essentials()), ...(await uidsOf(PARTS, OURS)) });
  const before = await everything();
  await cluster.kubectl(['delete', 'secret', '--selector=owner=helm,name=gittrack', '-n', SYSTEM]);
  const repository = await cluster.createRepository(filesUnder(CHART));
  const spec = { subPath: CHART, defaultNamespace: SYSTEM, prune: 'Always' };
  const track = await cluster.createTrack({ name: 'gittrack', repository, ...spec });
  await cluster.waitCondition(track, 'Ready', { status: 'False', message: /runs with --cluster-name/ });
  const values = { flags: { 'cluster-name': 'test' }, grafanaDashboard: { enabled: true } };
  await cluster.client.patch(track, { spec: { helm: { values } } });
  await cluster.waitReady(track);
  const optional = await cluster.client.get(ref('ConfigMap', SYSTEM, 'gittrack-grafana-dashboard'));

  const [crds, valuesFile] = [`${CHART}/files/crds/crds.yaml`, `${CHART}/values.yaml`];
  const upgrade = {
    [crds]: withNewField(readFileSync(crds, 'utf8')),
    [valuesFile]: readFileSync(valuesFile, 'utf8').replace('tag: local', 'tag: next'),
  };
  await cluster.sync(track, await repository.commit(upgrade));
  expect(await trackCrd()).toContain('"novelty"');
  expect(containerOf(await cluster.client.get(CONTROLLER)).image).toBe('gittrack:next');
  expect(await controller.metrics('gittrack_drift_reverts_total', { name: 'gittrack' })).toMatchObject([
    { value: 0 },
  ]);
  expect(await cluster.runGittrack(['install'])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('a track manages this installation'),
  });

  const emptied = { [`${CHART}/templates`]: null, [`${CHART}/templates/a.yaml`]: toYaml(configMap('last')) };
  await cluster.sync(track, await repository.commit(emptied));
  await cluster.waitGone(optional);
  expect(await everything()).toEqual(before);

  await repository.git('revert', '--no-edit', 'HEAD');
  await cluster.sync(track, await repository.commit({}));
  await cluster.client.delete(track);
  await cluster.waitGone(optional);
  await eventually(async () => expect(await cluster.client.list(ref('ClusterGitTrackObject'))).toEqual([]));
  expect(await cluster.kubectl(['get', `crds,${PARTS},${POLICIES}`, '-n', SYSTEM, '-o=json'])).not.toContain(
    '"ownerReferences"',
  );
  expect(await everything()).toEqual(before);
});

test('`gittrack uninstall` removes all that the chart can make', async () => {
  await helm(...TAKE_OVER, ...EVERYTHING_ON, '--set=flags.cluster-name=test');
  // The track's label is still there, but Helm has the installation again.
  expect((await cluster.runGittrack(['install'])).stderr).toContain('the Helm release');
  expect(await cluster.runGittrack(['uninstall'])).toMatchObject({ code: 0, stderr: '' });
  expect(await uidsOf(`${PARTS},${POLICIES}`, OURS)).toEqual({});
  await cluster.client.get(ref('Deployment', 'shop', 'web'));
  await helm('uninstall', 'gittrack');
});

test('a new release needs no options, also after an uninstall', async () => {
  await helm('install', 'gittrack', CHART);
  await helm('upgrade', 'gittrack', CHART, ...EVERYTHING_ON);
  await helm('uninstall', 'gittrack');
  await helm('install', 'gittrack', CHART);
  expect(containerOf(await cluster.client.get(CONTROLLER)).args).toEqual(['controller', '--leader-election']);
});
