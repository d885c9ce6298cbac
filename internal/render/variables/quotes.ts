// Quotes decide the type of a variable's value, and kustomize drops them. These put them back.
import { isObject, type Json } from '../../json.ts';
import type { Document } from '../manifests/yaml.ts';
import type { Quoting } from '../types.ts';

function* textsIn(
  parent: Json | undefined,
  above = '',
): Generator<[Json, key: string, Omit<Quoting, 'isQuoted'>]> {
  if (!isObject(parent) && !Array.isArray(parent)) return;
  for (const [key, text] of Object.entries<Json | undefined>(parent)) {
    const place = `${above}/${Array.isArray(parent) ? '' : key}`;
    if (typeof text !== 'string') yield* textsIn(text, place);
    else if (text.includes('$')) yield [parent, key, { place, text }];
  }
}

export function quotingOf(value: Json, unquoted: Document['unquoted']): Quoting[] {
  return [...textsIn(value)].map(([parent, key, found]) => ({
    ...found,
    isQuoted: !unquoted.get(parent)?.has(key),
  }));
}

/** Takes out of `unquoted` what had quotes in the object before kustomize, or else in the patch that has set it. */
export function restoreQuotes(
  value: Json,
  unquoted: Document['unquoted'],
  before: Quoting[],
  inPatches: Quoting[],
): void {
  const byPlace = new Map<string, Quoting[]>();
  for (const one of before) {
    const id = `${one.place}\0${one.text}`;
    if (byPlace.get(id)?.push(one) === undefined) byPlace.set(id, [one]);
  }
  const byText = new Map([...before, ...inPatches].map((one) => [one.text, one]));
  const patched = new Map(inPatches.map((one) => [`${one.place}\0${one.text}`, one]));
  for (const [parent, key, { place, text }] of textsIn(value)) {
    const id = `${place}\0${text}`;
    if ((byPlace.get(id)?.shift() ?? patched.get(id) ?? byText.get(text))?.isQuoted)
      unquoted.get(parent)?.delete(key);
  }
}
