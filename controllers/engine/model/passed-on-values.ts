// One track may fill a value from a Secret into what another renders from: that track's spec, or a ConfigMap.
// Such a resource gets its child's list of hidden fields, so that the other track hides their values too.
import * as z from 'zod';
import { API_VERSION, ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { parsePointer, withValue } from '../../../internal/json-path.ts';
import {
  at,
  canonicalJson,
  type JsonObject,
  objectAt,
  stringAt,
  tryParseJson,
} from '../../../internal/json.ts';
import { withMetadata } from '../../../internal/kube/meta.ts';
import { HIDDEN } from '../../../internal/redact.ts';
import { fieldsHolding, valuesAt } from '../../../internal/render/manifests/hidden.ts';

const INPUT_KINDS = [`${API_VERSION} GitTrack`, `${API_VERSION} ClusterGitTrack`, 'v1 ConfigMap'];

const pointers = z.array(z.string().startsWith('/'));

/** Reads the text of a `hidden-fields` annotation. */
export function parseHiddenFields(text: string | undefined): string[] {
  return text === undefined ? [] : (pointers.safeParse(tryParseJson(text)).data ?? []);
}

export const hiddenFieldsText = (object: JsonObject) =>
  stringAt(object, 'metadata', 'annotations', ChildAnnotation.hiddenFields);

export const listedFields = (object: JsonObject) => parseHiddenFields(hiddenFieldsText(object));

/** The object with that annotation, if tracks render from its kind. */
export function withHiddenFields(object: JsonObject, fields: string[] = []): JsonObject {
  const kind = [stringAt(object, 'apiVersion'), stringAt(object, 'kind')].join(' ');
  if (fields.length === 0 || !INPUT_KINDS.includes(kind)) return object;
  const annotations = {
    ...objectAt(object, 'metadata', 'annotations'),
    [ChildAnnotation.hiddenFields]: JSON.stringify(fields),
  };
  return withMetadata(object, { annotations });
}

/** Undefined when there are none. */
export function passedOnValues(object: JsonObject, fields = listedFields(object)): string[] | undefined {
  const values = valuesAt(object, [...new Set(fields)]);
  return values.length > 0 ? [...new Set(values)] : undefined;
}

/**
 * The list for a live object whose content stays as it is, and so may have the values in other fields than `wanted`.
 * Undefined when its list lacks nothing.
 */
export function extendedListFor(live: JsonObject, wanted: JsonObject): string | undefined {
  const fields = listedFields(wanted);
  if (fields.length === 0) return undefined;
  const values = valuesAt(wanted, fields);
  const holders = fieldsHolding(canonicalJson({ spec: live.spec, data: live.data }), values)?.filter(
    (field) => valuesAt(live, [field]).some((value) => values.includes(value)),
  );
  const listed = listedFields(live);
  const lacking = [...fields, ...(holders ?? [])].filter((field) => !listed.includes(field));
  return lacking.length > 0 ? JSON.stringify([...new Set([...listed, ...lacking])]) : undefined;
}

/** The object with the placeholder in each field that its annotation lists. */
export function withoutPassedOnValues(object: JsonObject): JsonObject {
  return listedFields(object).reduce((rest, field) => {
    const path = parsePointer(field) ?? [];
    return at(rest, ...path) === undefined ? rest : objectAt(withValue(rest, path, HIDDEN));
  }, object);
}
