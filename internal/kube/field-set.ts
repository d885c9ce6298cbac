// The `fieldsV1` of a managedFields entry: a tree whose keys are `f:name` for a field, `k:{…}` for a list item
// by its keys, `v:…` for one by its value, and `.` for the node itself. An empty node is a leaf.
import { at, isObject, jsonEqual, objectAt, parseJson, type Json, type JsonObject } from '../json.ts';
import { formatPointer, type Path } from '../json-path.ts';

export type FieldSet = JsonObject;

export const isEmpty = (set: FieldSet) => Object.keys(set).length === 0;

/** The key or index in `value` that a key of a set stands for. */
export function stepOf(key: string, value: Json | undefined): string | number {
  const rest = key.slice(2);
  if (key.startsWith('f:')) return rest;
  if (!Array.isArray(value)) return -1;
  const wanted = parseJson(rest);
  if (key.startsWith('i:')) return Number(wanted);
  if (key.startsWith('v:') || !isObject(wanted)) return value.findIndex((item) => jsonEqual(item, wanted));
  // A manifest may leave out a key that has a default, as a port does its protocol.
  const keys = Object.entries(wanted);
  const exact = value.findIndex((item) => keys.every(([name, expected]) => at(item, name) === expected));
  return exact >= 0
    ? exact
    : value.findIndex((item) => keys.every(([name, expected]) => (at(item, name) ?? expected) === expected));
}

function* branches(set: FieldSet, value: Json | undefined) {
  for (const key of Object.keys(set)) {
    if (key === '.') continue;
    const step = stepOf(key, value);
    yield { key, step, subset: objectAt(set, key), part: at(value, step) };
  }
}

/** The set's tree with the object's values at its leaves. */
export function valuesIn(set: FieldSet, value: Json | undefined): JsonObject {
  const result: JsonObject = {};
  for (const { key, subset, part } of branches(set, value)) {
    // A leaf that is a list item stands for the item's presence alone.
    result[key] = isEmpty(subset) && key.startsWith('f:') ? (part ?? null) : valuesIn(subset, part);
  }
  return result;
}

/** The JSON pointers of the set's leaves in the object. */
export function pointersIn(set: FieldSet, value: Json | undefined, path: Path = []): string[] {
  return [...branches(set, value)].flatMap(({ step, subset, part }) => {
    if (part === undefined) return [];
    return isEmpty(subset) ? formatPointer([...path, step]) : pointersIn(subset, part, [...path, step]);
  });
}

/** A set for each leaf, by which one field can be followed through objects whose lists differ in order. */
export function leavesOf(set: FieldSet): FieldSet[] {
  return Object.keys(set).flatMap((key) => {
    if (key === '.') return [];
    const subset = objectAt(set, key);
    return (isEmpty(subset) ? [{}] : leavesOf(subset)).map((leaf) => ({ [key]: leaf }));
  });
}

/** The part of the set that the object has too. */
export function within(set: FieldSet, value: Json | undefined): FieldSet {
  const result: FieldSet = {};
  for (const { key, subset, part } of branches(set, value)) {
    if (part === undefined || part === null) continue;
    const inner = within(subset, part);
    if ('.' in subset && !isEmpty(inner)) inner['.'] = {};
    if (isEmpty(subset) || !isEmpty(inner)) result[key] = inner;
  }
  return result;
}

export function union(a: FieldSet, b: FieldSet): FieldSet {
  const result = { ...a };
  for (const key of Object.keys(b)) {
    const [left, right] = [a[key], objectAt(b, key)];
    if (!isObject(left)) result[key] = right;
    // A leaf that gains branches is still a member itself.
    else result[key] = { ...(isEmpty(left) !== isEmpty(right) && { '.': {} }), ...union(left, right) };
  }
  return result;
}

/** `a` without `b`. A leaf of `b` takes all that is under it in `a`, and a node with only itself left goes too. */
export function subtract(a: FieldSet, b: FieldSet): FieldSet {
  const result: FieldSet = {};
  for (const key of Object.keys(a)) {
    const removed = b[key];
    if (!isObject(removed)) result[key] = a[key];
    else if (!isEmpty(removed)) {
      const rest = subtract(objectAt(a, key), removed);
      if (Object.keys(rest).some((inner) => inner !== '.')) result[key] = rest;
    }
  }
  return result;
}

/** The set of fields with these paths of names. */
export function fieldSetOf(paths: readonly (readonly string[])[]): FieldSet {
  const single = (path: readonly string[]) =>
    path.reduceRight<FieldSet>((inner, name) => ({ [`f:${name}`]: inner }), {});
  return paths.map(single).reduce(union, {});
}
