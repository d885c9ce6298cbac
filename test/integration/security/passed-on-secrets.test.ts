// A root track fills values from a Secret into what its inner track renders from. The inner track hides them too.
import { beforeAll, describe, expect, test } from 'vitest';
import { annotated, newApp, withStrategy } from '../../support/app.ts';
import { apiAt, CONTEXT, useDashboard } from '../../support/dashboard.ts';
import { useSharedDowntime } from '../../support/downtime.ts';
import {
  configMap,
  eventually,
  filesOf,
  gitTrack,
  isWrite,
  manifest,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';

const cluster = useCluster();
const dashboard = useDashboard(cluster);
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const HIDDEN_FIELDS = 'faros.pusher.com/hidden-fields';
const [FIRST, SECOND] = ['first-secret', 'a-longer-second-secret'];
const TEMPLATE = `apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  password: {{ .Values.password | quote }}
  colour: {{ .Values.colour | quote }}
`;
const CHART = {
  'inner/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'shop', version: '1.0.0' }),
  'inner/templates/shop.yaml': TEMPLATE,
};
const shop = (password, colour = 'purple') => configMap('shop', { password, colour });
const ACCOUNT = manifest('ServiceAccount', { name: 'shop', annotations: { password: '${password}' } });
const PLAIN = filesOf([shop('${password}', '${colour}'), ACCOUNT], 'inner');
const GIVEN = { password: '${password}', colour: 'purple' };
const VARIABLES = { spec: { substitute: { values: GIVEN } }, files: PLAIN };
const BY_CONFIG_MAP = {
  spec: { substitute: { from: [{ kind: 'ConfigMap', name: 'given' }] } },
  files: PLAIN,
  beside: [configMap('given', GIVEN)],
};
const BY_VALUES_FILE = {
  spec: { helm: { valuesFrom: [{ kind: 'ConfigMap', name: 'given' }] } },
  files: CHART,
  beside: [configMap('given', { 'values.yaml': toYaml(GIVEN) })],
};
const BY_PATCH = {
  spec: { kustomize: { patches: [{ patch: toYaml(shop('${password}')) }] } },
  files: filesOf([shop('none', 'none')], 'inner'),
};
const FROM_SECRET = { from: [{ kind: 'Secret', name: 'variables' }] };

/** Starts the root and the inner track. `beside` is what else the root declares. */
async function startTracks(
  { spec, files, beside = [] },
  password = FIRST,
  root = { substitute: FROM_SECRET },
) {
  const app = await newApp(cluster);
  const { namespace, repository } = app;
  const variables = await app.create(secret('variables', { password }));
  const innerWith = (fields) =>
    gitTrack({ name: 'inner', namespace, repository, subPath: 'inner', ...fields });
  const inner = innerWith(spec);
  await app.start(
    { ...files, ...filesOf([inner, ...beside], 'root') },
    { subPath: 'root', interval: '1h', ...root },
  );
  await app.ready();
  const gittrack = async (...args) => {
    const { stdout, stderr } = await cluster.callGittrack([...args, '-n', namespace]);
    return stdout + stderr;
  };

  /** The manifest of a child of the inner track, as the dashboard shows it. */
  async function shown(name = 'configmap-shop') {
    const api = apiAt(dashboard.address);
    const track = { context: CONTEXT, namespace, name: 'inner' };
    const { view } = await api.frame({
      view: 'resource',
      track,
      child: { namespace, name },
    });
    expectNoneOf(api.received, FIRST, SECOND);
    return view.manifest;
  }
  return {
    ...app,
    inner,
    gittrack,
    shown,
    pushInner: (fields) => app.sync(filesOf([innerWith(fields)], 'root')),
    takeFromSecret: () =>
      cluster.client.patch(app.track, { spec: { substitute: { ...FROM_SECRET, values: null } } }),
    hides: (name, fields) =>
      app.waitFor('GitTrackObject', name, {
        metadata: { annotations: { [HIDDEN_FIELDS]: JSON.stringify(fields) } },
      }),
    rotate: (value) => cluster.client.patch(variables, { stringData: { password: value } }),
    applied: (value) => app.waitFor('ConfigMap', 'shop', { data: { password: value } }),
  };
}

// These come first, because a restart renders the tracks of all earlier tests again.
describe('with a restart,', () => {
  const story = useSharedDowntime(() => controller, 'stop');

  for (const [where, scene] of Object.entries({ 'its spec': VARIABLES, 'a ConfigMap': BY_CONFIG_MAP }))
    story(
      `a value in ${where} that turns out to be secret is hidden from then on, and a restart writes nothing`,
      async (whileDown) => {
        const app = await startTracks(scene, FIRST, { substitute: { values: { password: FIRST } } });
        const before = await app.applied(FIRST);
        const { metadata } = await app.get('GitTrackObject', 'serviceaccount-shop');
        expect(metadata.annotations[HIDDEN_FIELDS]).toBeUndefined();
        await app.takeFromSecret();
        await app.hides('serviceaccount-shop', ['/metadata/annotations/password']);
        // The inner track stays Ready while this last write is under way.
        await app.waitFor('ConfigMap', 'shop', {
          metadata: { annotations: { [HIDDEN_FIELDS]: '["/data/password"]' } },
        });
        await cluster.waitReady(app.inner);
        expect((await app.applied(FIRST)).metadata.uid).toBe(before.metadata.uid);

        await app.expectQuiet();
        const requests = app.audit();
        await whileDown();
        for (const track of [app.track, app.inner]) await cluster.sync(track);
        expect(requests().filter((entry) => isWrite(entry) && entry.resource !== 'gittracks')).toEqual([]);
      },
    );

  for (const [which, note, url] of [
    ['has a word in common with the Secret', '.Values.url', 'db://shop:${password}@host'],
    [
      'is from a ConfigMap',
      '(lookup "v1" "ConfigMap" .Release.Namespace "given" | dig "data" "password" "")',
      '',
    ],
  ])
    story(
      `a look-up does not change a Secret's child over an annotation that ${which}`,
      async (whileDown) => {
        const login = toYaml(secret({ name: 'login', annotations: { note: 'NOTE' } }, { user: 'shop' }));
        const lookup = '{{- $_ := lookup "v1" "Secret" .Release.Namespace "login" }}\n';
        const template = lookup + login.replace('NOTE', `{{ ${note} | quote }}`);
        const spec = { helm: { values: { ...GIVEN, password: 'none', url } } };
        const scene = { ...BY_CONFIG_MAP, spec, files: CHART };
        const app = await startTracks(scene, FIRST, { substitute: { values: { password: FIRST } } });
        await cluster.sync(
          app.inner,
          await app.repository.commit({ 'inner/templates/login.yaml': template }),
        );
        const before = await app.get('GitTrackObject', 'secret-login');
        expect(atob(before.spec.data)).toContain(FIRST);

        await app.takeFromSecret();
        await app.ready();
        await whileDown();
        expect((await app.hides('secret-login', ['/metadata/annotations/note'])).spec).toEqual(before.spec);
      },
    );
});

test.each([
  ["a chart's values", { spec: { helm: { values: GIVEN } }, files: CHART }],
  ['variables', VARIABLES],
  ['a patch', { ...BY_PATCH, colour: '(hidden)' }],
  ['a ConfigMap of values', { ...BY_VALUES_FILE, colour: '(hidden)' }],
  ['a ConfigMap of variables', BY_CONFIG_MAP],
])('through %s, the field with the value is hidden in the dashboard, diffs and status', async (_, scene) => {
  const app = await startTracks(scene);
  await app.applied(FIRST);
  await app.rotate(SECOND);
  await app.applied(SECOND);
  await Promise.all([app.ready(), cluster.waitReady(app.inner)]);
  expect(await app.shown()).toEqual(
    expect.arrayContaining(['  password: (hidden)', `  colour: ${scene.colour ?? 'purple'}`]),
  );
  expect((await cluster.callGittrack(['diff', 'app', '-n', app.namespace])).code).toBe(0);

  await app.gittrack('suspend', 'inner');
  await cluster.waitCondition(app.inner, 'Ready', { reason: 'Suspended' });
  await cluster.client.patch(app.ref('ConfigMap', 'shop'), { data: { password: 'by-hand' } });
  const diff = await app.gittrack('diff', 'inner');
  expect(diff).toContain('+  password: (hidden, new)');
  const status = await app.gittrack('status', 'inner', '-o', 'json');
  expect(JSON.parse(status).spec.subPath).toBe('inner');
  expectNoneOf(diff + status + (await allSaidIn(cluster, controller, app.namespace)), FIRST, SECOND);
});

test('through a generator, the value is hidden in the tracks that it makes', async () => {
  const app = await startTracks({
    spec: { subPath: 'other' },
    files: { ...PLAIN, ...filesOf([configMap('other')], 'other') },
  });
  const { namespace, repository } = app;
  const template = gitTrack({ name: '$${name}', namespace, repository, subPath: 'inner', ...VARIABLES.spec });
  await app.pushInner({ generate: { list: [{ name: 'made' }], template } });
  await app.applied(FIRST);
  const { metadata } = await app.get('GitTrackObject', 'configmap-shop');
  expect(metadata.annotations[HIDDEN_FIELDS]).toBe('["/data/password"]');
});

test("the server's refusal of the value does not show it", async () => {
  const files = filesOf([configMap({ name: 'shop', labels: { a: '${password}' } })], 'inner');
  const app = await startTracks({ ...VARIABLES, files }, 'not a label!');
  await cluster.waitCondition(app.inner, 'Ready', { message: /shop.*metadata.labels/ });
  const diff = await app.gittrack('diff', 'inner');
  expect(diff).toMatch(/metadata.labels/);
  expectNoneOf(diff + (await allSaidIn(cluster, controller, app.namespace)), 'not a label!');
});

test('a rollback to an earlier spec hides the value that the spec had then', async () => {
  const app = await startTracks(VARIABLES);
  const { revision } = (await cluster.waitReady(app.inner)).status;
  await app.pushInner({ substitute: { values: { ...GIVEN, password: 'none-any-more' } } });
  await cluster.sync(app.inner, await app.repository.commit(filesOf([configMap('more')], 'inner')));
  await app.applied('none-any-more');

  const plan = await app.gittrack('rollback', 'inner', revision, '--yes');
  expect(plan).toContain('+  password: (hidden, new)');
  expectNoneOf(plan, FIRST);
  await app.applied(FIRST);
  expect(await app.shown()).toContain('  password: (hidden)');
});

test('the list of hidden fields comes back when it is removed, and status hides each field in it', async () => {
  const app = await startTracks(VARIABLES);
  await app.sync(filesOf([annotated(app.inner, { note: '${password}' })], 'root'));
  const annotations = {
    [HIDDEN_FIELDS]: '["/metadata/annotations/note","/spec/substitute/values/password"]',
  };
  await app.waitFor('GitTrack', 'inner', { metadata: { annotations } });
  await cluster.client.patch(app.inner, { metadata: { annotations: { [HIDDEN_FIELDS]: null } } });
  await app.waitFor('GitTrack', 'inner', { metadata: { annotations } });
  expect(await app.shown()).toContain('  password: (hidden)');
  const { metadata, spec } = JSON.parse(await app.gittrack('status', 'inner', '-o', 'json'));
  expect([metadata.annotations.note, spec.substitute.values]).toEqual([
    '(hidden)',
    { ...GIVEN, password: '(hidden)' },
  ]);
});

test.each([
  ['that is within a longer field', FIRST, 'root:${password}'],
  ['with short lines', `{\n  "key": "${FIRST}"\n}`, '${password}'],
])('a value %s is hidden in base64 too', async (_, value, password) => {
  const files = { ...CHART, 'inner/templates/shop.yaml': TEMPLATE.replace('quote', 'b64enc') };
  const app = await startTracks({ spec: { helm: { values: { ...GIVEN, password } } }, files }, value);
  await app.applied(btoa(password.replace('${password}', value)));
  expect(await app.shown()).toContain('  password: (hidden)');
});

test('a values file that a Secret gives whole has its values hidden', async () => {
  const scene = { ...BY_VALUES_FILE, beside: [configMap('given', { 'values.yaml': '${password}' })] };
  const app = await startTracks(scene, `password: ${FIRST}\ncolour: purple\n`);
  await app.applied(FIRST);
  expect(await app.shown()).toContain('  password: (hidden)');
});

test.each([
  ['driftPolicy: Report', { driftPolicy: 'Report' }, (object) => object],
  ['update-strategy: never', {}, (object) => withStrategy(object, 'never')],
])('under %s, a value that turns out to be secret undoes no change by hand', async (_, spec, marked) => {
  const scene = { ...BY_VALUES_FILE, beside: BY_VALUES_FILE.beside.map(marked) };
  const app = await startTracks(scene, FIRST, { ...spec, substitute: { values: { password: FIRST } } });
  const data = { 'values.yaml': `# For now.\ncolour: red\npassword: ${FIRST}\n` };
  await cluster.client.patch(app.ref('ConfigMap', 'given'), { data });
  await app.waitFor('ConfigMap', 'shop', { data: { colour: 'red' } });

  await app.takeFromSecret();
  await app.hides('configmap-shop', ['/data/password']);
  expect((await app.get('ConfigMap', 'given')).data).toEqual(data);
});

test.each([
  ['undoes no change by hand under driftPolicy: Report', { driftPolicy: 'Report' }, 'by-hand'],
  ['asks for no approval', { approval: 'Manual' }, 'from-git'],
])("a value in a Secret's label that turns out to be secret %s", async (_, policy, token) => {
  const login = secret({ name: 'login', labels: { password: '${password}' } }, { token: 'from-git' });
  const scene = { ...VARIABLES, files: { ...PLAIN, ...filesOf([login], 'inner') } };
  const app = await startTracks(scene, FIRST, { substitute: { values: { password: FIRST } } });
  await cluster.waitReady(app.inner);
  await app.pushInner({ ...scene.spec, ...policy });
  await cluster.waitReady(app.inner);
  await cluster.client.patch(app.ref('Secret', 'login'), { stringData: { token } });
  const before = await app.get('GitTrackObject', 'secret-login');

  await app.takeFromSecret();
  expect((await app.hides('secret-login', ['/metadata/labels/password'])).spec).toEqual(before.spec);
  expect(await app.shown('secret-login')).toContain('    password: (hidden)');
  expect(atob((await app.get('Secret', 'login')).data.token)).toBe(token);
});

test.each([
  ['update-strategy: never', (object) => withStrategy(object, 'never')],
  ['ignore-fields', (object) => annotated(object, { 'faros.pusher.com/ignore-fields': '/data/password' })],
])('a value that Git has moved, and that %s keeps in its old field, stays hidden', async (_, marked) => {
  const app = await startTracks({ ...BY_CONFIG_MAP, beside: BY_CONFIG_MAP.beside.map(marked) });
  await app.applied(FIRST);
  const moved = configMap('given', { ...GIVEN, password: 'none', other: 'for:${password}' });
  await app.sync(filesOf([marked(moved)], 'root'));
  await cluster.sync(app.inner, await app.repository.commit(filesOf([shop('${password}', 'red')], 'inner')));
  expect(await app.shown()).toEqual(expect.arrayContaining(['  password: (hidden)', '  colour: red']));
  await app.expectQuiet();
});

test('a patch stays hidden when another is put before it by hand, under driftPolicy: Report', async () => {
  const app = await startTracks(BY_PATCH, FIRST, { substitute: FROM_SECRET, driftPolicy: 'Report' });
  const { spec } = await cluster.waitReady(app.inner);
  const patches = [{ patch: toYaml(configMap('shop', { hotfix: 'yes' })) }, ...spec.kustomize.patches];
  await cluster.client.patch(app.inner, { spec: { kustomize: { patches } } });
  await app.waitFor('ConfigMap', 'shop', { data: { hotfix: 'yes' } });
  await eventually(async () =>
    expect((await app.get('GitTrack', 'inner')).metadata.annotations[HIDDEN_FIELDS]).toContain('patches/1'),
  );
  await cluster.sync(app.inner);
  expect(await app.shown()).toContain('  password: (hidden)');
  expectNoneOf(await app.gittrack('status', 'inner', '-o', 'json'), FIRST);
});

test.each([
  ['by name', '(lookup "v1" "ConfigMap" .Release.Namespace "given")'],
  ['in a list', '((lookup "v1" "ConfigMap" .Release.Namespace "").items | default (list dict) | first)'],
])('a chart that looks the ConfigMap up %s hides the value', async (_, lookup) => {
  const app = await startTracks({
    ...BY_CONFIG_MAP,
    spec: { helm: { values: { colour: 'red' } } },
    files: CHART,
  });
  const template = TEMPLATE.replace('.Values.password', `dig "data" "password" "none" ${lookup}`);
  await cluster.sync(app.inner, await app.repository.commit({ 'inner/templates/shop.yaml': template }));
  await app.applied(FIRST);
  expect(await app.shown()).toEqual(expect.arrayContaining(['  password: (hidden)', '  colour: red']));
});

test.each([1, 101])(
  "beside %i passed-on values, a Secret's child lacks a value from the track's own Secret",
  async (count) => {
    const passedOn = Array.from({ length: count }, (_, index) => [`note-${index}`, '${password}']);
    const login = secret({ name: 'login', annotations: { ...Object.fromEntries(passedOn), own: '${own}' } });
    const app = await startTracks(VARIABLES);
    await app.create(secret('own', { own: SECOND }));
    await app.pushInner({ substitute: { values: GIVEN, from: [{ kind: 'Secret', name: 'own' }] } });
    await cluster.sync(app.inner, await app.repository.commit(filesOf([login], 'inner')));
    expect((await app.get('Secret', 'login')).metadata.annotations.own).toBe(SECOND);
    expectNoneOf(atob((await app.get('GitTrackObject', 'secret-login')).spec.data), SECOND);
  },
);
