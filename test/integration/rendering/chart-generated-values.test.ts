// A password that a chart generates is lost in no story, and a render does not react to what its own track has made.
import { beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { commandsFor } from '../../support/revisions.ts';
import { helmHookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  isWrite,
  job,
  manifest,
  toYaml,
  useCluster,
} from '../../support/index.ts';

const cluster = useCluster();
const withCommands = commandsFor(cluster);
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const GENERATED_IN = 'faros.pusher.com/generated-in';
const secretOf = (name, stringData) => manifest('Secret', name, { stringData });
const lookUp = (kind, name) => `(lookup "v1" "${kind}" .Release.Namespace "${name}")`;
const textsIn = async (app, name) =>
  Object.fromEntries(
    Object.entries((await app.get('Secret', name)).data).map(([key, value]) => [key, atob(value)]),
  );
const rollOf = async (app) => (await app.get('Deployment', 'web')).spec.template.metadata.annotations.roll;

const DATABASE = {
  db: `{{ $p := randAlpha 20 }}\n${toYaml(
    secretOf('db', { password: '{{ $p }}', url: 'db://app:{{ $p }}@{{ .Values.host }}/shop' }),
    configMap('proof', { sum: 'is {{ sha256sum $p }}' }),
  )}`,
  tls: `{{ $ca := genCA "ca" 1 }}\n${toYaml(manifest('Secret', 'tls', { data: { ca: '{{ b64enc $ca.Cert }}' } }))}`,
  web: deployment('web', {
    image: 'app:{{ .Values.tag }}',
    template: { metadata: { annotations: { roll: '{{ uuidv4 }}' } } },
  }),
};
const database = (values = {}, more = {}) =>
  chartFiles('shop', { ...DATABASE, ...more }, { values: { host: 'one', tag: 1, ...values } });
const stateOf = async (app) => ({
  ...(await textsIn(app, 'db')),
  ...(await textsIn(app, 'tls')),
  ...(await app.get('ConfigMap', 'proof')).data,
  roll: await rollOf(app),
});

// First, since a restart or a new API renders every chart that is there.
test('a restart changes nothing of a date in a named zone, or of a chart that prints what the cluster lacks', async () => {
  const app = await newApp(cluster, { clusterWide: true });
  const jobs = await runJobs(cluster, app.namespace);
  const unless = (test, object) => `{{ if not ${test} }}\n${toYaml(object)}{{ end }}`;
  const has = (group) => `(.Capabilities.APIVersions.Has "${group}/v1")`;
  const definitions = '"apiextensions.k8s.io/v1" "CustomResourceDefinition" ""';
  const templates = {
    date: `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: date}\ndata:\n  at: on {{ dateInZone "2006-01-02" now "UTC" }}`,
    byApi: unless(has('a.example.com'), crd('Axle', { group: 'a.example.com' })),
    byLookUp: unless(
      `(lookup ${definitions} "bolts.b.example.com")`,
      crd('Bolt', { group: 'b.example.com' }),
    ),
    once: unless(lookUp('ConfigMap', 'once'), configMap('once')),
    'crds/cog.yaml': crd('Cog', { group: 'c.example.com' }),
    cog: `{{ if ${has('c.example.com')} }}\n${toYaml(manifest('c.example.com/v1/Cog', 'own'))}{{ end }}`,
    level: configMap('level', { key: 'at {{ .Values.level }}' }),
    hook: helmHookOf(job('migrate'), 'pre-upgrade'),
  };
  const chartAt = (level, more = {}) => chartFiles('shop', { ...templates, ...more }, { values: { level } });
  const requests = cluster.audit();
  const deletions = () =>
    requests().filter(({ verb, uri }) => verb === 'delete' && /example\.com|axle|bolt|once/.test(uri));
  await app.start(chartAt(1), { prune: 'Always' });
  await app.waitFor('c.example.com/v1/Cog', 'own', {});
  await app.sync(chartAt(2));
  expect(deletions()).toEqual([]);
  expect(await cluster.runGittrack(['diff', `cluster/${app.namespace}`])).toMatchObject({ code: 0 });

  // As if it had been written on an earlier day.
  await controller.stop();
  const { spec } = await app.get('GitTrackObject', 'configmap-date');
  const data = btoa(atob(spec.data).replace(/on [\d-]+/, 'on 2020-01-01'));
  await cluster.client.patch(app.child('configmap-date'), { spec: { data } });
  await controller.start();
  await cluster.sync(app.track);
  expect((await app.get('ConfigMap', 'date')).data.at).toBe('on 2020-01-01');

  await cluster.waitUnfenced(app.track);
  const [runs, later] = [jobs.runs.length, app.audit()];
  await controller.restart();
  await cluster.sync(app.track);
  expect([deletions(), later().filter(isWrite), jobs.runs.length]).toEqual([[], [], runs]);

  await app.sync(chartAt(3, { once: '' }));
  await cluster.waitGone(app.ref('ConfigMap', 'once'));
  expect((await app.get('ConfigMap', 'date')).data.at).not.toBe('on 2020-01-01');
});

describe.concurrent('a generated password', () => {
  test('stays through a comment, an upgrade and a rollback, and the text around it follows the values', async () => {
    const app = withCommands(await newApp(cluster));
    const jobs = await runJobs(cluster, app.namespace);
    const hook = { hook: helmHookOf(job('migrate', { image: 'app:{{ randAlpha 9 }}' }), 'pre-upgrade') };
    await app.start(
      { ...database({}, hook), 'prod.yaml': 'a: b\n' },
      { helm: { valuesFiles: ['prod.yaml'] } },
    );
    await app.ready();
    const first = await stateOf(app);

    await app.sync({ 'prod.yaml': '# a comment\na: b\n' });
    expect([await stateOf(app), jobs.runs]).toEqual([first, []]);

    await app.sync(database({ host: 'two', tag: 2 }, hook));
    const second = await stateOf(app);
    expect(second).toMatchObject({
      password: first.password,
      sum: first.sum,
      url: `db://app:${first.password}@two/shop`,
    });
    expect(second.roll).not.toBe(first.roll);

    await app.gittrack('rollback', '--yes');
    await app.waitFor('Secret', 'db', { data: { url: btoa(first.url) } });
    await eventually(async () => (await rollOf(app)) !== second.roll);
    expect(await stateOf(app)).toEqual({ ...first, ca: second.ca, roll: expect.any(String) });
  });

  test('and a certificate stay when the branch goes back, and when the objects are restored', async () => {
    const app = await syncedApp(cluster, database());
    await app.sync(database({ tag: 2 }));
    const before = await stateOf(app);
    await app.repository.git('push', '--force', 'origin', 'HEAD~:main');
    await cluster.requestSync(app.track);
    await app.waitFor('Deployment', 'web', {
      spec: { template: { spec: { containers: [{ image: 'app:1' }] } } },
    });
    await app.ready();
    expect(await stateOf(app)).toEqual(before);

    const secrets = await cluster.client.list(app.ref('Secret'));
    await cluster.client.delete(app.track);
    await eventually(async () => (await app.names('GitTrackObject')).length === 0);
    await app.kubectl(['delete', 'secret,configmap,deployment', '--all']);
    for (const { metadata, data } of secrets) await app.create(manifest('Secret', metadata.name, { data }));
    await cluster.client.create(app.track);
    await app.ready();
    expect(await stateOf(app)).toMatchObject({ password: before.password, url: before.url, ca: before.ca });
  });

  test('or certificate that will be replaced is named by diff and by the approval', async () => {
    const given = {
      own: secretOf('own', { a: '{{ .Values.given | default (randAlpha 9) }}', b: '{{ uuidv4 }}' }),
    };
    const app = withCommands(await syncedApp(cluster, database({}, given)));
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    await app.ready();
    await app.push(database({ tag: 2, given: 'by-a-person' }, given));
    const { status } = await app.notReady({ reason: 'AwaitingApproval', message: /2 to replace/ });
    expect(status.pendingSync.changes.filter((line) => line.startsWith('replace'))).toEqual([
      `replace the generated data.a of Secret ${app.namespace}/own`,
      `replace the generated data.ca of Secret ${app.namespace}/tls`,
    ]);
    const { stdout } = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
    expect(stdout.match(/replaces the generated \S+/g)).toEqual([
      'replaces the generated data.a',
      'replaces the generated data.ca',
    ]);
  });

  test('stays beside a variable, which its field follows', async () => {
    const app = await newApp(cluster);
    const variables = await app.create(configMap('variables', { host: 'one' }));
    const text = 'host=${host} password={{ randAlphaNum 20 }}';
    await app.start(chartFiles('shop', { a: secretOf('db', { text }), b: configMap('db', { text }) }), {
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
    });
    await app.ready();
    const [hidden, shown] = [await textsIn(app, 'db'), (await app.get('ConfigMap', 'db')).data];
    await cluster.client.patch(variables, { data: { host: 'second' } });
    const moved = ({ text }) => text.replace('host=one', 'host=second');
    await app.waitFor('ConfigMap', 'db', { data: { text: moved(shown) } });
    await app.waitFor('Secret', 'db', { data: { text: btoa(moved(hidden)) } });
  });

  test('stays beside what a look-up copies, which follows at an upgrade', async () => {
    const app = await newApp(cluster);
    const source = await app.create(configMap('source', { key: 'one' }));
    const copy = `apiVersion: v1\nkind: Secret\nmetadata: {name: copy}\nstringData:\n  own: {{ randAlpha 9 }}\n  key: {{ dig "data" "key" "none" ${lookUp('ConfigMap', 'source')} }}`;
    await app.start(chartFiles('shop', { copy }));
    await app.ready();
    const before = await textsIn(app, 'copy');
    await cluster.client.patch(source, { data: { key: 'two' } });
    await app.sync(chartFiles('shop', { copy }, { version: '2.0.0' }));
    expect(await textsIn(app, 'copy')).toEqual({ ...before, key: 'two' });
  });

  test('that a deleted track has left is kept and adopted by the next', async () => {
    const left = (name) => secretOf(name, { password: '{{ randAlpha 20 }}' });
    const once = `{{ if not ${lookUp('Secret', 'once')} }}\n${toYaml(left('once'))}{{ end }}`;
    const app = await syncedApp(
      cluster,
      chartFiles('shop', { db: left('db'), once, web: deployment('web') }),
    );
    const before = [await textsIn(app, 'db'), await textsIn(app, 'once')];
    await cluster.client.delete(app.track);
    await eventually(
      async () => [...(await app.names('GitTrackObject')), ...(await app.names('Deployment'))].length === 0,
    );
    await cluster.client.create(app.track);
    await app.ready();
    expect([await textsIn(app, 'db'), await textsIn(app, 'once')]).toEqual(before);
    expect(await app.names('GitTrackObject')).toEqual(['deployment-web', 'secret-db', 'secret-once']);
  });

  test('is marked on its child, also where the chart insists on looking it up, or the mark was lacking', async () => {
    const db = `{{ $old := ${lookUp('Secret', 'db')} }}{{ if and .Release.IsUpgrade (not $old) }}{{ fail "lost" }}{{ end }}
apiVersion: v1\nkind: Secret\nmetadata: {name: db, labels: {version: {{ .Chart.Version }} } }
data:\n  password: {{ dig "data" "password" (randAlpha 9 | b64enc) $old }}`;
    const app = await syncedApp(cluster, chartFiles('shop', { db }));
    await app.sync(chartFiles('shop', { db }, { version: '2.0.0' }));
    const marked = { metadata: { annotations: { [GENERATED_IN]: expect.any(String) } } };
    expect(await app.get('GitTrackObject', 'secret-db')).toMatchObject(marked);

    const { metadata, data } = await app.get('Secret', 'db');
    await cluster.client.patch(app.child('secret-db'), {
      metadata: { annotations: { [GENERATED_IN]: null } },
    });
    await app.waitFor('GitTrackObject', 'secret-db', marked);
    await cluster.sync(app.track);
    await eventually(async () =>
      expect((await app.get('Secret', 'db')).metadata.ownerReferences).toBeUndefined(),
    );
    expect(await app.get('Secret', 'db')).toMatchObject({ metadata: { uid: metadata.uid }, data });
  });
});
