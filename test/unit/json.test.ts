import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { decodeData, encodeData } from '../../controllers/engine/model/child-data.ts';
import {
  differences,
  formatPointer,
  isWithin,
  overlaps,
  parsePointer,
  withValue,
} from '../../internal/json-path.ts';
import { at, canonicalJson, compactJson, isObject, jsonEqual, parseJson } from '../../internal/json.ts';

const check = (...args) => fc.assert(fc.property(...args), { seed: 1, numRuns: 300 });

const key = fc.oneof(
  fc.constantFrom('a', 'b', '', '~', '/', '~1', '0', '__proto__', 'constructor'),
  fc.string(),
);
const large = fc.bigInt(2n ** 53n, 2n ** 63n - 1n).chain((value) => fc.constantFrom(value, -value));
const text = fc.oneof(
  fc.string({ unit: 'binary' }),
  large.map((value) => `":${value},\\`),
);
const number = fc
  .oneof(fc.maxSafeInteger(), fc.double({ min: -1e6, max: 1e6, noNaN: true }))
  .map((value) => value + 0);
const { value: json, object } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(fc.constant(null), fc.boolean(), number, large, text),
    fc.array(tie('value'), { maxLength: 3 }),
    tie('object'),
  ),
  object: fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
}));

describe('JSON', () => {
  test('comes back from its canonical text exactly, 64-bit integers included', () => {
    check(json, (value) => {
      expect(parseJson(canonicalJson(value))).toEqual(value);
      expect(parseJson(compactJson(value))).toEqual(value);
    });
  });

  test('is equal exactly where its canonical text is', () => {
    const few = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 2 },
        fc.constantFrom(null, 0, -0, 1, 1n, '1', false),
        fc.array(tie('value'), { maxLength: 1 }),
        fc.dictionary(fc.constantFrom('0', '__proto__'), fc.option(tie('value'), { nil: undefined })),
      ),
    })).value;
    check(fc.array(few, { minLength: 20, maxLength: 20 }), (values) => {
      for (const a of values)
        expect(values.map((b) => jsonEqual(a, b))).toEqual(
          values.map((b) => canonicalJson(a) === canonicalJson(b)),
        );
    });
    check(json, (value) => {
      expect(jsonEqual(value, parseJson(canonicalJson(value)))).toBe(true);
    });
  });

  test('has one canonical text whatever the order of keys, and leaves out undefined', () => {
    check(object, (value) => {
      const reversed = Object.fromEntries([['absent key', undefined], ...Object.entries(value).reverse()]);
      expect(canonicalJson(reversed)).toBe(canonicalJson(value));
    });
  });

  test('has bigints only where a number would round', () => {
    expect(
      parseJson('[9007199254740991, 9007199254740993, 1234567890123456.5, 0.12345678901234568]'),
    ).toEqual([9007199254740991, 9007199254740993n, 1234567890123456.5, 0.12345678901234568]);
    expect(jsonEqual(2n ** 63n - 1n, 2n ** 63n - 2n)).toBe(false);
  });

  test('is read by own keys and indexes alone', () => {
    const value = { list: ['x'] };
    expect(at(value, 'list', '0')).toBe('x');
    for (const path of [['constructor'], ['list', 'length'], ['list', 1], ['list', 0, 0], ['list', '']])
      expect(at(value, ...path), path.join('/')).toBeUndefined();
  });
});

describe('a JSON pointer', () => {
  const path = fc.array(key, { minLength: 1, maxLength: 4 });

  test('gives back the path that it was made from', () => {
    check(path, (steps) => {
      expect(parsePointer(formatPointer(steps))).toEqual(steps);
    });
  });

  test.for(['', 'spec/replicas', '/a~2', '/a~'])('is not %j', (pointer) => {
    expect(parsePointer(pointer)).toBeUndefined();
  });

  test('lies within another by whole steps', () => {
    expect([isWithin('/a/b', '/a'), isWithin('/a', '/a'), overlaps('/a', '/a/b')]).toEqual([
      true,
      true,
      true,
    ]);
    expect([isWithin('/a', '/a/b'), overlaps('/ab', '/a')]).toEqual([false, false]);
  });

  test('sets a value in a copy, and makes the objects on the way', () => {
    check(object, path, json, (root, steps, value) => {
      fc.pre(steps.every((_, depth) => !Array.isArray(at(root, ...steps.slice(0, depth)))));
      const before = canonicalJson(root);
      expect(at(withValue(root, steps, value), ...steps)).toEqual(value);
      expect(canonicalJson(root)).toBe(before);
    });
  });

  test('removes a value, but makes no list item and no parent of nothing', () => {
    const root = { list: [1, 2] };
    expect(withValue(root, ['list', '0'], undefined)).toEqual({ list: [2] });
    expect(withValue(root, ['list', '2'], 3)).toBe(root);
    expect(withValue(root, ['other', 0], 3)).toBe(root);
    expect(withValue(root, ['other', 'key'], undefined)).toBe(root);
  });

  test('is given for each difference, so that copying those values leaves none', () => {
    check(object, object, (a, b) => {
      const paths = differences(a, b).map(parsePointer);
      for (const steps of paths) expect(jsonEqual(at(a, ...steps), at(b, ...steps))).toBe(false);
      const patched = paths.reduce((result, steps) => withValue(result, steps, at(b, ...steps)), a);
      // What is left is the emptied parents of removed values.
      for (const steps of differences(patched, b).map(parsePointer))
        expect(isObject(at(patched, ...steps))).toBe(true);
      expect(differences(a, a)).toEqual([]);
    });
    expect(differences({ a: [1], b: [1], c: null }, { a: [2], b: [1, 2], d: { e: 1 } })).toEqual([
      '/a/0',
      '/b',
      '/d/e',
    ]);
  });
});

describe("a child's data", () => {
  test('gives back its manifest, and is plain base64 while small', () => {
    check(object, (value) => {
      const data = encodeData(canonicalJson(value));
      expect(Buffer.from(data, 'base64').toString()).toBe(canonicalJson(value));
      expect(decodeData(data)).toEqual(value);
    });
  });

  test('fits etcd with 1 MiB of random bytes', () => {
    const value = { binaryData: { blob: randomBytes(1024 * 1024).toString('base64') } };
    const data = encodeData(canonicalJson(value));
    expect(data.length).toBeLessThan(1.4 * 1024 * 1024);
    expect(jsonEqual(decodeData(data), value)).toBe(true);
  });

  test('may be YAML', () => {
    expect(decodeData(btoa('mode: 0400'))).toEqual({ mode: 256 });
    expect(decodeData(btoa('{mode: 0400}'))).toEqual({ mode: 256 });
  });

  test('is refused without being quoted, and when it unpacks to too much', () => {
    for (const broken of ['{"password": "hunter2"', '["hunter2"]'])
      expect(() => decodeData(btoa(broken))).toThrow(/^(?!.*hunter2)/s);
    const bomb = gzipSync(`{"a":"${' '.repeat(17 * 1024 * 1024)}"}`);
    expect(() => decodeData(bomb.toString('base64'))).toThrow(/larger than/);
  });
});
