// A list such as a Service's ports is merged by key. To the server, an item whose key someone edits is a new item of
// theirs, so an apply would put Git's item beside it, where it may be a duplicate, instead of undoing the edit.
import {
  at,
  isObject,
  jsonEqual,
  objectAt,
  parseJson,
  stringAt,
  type Json,
  type JsonObject,
} from '../../../internal/json.ts';
import { hasCode } from '../../../internal/kube/errors.ts';
import {
  isEmpty,
  leavesOf,
  pointersIn,
  stepOf,
  union,
  type FieldSet,
} from '../../../internal/kube/field-set.ts';
import { overlay } from '../model/resource/compare.ts';
import { entriesOf, fieldsOf, isOurs, othersIn } from '../model/resource/ownership.ts';

/** How many of the declared item's other fields the live one shares, from 0 to 1. Undefined if it has none. */
function likeness(declared: JsonObject, live: JsonObject, keyFields: string[]): number | undefined {
  const fields = Object.entries(declared).filter(
    ([name, value]) => !keyFields.includes(name) && value !== undefined,
  );
  const shared = fields.filter(([name, value = null]) => jsonEqual(overlay(live[name], value), live[name]));
  return fields.length > 0 ? shared.length / fields.length : undefined;
}

function editedInList(theirs: FieldSet, live: Json[], declared: Json[]): FieldSet {
  const candidates = new Set(
    Object.keys(theirs).filter(
      (key) => key.startsWith('k:') && stepOf(key, declared) === -1 && stepOf(key, live) !== -1,
    ),
  );
  const [sample] = candidates;
  const edited: FieldSet = {};
  if (sample === undefined) return edited;
  const keyFields = Object.keys(objectAt(parseJson(sample.slice(2))));

  for (const [index, item] of declared.entries()) {
    // A manifest may leave out a key that has a default.
    const hasItsKey = (other: Json) =>
      keyFields.every((name) => (at(item, name) ?? at(other, name)) === at(other, name));
    if (!isObject(item) || live.some(hasItsKey)) continue;
    const match = [...candidates].find((key) => {
      const other = objectAt(at(live, stepOf(key, live)));
      const isNamesake = item.name !== undefined && item.name === other.name;
      return isNamesake || (likeness(item, other, keyFields) ?? Number(stepOf(key, live) === index)) >= 0.5;
    });
    if (match !== undefined && candidates.delete(match)) edited[match] = {};
  }
  return edited;
}

function editedIn(theirs: FieldSet, live: Json | undefined, declared: Json | undefined): FieldSet {
  const edited = Array.isArray(live) && Array.isArray(declared) ? editedInList(theirs, live, declared) : {};
  for (const key of Object.keys(theirs)) {
    const part = key === '.' ? undefined : at(declared, stepOf(key, declared));
    const inner =
      part === undefined ? {} : editedIn(objectAt(theirs, key), at(live, stepOf(key, live)), part);
    if (!isEmpty(inner)) edited[key] = inner;
  }
  return edited;
}

/**
 * The live list items that stand in place of declared ones: Git's item is gone, and since our last apply someone has
 * written one like it. That holds only for a manifest whose items were all applied before.
 */
export function itemsWithEditedKeys(live: JsonObject, declared: JsonObject): FieldSet {
  const appliedAt = stringAt(entriesOf(live).find(isOurs), 'time') ?? '';
  return othersIn(live)
    .filter((entry) => (stringAt(entry, 'time') ?? '') >= appliedAt)
    .map((entry) => editedIn(fieldsOf(entry), live, declared))
    .reduce(union, {});
}

/** For a manifest that has changed: the same items, if the server's refusal is about one of their lists. */
export function editedKeysBehind(refusal: unknown, live: JsonObject, declared: JsonObject): FieldSet {
  if (!hasCode(refusal, 422)) return {};
  const refusedLists = refusal.causes.map(({ field }) =>
    /^(.*)\[\d+\]/.exec(field)?.[1]?.replace(/\[\d+\]/g, ''),
  );
  const listOf = (pointer: string) =>
    pointer
      .replace(/\/\d+(?=\/|$)/g, '')
      .slice(1)
      .replaceAll('/', '.');
  return leavesOf(itemsWithEditedKeys(live, declared))
    .filter((item) => pointersIn(item, live).some((pointer) => refusedLists.includes(listOf(pointer))))
    .reduce(union, {});
}
