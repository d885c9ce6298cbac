// Finds the fields of an object that hold a secret value as it is. ../origins finds all that is made from one.
import { formatPointer, parsePointer, type Path } from '../../json-path.ts';
import { at, isObject, type Json, type JsonObject, leaves, objectAt, parseJson } from '../../json.ts';
import { SHORTEST_VALUE } from '../../redact.ts';
import { MultiMap } from '../../runtime/multimap.ts';
import { TextSearch } from '../../text-search.ts';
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

/** Returns what gives those of the secrets that a JSON text holds. */
function finderOf(secrets: Iterable<string>): (json: string) => string[] {
  const byForm = new MultiMap<string>();
  const forms = [...secrets].flatMap((secret) =>
    formsOf(secret).map((form) => {
      const escaped = JSON.stringify(form).slice(1, -1);
      byForm.add(escaped, secret);
      return escaped;
    }),
  );
  const search = new TextSearch(forms);
  return (json) => [...new Set(search.foundIn(json).flatMap((form) => byForm.get(form)))];
}

/** The secret values that a run has met so far. It only grows. Each object is searched for all of them in one pass. */
export class SecretValues extends Set<string> {
  #indexed: { size: number; find: (json: string) => string[]; withDollar: string[] } | undefined;

  get #index() {
    if (this.#indexed?.size !== this.size) {
      const withDollar = [...this].filter((value) => value.includes('$'));
      this.#indexed = { size: this.size, find: finderOf(this), withDollar };
    }
    return this.#indexed;
  }

  /** Those that variables may change. */
  get withDollar(): string[] {
    return this.#index.withDollar;
  }

  foundIn(json: string): string[] {
    return this.size > 0 ? this.#index.find(json) : [];
  }
}

export function fieldsHolding(json: string, secrets: readonly string[]): string[] | undefined {
  if (secrets.length === 0) return undefined;
  const forms = new TextSearch(secrets.flatMap(formsOf));
  const holds = (text: string) => forms.foundIn(text).length > 0;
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
