import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { expand } from '../../../internal/render/variables/expand.ts';
import { newApp, withStrategy } from '../../support/app.ts';
import { tool } from '../../support/charts.ts';
import { useSharedDowntime } from '../../support/downtime.ts';
import { objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { configMap, manifest, secret, toYaml, useCluster, filesOf } from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { seeded } from '../../support/seeds.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});
const story = useSharedDowntime(() => controller, 'stop');

const filled = async (text, values, more = {}) => {
  const rendering = await renderFiles({ 'a.yaml': text, ...more }, { substitute: { values, from: [] } });
  return problemsOf(rendering) || objectsOf(rendering);
};
const widget = (spec: string, metadata = '') =>
  `apiVersion: example.com/v1\nkind: Widget\nmetadata:\n  name: w\n${metadata}spec:\n${spec}\n`;

test('the syntax is that of flux envsubst', async () => {
  const values = { v: 'abcbd', dotted: 'shop.example.com', empty: '', Upper_1: 'ÄBC' };
  const name = fc.constantFrom('v', 'dotted');
  const word = fc.stringMatching(/^[abd.]{1,2}$/);
  const pattern = fc.constantFrom('a*', '*b', 'b*', '*.', '.*', 'a?', 'd', 'x');
  const expression = fc.oneof(
    fc.tuple(fc.constantFrom(...Object.keys(values)), fc.constantFrom('', '^', '^^', ',', ',,')),
    fc.tuple(
      fc.constantFrom('v', 'empty', 'unset'),
      fc.constantFrom(':=', ':-', '=', ':+', ':?'),
      fc.constantFrom('', 'x y', '${v}', 'a${dotted}b', 'a$b'),
    ),
    fc.tuple(
      name,
      fc.nat(7).map((at) => `:${at}`),
      fc.constantFrom('', ':1', ':9'),
    ),
    fc.tuple(name, fc.constantFrom('/', '//', '/#', '/%'), word, fc.constantFrom('/X', '/', '/-')),
    fc.tuple(name, fc.constantFrom('#', '##', '%', '%%'), pattern),
    fc.tuple(fc.constant('#'), name),
  );
  const piece = fc.oneof(
    { arbitrary: expression.map((parts) => `\${${parts.join('')}}`), weight: 4 },
    fc.constantFrom('$v ', '$${v}', '$$ ', '\\', ' }', '$(v)'),
  );
  const lines = seeded(
    fc.array(piece, { minLength: 1, maxLength: 3 }).map((pieces) => pieces.join('')),
    500,
  );
  const expected = (
    await tool('flux', ['envsubst', '--strict'], { input: lines.join('\n'), env: values })
  ).split('\n');
  expect(lines.map((line) => [line, expand(line, (key) => values[key])])).toEqual(
    lines.map((line, index) => [line, expected[index]]),
  );
});

test('a value without quotes takes its own type, unless Kubernetes wants a string there', async () => {
  const spec =
    '  count: ${n}\n  quoted: "${n}"\n  flag: ${on}\n  list: ${list}\n  ${key}: ${quote}${n}${quote}\n  env:\n  - value: ${n}';
  const values = { n: '3', on: 'true', list: '[a, b]', key: 'version', quote: '"' };
  expect(await filled(widget(spec, '  labels:\n    n: ${n}\n'.replace('n:', 'size:')), values)).toMatchObject(
    [
      {
        metadata: { labels: { size: '3' } },
        spec: { count: 3, quoted: '3', flag: true, list: ['a', 'b'], version: '3', env: [{ value: '3' }] },
      },
    ],
  );
  const overlay = { 'kustomization.yaml': 'resources: [a.yaml]' };
  expect(await filled(widget('  replicas: ${n}\n  env:\n  - value: "${n}"'), values, overlay)).toMatchObject([
    { spec: { replicas: 3, env: [{ value: '3' }] } },
  ]);
});

test.for([
  'x\n  other: y',
  'x\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}',
  '"a", "b"',
  '"a": "b"',
  'a: b',
  'a # b',
  '*alias',
  '${n}',
  '[a]]\n---\n[[b]',
])('the value %j stays in its field', async (value) => {
  expect(
    (await filled(widget('  field: ${value}\n  next: same'), { value })).map(({ spec }) => spec),
  ).toEqual([{ field: value, next: 'same' }]);
});

test('an undefined variable is an error, but not in a comment or an object that opts out', async () => {
  expect(await filled(widget('  a: ${nope}'), {})).toMatch(/^a.yaml:1: the variable nope is not defined/);
  expect(await filled(widget('  a: ${a.b}'), {})).toMatch(
    /^a.yaml:1: a \$\{…\} is not a variable; write \$\$\{/,
  );
  expect(await filled(widget('  a: b # ${nope}'), {})).toHaveLength(1);
  for (const mark of [
    '  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}\n',
    '  annotations: {faros.pusher.com/substitute: disabled}\n',
  ])
    expect(await filled(widget('  a: ${nope} $$', mark), {})).toMatchObject([{ spec: { a: '${nope} $$' } }]);
});

story(
  "a Secret's annotation with a secret value follows what changed while the controller was down",
  async (whileDown) => {
    const app = await newApp(cluster);
    const variables = await app.create(secret('variables', { note: 'first-value' }));
    const login = (annotations) =>
      filesOf([secret({ name: 'login', annotations: { a: 'b', ...annotations } })]);
    await app.start(login({ note: '${note}' }), {
      substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
    });
    await app.ready();
    async function annotationsAfter(change) {
      await whileDown(change);
      await cluster.sync(app.track);
      expect(atob((await app.get('GitTrackObject', 'secret-login')).spec.data)).not.toContain('-value');
      return (await app.get('Secret', 'login')).metadata.annotations;
    }
    const rotate = () => cluster.client.patch(variables, { stringData: { note: 'second-value' } });
    expect(await annotationsAfter(rotate)).toEqual({ a: 'b', note: 'second-value' });
    const rename = () => app.repository.commit(login({ other: '${note}' }));
    expect(await annotationsAfter(rename)).toEqual({ a: 'b', other: 'second-value' });
    expect(await annotationsAfter(() => app.repository.commit(login({})))).toEqual({ a: 'b' });
  },
);

for (const [name, policy] of Object.entries({
  'ignore-fields': { 'faros.pusher.com/ignore-fields': '/metadata/annotations/note' },
  'update-strategy: never': { 'faros.pusher.com/update-strategy': 'never' },
}))
  story(
    `such an annotation that ${name} leaves alone does not count as a change after a restart`,
    async (whileDown) => {
      const app = await newApp(cluster);
      await app.create(secret('variables', { note: 'first-value' }));
      await app.start([secret({ name: 'login', annotations: { ...policy, note: '${note}' } })], {
        substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
      });
      await app.ready();
      const { spec } = await app.get('GitTrackObject', 'secret-login');
      let revision;
      await whileDown(async () => {
        await cluster.client.patch(app.ref('Secret', 'login'), {
          metadata: { annotations: { note: 'by-hand' } },
        });
        revision = await app.repository.commit({ 'README.md': 'text' });
      });
      await cluster.sync(app.track, revision);
      expect((await app.get('GitTrackObject', 'secret-login')).spec).toEqual(spec);
    },
  );

test('a track follows its ConfigMaps and Secrets, hides the secret values, and prunes nothing for a missing variable', async () => {
  const app = await newApp(cluster);
  const first = await app.create(configMap('first', { name: 'shop', a: 'first', b: 'first', c: 'first' }));
  await app.create(secret('second', { b: 'hidden-value\n', c: 'second' }));
  const from = [
    { kind: 'ConfigMap', name: 'first' },
    { kind: 'Secret', name: 'second' },
    { kind: 'Secret', name: 'absent', optional: true },
  ];
  const files = {
    'map.yaml': toYaml(configMap('${name}', { a: '${a}', b: '${b^^}', c: '${c}' })),
    'key.yaml': toYaml(manifest('Secret', 'key', { stringData: { b: '${b}' } })),
  };
  await app.start(files, { substitute: { from, values: { c: 'inline' } }, interval: '1h', prune: 'Always' });
  await app.waitFor('ConfigMap', 'shop', { data: { a: 'first', b: 'HIDDEN-VALUE', c: 'inline' } });
  await cluster.client.patch(first, { data: { a: 'changed' } });
  await app.waitFor('ConfigMap', 'shop', { data: { a: 'changed' } });

  await app.repository.commit({ 'map.yaml': toYaml(configMap('${name}', { a: '${a}', c: '${c}' })) });
  const diff = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
  expect(diff.stdout).toMatch(/^- +b: \(hidden\)/m);
  await cluster.client.patch(first, { data: { name: null } });
  await app.notReady({
    reason: 'ErrorParsingFiles',
    message: /map.yaml:1: the variable name is not defined/,
  });
  expect(await app.names('ConfigMap')).toContain('shop');
  expectNoneOf(
    diff.stdout + (await allSaidIn(cluster, controller, app.namespace)),
    'hidden-value',
    'HIDDEN-VALUE',
  );
});

test('a secret value stays hidden in a diff for as long as the manifest that drops it is not applied', async () => {
  const app = await newApp(cluster);
  await app.create(secret('values', { b: 'hidden-value' }));
  const fixed = (data) => [{ ...configMap('shop', data), immutable: true }];
  await app.start(fixed({ b: '${b}' }), { substitute: { from: [{ kind: 'Secret', name: 'values' }] } });
  await app.ready();
  await app.push(fixed({ a: 'plain' }));
  await app.notReady({ reason: 'ObjectsNotInSync' });

  const recreated = fixed({ a: 'plain' }).map((map) => withStrategy(map, 'recreate'));
  await cluster.client.patch(app.track, { spec: { suspend: true } });
  await app.notReady({ reason: 'Suspended' });
  await app.repository.commit(filesOf(recreated));
  const { stdout } = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
  expect(stdout).toMatch(/^- +b: \(hidden/m);
  expectNoneOf(stdout, 'hidden-value');
});

test("the server's refusal of a secret value does not show it", async () => {
  const app = await newApp(cluster);
  await app.create(secret('variables', { label: 'not a label!' }));
  await app.start([configMap({ name: 'map', labels: { a: '${label}' } })], {
    substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
  });
  await app.notReady({ message: /map.*metadata.labels/ });
  const diff = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
  expect(diff.stderr).toMatch(/metadata.labels/);
  expectNoneOf(
    diff.stdout + diff.stderr + (await allSaidIn(cluster, controller, app.namespace)),
    'not a label!',
  );
});
