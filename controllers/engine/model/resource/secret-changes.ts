// Compares a live Secret with its manifest, for when nothing remembers which values were last applied.
import { formatPointer } from '../../../../internal/json-path.ts';
import { jsonEqual, type JsonObject, objectAt } from '../../../../internal/json.ts';
import { pointersIn } from '../../../../internal/kube/field-set.ts';
import { valuesAt } from '../../../../internal/render/manifests/hidden.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { declaredObject, type Desired } from '../declared/desired.ts';
import { hiddenFieldsOf } from '../hidden-fields.ts';
import type { Child } from '../model.ts';
import { ourFields } from './ownership.ts';
import { readResource, secretDigest } from './resource.ts';
import { isIgnored, readPolicy } from './target.ts';

/** Those of `fields`, and of the hidden fields that the child lacks, in which an apply would change the Secret. */
function differences(live: JsonObject, desired: Desired, child: Child, fields: string[] = []): string[] {
  const wanted = declaredObject(desired);
  const policy = readPolicy(wanted, desired.spec);
  const shown = decodeDataOrEmpty(desired.spec.data);
  const lacking = [...(desired.manifest.hidden ?? []), ...hiddenFieldsOf(child)].filter(
    (field) => valuesAt(shown, [field]).length === 0,
  );
  return [...fields, ...lacking]
    .filter((field) => policy.strategy !== 'never' && !isIgnored(policy, field))
    .filter((field) => !jsonEqual(valuesAt(live, [field]), valuesAt(wanted, [field])));
}

/** Whether the live Secret has these values, and no others that we set. */
export function hasValues(live: JsonObject, desired: Desired, child: Child): boolean {
  return (
    readResource(live).valuesDigest === secretDigest(objectAt(declaredObject(desired), 'data')) &&
    differences(live, desired, child).length === 0
  );
}

/**
 * A value that we still own is as we applied it, so where that differs, the `manifest` has changed. One that someone
 * else has set is an `edit`. A missing one may be new in the manifest, or removed by hand.
 */
export function causeOfDifference(
  live: JsonObject,
  desired: Desired,
  child: Child,
): 'manifest' | 'edit' | 'unknown' {
  const ours = pointersIn(ourFields(live), live);
  const values = Object.keys(objectAt(declaredObject(desired), 'data')).map((key) =>
    formatPointer(['data', key]),
  );
  const fields = differences(live, desired, child, [
    ...values,
    ...ours.filter((field) => field.startsWith('/data/')),
  ]);
  if (fields.some((field) => ours.includes(field))) return 'manifest';
  return valuesAt(live, fields).length > 0 ? 'edit' : 'unknown';
}
