import { type JsonObject, mapValues, objectAt, stringAt } from '../json.ts';

/** The `data` of a ConfigMap. */
export const textsOf = (object: JsonObject | undefined) =>
  mapValues(objectAt(object, 'data'), (value) => stringAt(value) ?? '');

/** The `data` of a Secret, decoded. */
export const secretTextsOf = (secret: JsonObject | undefined) =>
  mapValues(textsOf(secret), (text) => Buffer.from(text, 'base64').toString());
