// One track may fill a value from a Secret into what another renders from: that track's spec, or a ConfigMap.
// The object then says where the value stands, so that the other track hides it too.
import * as z from 'zod';
import { API_VERSION, ResourceAnnotation } from '../../../api/v1alpha1/keys.ts';
import { formatPointer, isWithin, parsePointer, type Path, withValue } from '../../../internal/json-path.ts';
import {
  at,
  isObject,
  type Json,
  type JsonObject,
  objectAt,
  parseJson,
  stringAt,
} from '../../../internal/json.ts';
import { leaves } from '../../../internal/render/tools/scrub.ts';
import type { Manifest } from '../../../internal/render/types.ts';

/** With no range, the value is the whole field. */
const place = z.object({
  field: z.string().regex(/^\/(spec|data)(\/|$)/),
  start: z.int().optional(),
  end: z.int().optional(),
});
type Place = z.infer<typeof place>;

/** Past this many, the whole of the part is named instead. */
const MOST_PLACES = 100;

/** By kind, the part that tracks render from. */
const INPUT_FIELDS = new Map([
  [`${API_VERSION} GitTrack`, 'spec'],
  [`${API_VERSION} ClusterGitTrack`, 'spec'],
  ['v1 ConfigMap', 'data'],
]);

/** A patch or a values file is one text, of which only the secret words may be hidden. */
function placesIn(value: Json | undefined, path: Path, secrets: string[]): Place[] {
  if (isObject(value) || Array.isArray(value))
    return Object.entries<Json | undefined>(value).flatMap(([key, member]) =>
      placesIn(member, [...path, key], secrets),
    );
  const [field, text] = [formatPointer(path), String(value)];
  const parts = secrets.filter((secret) => text.includes(secret));
  if (parts.length === 0) return [];
  if (parts.reduce((rest, part) => rest.replaceAll(part, ''), text).trim() === '') return [{ field }];
  return parts.map((part) => ({ field, start: text.indexOf(part), end: text.indexOf(part) + part.length }));
}

/** The manifest's object, with the annotation if it needs one. */
export function withHiddenPlaces({
  apiVersion,
  kind,
  json,
  hidden = [],
  hiddenValues,
}: Manifest): JsonObject {
  const object = objectAt(parseJson(json));
  const field = INPUT_FIELDS.get(`${apiVersion} ${kind}`);
  if (!field || !hiddenValues) return object;
  const places = placesIn(object[field], [field], hiddenValues).filter((one) =>
    hidden.some((outer) => isWithin(one.field, outer)),
  );
  if (places.length === 0) return object;
  const annotations = {
    ...objectAt(object, 'metadata', 'annotations'),
    [ResourceAnnotation.hiddenPlaces]: JSON.stringify(
      places.length > MOST_PLACES ? [{ field: `/${field}` }] : places,
    ),
  };
  return { ...object, metadata: { ...objectAt(object, 'metadata'), annotations } };
}

const annotationOf = (object: JsonObject) =>
  stringAt(object, 'metadata', 'annotations', ResourceAnnotation.hiddenPlaces);

function hiddenPlacesOf(object: JsonObject, annotation = annotationOf(object)): Place[] {
  try {
    return annotation === undefined ? [] : z.array(place).max(MOST_PLACES).parse(JSON.parse(annotation));
  } catch {
    return [];
  }
}

/** Undefined when there are none. */
export function valuesAtHiddenPlaces(object: JsonObject, annotation?: string): string[] | undefined {
  const values = hiddenPlacesOf(object, annotation).flatMap(({ field, start, end }) =>
    leaves(at(object, ...(parsePointer(field) ?? []))).map((text) => text.slice(start, end)),
  );
  return values.length > 0 ? [...new Set(values)] : undefined;
}

/** The object with `***` in each field that holds such a value. */
export function withPlacesHidden(object: JsonObject): JsonObject {
  return hiddenPlacesOf(object).reduce((rest, { field }) => {
    const path = parsePointer(field) ?? [];
    return at(rest, ...path) === undefined ? rest : objectAt(withValue(rest, path, '***'));
  }, object);
}
