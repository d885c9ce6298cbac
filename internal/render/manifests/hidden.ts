// Finds the fields of an object into which a value from a Secret or an encrypted file has gone.
import { formatPointer, parsePointer, type Path } from '../../json-path.ts';
import { at, isObject, type Json, type JsonObject, objectAt, parseJson } from '../../json.ts';
import { leaves, SHORTEST_VALUE } from '../tools/scrub.ts';
import type { Manifest } from '../types.ts';

/** These name the object, and so stand in every message about it. A Secret's own values are hidden in any case. */
const NAMING = /^\/(apiVersion|kind|metadata\/name(space)?)$/;
/** Past this many, the top-level fields are named instead. */
const MOST_POINTERS = 100;

function formsOf(secret: string): string[] {
  const whole = secret.trim();
  if (whole.length < SHORTEST_VALUE) return [];
  // A template may indent the lines of a value.
  const lines = whole.split('\n').map((line) => line.trim());
  return [Buffer.from(secret).toString('base64'), ...lines.filter(({ length }) => length >= SHORTEST_VALUE)];
}

export function secretsHeldBy(
  json: string,
  secrets: Iterable<string>,
): Pick<Manifest, 'hidden' | 'hiddenValues'> {
  const present = [...new Set([...secrets].flatMap(formsOf))].filter((form) =>
    json.includes(JSON.stringify(form).slice(1, -1)),
  );
  if (present.length === 0) return {};
  const holds = (text: string) => present.some((form) => text.includes(form));
  function search(value: Json | undefined, path: Path): string[] {
    if (!isObject(value) && !Array.isArray(value)) return holds(String(value)) ? [formatPointer(path)] : [];
    return Object.entries<Json | undefined>(value).flatMap(([key, member]) => search(member, [...path, key]));
  }
  const object = objectAt(parseJson(json));
  const isSecret = object.apiVersion === 'v1' && object.kind === 'Secret';
  const found = search(isSecret ? { metadata: object.metadata } : object, []).filter(
    (pointer) => !NAMING.test(pointer),
  );
  const coarse = () => [
    ...new Set(found.map((pointer) => /^(\/metadata)?\/[^/]*/.exec(pointer)?.[0] ?? pointer)),
  ];
  if (found.length === 0) return {};
  return { hidden: found.length > MOST_POINTERS ? coarse() : found, hiddenValues: present };
}

/** The text of all that is at these pointers. */
export function valuesAt(object: JsonObject, pointers: readonly string[] = []): string[] {
  return pointers.flatMap((pointer) => leaves(at(object, ...(parsePointer(pointer) ?? []))));
}
