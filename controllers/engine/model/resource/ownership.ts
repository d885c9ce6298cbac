// Who owns which field of a resource, by its managedFields, and which of those fields should become ours.
import {
  FIELD_MANAGER,
  LAST_APPLIED_ANNOTATIONS,
  ResourceAnnotation,
} from '../../../../api/v1alpha1/keys.ts';
import { overlaps } from '../../../../internal/json-path.ts';
import {
  at,
  isObject,
  type Json,
  jsonEqual,
  type JsonObject,
  listAt,
  objectAt,
  stringAt,
  tryParseJson,
} from '../../../../internal/json.ts';
import { ApiError } from '../../../../internal/kube/errors.ts';
import {
  type FieldSet,
  fieldSetOf,
  isEmpty,
  pointersIn,
  subtract,
  union,
  within,
} from '../../../../internal/kube/field-set.ts';
import { PROTECTION_MARKS } from '../lifetime/protection.ts';

/** What a person adds with these is drift. `kubectl label`, `annotate`, `scale` and `rollout` are left alone. */
const EDITORS = ['kubectl-edit', 'kubectl-patch', 'kubectl-set', 'kubectl-replace'];

/** Helm, Flux and Argo CD. What they applied server-side is exactly what their manifest declared. */
const DEPLOY_TOOLS = ['helm', 'kustomize-controller', 'helm-controller', 'argocd-controller'];

/** These made the object, and so own its defaults too. The last stands for writers from before managedFields. */
const CREATORS = ['kubectl-create', 'kubectl-client-side-apply', ...DEPLOY_TOOLS, 'before-first-apply'];

/** Never taken over, so never removed for being absent from Git. */
const SPARED = fieldSetOf([
  ['metadata', 'finalizers'],
  ['metadata', 'ownerReferences'],
  ...PROTECTION_MARKS.map(({ path }) => path),
  ['metadata', 'annotations', ResourceAnnotation.holdsData],
  ['spec', 'replicas'],
  ['spec', 'template', 'metadata', 'annotations', 'kubectl.kubernetes.io/restartedAt'],
]);

/** Stands for a manifest that declares the records themselves, so that they go too. */
const RECORDS = {
  metadata: { annotations: Object.fromEntries(LAST_APPLIED_ANNOTATIONS.map((key) => [key, ''])) },
};

const managerOf = (entry: Json) => stringAt(entry, 'manager') ?? '';
export const fieldsOf = (entry: Json | undefined): FieldSet => objectAt(entry, 'fieldsV1');

export function entriesOf(object: JsonObject): JsonObject[] {
  return listAt(object, 'metadata', 'managedFields').filter(isObject);
}

export function isOurs(entry: JsonObject): boolean {
  return entry.manager === FIELD_MANAGER && entry.operation === 'Apply';
}

/** The entries of other writers, status aside. */
export function othersIn(object: JsonObject): JsonObject[] {
  return entriesOf(object).filter(
    (entry) => entry.manager !== FIELD_MANAGER && entry.subresource !== 'status',
  );
}

export function ourFields(object: JsonObject): FieldSet {
  return fieldsOf(entriesOf(object).find(isOurs));
}

/** @param path Of a field in maps alone. */
export function isOursAlone(object: JsonObject, path: string[]): boolean {
  const has = (fields: FieldSet) => at(fields, ...path.map((step) => `f:${step}`)) !== undefined;
  return has(ourFields(object)) && !othersIn(object).some((entry) => has(fieldsOf(entry)));
}

function isEditor(entry: JsonObject): boolean {
  return (
    !entry.subresource &&
    (EDITORS.includes(managerOf(entry)) || (entry.manager === 'kubectl' && entry.operation === 'Apply'))
  );
}

function ownsRecord(entry: JsonObject): boolean {
  return LAST_APPLIED_ANNOTATIONS.some((key) =>
    at(fieldsOf(entry), 'f:metadata', 'f:annotations', `f:${key}`),
  );
}

/** The fields that people set with kubectl, or through a client-side apply. They are ours to take. */
export function handEdits(object: JsonObject): FieldSet {
  const edits = othersIn(object).filter((entry) => isEditor(entry) || ownsRecord(entry));
  return subtract(edits.map(fieldsOf).reduce(union, {}), SPARED);
}

export function editsOnlyDeclared(live: JsonObject, declared: JsonObject): boolean {
  const edits = handEdits(live);
  return !isEmpty(edits) && jsonEqual(within(edits, declared), edits);
}

