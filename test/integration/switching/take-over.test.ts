// Changes that a plain server-side apply would leave undone, or would fail on for good.
import { writeFileSync, mkdirSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { output } from '../../../hack/processes/processes.ts';
import { annotated, newApp, syncedApp, withStrategy } from '../../support/app.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  manifest,
  merge,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';

const cluster = useCluster();
beforeAll(async () => {
  await cluster.startController();
});

const diff = (app) => cluster.callGittrack(['diff', 'app', '-n', app.namespace]);
const withContainer = (fields, pod = {}) =>
  deployment('web', {
    template: { spec: { containers: [{ name: 'main', image: 'app:1', ...fields }], ...pod } },
  });
const podOf = async (app) => (await app.get('Deployment', 'web')).spec.template.spec;
const DASHBOARD = { fieldManager: 'dashboard' };

describe.concurrent('after a deploy tool', () => {
  test('a value that the chart no longer gets leaves what Helm installed', async () => {
    const app = await newApp(cluster);
    const env =
      '{{ if .Values.message }}[{name: MESSAGE, value: {{ .Values.message }} }]{{ else }}[]{{ end }}';
    const chart = {
      'Chart.yaml': 'apiVersion: v2\nname: web\nversion: 1.0.0\n',
      'templates/web.yaml': toYaml(withContainer({ env: 'ENV' })).replace('ENV', env),
    };
    const folder = path.join(cluster.dir, app.namespace);
    mkdirSync(path.join(folder, 'templates'), { recursive: true });
    for (const [file, text] of Object.entries(chart)) writeFileSync(path.join(folder, file), text);
    await output('helm', ['install', 'app', folder, '-n', app.namespace, '--set', 'message=hello'], {
      env: { PATH: process.env.PATH, HOME: folder, KUBECONFIG: cluster.kubeconfig },
    });
    const installed = await app.get('Deployment', 'web');
    expect(installed.metadata.managedFields).toMatchObject([{ manager: 'helm', operation: 'Apply' }]);

    await app.start(chart, { helm: { values: { message: 'hello' } } });
    await app.ready();
    expect((await app.get('Deployment', 'web')).spec).toEqual(installed.spec);
    await cluster.client.patch(app.track, { spec: { helm: { values: null } } });
    await app.ready();
    expect((await podOf(app)).containers[0].env).toBeUndefined();
  });

  test.for(['kustomize-controller', 'helm-controller', 'argocd-controller'])(
    "what %s applied goes with Git's, and what an operator applied and a mark of protection stay",
    async (fieldManager) => {
      const app = await newApp(cluster);
      const inPlace = (data) => configMap({ name: 'a', namespace: app.namespace }, data);
      const keep = { 'helm.sh/resource-policy': 'keep' };
      await cluster.client.apply(annotated(inPlace({ kept: '1', later: '2', already: '3' }), keep), {
        fieldManager,
      });
      await cluster.client.apply(inPlace({ theirs: '4' }), { fieldManager: 'operator' });
      // A poll must not apply the next commit before `diff` has seen it.
      await app.start([configMap('a', { kept: '1', later: '2' })], { interval: '1h' });
      await app.ready();
      await app.repository.commit(filesOf([configMap('a', { kept: '1' })]));
      expect((await diff(app)).stdout).toMatch(/^- +later/m);
      await app.sync({});
      const { data, metadata } = await app.get('ConfigMap', 'a');
      expect([data, metadata.annotations, metadata.ownerReferences]).toEqual([
        { kept: '1', theirs: '4' },
        keep,
        undefined,
      ]);
    },
  );
});

describe.concurrent('a list item whose key is edited', () => {
  const editPort = (app) =>
    cluster.client.patch(
      app.ref('Service', 'web'),
      [{ op: 'replace', path: '/spec/ports/0/port', value: 81 }],
      DASHBOARD,
    );
  const portsOf = async (app) => (await app.get('Service', 'web')).spec.ports.map(({ port }) => port);

  test.for([{ name: 'web', port: 80 }, { port: 80 }])('is reverted: the port %j', async (port) => {
    const app = await syncedApp(cluster, [service('web', { ports: [port] })]);
    await editPort(app);
    await eventually(async () => expect(await portsOf(app)).toEqual([80]));
    await app.waitFor('GitTrackObject', 'service-web', { status: { lastDrift: { manager: 'dashboard' } } });
  });

  test.for(['env/0/name', 'ports/0/containerPort', 'volumeMounts/0/mountPath', 'name'])(
    "is reverted, and a controller's own item stays: %s",
    async (field) => {
      const container = {
        env: [{ name: 'MODE', value: 'live' }],
        ports: [{ containerPort: 80 }],
        volumeMounts: [{ name: 'data', mountPath: '/data' }],
      };
      const app = await syncedApp(cluster, [
        withContainer(container, { volumes: [{ name: 'data', emptyDir: {} }] }),
      ]);
      const [web, containers] = [app.ref('Deployment', 'web'), '/spec/template/spec/containers'];
      const sidecar = { op: 'add', path: `${containers}/-`, value: { name: 'proxy', image: 'proxy:1' } };
      await cluster.client.patch(web, [sidecar], { fieldManager: 'mesh' });
      const byName = async () =>
        Object.fromEntries((await podOf(app)).containers.map((item) => [item.name, item]));
      const before = await byName();
      const value = field.endsWith('Port') ? 81 : field.endsWith('Path') ? '/edited' : 'edited';
      await cluster.client.patch(
        web,
        [{ op: 'replace', path: `${containers}/0/${field}`, value }],
        DASHBOARD,
      );
      await eventually(async () => expect(await byName()).toEqual(before));
    },
  );

  test('is reported under Report, shown by diff, and no obstacle to the next commit', async () => {
    const named = (spec) => service('web', { ports: [{ name: 'web', port: 80 }], ...spec });
    const app = await syncedApp(cluster, [named()], { driftPolicy: 'Report', interval: '1h' });
    await editPort(app);
    await app.notReady({ message: /a change to \/spec\/ports\/0 by dashboard is left alone/ });
    await app.repository.commit(filesOf([named({ sessionAffinity: 'ClientIP' })]));
    expect(await diff(app)).toMatchObject({ code: 1, stdout: expect.stringMatching(/^- +port: 81/m) });
    await app.sync({});
    expect(await portsOf(app)).toEqual([80]);
  });
});

test('one commit adds a version with a new field to a CRD, and moves a resource to it', async () => {
  const app = await newApp(cluster, { clusterWide: true });
  const group = `${app.namespace}.example.com`;
  const version = (name, storage, ...fields) => {
    const properties = Object.fromEntries(fields.map((field) => [field, { type: 'string' }]));
    const schema = {
      openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } },
    };
    return { name, served: true, storage, schema };
  };
  const definition = (...versions) => merge(crd('Widget', { group }), { spec: { versions } });
  const widget = (name, spec) => manifest(`${group}/${name}/Widget`, 'a', { spec });
  await app.start([definition(version('v1beta1', true, 'size', 'note')), widget('v1beta1', { size: 'S' })]);
  await app.ready();
  const { metadata } = await cluster.client.patch(
    app.ref(`${group}/v1beta1/Widget`, 'a'),
    { spec: { note: 'x' } },
    DASHBOARD,
  );

  const both = definition(
    version('v1beta1', false, 'size', 'note'),
    version('v1', true, 'size', 'note', 'colour'),
  );
  await app.sync([both, widget('v1', { colour: 'red' })]);
  const live = await app.get(`${group}/v1/Widget`, 'a');
  expect([live.metadata.uid, live.spec]).toEqual([metadata.uid, { colour: 'red', note: 'x' }]);
});

