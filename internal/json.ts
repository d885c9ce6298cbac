/** JSON whose integers beyond 2^53 are bigints, so that they reach the API server exactly. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** The value under a path of keys and list indexes, or undefined where the path leads nowhere. */
export function at(value: Json | undefined, ...path: readonly (string | number)[]): Json | undefined {
  let current = value;
  for (const step of path) {
    if (Array.isArray(current)) current = step === '' ? undefined : current[Number(step)];
    else if (isObject(current) && Object.hasOwn(current, step)) current = current[step];
    else return undefined;
  }
  return current;
}

export function stringAt(value: Json | undefined, ...path: string[]): string | undefined {
  const found = at(value, ...path);
  return typeof found === 'string' ? found : undefined;
}

export function numberAt(value: Json | undefined, ...path: string[]): number | undefined {
  const found = at(value, ...path);
  return typeof found === 'number' ? found : undefined;
}

export function objectAt(value: Json | undefined, ...path: string[]): JsonObject {
  const found = at(value, ...path);
  return isObject(found) ? found : {};
}

export function listAt(value: Json | undefined, ...path: string[]): Json[] {
  const found = at(value, ...path);
  return Array.isArray(found) ? found : [];
}

export function mapValues<T, U>(
  object: Record<string, T>,
  map: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));
}

/** The text of every string and number in a value. */
export function leaves(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(leaves);
  if (isObject(value)) return Object.values(value).flatMap(leaves);
  return value === undefined || value === null || typeof value === 'boolean' ? [] : [String(value)];
}

export function keysIn(value: Json | undefined): string[] {
  if (Array.isArray(value)) return value.flatMap(keysIn);
  return isObject(value) ? Object.entries(value).flatMap(([key, member]) => [key, ...keysIn(member)]) : [];
}

const parse: (text: string, reviver?: (key: string, value: Json) => Json) => Json = JSON.parse;
const LONG_NUMBER = /(?:^|[:,[])\s*-?\d{16}/;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const BIGINT_MARK = `bigint-${Math.random()}:`;

/** Like JSON.parse, which on Node 20 rounds large integers. Its errors may quote the text. */
export function parseJson(text: string): Json {
  if (!LONG_NUMBER.test(text)) return parse(text);
  const marked = text.replace(STRING_OR_NUMBER, (token) =>
    /^-?[1-9]\d{15,19}$/.test(token) && !Number.isSafeInteger(Number(token))
      ? `"${BIGINT_MARK}${token}"`
      : token,
  );
  return parse(marked, (_key, value) =>
    typeof value === 'string' && value.startsWith(BIGINT_MARK)
      ? BigInt(value.slice(BIGINT_MARK.length))
      : value,
  );
}

/** Undefined for a text that is not JSON. So no error can quote it. */
export function tryParseJson(text: string | undefined): Json | undefined {
  try {
    return text === undefined ? undefined : parseJson(text);
  } catch {
    return undefined;
  }
}

/** Compact JSON with sorted keys: equal values give equal text. */
export function canonicalJson(value: Json): string {
  if (typeof value === 'bigint') return value.toString();
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(',')}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members: string[] = [];
  for (const key of Object.keys(value).sort()) {
    const member = value[key];
    if (member !== undefined) members.push(`${JSON.stringify(key)}:${canonicalJson(member)}`);
  }
  return `{${members.join(',')}}`;
}

/** Several times faster than `canonicalJson`, for where the order of keys does not matter. */
export function compactJson(value: Json): string {
  try {
    return JSON.stringify(value);
  } catch {
    // It has a bigint.
    return canonicalJson(value);
  }
}

/** For JSON that is read as YAML, which refuses these characters or takes them for line breaks. */
export const escapedForYaml = (json: string) =>
  json.replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

/** Whether the two have the same `canonicalJson`. */
export function jsonEqual(a: Json | undefined = null, b: Json | undefined = null): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, index) => jsonEqual(item, b[index]));
  if (isObject(a) && isObject(b)) {
    const keys = definedKeys(a);
    return (
      keys.length === definedKeys(b).length &&
      keys.every((key) => Object.hasOwn(b, key) && b[key] !== undefined && jsonEqual(a[key], b[key]))
    );
  }
  const isScalar = (value: Json) => value === null || typeof value !== 'object';
  return isScalar(a) && isScalar(b) && canonicalJson(a) === canonicalJson(b);
}

const definedKeys = (object: JsonObject) => Object.keys(object).filter((key) => object[key] !== undefined);
