// Keeps what looks like a credential out of the folder.
import { SECRET } from '../../controllers/core/model/identity.ts';
import { isObject, type Json, type JsonObject, stringAt } from '../../internal/json.ts';
import { leaves, SHORTEST_VALUE } from '../../internal/render/tools/scrub.ts';

const SECRET_KEY =
  /pass(word|wd|phrase)?$|secret$|token$|credentials?$|(api|access|secret|private|license|encryption|signing)[-_]?key$|^(key|dsn|auth)$|\.key$|connection[-_]?string$/i;
const SECRET_TEXT = /PRIVATE KEY-----|\/\/[^/\s:@]*:[^/\s@]+@|hooks\.slack\.com/;
/** These name a Secret, and hold none. */
const NAMING_KEY = /existing|^(image)?pullsecret|^tlssecret$/i;

/** @param known What is in Secrets, such as those that the chart has made. */
export function splitValues(
  values: JsonObject,
  known: string[],
): { plain: JsonObject | undefined; secret: JsonObject | undefined } {
  function isSecret(key: string, value: Json | undefined): boolean {
    if (Array.isArray(value)) return value.some((item) => isSecret(key, item));
    if (isObject(value))
      return Object.entries(value).some(([inner, member]) =>
        isSecret(inner === 'value' ? (stringAt(value, 'name') ?? key) : inner, member),
      );
    if (value === undefined || value === null || typeof value === 'boolean' || value === '') return false;
    const text = String(value);
    return (
      (SECRET_KEY.test(key) && !NAMING_KEY.test(key)) ||
      SECRET_TEXT.test(text) ||
      known.some((secret) => (text.length < SHORTEST_VALUE ? secret === text : secret.includes(text)))
    );
  }

  // A later layer of values replaces a whole list, so a list goes to one side.
  function side(object: JsonObject, wanted: boolean): JsonObject | undefined {
    const entries = Object.entries(object).flatMap(([key, value]): [string, Json | undefined][] => {
      const isNested = isObject(value) && isSecret(key, value);
      const part = isNested ? side(value, wanted) : isSecret(key, value) === wanted ? value : undefined;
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
