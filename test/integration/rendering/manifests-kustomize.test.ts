import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  configMap,
  link,
  namesOf,
  objectsOf,
  problemsOf,
  renderFiles,
  submodule,
} from '../../support/file-trees.ts';
import { app, failure, json, secret, watchTools } from '../../support/render-tools.ts';

const url = await watchTools();
const files = {
  'app/kustomization.yaml': json({
    namePrefix: 'p-',
    resources: ['../linked', 'own.yaml'],
    components: ['../parts/extra'],
    transformers: ['../parts/patcher'],
    secretGenerator: [
      { name: 's', envs: ['s.env'], files: ['k=key.bin'], options: { disableNameSuffixHash: true } },
    ],
  }),
  'app/own.yaml': link('../own.txt'),
  'app/s.env': 'a=b\n',
  'app/key.bin': Buffer.from([255, 0]),
  'app/patch.yaml': configMap('base', 'patched'),
  'own.txt': configMap('own'),
  linked: link('lib/outer'),
  'lib/outer/Kustomization': 'resources: [../base]',
  'lib/base/kustomization.yml': 'resources: [map.yaml]',
  'lib/base/map.yaml': configMap('base'),
  'parts/extra/kustomization.yaml':
    'apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [x.yaml]',
  'parts/extra/x.yaml': configMap('extra'),
  'parts/patcher/kustomization.yaml': 'resources: [t.yaml]',
  'parts/patcher/t.yaml':
    'apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: patch.yaml',
};

it('builds bases, components and generators from anywhere in the repository, and knows their files', async () => {
  const rendering = await renderFiles(files, app);
  expect(problemsOf(rendering)).toBe('');
  expect(Object.fromEntries(rendering.manifests.map(({ name, file }) => [name, file]))).toEqual({
    'p-base': expect.stringMatching(/base\/map.yaml$/),
    'p-extra': 'parts/extra/x.yaml',
    'p-own': 'app/own.yaml',
    'p-s': 'app/kustomization.yaml',
  });
  expect(objectsOf(rendering)).toContainEqual({
    apiVersion: 'v1',
    kind: 'ConfigMap',
    metadata: { name: 'p-base' },
    data: { key: 'patched' },
  });
  expect(objectsOf(rendering).find(({ kind }) => kind === 'Secret').data).toEqual({ a: 'Yg==', k: '/wA=' });
});

it('runs again only when a file that it uses changes', async () => {
  const first = await renderFiles(files, app);
  const unrelated = { ...files, 'app/README.md': 'x', 'lib/base/unused.yaml': 'x' };
  expect(await renderFiles(unrelated, { ...app, helm: { kubeVersion: '1.30.0' } }, first)).toBe(first);
  const changed = await renderFiles({ ...files, 'parts/extra/x.yaml': configMap('new') }, app, first);
  expect(namesOf(changed)).toContain('p-new');
});

it('keeps a failure until the file that was missing appears', async () => {
  const broken = { 'app/kustomization.yaml': 'resources: [../a]' };
  const first = await renderFiles(broken, app);
  expect(problemsOf(first)).toBe(
    'app/kustomization.yaml: ../a in resources does not exist in the repository',
  );
  expect(await renderFiles({ ...broken, b: '' }, app, first)).toBe(first);
  const mended = { ...broken, 'a/kustomization.yaml': 'resources: [a.yaml]', 'a/a.yaml': configMap('a') };
  expect(namesOf(await renderFiles(mended, app, first))).toEqual(['a']);
});

const builtIn = (kind, fields) => json({ apiVersion: 'builtin', kind, metadata: { name: 't' }, ...fields });
/** kustomize does not run until the caller has fetched it. A plugin's configuration cannot ask for that. */
const REMOTE = /needs remote inputs|is remote|a remote (file|base) needs/;
const fields = [
  ...'resources Reſources bases components crds configurations generators transformers validators patchesStrategicMerge'
    .split(' ')
    .map((field) => (path) => ({ [field]: [path] })),
  ...['patches', 'patchesJson6902', 'replacements'].map((field) => (path) => ({
    [field]: [{ PATH: path }],
  })),
  ...['configMapGenerator', 'secretGenerator'].flatMap((field) => [
    (path) => ({ [field]: [{ name: 'g', files: [`key=${path}`] }] }),
    (path) => ({ [field]: [{ name: 'g', envs: [path] }] }),
    (path) => ({ [field]: [{ name: 'g', env: path }] }),
  ]),
  (path) => ({ openapi: { path } }),
  (path) => ({ transformers: [builtIn('PatchTransformer', { path })] }),
  (path) => ({ transformers: [builtIn('PatchStrategicMergeTransformer', { paths: [path] })] }),
  (path) => ({ transformers: [builtIn('ReplacementTransformer', { replacements: [{ path }] })] }),
  (path) => ({ transformers: [builtIn('ValueAddTransformer', { targetFilePath: path })] }),
  (path) => ({ generators: [builtIn('SecretGenerator', { files: [path] })] }),
];
it.each(fields.map((field) => [json(field('…')), field]))(
  'keeps %s in the repository, in a base too',
  async (_, field) => {
    for (const [path, message] of [
      [url, REMOTE],
      [`${url}#{\n`, REMOTE],
      ['../../x', /outside the repository/],
      [join(tmpdir(), 'x'), /outside the repository/],
      ['escape', /outside the repository/],
    ]) {
      const tree = {
        'app/kustomization.yaml': 'resources: [../base]',
        'base/kustomization.yaml': json(field(path)),
        'base/escape': link('../../x'),
      };
      expect(await failure(tree)).toMatch(message);
    }
  },
);

