import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import path from 'node:path';
import fc from 'fast-check';
import { expect, it, onTestFinished } from 'vitest';
import { temporaryFolder } from '../../../hack/processes/processes.ts';
import { canonicalJson, parseJson } from '../../../internal/json.ts';
import { parseDocuments, parseObject, toYaml } from '../../../internal/render/manifests/yaml.ts';

const HEAD = 'apiVersion: test.example/v1\nkind: Sample\nmetadata: {name: a}\n';

/** One run of kubectl for all the bodies. It needs no cluster. */
function kubectlReads(bodies) {
  const { stdout, stderr, status } = spawnSync(
    'kubectl',
    ['label', '--local', '-f', '-', 'a=b', '-o', 'json'],
    {
      input: bodies.map((body) => HEAD + body).join('---\n'),
      env: { PATH: process.env.PATH, KUBECONFIG: devNull },
      encoding: 'utf8',
      maxBuffer: 2 ** 26,
    },
  );
  const values = stdout
    .split(/(?<=^\})\n/m)
    .filter(Boolean)
    .map((text) => canonicalJson(parseJson(text).v));
  return { values, stderr, status };
}

/** Unlike in one stream, a text that kubectl refuses costs only itself. */
function kubectlReadsFiles(texts, output) {
  const folder = temporaryFolder('files');
  onTestFinished(() => folder.remove());
  texts.forEach((text, index) => writeFileSync(path.join(folder.path, `${index}.yaml`), text));
  return spawnSync('kubectl', ['label', '--local', '-f', folder.path, 'a-', '-o', output], {
    env: { PATH: process.env.PATH, KUBECONFIG: devNull },
    encoding: 'utf8',
    maxBuffer: 2 ** 26,
  }).stdout;
}

function weRead(body) {
  try {
    return canonicalJson(parseObject(HEAD + body).v);
  } catch {
    return undefined;
  }
}

const pieces = [...'00011789._-+eExXoObBaf:', '0x', '0b', '0o', '.5', 'e-7', '1000000', '2024-01-02'];
const words = 'y n yes no on off true false null ~ .inf -.inf .nan = << inf nan'.split(' ');
const scalar = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.array(fc.constantFrom(...pieces), { minLength: 1, maxLength: 5 }).map((p) => p.join('')),
  },
  fc.mixedCase(fc.constantFrom(...words)),
  fc
    .tuple(fc.constantFrom('', '-', '+'), fc.constantFrom(53n, 63n, 64n), fc.bigInt(-2n, 2n))
    .map(([sign, bits, step]) => `${sign}${2n ** bits + step}`),
  fc.double({ noNaN: true, noDefaultInfinity: true }).map(String),
  fc.float({ min: -(2 ** 30), max: 2 ** 30, noNaN: true }).map(String),
);

it('agrees with kubectl on generated scalars and keys', () => {
  const texts = [...new Set(fc.sample(scalar, { seed: 3, numRuns: 2500 }))];
  const bodies = texts.flatMap((text) => [`v: ${text}\n`, `v:\n  ${text}: 1\n`]);
  const accepted = bodies.filter((body) => weRead(body) !== undefined);
  const { values, stderr } = kubectlReads(accepted);
  expect(stderr).toBe('');
  expect(accepted.length).toBeGreaterThan(0.9 * bodies.length);
  expect(accepted.map((body, n) => [body, weRead(body), values[n]]).filter(([, a, b]) => a !== b)).toEqual(
    [],
  );
});

it('agrees with kubectl on merges, tags and loose layout', () => {
  const bodies = [
    'b: &b {a: 1, 80: 1}\nv:\n  a: 2\n  <<: *b\n  80: 2\n',
    'v: {<<: [{a: 1}, {a: 2, b: 2}], <<: {b: 3}}\n',
    'v: [!!str 1, !!int "2", !!float 3, !!null "", !!bool yes, ! 4, !x 5, !!binary aGk=, !!set {a}]\n',
    'v:\n  a: !!str\n  b: !x\n    1\n  c: &c\n  d: *c\n  ? e\n',
    'v:\n  a: [\n  1,\n]\n  b: "x\ny"\n',
    'v:\n- >+\n  a\n\n   b\n\n- |2-\n    c\n- d\n  e # f\n-\n',
  ];
  expect(bodies.map(weRead)).toEqual(kubectlReads(bodies).values);
});

