import { at, isObject, jsonEqual, type Json } from './json.ts';

export type Path = readonly (string | number)[];

export function formatPointer(path: Path): string {
  return path.map((step) => `/${String(step).replaceAll('~', '~0').replaceAll('/', '~1')}`).join('');
}

/** The steps of a JSON pointer (RFC 6901) to somewhere below the root, or undefined when the text is none. */
export function parsePointer(pointer: string): string[] | undefined {
  if (!pointer.startsWith('/') || /~(?![01])/.test(pointer)) return undefined;
  return pointer
    .split('/')
    .slice(1)
    .map((step) => step.replaceAll('~1', '/').replaceAll('~0', '~'));
}

/** Whether the pointer is the other, or lies under it. */
export function isWithin(pointer: string, other: string): boolean {
  return `${pointer}/`.startsWith(`${other}/`);
}

export function overlaps(a: string, b: string): boolean {
  return isWithin(a, b) || isWithin(b, a);
}

/**
 * A copy of `root` with the value at the path replaced, or removed by undefined. Missing objects on the way are
 * made, but no list item is.
 */
export function withValue(root: Json | undefined, path: Path, value: Json | undefined): Json | undefined {
  const [step, ...rest] = path;
  if (step === undefined) return value;
  const old = at(root, step);
  if (old === undefined && (value === undefined || Array.isArray(root))) return root;
  if (root === undefined && typeof step === 'number') return undefined;
  const inner = withValue(old, rest, value);
  if (inner === old) return root;
  if (!Array.isArray(root)) return { ...(isObject(root) ? root : {}), [step]: inner };
  return inner === undefined ? root.toSpliced(Number(step), 1) : root.with(Number(step), inner);
}

/** The pointers at which two values differ. A list that changed its length counts as one. */
export function differences(a: Json | undefined, b: Json | undefined, path: Path = []): string[] {
  const [left, right] = [a ?? {}, b ?? {}];
  if (isObject(left) && isObject(right)) {
    const keys = [...new Set([...Object.keys(left), ...Object.keys(right)])].sort();
    const inner = keys.flatMap((key) => differences(at(a, key), at(b, key), [...path, key]));
    return inner.length === 0 && isObject(a) !== isObject(b) ? [formatPointer(path)] : inner;
  }
  if (Array.isArray(a) && Array.isArray(b) && a.length === b.length) {
    return a.flatMap((item, index) => differences(item, b[index], [...path, index]));
  }
  return jsonEqual(a, b) ? [] : [formatPointer(path)];
}

/** The paths that a schema has dropped from what was written. */
export function droppedFields(written: Json | undefined, kept: unknown, path: string): string[] {
  if (written === kept || !written || typeof written !== 'object' || !kept || typeof kept !== 'object')
    return [];
  const members = new Map<string, unknown>(Object.entries(kept));
  return Object.entries(written).flatMap(([key, value]) => {
    const inner = Array.isArray(written) ? `${path}[${key}]` : `${path}.${key}`;
    return members.has(key) || value === undefined ? droppedFields(value, members.get(key), inner) : inner;
  });
}
