// CEL's `format`, as in `'%d of %d'.format([1, 2])`.
import { isObject } from '../../json.ts';

const RADIX = new Map([
  ['b', 2],
  ['o', 8],
  ['d', 10],
  ['x', 16],
  ['X', 16],
]);

function show(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(show).join(', ')}]`;
  if (value instanceof Date) return value.toISOString().replace('.000Z', 'Z');
  if (!isObject(value) || Object.getPrototypeOf(value) !== Object.prototype) return String(value);
  const members = Object.keys(value)
    .sort()
    .map((key) => `${key}: ${show(value[key])}`);
  return `{${members.join(', ')}}`;
}

function clause(verb: string, precision: number, value: unknown): string {
  const radix = RADIX.get(verb);
  const isNumber = typeof value === 'bigint' || typeof value === 'number';
  if (verb === 's' && value !== undefined) return show(value);
  if (verb === 'f' && isNumber) return Number(value).toFixed(precision);
  if (verb === 'e' && isNumber)
    return Number(value)
      .toExponential(precision)
      .replace(/(e[+-])(\d)$/, '$10$2');
  if (radix === 16 && typeof value === 'string') return Buffer.from(value).toString('hex');
  if (radix && isNumber) return value.toString(radix);
  throw new Error(`%${verb} has no fitting value`);
}

/** The pieces of the result, so that the caller can stop before it grows too long. */
export function* formatted(template: string, values: unknown[]): Generator<string> {
  let next = 0;
  for (const [text, precision = '6', verb] of template.matchAll(/%(?:\.(\d+))?(.?)|[^%]+/gs)) {
    if (verb === undefined || verb === '%') yield verb ?? text;
    else {
      const piece = clause(verb, Number(precision), values[next++]);
      yield verb === 'X' ? piece.toUpperCase() : piece;
    }
  }
}