it('reads every tag, on every kind of node and beside anchors, as kubectl does', () => {
  const types = 'str int float bool null binary timestamp map seq set omap merge'.split(' ');
  const tags = ['', '!', '!x', '!<tag:yaml.org,2002:str>', ...types.map((type) => `!!${type}`)];
  const contents = ['', 'a', '1', '"1"', 'yes', 'aGk=', '2024-01-02', '<<', '{a: 1}', '[1]', '*s'];
  const places = [
    'v: NODE',
    'v:\n  a: 0\n  NODE: *m\n  z: 1',
    'v: {NODE: *m}',
    'v:\n- NODE: [*m]',
    'w: &n NODE\nv: *n',
    'w: &n\n  NODE\nv: *n',
    'w: &n # note\n\n  NODE: *m\nv: *n',
    'w: !!map &n\n  &k NODE: *m\nv: [*n, *k]',
    'w:\n- &n\n  NODE: *m\nv: *n',
    'w:\n  &n\n  NODE: *m\nv: *n',
    'w: &n\nNODE: 1\nv: [*n]',
    'w:\n- &n\nNODE: 1\nv: [*n]',
    'w: &n [&n NODE ]\nv: *n',
  ];
  const bodies = tags
    .flatMap((tag) => contents.map((content) => `${tag} ${content}`.trimStart()))
    .flatMap((node) => places.map((place) => `${place.replace('NODE', node)}\n`))
    .map((body, index) => `id: ${index}\nm: &m {a: 1}\ns: &s k\n${body}`);
  const read = kubectlReadsFiles(
    bodies.map((body) => HEAD + body),
    'json',
  )
    .split(/(?<=^\})\n(?=.)/m)
    .map((text) => parseJson(text));
  expect(read.length).toBeGreaterThan(1000);
  const rows = read.map(({ id, v }) => [bodies[id], weRead(bodies[id]), canonicalJson(v)]);
  expect(rows.filter(([, ours, theirs]) => ours !== theirs)).toEqual([]);
});

it.each([
  'v: &pass!word\n',
  'v: .nan\n',
  'v: {null: 1}\n',
  'v: {18446744073709551615: 1}\n',
  'v: {<<: 1}\n',
  'v: !!int a\n',
])('refuses %j, as kubectl does', (body) => {
  expect(kubectlReads([body]).status).toBe(1);
  expect(weRead(body)).toBeUndefined();
});

it('writes YAML that kubectl reads back to the same value', () => {
  const awkward = fc.array(
    fc.constantFrom(...' \n\t\r#:-?"\'\\|>[{,&*!%@`a\u0085\u00a0\u2028\ufeff\u007f😀', '---', '...'),
  );
  const text = fc.oneof(
    scalar,
    awkward.map((characters) => characters.join('')),
  );
  const leaf = fc.oneof(
    text,
    fc.integer(),
    fc.double({ min: -1e15, max: 1e15, noNaN: true }),
    fc.boolean(),
    fc.constant(null),
    fc.bigInt(2n ** 53n, 2n ** 63n - 1n),
  );
  const values = fc.sample(fc.oneof(leaf, fc.array(leaf), fc.dictionary(text, leaf)), {
    seed: 4,
    numRuns: 600,
  });
  const read = kubectlReads(values.map((v) => toYaml({ v })));
  expect(read.stderr).toBe('');
  expect(read.values).toEqual(values.map(canonicalJson));
});

it('reads every generated stream of documents that kubectl reads whole, to the same objects', () => {
  const mark = fc.constantFrom('', '', '\ufeff');
  const document = fc.record({
    separator: fc.constantFrom(
      '---\n',
      '---\n',
      '--- \n',
      '---\t\n',
      '--- # next\n',
      '---# next\n',
      '---\n---\n',
      '...\n---\n',
      '\n---\n',
    ),
    mark,
    head: fc.constantFrom('', '', '', '\n', '# a file\n', '---\n', '# a file\n---\n', '  \n'),
    style: fc.constantFrom('block', 'block', 'indented', 'json'),
    tail: fc.constantFrom('', '', '\n', '# the end\n'),
    lineEnd: fc.constantFrom('\n', '\r\n'),
  });
  const bodyOf = (style, name) => {
    const object = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name },
      data: { text: 'a\n---\n\ufeffb\n' },
    };
    if (style === 'json') return `${JSON.stringify(object)}\n`;
    const block = toYaml({ ...object, data: { text: 'a\n---\nb\n' } });
    return style === 'block' ? block : block.replace(/^(?=.)/gm, '  ');
  };
  const streams = fc
    .sample(fc.array(document, { minLength: 2, maxLength: 4 }), { seed: 5, numRuns: 1500 })
    .map((documents, stream) => {
      const names = documents.map((_, index) => `s${stream}-${index}`);
      const parts = documents.map(({ separator, mark, head, style, tail, lineEnd }, index) =>
        ((index > 0 ? separator : '') + mark + head + bodyOf(style, names[index]) + tail).replaceAll(
          '\n',
          lineEnd,
        ),
      );
      return { names, text: parts.join('') };
    });

  const stdout = kubectlReadsFiles(
    streams.map(({ text }) => text),
    'jsonpath={.metadata.name} {.data}{"\\n"}',
  );
  const theirs = new Map(
    [...stdout.matchAll(/^(\S+) (.*)$/gm)].map(([, name, data]) => [name, JSON.parse(data)]),
  );

  const whole = streams.filter(({ names }) => names.every((name) => theirs.has(name)));
  expect(whole.filter(({ text }) => /.\ufeff/s.test(text)).length).toBeGreaterThan(100);
  for (const { names, text } of whole) {
    const ours = [...parseDocuments(text)]
      .filter(({ value }) => value !== null)
      .map(({ value, message }) => message ?? [value.metadata?.name, value.apiVersion, value.data]);
    expect(ours, JSON.stringify(text)).toEqual(names.map((name) => [name, 'v1', theirs.get(name)]));
  }
});
