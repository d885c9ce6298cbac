import { Fault } from '../notices.ts';

// kubectl reads YAML with go-yaml v2, which has most of YAML 1.1's types and Go's own syntax for numbers.

/** Every integer is a bigint and every float a number, since the two make different keys. */
export type Scalar = null | boolean | bigint | number | string;

const WORDS = new Map<string, Scalar>();
for (const [spellings, value] of [
  ['y Y yes Yes YES on On ON true True TRUE', true],
  ['n N no No NO off Off OFF false False FALSE', false],
  [' ~ null Null NULL', null],
  ['.nan .NaN .NAN', NaN],
  ['.inf .Inf .INF +.inf +.Inf +.INF', Infinity],
  ['-.inf -.Inf -.INF', -Infinity],
] satisfies [string, Scalar][]) {
  for (const spelling of spellings.split(' ')) WORDS.set(spelling, value);
}

const INTEGER = /^([-+]?)(0x[\da-f]+|0b[01]+|0o?[0-7]+|0|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const FRACTION = /^\.\d+(_\d+)*(e[-+]?\d+(_\d+)*)?$/i;
const INT64_END = 2n ** 63n;

/** What an unquoted scalar means. */
export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text) || (text.startsWith('.') && !FRACTION.test(text))) return text;
  const digits = text.replaceAll('_', '');
  const integer = parseInteger(digits);
  if (integer !== undefined) return integer;
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}

function parseInteger(text: string): bigint | undefined {
  // go-yaml also takes a sign after the binary prefix.
  const [, sign, digits] = INTEGER.exec(text.replace(/^0b([-+])(?=[01]+$)/, '$10b')) ?? [];
  // No 64-bit integer needs this many digits, and BigInt is slow on very long ones.
  if (digits === undefined || digits.length > 1000) return undefined;
  const size = BigInt(digits.replace(/^0(?=\d)/, '0o'));
  const value = sign === '-' ? -size : size;
  return value >= -INT64_END && value < (sign ? INT64_END : 2n * INT64_END) ? value : undefined;
}

/** What a scalar with a tag such as `!!int` means. An unknown tag leaves it a string. */
export function resolveTagged(text: string, tag: string): Scalar {
  const type = /^tag:yaml\.org,2002:(binary|bool|int|float|null)$/.exec(tag)?.[1];
  if (type === undefined) return text;
  const value = resolvePlain(text);
  if (type === 'bool' && typeof value === 'boolean') return value;
  if (type === 'null' && value === null) return value;
  if (type === 'int' && typeof value === 'bigint') return value;
  if (type === 'float' && (typeof value === 'bigint' || typeof value === 'number')) return Number(value);
  const bytes = type === 'binary' ? decodeBase64(text) : undefined;
  if (bytes) return bytes.toString();
  throw new Fault(`a value does not fit its tag !!${type}`);
}

/** As Go decodes it: padded, in the standard alphabet, and with line breaks allowed. */
export function decodeBase64(text: string): Buffer | undefined {
  const joined = text.replace(/[\r\n]/g, '');
  const valid = joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined);
  return valid ? Buffer.from(joined, 'base64') : undefined;
}

export function scalarToJson(value: Scalar): Scalar {
  if (typeof value === 'bigint') {
    return Number.isSafeInteger(Number(value)) || value >= INT64_END ? Number(value) : value;
  }
  if (typeof value !== 'number') return value;
  if (!Number.isFinite(value)) throw new Fault('JSON has no infinity or NaN; put the value in quotes');
  return value === 0 ? 0 : value;
}

export function scalarToKey(value: Scalar): string {
  if (value === null || (typeof value === 'bigint' && value >= INT64_END)) {
    throw new Fault('a key is null or too large a number; put it in quotes');
  }
  return typeof value === 'number' ? formatFloat32(Math.fround(value)) : String(value);
}

/** Go's `%g` with the fewest digits that identify a 32-bit float. */
function formatFloat32(value: number): string {
  if (Number.isNaN(value)) return '.nan';
  if (!Number.isFinite(value)) return value > 0 ? '.inf' : '-.inf';
  if (Object.is(value, -0)) return '-0';
  let precision = 1;
  while (Math.fround(Number(value.toPrecision(precision))) !== value) precision++;
  const shortest = Number(value.toPrecision(precision));
  const size = Math.abs(shortest);
  if (size === 0 || (size >= 1e-4 && size < 1e6)) return String(shortest);
  return shortest.toExponential().replace(/e([-+])(\d)$/, 'e$10$2');
}
