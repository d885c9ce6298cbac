import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { canonicalJson } from '../../internal/json.ts';
import { parseDocuments, parseObject, toYaml } from '../../internal/render/manifests/yaml.ts';

describe('YAML is read as kubectl reads it', () => {
  it.each([
    ['0400', 256],
    ['0o17', 15],
    ['098', 98],
    ['-0xFF', -255],
    ['2_048', 2048],
    ['5e2', 500],
    ['7e999', '7e999'],
    ['2.50', 2.5],
    ['Off', false],
    ['N', false],
    ['oN', 'oN'],
    ['NULL', null],
    ['"yes"', 'yes'],
    ['2031-05-06', '2031-05-06'],
    ['22:22', '22:22'],
    ['9223372036854775807', 9223372036854775807n],
    ['-9223372036854775808', -9223372036854775808n],
    ['9223372036854775808', 2 ** 63],
    ['!!str 0400', '0400'],
    ['!!float 3', 3],
    ['!!binary Z2l0', 'git'],
    ['!Custom 12', '12'],
    ['!Custom [1]', [1]],
    ['{on: a, 010: b, 2.0: c, 1e7: d}', { true: 'a', 8: 'b', 2: 'c', '1e+07': 'd' }],
    ['{a: 1, a: 2}', { a: 2 }],
    ['{<<: {a: 1, 80: x}, a: 2, 80: z}', { a: 2, 80: 'z' }],
    ['{a: 2, <<: {a: 1}}', { a: 1 }],
    ['{<<: [{a: 1}, {a: 2, b: 2}]}', { a: 1, b: 2 }],
    ['{"<<": 1}', { '<<': 1 }],
    ['[&s 010, *s, &q "010", *q, a: b, {c}]', [8, 8, '010', '010', { a: 'b' }, { c: null }]],
  ])('%s', (text, value) => expect(parseObject(`v: ${text}`).v).toEqual(value));

  it('but for two objects with no --- between them, of which kubectl drops the first', () => {
    const object = (name) => `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n`;
    expect(() => parseObject(object('a') + object('b'))).toThrow(/no --- before it.*line 5/);
    expect(parseObject(`${object('a')}metadata: {name: b}`).metadata).toEqual({ name: 'b' });
  });

  it('keeps __proto__ as a key like any other', () => {
    expect(canonicalJson(parseObject('__proto__: {a: 1}'))).toBe('{"__proto__":{"a":1}}');
  });

  it('gives each document its line, and reads on after a broken one', () => {
    const text = '# head\na: 1\n--- # two\nb: [\n---\n\n{"c": "}{"}\n{"d": 4}\n';
    const read = [...parseDocuments(text)].map((d) =>
      d instanceof Error ? d.place.line : [d.line, d.value],
    );
    expect(read).toEqual([[2, { a: 1 }], 4, [7, { c: '}{' }], [8, { d: 4 }]]);
  });
});

describe('what cannot be read is refused', () => {
  const laughs = Array.from({ length: 12 }, (_, n) => `l${n + 1}: &l${n + 1} [${`*l${n},`.repeat(8)}]`);
  const merges = Array.from({ length: 40 }, (_, n) => `m${n + 1}: &m${n + 1} {<<: [*m${n}, *m${n}]}`);
  it.each([
    ['infinity', 'v: -.inf', /no infinity/],
    ['a null key', '~: 1', /key is null/],
    ['a list as key', '[a]: 1', /key is a mapping or a list/],
    ['a cycle', 'v: &v {a: *v}', /refers to itself/],
    ['a merge cycle', 'v: &v {<<: *v}', /refers to itself/],
    ['deep nesting', `v: ${'['.repeat(100_000)}`, /200 levels/],
    ['a million values', `v: [${'a,'.repeat(1_000_000)}]`, /1000000 keys and values/],
    ['an alias bomb', ['l0: &l0 ha', ...laughs].join('\n'), /aliases expand/],
    ['a merge bomb', ['m0: &m0 {}', ...merges].join('\n'), /aliases expand/],
    ['two objects', 'a: 1\n---\nb: 2', /found 2 documents/],
    ['no object', '- a', /expected a YAML or JSON object/],
  ])('%s', (_, text, message) => expect(() => parseObject(text)).toThrow(message));

  it.each([
    '*hunter2',
    '!hunter2!x y',
    '!hunter2% y',
    '!hunter2^ y',
    '!!int hunter2',
    '"hunter2',
    'hunter2: a: b',
  ])('without quoting %s', (text) => {
    expect(() => parseObject(`a: 1\npassword: ${text}`)).toThrow(/^(?!.*hunter2).*\(line 2\)$/s);
  });
});

it('reads back what it writes', () => {
  fc.assert(
    fc.property(fc.jsonValue({ stringUnit: 'binary' }), fc.bigInt(2n ** 53n, 2n ** 62n), (json, big) => {
      const value = { json, big, words: ['yes', '0400', '<<', '', '---', 'a\n---\nb\n'] };
      const fromJson = parseObject(canonicalJson(value));
      expect(canonicalJson(parseObject(toYaml(fromJson)))).toBe(canonicalJson(value));
    }),
    { seed: 1, numRuns: 300 },
  );
});
