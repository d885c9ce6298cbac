import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { folderWith, tool } from '../../support/charts.ts';
import { configMap, link } from '../../support/file-trees.ts';
import { callGittrack } from '../../support/index.ts';

async function renderApp(files, output = 'yaml') {
  const root = mkdtempSync(join(tmpdir(), 'gittrack-test-'));
  onTestFinished(() => rmSync(root, { recursive: true }));
  for (const [name, file] of Object.entries({ '.git/HEAD': '', ...files })) {
    const path = join(root, name);
    mkdirSync(file === null ? path : dirname(path), { recursive: true });
    if (file === null) continue;
    if (file.type) symlinkSync(file.content, path);
    else writeFileSync(path, file);
  }
  const { code, stdout, stderr } = await callGittrack(['render', join(root, 'app'), '-o', output]);
  return { code, stdout, stderr: stderr.replaceAll(root, '') };
}

it('prints YAML documents, following links anywhere in the checkout', async () => {
  const files = {
    'app/a.yaml': configMap('a', '"yes"'),
    'app/b.yaml': link('../b.yaml'),
    'b.yaml': configMap('b'),
  };
  const { code, stdout } = await renderApp(files);
  expect(code).toBe(0);
  expect(stdout).toMatch(/key: "yes"\n.*name: a\n---\n.*name: b\n$/s);
});

it('prints a JSON List with exact integers, and says what it ignored', async () => {
  const files = { 'app/a.yaml': configMap('a', '9007199254740993'), 'app/package.json': '{}' };
  const { code, stdout, stderr } = await renderApp(files, 'json');
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    apiVersion: 'v1',
    kind: 'List',
    items: [{ kind: 'ConfigMap' }],
  });
  expect(stdout).toContain('"key": 9007199254740993');
  expect(stderr).toMatch(/^ignored: \/app\/package.json:1: /);
});

it('prints every error with file and line, harmless to a terminal, and no object', async () => {
  const { code, stdout, stderr } = await renderApp({
    '.gitmodules': '[submodule "v"]\n\tpath = app/vendor\n',
    'app/vendor': null,
    'app/a.yaml': configMap('a'),
    'app/b.yaml': configMap('a'),
    'app/\u001b[2J.yaml': '\nkind: Pod',
  });
  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toContain('error: /app/\\u001b[2J.yaml:2: apiVersion and metadata are missing');
  expect(stderr).toContain('error: /app/vendor: a Git submodule');
  expect(stderr).toContain('error: /app/b.yaml:1: ConfigMap a is declared twice, here and in /app/a.yaml:1');
});

it('fails on a folder that does not exist', async () => {
  expect(await renderApp({})).toMatchObject({ code: 1, stderr: 'error: /app does not exist\n' });
});

const track = (more) =>
  'apiVersion: faros.pusher.com/v1alpha1\nkind: GitTrack\nmetadata: {name: web, namespace: shop}\n' +
  `spec:\n  repository: https://git.example.com/a\n  reference: main\n  subPath: app\n${more}\n`;

it.for([
  ['  helm: {valueFiles: [a.yaml]}', 'track.yaml:1: unknown field spec.helm.valueFiles'],
  ['  dependsOn: [{name: a, namespace: b}]', 'unknown field spec.dependsOn[0].namespace'],
  ['  createNamespace: true\nhelm: {}', 'unknown fields helm, spec.createNamespace'],
  ['  wait: [', 'track.yaml:8: invalid YAML'],
  ['  interval:\n  substitute: {values: {any: name}}', ''],
])('checks the file of a track as the API server would: %$', async ([more, error]) => {
  const root = folderWith({ '.git/HEAD': '', 'track.yaml': track(more), 'app/a.yaml': configMap('a') });
  const { code, stderr } = await callGittrack([
    'render',
    join(root, 'track.yaml'),
    '--path',
    root,
    '--offline',
  ]);
  expect({ code, stderr }).toEqual({ code: error ? 1 : 0, stderr: expect.stringContaining(error) });
});

it.for(['track.yaml', 'app/inner.yaml'])('and so does diff --base, in %s', async (file) => {
  const inner = (more) => track(more).replace('web', 'inner').replace('subPath: app', 'subPath: inner');
  const files = (more) => ({ 'track.yaml': track(more), 'app/inner.yaml': inner(more) });
  const cwd = folderWith({ ...files(''), 'inner/a.yaml': configMap('a') });
  for (const command of [
    'init -b main',
    'add .',
    '-c user.name=a -c user.email=a@example.com commit -m first',
  ])
    await tool('git', command.split(' '), { cwd });
  writeFileSync(join(cwd, file), files('  excludes: [a.yaml]')[file]);
  expect(await callGittrack(['diff', '--base', 'main'], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('unknown field spec.excludes'),
  });
});

it.each([
  ['a link', { 'app/a.yaml': link('../../a.yaml') }],
  ['a kustomization', { 'app/kustomization.yaml': 'resources: [../../base]' }],
])("says where it took the repository's root to be, when %s leaves it", async (_, files) => {
  const { code, stderr } = await renderApp(files);
  expect(code).toBe(1);
  expect(stderr).toContain("the repository's root was taken to be");
});
