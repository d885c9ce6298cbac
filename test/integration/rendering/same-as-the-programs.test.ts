// Where gittrack stands between the files and helm or kustomize, the program alone must give the same.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import fc from 'fast-check';
import { loadAll } from 'js-yaml';
import { describe, expect, test } from 'vitest';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';
import { link, objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { configMap, job, manifest, toYaml } from '../../support/manifests.ts';
import { seeded } from '../../support/seeds.ts';

async function rendered(files, options = {}) {
  const rendering = await renderFiles(files, options);
  expect(problemsOf(rendering)).toBe('');
  return objectsOf(rendering);
}
const printed = async (program, args) => loadAll(await tool(program, args)).filter(Boolean);
const mapOf = (name, data) => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\ndata:\n${data}\n`;

describe('single values', () => {
  // %#v shows Go's types, but for those of numbers, where a float has an exponent from a million on.
  const files = chartFiles('web', {
    all: mapOf(
      'all',
      '{{- range $key, $value := .Values }}\n  {{ $key | quote }}: {{ printf "%T %#v" $value $value | quote }}\n{{- end }}',
    ),
  });
  const dataWith = async (helm, more = {}) => (await rendered({ ...files, ...more }, { helm }))[0].data;
  const byHelm = async (flags, more = {}) =>
    (await printed('helm', ['template', folderWith({ ...files, ...more }), ...flags]))[0].data;
  const from = (targetPath, text, parseAs?) => ({
    title: 'map',
    isSecret: false,
    key: 'k',
    data: { k: text },
    targetPath,
    parseAs,
  });

  const word = fc.constantFrom(
    'one',
    'False',
    'TRUE',
    'Null',
    '0',
    '007',
    '-007',
    '+5',
    '-0',
    '20250314',
    '1e6',
    '1.5',
    '',
    ' ',
    '\n',
    'ü',
    '9223372036854775807',
    '9223372036854775808',
    '-9223372036854775808',
  );
  const piece = fc.oneof(word, fc.constantFrom('\\,', '\\\\', '\\{', '\\}', '\\1', '=', '.', '[', 'a"'));
  const item = fc.oneof(
    word,
    fc.array(piece, { maxLength: 3 }).map((pieces) => pieces.join('')),
  );
  const list = fc.array(item, { maxLength: 3 }).map((items) => `{${items.join()}}`);
  const texts = [
    'one\\,two',
    '{a,b}',
    'False',
    '123456789012',
    'a}',
    'a\\',
    'a,',
    '{a},',
    'a,other.b=1000000',
    '{a}next=2',
    ...seeded(fc.oneof(item, list), 200),
  ];

  test('parseAs: Set gives what --set does, and in quotes what --set-string does', async () => {
    const quoted = texts.slice(10, 70).filter((text) => !text.endsWith('"'));
    const valuesFrom = [
      ...texts.map((text, index) => from(`v${index}`, text, 'Set')),
      ...quoted.map((text, index) => from(`s${index}`, `"${text}"`, 'Set')),
    ];
    const flags = valuesFrom.map(({ targetPath, data: { k } }) =>
      targetPath.startsWith('s')
        ? `--set-string=${targetPath}=${k.slice(1, -1)}`
        : `--set=${targetPath}=${k}`,
    );
    expect(await dataWith({ valuesFrom })).toEqual(await byHelm(flags));
  });

  test.for(['hunter,two', '{hunter', '{a}hunter'])(
    'refuses %s as helm does, and does not quote it',
    async (text) => {
      await expect(byHelm([`--set=v=${text}`])).rejects.toThrow(/failed parsing --set/);
      const problems = problemsOf(
        await renderFiles(files, { helm: { valuesFrom: [from('v', text, 'Set')] } }),
      );
      expect(problems).toMatch(/the value for v is not as helm's --set takes it/);
      expect(problems).not.toContain('hunter');
    },
  );

  test('a whole number stays one at any path, until a later layer replaces it', async () => {
    const more = { 'prod.yaml': 'list: [{a: 1}, {b: 2}]' };
    const paths = ['id', 'list[1].id', 'dotted\\.a\\,b\\=c.id', 'deep[1][0]'];
    const valuesFrom = [...paths, 'replaced', 'gone.id'].map((one) => from(one, '123456789012'));
    const helm = { valuesFiles: ['prod.yaml'], valuesFrom, values: { replaced: 'inline', gone: 'too' } };
    const data = await dataWith(helm, more);
    expect(data.id).toBe('int64 123456789012');
    const flags = [...paths.map((one) => `--set=${one}=123456789012`), '--set=replaced=inline,gone=too'];
    expect(data).toEqual(
      await byHelm([`--values=${path.join(folderWith(more), 'prod.yaml')}`, ...flags], more),
    );
  });

  test("a Secret's whole number is hidden in the objects and in a failure, whatever is made of it", async () => {
    const helm = { valuesFrom: [{ ...from('id', '123456789012'), isSecret: true }] };
    const made = '(printf "%d %x %d" .Values.id .Values.id (add .Values.id 1))';
    const chart = (text) => chartFiles('web', { map: mapOf('map', `  open: text\n  made: {{ ${text} }}`) });
    const { manifests } = await renderFiles(chart(`quote ${made}`), { helm });
    expect(manifests).toMatchObject([{ hidden: ['/data/made'] }]);
    expect(problemsOf(await renderFiles(chart(`fail ${made}`), { helm }))).toMatch(/\): (\(hidden\) ?){3}$/);
  });

  test('parameters override the values, and Text is taken as it is', async () => {
    const parameters = Object.entries({ tag: '20250314', hosts: '{a,7}', text: 'a,b' }).map(
      ([name, value]) => ({ name, value }),
    );
    const valuesFrom = [from('raw', '"1",\\', 'Text'), from('plain', '{a,b}\\,')];
    expect(await dataWith({ valuesFrom, values: { tag: 'inline' }, parameters })).toEqual(
      await byHelm([
        '--set=tag=20250314,hosts={a,7},text=a\\,b',
        '--set-literal=raw="1",\\',
        '--set-literal=plain={a,b}\\,',
      ]),
    );
  });
});

test("a file:// dependency follows its own .helmignore, and not its parent's", async () => {
  const listing = mapOf('files', '  all: "{{ range $name, $_ := .Files }}{{ $name }} {{ end }}"');
  const own = [
    'templates/left.yaml',
    'templates/.hidden.yaml',
    'templates/old/a.yaml',
    'templates/kept.yaml',
  ];
  const files = {
    ...chartFiles(
      'web',
      {},
      { folder: 'web', dependencies: [{ name: 'lib', version: '1.0.0', repository: 'file://../lib' }] },
    ),
    'web/.helmignore': 'kept.*\n',
    ...chartFiles(
      'lib',
      { listing, ...Object.fromEntries(own.map((file, index) => [file, configMap(`map-${index}`)])) },
      { folder: 'lib' },
    ),
    'lib/.helmignore': '/templates/left.yaml\nold/\n*.bak\n',
    'lib/kept.txt': '',
    'lib/notes.bak': '',
  };
  const folder = path.join(folderWith(files), 'web');
  await tool('helm', ['dependency', 'build', folder]);
  const objects = await rendered(files, { subPath: 'web' });
  expect(objects.map(({ metadata }) => metadata.name).sort()).toEqual(['files', 'map-3']);
  expect(objects).toEqual(await printed('helm', ['template', folder]));

  writeFileSync(path.join(folder, '.helmignore'), '*.tgz\n');
  await expect(printed('helm', ['template', folder])).rejects.toThrow(/missing in charts/);
  expect(
    problemsOf(await renderFiles({ ...files, 'web/.helmignore': '*.tgz\n' }, { subPath: 'web' })),
  ).toMatch(/web\/\.helmignore: helm does not find the dependency lib; remove .*\*\.tgz/);
});

describe('namespace with helmCharts', () => {
  const subjects = [{ kind: 'ServiceAccount', name: 'default', namespace: 'kube-system' }];
  const chart = chartFiles(
    'web',
    {
      fixed: configMap({ name: '{{ .Release.Namespace }}-fixed', namespace: 'kube-system' }),
      own: configMap({ name: 'own', namespace: '{{ .Release.Namespace }}' }),
      binding: manifest('ClusterRoleBinding', '{{ .Release.Namespace }}', { subjects }),
      space: manifest('Namespace', '{{ .Release.Namespace }}-more'),
    },
    { folder: 'base/charts/web' },
  );
  const layer = (folder, content) => ({ [`${folder}/kustomization.yaml`]: toYaml(content) });
  const base = (namespace?, ofEntry?) => ({
    ...chart,
    'base/plain.yaml': toYaml(configMap('plain')),
    ...layer('base', {
      resources: ['plain.yaml'],
      ...(namespace && { namespace }),
      helmCharts: [{ name: 'web', releaseName: 'web', ...(ofEntry && { namespace: ofEntry }) }],
    }),
  });
  const twice = {
    ...base(),
    ...layer('middle', { resources: ['../base'] }),
    ...layer('a', { namespace: 'a', resources: ['../middle'] }),
    ...layer('b', { namespace: 'b', resources: ['../middle'] }),
    ...layer('top', { resources: ['../a', '../b'] }),
  };

  test.for([
    ['of an overlay', { ...base(), ...layer('top', { namespace: 'web', resources: ['../base'] }) }],
    [
      'of the nearest kustomization',
      { ...base('near'), ...layer('top', { namespace: 'far', resources: ['../base'] }) },
    ],
    ['of the entry', { ...base('near', 'entry'), ...layer('top', { resources: ['../base'] }) }],
    ['of each overlay of one base', twice],
  ])('is that %s, and leaves what a template names', async ([, files]) => {
    const objects = await rendered(files, { subPath: 'top' });
    expect(objects.map(({ metadata }) => metadata.namespace)).toContain('kube-system');
    expect(objects).toEqual(
      await printed('kustomize', ['build', '--enable-helm', path.join(folderWith(files), 'top')]),
    );
  });

  test('names the files of a base that is built twice, also through a link', async () => {
    const files = { ...twice, linked: link('base'), ...layer('middle', { resources: ['../linked'] }) };
    const { manifests } = await renderFiles(files, { subPath: 'top' });
    const [first, second] = manifests.filter(({ name }) => name === 'plain');
    expect([first.namespace, second.namespace, second.file]).toEqual(['a', 'b', first.file]);
  });

  test('goes to an object that names none, which kustomize would leave to whoever applies it', async () => {
    const files = { ...base('web'), 'base/charts/web/templates/open.yaml': toYaml(configMap('open')) };
    expect(await rendered(files, { subPath: 'base' })).toContainEqual(
      configMap({ name: 'open', namespace: 'web' }),
    );
  });
});

test.for([
  ['override', 'file.yaml'],
  ['override', undefined],
  ['merge', 'file.yaml'],
  ['merge', undefined],
  ['replace', 'file.yaml'],
])('a null in the values of helmCharts: %s with %s', async ([valuesMerge, valuesFile]) => {
  const valuesInline = { c: null, d: 3, i: null, m: { p: null }, z: { q: null }, l: [null, { r: null }] };
  const files = {
    ...chartFiles('web', {}, { folder: 'charts/web' }),
    'charts/web/templates/values.yaml': toYaml(configMap('a', { all: 'ALL' })).replace(
      'ALL',
      '{{ toJson .Values | quote }}',
    ),
    'charts/web/values.yaml': toYaml({ a: 1, c: 1, d: 1, e: 1, m: { p: 1, q: 1 } }),
    'file.yaml': `${toYaml({ a: null, c: 2, d: null, f: null })}e:\nk: {empty: }\nm:\n  q:\nitems:\n- empty:\n`,
    'kustomization.yaml': toYaml({
      helmCharts: [{ name: 'web', valuesMerge, valuesInline, ...(valuesFile && { valuesFile }) }],
    }),
  };
  expect(await rendered(files, {})).toEqual(
    await printed('kustomize', ['build', '--enable-helm', folderWith(files)]),
  );
});

describe('spec.kustomize', () => {
  const label = { target: { name: 'w' }, patch: '- {op: add, path: /metadata/labels, value: {a: b}}' };
  const widget = (spec) => `apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n${spec}\n`;
  const values = { id: '012345670123', n: '3', on: 'true', list: '[a]', none: 'null' };
  const substitute = { values, from: [] };

  test.for(['Plain', 'Helm'])(
    'changes no value and no type of %s that it does not patch',
    async (renderer) => {
      const variable = fc
        .tuple(fc.constantFrom(...Object.keys(values)), fc.constantFrom('"', "'", ''))
        .map(([name, quote]) => `${quote}\${${name}}${quote}`);
      const scalar = fc.oneof(
        variable,
        fc.constantFrom(
          '"012"',
          '"yes"',
          '"1e3"',
          '"2025-01-01"',
          '"1_0"',
          '"~"',
          '""',
          'null',
          '{}',
          '[]',
          '1.5',
          '123456789012',
          '" a\\n"',
          '"0o7"',
          '"1:30"',
        ),
      );
      const field = fc.oneof(
        scalar,
        fc.array(scalar, { minLength: 1 }).map((items) => items.map((one) => `\n  - ${one}`).join('')),
      );
      const text = widget(
        [
          '  account: "${id}"',
          '  block: |-\n    ${n}',
          ...seeded(field, 150).map((one, index) => `  f${index}: ${one}`),
        ].join('\n'),
      );
      const files = renderer === 'Helm' ? chartFiles('web', { text }) : { 'a.yaml': text };
      const [[alone], [patched]] = [
        await rendered(files, { substitute }),
        await rendered(files, { substitute, kustomize: { patches: [label] } }),
      ];
      expect(patched).toMatchObject({ metadata: { labels: { a: 'b' } }, spec: { account: values.id } });
      expect(patched.spec).toEqual(alone.spec);
    },
  );

  test('keeps the quotes in a patch, and of the items that it moves', async () => {
    const patch =
      '- {op: add, path: /spec/ids/0, value: "${id}"}\n- op: add\n  path: /spec/flag\n  value: ${on}';
    const kustomize = { patches: [{ target: { name: 'w' }, patch }] };
    const [{ spec }] = await rendered(
      { 'a.yaml': widget('  ids:\n  - "${n}"\n  - ${n}') },
      { substitute, kustomize },
    );
    expect(spec).toEqual({ ids: [values.id, '3', 3], flag: true });
  });

  const hook = (phase) => job({ name: 'migrate', labels: { phase }, annotations: { 'helm.sh/hook': phase } });
  test.for([
    [
      'a target',
      { target: { kind: 'Job', name: 'migrate' }, patch: '- {op: add, path: /spec/backoffLimit, value: 7}' },
    ],
    [
      'no target',
      { patch: 'apiVersion: batch/v1\nkind: Job\nmetadata: {name: migrate}\nspec: {backoffLimit: 7}' },
    ],
    [
      'new annotations',
      {
        target: { name: 'migrate' },
        patch: '- {op: add, path: /metadata/annotations, value: {helm.sh/hook: test}}',
      },
    ],
    [
      'a deletion of one',
      {
        target: { labelSelector: 'phase=pre-install' },
        patch: '{$patch: delete, apiVersion: batch/v1, kind: Job, metadata: {name: any}}',
      },
    ],
  ])('patches hooks of one name as kustomize does each alone, with %s', async ([, patch]) => {
    const hooks = ['pre-install', 'pre-upgrade', 'post-upgrade'].map((phase) => hook(phase));
    const expected = [configMap('other')];
    for (const one of hooks) {
      const files = {
        'a.yaml': toYaml(one),
        'kustomization.yaml': toYaml({ resources: ['a.yaml'], patches: [patch] }),
      };
      expected.push(...(await printed('kustomize', ['build', folderWith(files)])));
    }
    const rendering = await renderFiles(
      { 'a.yaml': toYaml(...hooks, configMap('other')) },
      { kustomize: { patches: [patch] } },
    );
    expect(objectsOf(rendering)).toEqual(expected);
    expect(new Set(rendering.manifests.map(({ file }) => file))).toEqual(new Set(['a.yaml']));
  });

  test('refuses more namesakes than it will run builds for', async () => {
    const files = { 'a.yaml': toYaml(...Array.from({ length: 51 }, () => hook('pre-install'))) };
    expect(problemsOf(await renderFiles(files, { kustomize: { patches: [label] } }))).toMatch(
      /more than 50 .* Job migrate/,
    );
  });
});

test('removeNewlines joins the lines of a variable, as Flux does', async () => {
  const source = (name, removeNewlines) => ({
    title: name,
    isSecret: false,
    data: { [name]: 'one\ntwo\n' },
    removeNewlines,
  });
  const substitute = { from: [source('joined', true), source('kept', undefined)] };
  const [{ data }] = await rendered(
    { 'a.yaml': mapOf('a', '  joined: ${joined}\n  kept: ${kept}') },
    { substitute },
  );
  expect(data).toEqual({ joined: 'onetwo', kept: 'one\ntwo\n' });
});
