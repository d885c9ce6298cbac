import { ChildAnnotation, Label, LAST_APPLIED_ANNOTATIONS } from '../../../../api/v1alpha1/keys.ts';
import { differences, formatPointer, overlaps } from '../../../../internal/json-path.ts';
import { at, isObject, jsonEqual, objectAt, type Json, type JsonObject } from '../../../../internal/json.ts';
import { ourFields } from './ownership.ts';

/** The object without what the server keeps for itself. */
export function contentOf(object: JsonObject): JsonObject {
  const { managedFields, resourceVersion, generation, ...metadata } = objectAt(object, 'metadata');
  return { ...object, metadata, status: undefined };
}

/** Whether writing would change nothing. Owning the same fields counts: that is how the next drift is seen. */
export function isSame(live: JsonObject, result: JsonObject): boolean {
  return jsonEqual(contentOf(live), contentOf(result)) && jsonEqual(ourFields(live), ourFields(result));
}

const LINKS = [
  ['metadata', 'ownerReferences'],
  ['metadata', 'labels', Label.managedBy],
];

export const BOOKKEEPING_ANNOTATIONS = [...LAST_APPLIED_ANNOTATIONS, ChildAnnotation.hiddenFields];

const BOOKKEEPING = [
  ...LINKS,
  ['metadata', 'uid'],
  ['metadata', 'creationTimestamp'],
  ...BOOKKEEPING_ANNOTATIONS.map((key) => ['metadata', 'annotations', key]),
].map(formatPointer);

export const isContent = (pointer: string) => !BOOKKEEPING.some((other) => overlaps(pointer, other));

/** Which of our label and the owner references differ. */
export function changedLinks(live: JsonObject, result: JsonObject): string[] {
  return LINKS.filter((path) => !jsonEqual(at(live, ...path), at(result, ...path))).map(formatPointer);
}

/** The fields that differ, our own label and reference aside. */
export function changedFields(live: JsonObject, result: JsonObject): string[] {
  return differences(contentOf(live), contentOf(result)).filter(isContent);
}

/** A guess at an apply's result, for when the server refuses dry runs. It knows nothing of defaults or webhooks. */
export function overlay(live: Json | undefined, intent: Json): Json {
  if (Array.isArray(intent)) {
    return Array.isArray(live) && live.length === intent.length
      ? intent.map((item, index) => overlay(live[index], item))
      : intent;
  }
  if (!isObject(intent)) return intent;
  const declared = Object.entries(intent).flatMap(([key, value]) =>
    value === undefined || value === null ? [] : [[key, overlay(at(live, key), value)] as const],
  );
  return { ...objectAt(live), ...Object.fromEntries(declared) };
}
