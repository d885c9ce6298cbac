// Which keys of an object's data count as generated.
import { at, canonicalJson, type JsonObject, objectAt, parseJson } from '../../../../internal/json.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { objectOf } from '../../model/declared/desired.ts';
import { SECRET } from '../../model/identity.ts';

const MOST_KEYS = 100;

/** The keys of a Secret that hold generated values. Undefined where no run tells which. */
export function generatedKeysOf(manifest: Manifest): string[] | undefined {
  if (manifest.kind !== SECRET || !manifest.secondRun || manifest.secondRun === manifest.json)
    return undefined;
  const [first, second] = [
    objectAt(objectOf(manifest), 'data'),
    objectAt(parseJson(manifest.secondRun), 'data'),
  ];
  return Object.keys(first)
    .filter((key) => first[key] !== second[key])
    .slice(0, MOST_KEYS);
}

/** The fields of a Secret that held generated values, and are now given other values or none. */
export function noLongerGenerated(keys: string[], last: JsonObject, manifest: Manifest): string[] {
  const [still, object] = [generatedKeysOf(manifest) ?? [], objectOf(manifest)];
  return keys
    .filter(
      (key) => !still.includes(key) && ![undefined, at(object, 'data', key)].includes(at(last, 'data', key)),
    )
    .map((key) => `data.${key}`);
}

/** The Secret with these further keys, which count as generated. */
export function withGeneratedKeys(manifest: Manifest, values: JsonObject): Manifest {
  const withData = (json: string, more: JsonObject) => {
    const object = objectAt(parseJson(json));
    return canonicalJson({ ...object, data: { ...objectAt(object, 'data'), ...more } });
  };
  const blanks = Object.fromEntries(Object.keys(values).map((key) => [key, '']));
  const { json, secondRun = json } = manifest;
  return { ...manifest, json: withData(json, values), secondRun: withData(secondRun, blanks) };
}

/** For an object that only one run has given: every value of its data counts as generated. */
export function withGeneratedData(manifest: Manifest): Manifest {
  const object = objectOf(manifest);
  const data = Object.fromEntries(Object.keys(objectAt(object, 'data')).map((key) => [key, '']));
  const secondRun = canonicalJson({ ...object, data: object.data && data });
  return { ...manifest, secondRun, sameLookupsRun: undefined };
}
