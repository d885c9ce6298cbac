import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { LIMITS } from '../../internal/manifests/limits.ts';
import {
  configMap,
  link,
  namesOf,
  objectsOf,
  problemsOf,
  renderFiles,
  submodule,
} from '../support/file-trees.ts';

let requests = 0;
const server = createServer((_, response) => (requests++, response.end('{}'))).listen(0, '127.0.0.1');
await once(server, 'listening');
const url = `http://127.0.0.1:${server.address().port}/x.yaml`;
afterAll(() => server.close());

const defaults = { ...LIMITS };
let scratch;
beforeEach(() => {
  requests = 0;
  scratch = mkdtempSync(join(tmpdir(), 'gittrack-test-'));
  vi.stubEnv('TMPDIR', scratch);
});
afterEach(() => {
  const left = readdirSync(scratch).filter((name) => !/^(kustomize|log)$/.test(name));
  vi.unstubAllEnvs();
  Object.assign(LIMITS, defaults);
  rmSync(scratch, { recursive: true });
  expect({ left, requests }).toEqual({ left: [], requests: 0 });
});

const app = { subPath: 'app' };
const json = JSON.stringify;
const secret = (rest) => `apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n${rest}\n`;

async function failure(files, options = {}) {
  const rendering = await renderFiles(files, { ...app, ...options });
  expect(rendering.manifests).toEqual([]);
  expect(rendering.problems).toHaveLength(1);
  return problemsOf(rendering);
}

describe('Kustomize', () => {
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
        [url, /is remote/],
        [`${url}#{\n`, /is remote/],
        ['../../x', /outside the repository/],
        [join(scratch, 'x'), /outside the repository/],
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
    ['an SSH address', { resources: ['git@127.0.0.1:a/b'] }, {}, /is remote/],
    ['a chart', { helmCharts: [{ name: 'a', repo: url }] }, {}, /helmCharts is not supported/],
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
});

describe('Helm', () => {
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
  const packed = (name, more) => pack({ [`${name}/Chart.yaml`]: chart(name), ...more });

  it("renders a chart with its CRDs, subcharts, values and the cluster's facts, and lists hooks", async () => {
    const archive = packed('db', { 'db/values.schema.json': '{}', 'db/templates/a.yaml': configMap('db') });
    const rendering = await renderFiles({ ...files, 'app/charts/db.tgz': archive }, { ...app, helm });
    expect(problemsOf(rendering)).toBe('');
    expect(Object.fromEntries(rendering.manifests.map(({ name, file }) => [name, file]))).toEqual({
      one: 'app/crds/all.yaml',
      two: 'app/crds/all.yaml',
      db: 'app/charts/db/templates/a.yaml',
      sub: 'app/charts/sub/templates/map.yaml',
      demo: 'app/templates/map.yaml',
    });
    expect(objectsOf(rendering).at(-1).data.key).toBe('chart file yes shop v1.31.2 true 0');
    expect(rendering.ignored).toEqual([
      { file: 'app/templates/hook.yaml', message: expect.stringMatching(/Helm hook/) },
    ]);
  });

  it('runs again only when the chart, a values file or an option changes', async () => {
    const first = await renderFiles(files, { ...app, helm });
    const again = (changes, options) =>
      renderFiles({ ...files, ...changes }, { ...app, helm: { ...helm, ...options } }, first);
    expect(await again({ 'env/other.yaml': '' })).toBe(first);
    expect(objectsOf(await again({ 'env/a,b.yaml': 'b: new' })).at(-1).data.key).toMatch(/^chart new/);
    expect(namesOf(await again({ 'lib/templates/map.yaml': configMap('new') }))).toContain('new');
    expect(namesOf(await again({}, { releaseName: 'new' }))).toContain('new');
  });

  const remote = json({ properties: { a: { $ref: url } } });
  it.each([
    ['a remote $ref', { 'app/values.schema.json': remote }, {}, /^app\/values.schema.json: .*\$ref/],
    ['a remote $schema', { 'lib/values.schema.json': json({ $schema: url }) }, {}, /\$schema to another/],
    [
      'a remote $ref in a packed subchart',
      {
        'app/charts/a.tgz': packed('a', {
          'a/charts/b.tgz': packed('b', { 'b/values.schema.json': remote }),
        }),
      },
      {},
      /^app\/charts\/a.tgz: .*\$ref/,
    ],
    [
      'a dependency that is not committed',
      { 'app/Chart.yaml': `${chart('web')}dependencies: [{name: db, version: 1.0.0, repository: "${url}"}]` },
      {},
      /helm failed: .*not downloaded/,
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
});

describe('a tool', () => {
  const files = { 'app/kustomization.yaml': 'resources: [a.yaml]', 'app/a.yaml': configMap('a') };

  /** Puts a script in kustomize's place. */
  function standIn(script) {
    writeFileSync(join(scratch, 'kustomize'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
    vi.stubEnv('PATH', scratch);
  }

  it.each([
    ['is missing', () => vi.stubEnv('PATH', scratch), /needs kustomize, which is not on the PATH/],
    ['hangs', () => (standIn('exec /bin/sleep 60'), (LIMITS.renderSeconds = 0.5)), /did not finish in 0.5 s/],
    ['is killed', () => standIn('kill -9 $$'), /ended by SIGKILL/],
  ])('is tried again after it %s', async (_, arrange, message) => {
    const path = process.env.PATH;
    arrange();
    const failed = await renderFiles(files, app);
    expect(problemsOf(failed)).toMatch(message);
    vi.stubEnv('PATH', path);
    Object.assign(LIMITS, defaults);
    expect(namesOf(await renderFiles(files, app, failed))).toEqual(['a']);
  });

  it('is stopped when it prints too much', async () => {
    standIn('exec /usr/bin/yes');
    LIMITS.renderBytes = 2 ** 20;
    expect(await failure(files)).toMatch(/printed more than 1 MiB/);
  });

  it('gives no objects when it fails after printing some', async () => {
    standIn(`echo '${configMap('a')}'; echo sorry >&2; exit 1`);
    expect(await failure(files)).toBe('app/kustomization.yaml: kustomize failed: sorry');
  });

  it('sees nothing of our environment, and no more than two run at once', async () => {
    const log = join(scratch, 'log');
    standIn(`echo "start$HOME$TMPDIR" >> ${log}; /bin/sleep 0.1; echo end >> ${log}`);
    await Promise.all(Array.from({ length: 5 }, () => renderFiles(files, app)));
    const events = readFileSync(log, 'utf8').trim().split('\n');
    expect(events.filter((event) => event === 'start')).toHaveLength(5);
    let running = 0;
    expect(Math.max(...events.map((event) => (running += event === 'end' ? -1 : 1)))).toBeLessThanOrEqual(2);
  });
});
