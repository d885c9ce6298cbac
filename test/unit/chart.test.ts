// What the real helm prints for the chart. test/integration/operating/chart.test.ts installs it.
import { readFileSync } from 'node:fs';
import { load, loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { VERSION } from '../../cmd/program.ts';
import { protectionIn } from '../../controllers/engine/model/lifetime/protection.ts';
import { output } from '../../hack/processes/processes.ts';

const CHART = 'config/chart';

const byName = (yaml: string) =>
  Object.fromEntries(
    loadAll(yaml)
      .filter(Boolean)
      .map((object) => [`${object.kind}/${object.metadata.name}`, object]),
  );
const printed = async (values = {}, namespace = 'gittrack-system') =>
  byName(
    await output('helm', ['template', 'any-name', CHART, `--namespace=${namespace}`, '--values=-'], {
      input: JSON.stringify(values),
    }),
  );
const builds = {};
const built = async (overlay: string) =>
  byName(await (builds[overlay] ??= output('kustomize', ['build', `config/${overlay}`])));
const podOf = (deployment) => deployment.spec.template.spec;

test("the chart has the program's version, and passes helm's lint", async () => {
  expect(load(readFileSync(`${CHART}/Chart.yaml`, 'utf8'))).toMatchObject({
    version: VERSION,
    appVersion: VERSION,
  });
  await output('helm', ['lint', '--strict', CHART, '--set=serviceMonitor.enabled=true,alerts.enabled=true']);
});

test('it prints what config has, but for the Namespace, which `helm uninstall` would delete', async () => {
  const { 'Namespace/gittrack-system': namespace, ...expected } = await built('default');
  expect(namespace).toBeDefined();
  expect(await printed()).toEqual(expected);
  expect(await printed({ shards: { blue: {} } })).toEqual({ ...expected, ...(await built('shard')) });
});

test('every part of the installation is protected from a track that manages it', async () => {
  for (const overlay of ['default', 'shard', 'single-namespace']) {
    const unprotected = Object.entries(await built(overlay)).filter(([, object]) => !protectionIn(object));
    expect(unprotected.map(([name]) => name)).toEqual([]);
  }
});

test('in another namespace, nothing names gittrack-system but examples', async () => {
  const objects = Object.values(await printed({ serviceMonitor: { enabled: true } }, '123'));
  const installed = objects.filter(({ kind }) => kind !== 'CustomResourceDefinition');
  expect(JSON.stringify(installed)).not.toContain('gittrack-system');
  expect(new Set(installed.map(({ metadata }) => metadata.namespace))).toEqual(new Set([undefined, '123']));
});

test("values reach each controller, and a shard's own go over them", async () => {
  const volume = { name: 'ca', configMap: { name: 'ca' } };
  const pod = {
    imagePullSecrets: [{ name: 'pull' }],
    tolerations: [{ operator: 'Exists' }],
    affinity: { nodeAffinity: {} },
    priorityClassName: 'high',
  };
  const objects = await printed({
    ...pod,
    image: { repository: 'example.com:5000/gittrack', tag: '1@sha256:ab' },
    flags: { 'ignore-resource': ['jobs.batch/v1', 'secrets/v1'], 'server-dry-run': true, v: 123456789012 },
    shards: {
      blue: { replicas: 0, flags: { 'server-dry-run': false }, resources: { limits: { memory: '4Gi' } } },
      green: {},
    },
    pushEvents: { secretName: 'hook' },
    env: [{ name: 'SSL_CERT_DIR', value: '/ca' }],
    volumes: [volume],
    volumeMounts: [{ name: 'ca', mountPath: '/ca' }],
    podLabels: { team: 'platform', 'app.kubernetes.io/instance': 'other' },
    podAnnotations: { note: 'a: b' },
    serviceAccountAnnotations: { role: 'puller' },
  });
  const argumentsWith = (dryRun: boolean, ...last: string[]) => [
    ...['controller', '--leader-election', '--ignore-resource=jobs.batch/v1', '--ignore-resource=secrets/v1'],
    ...[`--server-dry-run=${dryRun}`, '--v=123456789012', '--webhook-secret-file=/etc/webhook/token'],
    ...['--webhook-bind-address=:9292', ...last],
  ];
  for (const [name, replicas, memory, args] of [
    ['gittrack', 2, '1Gi', argumentsWith(true)],
    ['gittrack-blue', 0, '4Gi', argumentsWith(false, '--shard=blue')],
    ['gittrack-green', 2, '1Gi', argumentsWith(true, '--shard=green')],
  ]) {
    const deployment = objects[`Deployment/${name}`];
    expect(deployment.spec).toMatchObject({
      replicas,
      template: {
        metadata: {
          labels: { ...deployment.spec.selector.matchLabels, team: 'platform' },
          annotations: { note: 'a: b' },
        },
      },
    });
    expect(podOf(deployment)).toMatchObject({
      ...pod,
      volumes: [{ name: 'tmp' }, { name: 'webhook', secret: { secretName: 'hook' } }, volume],
      containers: [
        {
          image: 'example.com:5000/gittrack:1@sha256:ab',
          args,
          env: [{ name: 'SSL_CERT_DIR' }],
          resources: { requests: { memory: '256Mi' }, limits: { memory } },
          volumeMounts: [{ mountPath: '/tmp' }, { mountPath: '/etc/webhook' }, { mountPath: '/ca' }],
        },
      ],
    });
  }
  expect(objects['ServiceAccount/gittrack'].metadata.annotations).toMatchObject({ role: 'puller' });
});

test('monitoring scrapes each controller as a job, with the shipped alerts and dashboard', async () => {
  const on = { enabled: true, labels: { release: 'prometheus' } };
  const objects = await printed({
    shards: { blue: {} },
    serviceMonitor: on,
    alerts: on,
    grafanaDashboard: on,
  });
  const { spec: monitor } = objects['ServiceMonitor/gittrack'];
  expect(monitor.endpoints).toEqual([{ port: 'metrics', honorLabels: true }]);
  for (const suffix of ['', '-blue']) {
    const { metadata, spec } = objects[`Service/gittrack-metrics${suffix}`];
    const controller = objects[`Deployment/gittrack${suffix}`];
    expect(metadata.labels).toMatchObject(monitor.selector.matchLabels);
    expect(spec.selector).toEqual(controller.spec.selector.matchLabels);
    expect(spec.ports).toMatchObject([
      { name: 'metrics', targetPort: podOf(controller).containers[0].ports[0].name },
    ]);
  }
  expect(objects['PrometheusRule/gittrack'].spec).toEqual(
    load(readFileSync('config/prometheus/alerts.yaml', 'utf8')),
  );
  expect(objects['ConfigMap/gittrack-grafana-dashboard']).toMatchObject({
    metadata: { labels: { grafana_dashboard: '1' } },
    data: { 'gittrack.json': readFileSync(`${CHART}/files/grafana-dashboard.json`, 'utf8') },
  });
  for (const name of ['ServiceMonitor/gittrack', 'PrometheusRule/gittrack'])
    expect(objects[name].metadata.labels).toMatchObject(on.labels);
});

describe('it refuses', () => {
  test.for([
    [{ flag: {} }, /additional properties 'flag' not allowed/],
    [{ flags: { 'sync-periode': '1m' } }, /flags.sync-periode is no flag of the controller/],
    [{ flags: { shard: 'blue' } }, /flags.shard is set by the chart: use shards/],
    [{ shards: { blue: { flags: { 'leader-election': false } } } }, /it is always on/],
    [{ shards: { Blue: {} } }, /'Blue' does not match/],
    [{ image: { tag: 1.1 } }, /image\/tag.*want string/],
  ])('%j', ([values, error]) => expect(printed(values)).rejects.toThrow(error));
});

test('the shared dashboard is off by default, and impersonates only the listed names', async () => {
  expect(await printed()).not.toHaveProperty(['Deployment/gittrack-dashboard']);
  const url = 'https://d.example.com';
  await expect(printed({ dashboard: { url } })).rejects.toThrow('dashboard.url needs dashboard.issuer');

  const objects = await printed({
    flags: { 'cluster-name': 'prod' },
    dashboard: {
      url,
      issuer: 'https://id.example.com',
      clientId: 'web',
      users: ['oidc:ada'],
      groups: ['oidc:shop'],
    },
  });
  const argumentsOf = (name: string) => podOf(objects[`Deployment/${name}`]).containers[0].args;
  expect(argumentsOf('gittrack-dashboard')).toEqual(
    expect.arrayContaining([`--external-url=${url}`, '--groups=oidc:shop', '--cluster-name=prod']),
  );
  expect(argumentsOf('gittrack')).toEqual(
    expect.arrayContaining([`--dashboard-url=${url}`, '--preview-bind-address=:8082']),
  );
  expect(
    objects['ClusterRole/gittrack-dashboard'].rules.filter(({ verbs }) => verbs.includes('impersonate')),
  ).toMatchObject([
    { resources: ['users'], resourceNames: ['oidc:ada'] },
    { resources: ['groups'], resourceNames: ['oidc:shop'] },
  ]);
});
