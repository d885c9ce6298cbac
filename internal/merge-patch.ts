import { at, isObject, type Json, type JsonObject, objectAt } from './json.ts';

/** By RFC 7386. With `keepsNull`, it joins two patches. */
export function patched(object: Json | undefined, change: JsonObject, keepsNull = false): JsonObject {
  const result = new Map(Object.entries(objectAt(object)));
  for (const [key, value] of Object.entries(change))
    if (value === null && !keepsNull) result.delete(key);
    else if (value !== undefined)
      result.set(key, isObject(value) ? patched(at(object, key), value, keepsNull) : value);
  return Object.fromEntries([...result].filter(([, value]) => value !== undefined));
}