describe.concurrent('a change that cannot be made in place', () => {
  test.for([
    ['clusterIP', { clusterIP: 'None' }],
    ['ipFamilyPolicy', { ipFamilyPolicy: 'PreferDualStack' }],
  ])('is reported, by diff too, and then recreated: a dropped %s', async ([field, spec]) => {
    const app = await syncedApp(cluster, [service('web', spec)]);
    const before = await app.get('Service', 'web');
    await app.push([service('web')]);
    const message = new RegExp(`ignores the change of /spec/${field} `);
    await app.notReady({ reason: 'ObjectsNotInSync', message });
    expect(await diff(app)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
    await app.sync([withStrategy(service('web'), 'recreate')]);
    const after = await app.get('Service', 'web');
    expect(after.metadata.uid).not.toBe(before.metadata.uid);
    expect(after.spec[field]).not.toBe(before.spec[field]);
  });

  test('is not one that drops a default or an allocated value, or keeps another spelling', async () => {
    const limits = { resources: { limits: { cpu: 0.5 } } };
    const port = { port: 80, protocol: 'TCP', nodePort: 31789 };
    const recreated = (...objects) => objects.map((object) => withStrategy(object, 'recreate'));
    const app = await syncedApp(
      cluster,
      recreated(
        service('web', { type: 'NodePort', sessionAffinity: 'None', ports: [port] }),
        withContainer({ ...limits, imagePullPolicy: 'IfNotPresent' }, { serviceAccountName: 'old' }),
      ),
    );
    const uids = () => Promise.all(['Service', 'Deployment'].map((kind) => cluster.uids(app.ref(kind))));
    const before = await uids();
    await app.sync(
      recreated(service('web', { type: 'NodePort' }), withContainer({ ...limits, image: 'app:2' })),
    );
    expect(await uids()).toEqual(before);
    expect((await podOf(app)).serviceAccountName).toBeUndefined();
    expect((await diff(app)).code).toBe(0);
  });

  test("is reported, and not recreated, where a CRD's rule refuses it in other words", async () => {
    const app = await newApp(cluster, { clusterWide: true });
    const group = `${app.namespace}.example.com`;
    const size = {
      type: 'integer',
      'x-kubernetes-validations': [{ rule: 'self >= oldSelf', message: 'only grows' }],
    };
    const schema = { openAPIV3Schema: { type: 'object', properties: { size } } };
    const definition = merge(crd('Disk', { group }), {
      spec: { versions: [{ name: 'v1', served: true, storage: true, schema }] },
    });
    const disk = (size) => withStrategy(manifest(`${group}/v1/Disk`, 'a', { size }), 'recreate');
    await app.start([definition, disk(2)]);
    await app.ready();
    await app.push([disk(1)]);
    await app.notReady({ reason: 'ObjectsNotInSync', message: /only grows/ });
    expect((await app.get(`${group}/v1/Disk`, 'a')).size).toBe(2);
  });
});

test('a ServiceAccount is applied before its token', async () => {
  const app = await newApp(cluster);
  const requests = app.audit();
  const annotations = { 'kubernetes.io/service-account.name': 'robot' };
  const token = manifest(
    'Secret',
    { name: 'robot', annotations },
    { type: 'kubernetes.io/service-account-token' },
  );
  await app.start([token, manifest('ServiceAccount', 'robot')]);
  await app.ready();
  const order = requests()
    .filter(({ name }) => /^(secret-)?robot$/.test(name))
    .map(({ resource }) => resource);
  expect([...new Set(order)]).toEqual(['serviceaccounts', 'gittrackobjects', 'secrets']);
});
