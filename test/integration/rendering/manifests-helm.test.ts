import { gzipSync } from 'node:zlib';
import { expect, it } from 'vitest';
import { configMap, link, namesOf, objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { app, failure, json, secret, watchTools } from '../../support/render-tools.ts';

const url = await watchTools();
const chart = (name) => `apiVersion: v2\nname: ${name}\nversion: 1.0.0\n`;
const crd = (name) =>
  `apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: ${name}}\n`;
const facts =
  '"{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Release.Namespace }} {{ .Capabilities.KubeVersion }} ' +
  '{{ .Capabilities.APIVersions.Has "x.example/v1/X" }} {{ len (lookup "v1" "Secret" "" "") }}"';
const files = {
  'app/Chart.yaml': chart('web'),
  'app/values.yaml': 'a: chart\nb: chart\nc: chart\n',
  'app/values.schema.json': json({
    $schema: 'http://json-schema.org/draft-07/schema#',
    properties: { a: { $ref: '#/definitions/a' } },
    definitions: { a: { type: 'string' } },
  }),
  'app/crds/all.yaml': `${crd('one')}---\n${crd('two')}`,
  'app/templates/map.yaml': configMap('{{ .Release.Name }}', facts),
  'app/templates/hook.yaml':
    'apiVersion: batch/v1\nkind: Job\nmetadata: {generateName: j-, annotations: {helm.sh/hook: pre-install}}',
  'app/charts/sub': link('../../lib'),
  'lib/Chart.yaml': chart('sub'),
  'lib/templates/map.yaml': configMap('sub'),
  'env/a,b.yaml': 'b: file\nc: file\n',
};
const helm = {
  namespace: 'shop',
  valuesFiles: ['../env/a,b.yaml'],
  values: { c: 'yes' },
  kubeVersion: 'v1.31.2',
  apiVersions: ['x.example/v1/X'],
};

/** A gzipped tar archive, as `helm package` writes it. */
function pack(members) {
  const blocks = Object.entries(members).flatMap(([name, content]) => {
    const bytes = Buffer.from(content);
    const header = Buffer.alloc(512);
    header.write(name);
    header.write(bytes.length.toString(8).padStart(11, '0'), 124);
    header.write('        0', 148);
    header.write(
      `${header
        .reduce((sum, byte) => sum + byte)
        .toString(8)
        .padStart(6, '0')}\0`,
      148,
    );
    return [header, bytes, Buffer.alloc(-bytes.length & 511)];
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}
const factsIn = (rendering) => objectsOf(rendering).find(({ metadata }) => metadata.name === 'demo').data.key;
const packed = (name, more) => pack({ [`${name}/Chart.yaml`]: chart(name), ...more });

it("renders a chart with its CRDs, subcharts, values and the cluster's facts, and its hooks", async () => {
  const archive = packed('db', { 'db/values.schema.json': '{}', 'db/templates/a.yaml': configMap('db') });
  const rendering = await renderFiles({ ...files, 'app/charts/db.tgz': archive }, { ...app, helm });
  expect(problemsOf(rendering)).toBe('');
  expect(Object.fromEntries(rendering.manifests.map(({ name, file }) => [name, file]))).toEqual({
    one: 'app/crds/all.yaml',
    two: 'app/crds/all.yaml',
    db: 'app/charts/db/templates/a.yaml',
    sub: 'app/charts/sub/templates/map.yaml',
    demo: 'app/templates/map.yaml',
    j: 'app/templates/hook.yaml',
  });
  expect(factsIn(rendering)).toBe('chart file yes shop v1.31.2 true 0');
});

it('runs again only when the chart, a values file or an option changes', async () => {
  const first = await renderFiles(files, { ...app, helm });
  const again = (changes, options) =>
    renderFiles({ ...files, ...changes }, { ...app, helm: { ...helm, ...options } }, first);
  expect(await again({ 'env/other.yaml': '' })).toBe(first);
  expect(factsIn(await again({ 'env/a,b.yaml': 'b: new' }))).toMatch(/^chart new/);
  expect(namesOf(await again({ 'lib/templates/map.yaml': configMap('new') }))).toContain('new');
  expect(namesOf(await again({}, { releaseName: 'new' }))).toContain('new');
});

const remote = json({ properties: { a: { $ref: url } } });
const nested = packed('db', { 'db/charts/b.tgz': packed('b', { 'b/values.schema.json': remote }) });
it.each([
  ['app/values.schema.json', { 'app/values.schema.json': remote }],
  ['app/charts/sub/values.schema.json', { 'lib/values.schema.json': json({ $schema: url }) }],
  ['app/charts/a.tgz/charts/b.tgz/values.schema.json', { 'app/charts/a.tgz': nested }],
])('leaves out %s, which would have helm fetch another document', async (file, more) => {
  const rendering = await renderFiles({ ...files, 'app/values.yaml': 'x: 1', ...more }, app);
  expect(problemsOf(rendering)).toBe('');
  expect(rendering.ignored).toEqual([{ file, message: expect.stringMatching(/not fetched/) }]);
});

it.each([
  [
    'a dependency that is not committed',
    { 'app/Chart.yaml': `${chart('web')}dependencies: [{name: db, version: 1.0.0, repository: "${url}"}]` },
    {},
    /needs remote inputs/,
  ],
  ['a chart named ..', { 'app/Chart.yaml': chart('..') }, {}, /name/],
  [
    'a line break in the name of a template',
    { 'app/templates/a\nwrote b.yaml': configMap('a') },
    {},
    /name|helm failed/,
  ],
  ['values outside', {}, { valuesFiles: ['../../v.yaml'] }, /outside the repository/],
  ['remote values', {}, { valuesFiles: [url] }, /does not exist/],
  [
    'encrypted values',
    { 'app/v.yaml': 'sops: {mac: x}' },
    { valuesFiles: ['v.yaml'] },
    /^app\/v.yaml: .*SOPS/,
  ],
  ['a link outside', { 'app/files/a': link('../../../a') }, {}, /^app\/files\/a: .*outside/],
  ['a folder named ..', { 'app/../../../x': '' }, {}, /no file can have this name/],
  ['a name with slashes', { 'app/..|..|..|x': '' }, {}, /no file can have this name/],
  ['a flag as release name', {}, { releaseName: '--help' }, /helm failed: .*release name/],
  [
    'a broken template',
    { 'app/templates/bad.yaml': '\n{{ .Values.x.y }}' },
    {},
    /^app\/templates\/bad.yaml:2: helm failed: .*nil pointer/s,
  ],
])('refuses %s', async (_, more, options, message) => {
  expect(await failure({ ...files, ...more }, { helm: options })).toMatch(message);
});

it.each([
  {
    'app/templates/s.yaml': '{{ fail (printf "weak: %s %s" .Values.password (b64enc .Values.password)) }}',
  },
  { 'app/templates/s.yaml': secret('stringData: {a: *hunter2}') },
  { 'app/templates/s.yaml': secret('stringData: {{ "{{" }}hunter2}}') },
  { 'app/values.schema.json': json({ properties: { password: { pattern: '^x' } } }) },
])('keeps the password out of the message for %j', async (more) => {
  const message = await failure({ ...files, ...more }, { helm: { values: { password: "hunter2's" } } });
  expect(message).toMatch(/helm failed/);
  expect(message).not.toMatch(/hunte|aHVudGVy/);
});

it("takes yq's spelling of merges in values files and templates", async () => {
  const rendering = await renderFiles(
    {
      'Chart.yaml': chart('web'),
      'values.yaml': 'base: &base {a: chart}\nweb: &web\n  !!merge <<: *base\n',
      'prod.yaml': 'more: &more {b: file}\nweb:\n  !!merge <<: *more\n',
      'templates/map.yaml':
        'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  !!merge <<: {{ toJson .Values.web }}\n',
    },
    { helm: { releaseName: 'web', namespace: 'shop', valuesFiles: ['prod.yaml'] } },
  );
  expect(problemsOf(rendering)).toBe('');
  expect(objectsOf(rendering)[0].data).toEqual({ a: 'chart', b: 'file' });
});
