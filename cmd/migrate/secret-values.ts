// Keeps what looks like a credential out of the folder.
import { posix } from 'node:path';
import { SECRET } from '../../controllers/engine/index.ts';
import {
  at,
  canonicalJson,
  isObject,
  type Json,
  type JsonObject,
  leaves,
  listAt,
  stringAt,
} from '../../internal/json.ts';
import { SHORTEST_VALUE } from '../../internal/redact.ts';
import { readableDocuments } from '../../internal/render/manifests/yaml.ts';

const SECRET_KEY =
  /pass(word|wd|phrase)?$|secret$|token$|credentials?$|(api|access|secret|private|license|encryption|signing)[-_]?key$|^(key|dsn|auth)$|\.key$|connection[-_]?string$/i;
const SECRET_TEXT = /PRIVATE KEY-----|\/\/[^/\s:@]*:[^/\s@]+@|hooks\.slack\.com/;
/** These name a Secret, and hold none. */
const NAMING_KEY = /existing|^(image)?pullsecret|^tlssecret$/i;

/** Beside one of these, a `key` is that of a Secret, a toleration or a selector. */
const BESIDE_A_NAMING_KEY = ['name', 'operator', 'effect', 'path', 'property', 'value', 'values'];

/** What tells whether a member is secret. A `value` is known by the `name` beside it, or else by the key above it. */
function nameOf(key: string, object: JsonObject, above: string): string {
  if (key === 'value') return stringAt(object, 'name') ?? above;
  const refers = above.endsWith('Ref') || 'remoteRef' in object;
  const isNaming = key === 'key' && BESIDE_A_NAMING_KEY.some((other) => other in object);
  return refers || isNaming ? '' : key;
}

/** @param known What is in Secrets, such as those that the chart has made. */
export function splitValues(
  values: JsonObject,
  known: string[],
): { plain: JsonObject | undefined; secret: JsonObject | undefined } {
  function isSecret(key: string, value: Json | undefined): boolean {
    if (Array.isArray(value)) return value.some((item) => isSecret(key, item));
    if (isObject(value))
      return Object.entries(value).some(([inner, member]) => isSecret(nameOf(inner, value, key), member));
    if (value === undefined || value === null || typeof value === 'boolean' || value === '') return false;
    const text = String(value);
    return (
      (SECRET_KEY.test(key) && !NAMING_KEY.test(key)) ||
      SECRET_TEXT.test(text) ||
      known.some((secret) => (text.length < SHORTEST_VALUE ? secret === text : secret.includes(text)))
    );
  }

  // A later layer of values replaces a whole list, so a list goes to one side.
  function side(object: JsonObject, wanted: boolean, above = ''): JsonObject | undefined {
    const entries = Object.entries(object).flatMap(([key, value]): [string, Json | undefined][] => {
      const name = nameOf(key, object, above);
      const isNested = isObject(value) && isSecret(name, value);
      const part = isNested
        ? side(value, wanted, name)
        : isSecret(name, value) === wanted
          ? value
          : undefined;
      return part === undefined ? [] : [[key, part]];
    });
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  }
  return { plain: side(values, false), secret: side(values, true) };
}

/** The values of those objects that are Secrets, in plain text. */
export function valuesOfSecrets(objects: JsonObject[]): string[] {
  return objects
    .filter(({ kind }) => kind === SECRET)
    .flatMap(({ data, stringData }) => [
      ...leaves(data).flatMap((text) => [text, Buffer.from(text, 'base64').toString()]),
      ...leaves(stringData),
    ]);
}

/** The fields of a manifest only name Secrets, so a credential elsewhere is in a pair of a name and a value. */
function pairsIn(value: Json | undefined): JsonObject[] {
  if (!isObject(value)) return listAt(value).flatMap(pairsIn);
  const name = stringAt(value, 'name') ?? posix.basename(stringAt(value, 'path') ?? '');
  const text = stringAt(value, 'value');
  return text === undefined ? Object.values(value).flatMap(pairsIn) : [{ name, value: text }];
}

export function holdsSecret(patch: JsonObject): boolean {
  const bodies = readableDocuments(stringAt(patch, 'patch'));
  const isOfSecret = [patch.target, ...bodies].some((one) => at(one, 'kind') === 'Secret');
  const setsData = isOfSecret && /"\/?(data|stringData)\b/.test(canonicalJson(bodies));
  return setsData || splitValues({ pairs: pairsIn(bodies) }, []).secret !== undefined;
}