/** The manifests that earlier client-side applies recorded on the object. */
function recordedManifests(object: JsonObject): Json[] {
  return LAST_APPLIED_ANNOTATIONS.flatMap((key) => {
    const manifest = tryParseJson(stringAt(object, 'metadata', 'annotations', key));
    if (manifest === undefined) return [];
    // The server stores a Secret's stringData in its data.
    return object.kind === 'Secret' ? [manifest, { data: at(manifest, 'stringData') }] : [manifest];
  });
}

/** What to take from another writer's entry, and what to leave in it. Undefined for a controller's. */
function divide(
  entry: JsonObject,
  live: JsonObject,
  declared: JsonObject,
): { taken: FieldSet; left: FieldSet } | undefined {
  const fields = fieldsOf(entry);
  const takeable = subtract(fields, SPARED);
  if (isEditor(entry)) return { taken: takeable, left: subtract(fields, takeable) };
  if (entry.subresource) return undefined;
  if (entry.operation === 'Apply') {
    if (!DEPLOY_TOOLS.includes(managerOf(entry))) return undefined;
    // A mark that Git declares too is Git's to drop. Any other goes on protecting the resource.
    const shared = PROTECTION_MARKS.map(({ path }) => path).filter(
      (path) => at(declared, ...path) !== undefined && at(declared, ...path) === at(live, ...path),
    );
    const taken = subtract(fields, subtract(SPARED, fieldSetOf(shared)));
    return { taken, left: subtract(fields, taken) };
  }
  // Our own patches. A field that they shared with our applies would stay when Git drops it.
  if (entry.manager === FIELD_MANAGER) {
    const taken = within(takeable, declared);
    return { taken, left: subtract(fields, taken) };
  }
  if (!CREATORS.includes(managerOf(entry)) && !ownsRecord(entry)) return undefined;

  // Only what was once declared is taken. The rest, which is defaults or the work of a controller that shares
  // the entry, is left with no owner: it stays, but no longer keeps alive a parent that Git removes.
  const taken = [declared, RECORDS, ...recordedManifests(live)]
    .map((manifest) => within(takeable, manifest))
    .reduce(union, {});
  const metadata = subtract(fields, taken)['f:metadata'];
  return { taken, left: metadata === undefined ? {} : { 'f:metadata': metadata } };
}

/**
 * The managedFields that make us the only owner of what kubectl, a deploy tool or Faros wrote, or undefined when we are
 * that already. The next apply then removes what Git does not declare.
 *
 * @param items List items to take from whoever has them.
 */
export function takeOver(
  live: JsonObject,
  declared: JsonObject,
  items: FieldSet = {},
): JsonObject[] | undefined {
  const taken = isEmpty(items) ? [] : [items];
  const others = entriesOf(live).flatMap((entry) => {
    if (isOurs(entry)) return [];
    const parts = divide(entry, live, declared);
    const isDivided = parts && !isEmpty(parts.taken);
    if (!isDivided && isEmpty(items)) return [entry];
    if (isDivided) taken.push(parts.taken);
    const left = subtract(isDivided ? parts.left : fieldsOf(entry), items);
    return isEmpty(left) ? [] : [{ ...entry, fieldsV1: left }];
  });
  if (taken.length === 0) return undefined;
  const entry = {
    manager: FIELD_MANAGER,
    operation: 'Apply',
    apiVersion: live.apiVersion,
    fieldsType: 'FieldsV1',
  };
  return [{ ...entry, fieldsV1: taken.reduce(union, ourFields(live)) }, ...others];
}

/**
 * The server converts the object to the version of each entry, and fails where that version lacks a field that is now
 * set. A CRD with no conversion has the same paths in every version, so the entries can simply name the new one.
 */
export function entriesInVersion(live: JsonObject, refusal: unknown): JsonObject[] | undefined {
  const entries = entriesOf(live);
  const cannotConvert =
    refusal instanceof ApiError && /failed to convert (merged|new|old|pruned|live)/.test(refusal.message);
  if (!cannotConvert || entries.every(({ apiVersion }) => apiVersion === live.apiVersion)) return undefined;
  return entries.map((entry) => ({ ...entry, apiVersion: live.apiVersion }));
}

/** The writer that last set one of these fields. One that removed a field leaves no trace. */
export function lastWriterOf(live: JsonObject, pointers: string[]): string | undefined {
  const byTime = othersIn(live).sort((a, b) =>
    (stringAt(a, 'time') ?? '').localeCompare(stringAt(b, 'time') ?? ''),
  );
  const owner = byTime.findLast((entry) =>
    pointersIn(fieldsOf(entry), live).some((owned) => pointers.some((pointer) => overlaps(owned, pointer))),
  );
  return owner && managerOf(owner);
}
