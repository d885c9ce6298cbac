import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { configMap, link } from '../../support/file-trees.ts';
import { runGittrack } from '../../support/index.ts';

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
  const { code, stdout, stderr } = await runGittrack(['render', join(root, 'app'), '-o', output]);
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
