// The renderer Jsonnet, with the real program.
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { output, temporaryFolder } from '../../../hack/processes/processes.ts';
import { importsIn } from '../../../internal/render/jsonnet/scan.ts';
import { configMap, link, namesOf, objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { ageKeys, sopsEncrypt } from '../../support/keys.ts';
import { failure, watchTools } from '../../support/render-tools.ts';

await watchTools();

const options = { subPath: 'app', renderer: 'Jsonnet' };
const map = (data: string, name = 'a') =>
  `{ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: '${name}' }, data: ${data} }`;
const main = (value: string) => ({ 'app/main.jsonnet': map(`{ key: ${value} }`) });

function onDisk(files: Record<string, string | ReturnType<typeof link>>) {
  const folder = temporaryFolder('jsonnet');
  onTestFinished(folder.remove);
  for (const [name, file] of Object.entries(files)) {
    const place = path.join(folder.path, name);
    mkdirSync(path.dirname(place), { recursive: true });
    if (typeof file === 'string') writeFileSync(place, file);
    else symlinkSync(file.content, place);
  }
  return folder.path;
}

test('it gives what the program gives in a whole checkout', async () => {
  const files = {
    'app/main.jsonnet': `function(size, colour, unset='default') ${map(`{
      beside: import /* a */ // b
        # c
        'beside.libsonnet',
      above: import"../shared/above.libsonnet",
      escaped: import '\\u002e./shared\\/escaped.libsonnet',
      verbatim: importstr @'it''s.txt',
      lastLibrary: import 'twice.libsonnet',
      linked: import 'short/deep.libsonnet',
      text: std.extVar('text'),
      code: std.extVar('code'),
      arguments: '%d %s %s' % [size + 1, colour, unset],
      // gone: import '../gone.libsonnet',
    }`)}`,
    'app/beside.libsonnet': "'beside'",
    "app/it's.txt": "import '/not/code'\n",
    'shared/above.libsonnet': "import 'beside.libsonnet'",
    'shared/escaped.libsonnet': "'escaped'",
    'lib/twice.libsonnet': "'first'",
    'vendor/twice.libsonnet': "'last'",
    'vendor/short': link('host/long'),
    'vendor/host/long/deep.libsonnet': "import 'deeper.libsonnet'",
    'vendor/host/long/deeper.libsonnet': "'deeper'",
    'vendor/for-code.libsonnet': "'from code'",
  };
  const [text, code] = ['a "b" $(c)\n--d', "import 'for-code.libsonnet'"];
  const jsonnet = {
    libs: ['lib', 'vendor'],
    extVars: [
      { name: 'text', value: text },
      { name: 'code', value: code, code: true },
    ],
    tlas: [
      { name: 'size', value: '1 + 1', code: true },
      { name: 'colour', value: '7' },
    ],
  };
  const args = '-J app -J lib -J vendor --tla-code size=1+1 --tla-str colour=7 app/main.jsonnet'.split(' ');
  const real = await output('jsonnet', ['--ext-str', `text=${text}`, '--ext-code', `code=${code}`, ...args], {
    cwd: onDisk(files),
  });
  const rendering = await renderFiles(files, { ...options, jsonnet });
  expect(problemsOf(rendering)).toBe('');
  expect(objectsOf(rendering)).toEqual([JSON.parse(real)]);
  expect(objectsOf(rendering)[0].data).toMatchObject({ lastLibrary: 'last', arguments: '3 7 default' });
});

test('a folder may mix Jsonnet with YAML, and with no renderer its Jsonnet is not read', async () => {
  const files = {
    'app/list.jsonnet': `[${map('{}', 'a')}, null, [${map('{}', 'b')}]]`,
    'app/deep/items.jsonnet': `{ apiVersion: 'v1', kind: 'List', items: [${map('{}', 'c')}] }`,
    'app/plain.yaml': configMap('d'),
    'app/left-out.jsonnet': 'error "no"',
    'app/vendor/example.jsonnet': 'error "no"',
  };
  const own = { ...options, exclude: ['left-*'], jsonnet: { libs: ['app/vendor'] } };
  const { manifests } = await renderFiles(files, own);
  expect(Object.fromEntries(manifests.map(({ name, file }) => [name, file]))).toEqual({
    a: 'app/list.jsonnet',
    b: 'app/list.jsonnet',
    c: 'app/deep/items.jsonnet',
    d: 'app/plain.yaml',
  });
  expect(
    namesOf(
      await renderFiles(files, { ...options, subPath: 'app/list.jsonnet', kustomize: { namePrefix: 'x-' } }),
    ),
  ).toEqual(['x-a', 'x-b']);
  const plain = await renderFiles(files, { subPath: 'app' });
  expect([namesOf(plain), plain.problems, plain.ignored]).toEqual([['d'], [], []]);
});

test('it renders again only when an input has changed', async () => {
  const own = { ...options, jsonnet: { libs: ['lib', 'vendor'] } };
  const files = { ...main("import 'x.libsonnet'"), 'lib/x.libsonnet': "'1'" };
  const first = await renderFiles(files, own);
  expect(await renderFiles({ ...files, 'lib/other.libsonnet': '2', 'README.md': '' }, own, first)).toBe(
    first,
  );
  for (const changed of ['lib/x.libsonnet', 'vendor/x.libsonnet'])
    expect(objectsOf(await renderFiles({ ...files, [changed]: "'2'" }, own, first))[0].data).toEqual({
      key: '2',
    });
});

test('no import reads a file outside the repository', async () => {
  const outside = path.join(onDisk({ outside: "'leaked'" }), 'outside');
  const up = '../'.repeat(12) + outside;
  const read = `importstr '${outside}'`;
  const cases: [object, object?][] = [
    [main(read)],
    [main(`import '${up}'`)],
    [main(`std.toString(importbin "${outside}")`)],
    [main(`importstr/*/ 'x' */#'y'\n@"${outside}"`)],
    [main(`importstr '\\u002f${outside.slice(1)}'`)],
    [main(`'/* import' + ${read} + '*/'`)],
    [{ ...main("import 'a.txt'"), 'app/a.txt': read }],
    [{ ...main("(importstr 'a.txt') + import 'a.txt'"), 'app/a.txt': read }],
    [{ ...main("(importstr 'a.txt') + import 'A.txt'"), 'app/a.txt': read }],
    [{ ...main("(importstr 'a.txt') + import 'a.txt\\u0000'"), 'app/a.txt': read }],
    [{ ...main("importstr 'link'"), 'app/link': link(outside) }],
    [{ ...main("importstr 'link/outside'"), 'app/link': link(path.dirname(up)) }],
    [main("importstr '../outside'"), { libs: ['.'] }],
    [main("importstr 'outside'"), { libs: [path.dirname(up)] }],
    [main("std.extVar('a')"), { extVars: [{ name: 'a', value: read, code: true }] }],
    [main("import '../.gittrack-jsonnet/jsonnet.extVars[0]'"), { extVars: [{ name: 'a', value: read }] }],
    [
      { 'app/main.jsonnet': `function(a) ${map('{ key: a }')}` },
      { tlas: [{ name: 'a', value: read, code: true }] },
    ],
  ];
  for (const [files, jsonnet] of cases)
    expect(await failure(files, { ...options, jsonnet }), JSON.stringify(files)).toMatch(
      /outside the repository|does not name exactly|null character/,
    );
  // The scan knows no text blocks, and relies on this.
  expect(await failure(main(`importstr |||-\n  ${outside}\n|||`), options)).toMatch(/jsonnet failed/);
  expect(await failure(main(`importstr |||\n  ${outside}\n|||`), options)).toMatch(/block/i);
  expect(() => [...importsIn('import/* '.repeat(100_000))]).toThrow(/too many long comments/);
});

test('a path too long to open beside its file reads nothing unchecked from a library', async () => {
  const outside = path.join(onDisk({ outside: "'leaked'" }), 'outside');
  const deep = `app/${`${'f'.repeat(24)}/`.repeat(12)}`;
  // With the folder it passes Linux's 4,096 bytes, and with a library it does not.
  const padded = (name: string) => './'.repeat(Math.floor((3850 - name.length) / 2)) + name;
  const cases = [
    {
      [`${deep}main.jsonnet`]: map(`{ key: importstr '${padded('../'.repeat(12) + outside.slice(1))}' }`),
      [path.join(deep, '../'.repeat(12), outside)]: 'own',
    },
    {
      [`${deep}main.jsonnet`]: map(`{ key: import '${padded('data/b.txt')}' }`),
      [`${deep}data/b.txt`]: "'own'",
      'app/other.jsonnet': map("{ key: std.toString(std.length(importstr 'data/b.txt')) }", 'b'),
      'app/data/b.txt': `importstr '${outside}'`,
    },
  ];
  for (const files of cases)
    expect(await failure(files, options)).toMatch(/couldn't open import|too long|outside the repository/);
});

test.each([
  ['an error', main("\n\nerror 'no such size'"), /^app\/main.jsonnet:3: jsonnet failed: no such size$/],
  [
    'bad syntax',
    { 'app/main.jsonnet': "{\n a: 'hunter22' 'hunter22' }" },
    /^app\/main.jsonnet:2: jsonnet failed: (?!.*hunter)/,
  ],
  ['a trace', main("std.trace('hunter22', false) || error 'late'"), /jsonnet failed: late$/],
  ['a missing import', main("import 'gone.libsonnet'"), /^app\/main.jsonnet:1: .*gone.libsonnet/],
  [
    'a mapping of objects',
    { 'app/main.jsonnet': `{ a: ${map('{}')} }` },
    /^app\/main.jsonnet: it gives something other/,
  ],
  [
    'too much memory',
    main("local twice(s, n) = if n == 0 then s else twice(s + s, n - 1) tailstrict; twice('x', 34)"),
    /more than 512 MiB of memory/,
  ],
])('%s fails the whole render', async (_, files, message) => {
  expect(await failure({ ...files, 'app/plain.yaml': configMap('b') }, options)).toMatch(message);
});

test('what is made of a secret value is hidden, in objects and in errors', async () => {
  const keys = await ageKeys();
  const encrypted = await sopsEncrypt('{"password": "hunter22"}', 'secret.json', ['--age', keys.recipient]);
  const ways = [
    [
      "(import '../secret.json').password",
      { decryption: { title: 'Secret a/b', isSecret: true, data: keys.secret } },
    ],
    [
      "std.extVar('a')",
      { hiddenValues: ['hunter22'], jsonnet: { extVars: [{ name: 'a', value: 'hunter22' }] } },
    ],
    [
      "std.extVar('a').b",
      {
        hiddenValues: ['{"b": "hunter22"}'],
        jsonnet: { extVars: [{ name: 'a', value: '{"b": "hunter22"}', code: true }] },
      },
    ],
  ] as const;
  for (const [value, more] of ways) {
    const files = (data: string) => ({ 'app/main.jsonnet': map(data), 'secret.json': encrypted });
    const made = `std.asciiUpper(${value})`;
    const rendering = await renderFiles(files(`{ made: ${made}, plain: 'x' }`), { ...options, ...more });
    expect(rendering.manifests, problemsOf(rendering)).toMatchObject([{ hidden: ['/data/made'] }]);
    expect(await failure(files(`error 'bad ' + ${made}`), { ...options, ...more })).toMatch(
      /jsonnet failed: bad (?!.*HUNTER)/,
    );
  }
});

test('a machine without the program is told so', async () => {
  vi.stubEnv('PATH', '');
  expect(await failure(main("'a'"), options)).toMatch(/needs jsonnet, which is not on the PATH/);
});
