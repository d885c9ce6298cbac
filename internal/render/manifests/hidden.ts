// Finds the fields of an object that hold a secret value as it is. ../origins finds all that is made from one.
import { formatPointer, parsePointer, type Path } from '../../json-path.ts';
import { at, isObject, type Json, type JsonObject, leaves, objectAt, parseJson } from '../../json.ts';
import { SHORTEST_VALUE } from '../../redact.ts';
import type { RenderOptions } from '../types.ts';
import { readableDocuments } from './yaml.ts';

/** These name the object, and so stand in every message about it. */
const NAMING = /^\/(apiVersion|kind|metadata\/(name|namespace|generateName))$/;
/** Past this many, the top-level fields are named instead. */
const MOST_POINTERS = 100;

function formsOf(secret: string): string[] {
  const whole = secret.trim();
  if (whole.length < SHORTEST_VALUE) return [];
  // A template may indent the lines of a value.
  const lines = whole.split('\n').map((line) => line.trim());
  return [Buffer.from(secret).toString('base64'), ...lines.filter(({ length }) => length >= SHORTEST_VALUE)];
}

/** A patch names its object, and that name also stands in the labels of many others. */
function withoutNaming(document: Json): Json {
  if (!isObject(document) || !document.kind || !isObject(document.metadata)) return document;
  const metadata = { ...document.metadata, name: undefined, namespace: undefined };
  return { ...document, apiVersion: undefined, kind: undefined, metadata };
}

/** What another track has passed on. A text may be a values file or a patch, all of whose values then count. */
export function secretsGivenIn({ hiddenValues = [] }: Pick<RenderOptions, 'hiddenValues'>): Set<string> {
  const valuesIn = (text: string) => readableDocuments(text).map(withoutNaming).flatMap(leaves);
  return new Set(hiddenValues.flatMap((text) => [text, ...valuesIn(text)]));
}

export function fieldsHolding(json: string, secrets: Iterable<string>): string[] | undefined {
  const present = [...secrets]
    .flatMap(formsOf)
    .filter((form) => json.includes(JSON.stringify(form).slice(1, -1)));
  if (present.length === 0) return undefined;
  const holds = (text: string) => present.some((form) => text.includes(form));
  function search(value: Json | undefined, path: Path): Path[] {
    if (!isObject(value) && !Array.isArray(value)) return holds(String(value)) ? [path] : [];
    return Object.entries<Json | undefined>(value).flatMap(([key, member]) => search(member, [...path, key]));
  }
  const found = pointersTo(search(hideablePart(objectAt(parseJson(json))), []));
  return found.length > 0 ? found : undefined;
}

/** A Secret's own values are hidden in any case. */
export const hideablePart = (object: JsonObject): JsonObject =>
  object.apiVersion === 'v1' && object.kind === 'Secret' ? { metadata: object.metadata } : object;

export function pointersTo(paths: Path[]): string[] {
  const found = [...new Set(paths.map(formatPointer))].filter((pointer) => !NAMING.test(pointer));
  if (found.length <= MOST_POINTERS) return found;
  return [...new Set(found.map((pointer) => /^(\/metadata)?\/[^/]*/.exec(pointer)?.[0] ?? pointer))];
}

/** The text of all that is at these pointers. */
export function valuesAt(object: JsonObject, pointers: readonly string[] = []): string[] {
  return pointers.flatMap((pointer) => leaves(at(object, ...(parsePointer(pointer) ?? []))));
}
