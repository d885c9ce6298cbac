// One object's change as a unified diff, with no Secret's value in it.
import { structuredPatch } from 'diff';
import { Label } from '../../../api/v1alpha1/keys.ts';
import { BOOKKEEPING_ANNOTATIONS, contentOf, groupKind, SECRET } from '../../../controllers/engine/index.ts';
import { formatPointer, isWithin, type Path } from '../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  mapValues,
  objectAt,
  parseJson,
} from '../../../internal/json.ts';
import { HIDDEN } from '../../../internal/redact.ts';
import { toYaml } from '../../../internal/render/manifests/yaml.ts';
import type { Change } from '../findings.ts';

function omit(map: JsonObject, keys: readonly string[]): JsonObject | undefined {
  const kept = Object.entries(map).filter(([key]) => !keys.includes(key));
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** Without what the server and the controller keep for themselves. */
function declarable(object: JsonObject): JsonObject {
  const content = contentOf(object);
  const metadata = {
    ...omit(objectAt(content, 'metadata'), ['uid', 'creationTimestamp', 'ownerReferences']),
    labels: omit(objectAt(content, 'metadata', 'labels'), [Label.managedBy]),
    annotations: omit(objectAt(content, 'metadata', 'annotations'), BOOKKEEPING_ANNOTATIONS),
  };
  return { ...content, metadata };
}

/** It lists what stays, since a misspelt field may hold values too. Some tools copy the values into an annotation. */
function masked(secret: JsonObject, other: JsonObject | undefined, side: string): JsonObject {
  const mask = (...path: string[]) => {
    const entries = Object.entries(objectAt(secret, ...path)).map(([key, value]) => {
      const counterpart = at(other, ...path, key);
      return [
        key,
        counterpart === undefined || jsonEqual(value, counterpart) ? HIDDEN : `(hidden, ${side})`,
      ] as const;
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  const { apiVersion, kind, type, immutable } = secret;
  const { name, namespace, labels, finalizers } = objectAt(secret, 'metadata');
  const metadata = { name, namespace, labels, finalizers, annotations: mask('metadata', 'annotations') };
  return { apiVersion, kind, type, immutable, metadata, data: mask('data'), stringData: mask('stringData') };
}

/** By place and by value, since the live object may have its lists in another order. */
function withoutHidden(
  object: JsonObject,
  other: JsonObject | undefined,
  side: string,
  hidden: Change['hidden'],
): Json {
  const { pointers = [], values = [] } = hidden ?? {};
  function mask(value: Json, path: Path): Json {
    if (Array.isArray(value)) return value.map((item, index) => mask(item, [...path, index]));
    if (isObject(value))
      return mapValues(value, (member, key) =>
        member === undefined ? member : mask(member, [...path, key]),
      );
    const pointer = formatPointer(path);
    if (!pointers.some((outer) => isWithin(pointer, outer)) && !values.includes(String(value))) return value;
    return (at(other, ...path) ?? value) === value ? HIDDEN : `(hidden, ${side})`;
  }
  return pointers.length > 0 ? mask(object, []) : object;
}

export function unifiedDiff({
  identity,
  before,
  after,
  hidden,
  beforeFrom,
}: Pick<Change, 'identity' | 'before' | 'after' | 'hidden' | 'beforeFrom'>): string[] {
  const textOf = (object: JsonObject | undefined, other: JsonObject | undefined, side: string) => {
    if (!object) return '';
    const safe = objectAt(withoutHidden(declarable(object), other, side, hidden));
    const shown = groupKind(identity) === SECRET ? masked({ ...safe, data: object.data }, other, side) : safe;
    return toYaml(parseJson(canonicalJson(shown)));
  };
  const { hunks } = structuredPatch(
    '',
    '',
    textOf(before, after, 'old'),
    textOf(after, before, 'new'),
    '',
    '',
    { context: 3 },
  );
  if (hunks.length === 0) return [];
  const path = [identity.namespace, groupKind(identity), identity.name].filter(Boolean).join('/');
  // The format counts an empty range from the line before it.
  const range = (start: number, length: number) => `${length === 0 ? start - 1 : start},${length}`;
  return [
    `--- ${before ? `${beforeFrom ?? 'live'}/${path}` : '/dev/null'}`,
    `+++ ${after ? `git/${path}` : '/dev/null'}`,
    ...hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
      ...lines,
    ]),
  ];
}