it.each([
  ['an SSH address', { resources: ['git@127.0.0.1:a/b'] }, {}, REMOTE],
  ['a chart', { helmCharts: [{ name: 'a', repo: url }] }, {}, REMOTE],
  ['the chart plugin', { generators: [builtIn('HelmChartInflationGenerator')] }, {}, /plugins are not run/],
  [
    'a plugin',
    { generators: ['g.yaml'] },
    { 'app/g.yaml': configMap('g') },
    /^app\/g.yaml: plugins are not run/,
  ],
  ['an ambiguous plugin', { generators: ['{path: a, <<: {path: b}}'] }, {}, /sets a key twice/],
  [
    'a patched plugin',
    { transformers: ['t'] },
    { 'app/t/kustomization.yaml': 'patches: []' },
    /only list resources/,
  ],
  ['a loop', { resources: ['../b'] }, { 'b/kustomization.yaml': 'resources: [../app]' }, /in a loop/],
  ['a submodule', { resources: ['../b/base'] }, { b: submodule }, /^b: a Git submodule/],
  [
    'an LFS pointer',
    { resources: ['a'] },
    { 'app/a': 'version https://git-lfs.github.com/spec/v1\n' },
    /LFS/,
  ],
  [
    'SOPS',
    { secretGenerator: [{ name: 's', envs: ['e'] }] },
    { 'app/e': 'sops_mac=ENC[x]' },
    /^app\/e: .*SOPS/,
  ],
  [
    'a patch that does not parse',
    { patches: [{ patch: '[{op: add, path: /a, value: b}]' }] },
    {},
    /PatchTransformer: unable to parse/,
  ],
  ['an empty kustomization', { resources: null }, {}, /kustomize failed: .*empty/],
  ['an unknown field', { resource: [] }, {}, /kustomize failed: .*unknown field "resource"/],
  [
    'a broken file',
    { resources: ['a.yaml'] },
    { 'app/a.yaml': 'a: 1\nb: *hunter2' },
    /^app\/a.yaml:2: invalid YAML/,
  ],
])('refuses %s', async (_, kustomization, more, message) => {
  expect(await failure({ 'app/kustomization.yaml': json(kustomization), ...more })).toMatch(message);
});

it.each([
  [{ secretGenerator: [{ name: 's', literals: ['a=hunter2', 'hunter2too'] }] }, ''],
  [{ secretGenerator: [{ name: 's', envs: ['a'] }] }, Buffer.from('a=hunter2\xff', 'latin1')],
  [{ secretGenerator: [{ name: 's', files: ['a=hunter2'] }] }, ''],
  [{ resources: ['a'] }, 'apiVersion: v1\nmetadata: {name: s}\nstringData: {a: hunter2}'],
  [{ resources: ['a'] }, 'kind: Secret\nstringData: {a: hunter2}'],
  [{ resources: ['a'] }, 'hunter2-is-the-password'],
  [{ patches: [{ patch: 'stringData: {a: hunter2}' }] }, ''],
  [{ patches: [{ patch: '- {op: add, path: /data/a, value: hunter2}' }] }, ''],
  [{ patchesStrategicMerge: ['stringData:\n  a: "hunter2'] }, ''],
  [
    { resources: ['a'], patches: [{ patch: secret('stringData: [hunter2]') }] },
    secret('stringData: {a: hunter2}'),
  ],
])('keeps the password out of the message for %j', async (kustomization, a) => {
  const message = await failure({ 'app/kustomization.yaml': json(kustomization), 'app/a': a });
  expect(message).not.toMatch(/hunte|aHVudGVy|104 117 110/);
});

it('is overruled by the renderer option, and takes no globs', async () => {
  const tree = { 'app/kustomization.yaml': 'resources: []', 'app/a.yaml': configMap('a') };
  expect(namesOf(await renderFiles(tree, { ...app, renderer: 'Plain' }))).toEqual(['a']);
  expect(await failure(tree, { exclude: ['a.yaml'] })).toMatch(/choose among plain files/);
  expect(await failure(tree, { renderer: 'Helm' })).toMatch(/no Chart.yaml/);
});
