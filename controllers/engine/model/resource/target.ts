import type { ChildSpec } from '../../../../api/v1alpha1/child.ts';
import { ChildAnnotation, Label, managedByValue, ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { formatPointer, isWithin } from '../../../../internal/json-path.ts';
import { at, isObject, type JsonObject, objectAt, parseJson, stringAt } from '../../../../internal/json.ts';
import type { Catalog, ServedKind } from '../../../../internal/kube/discovery.ts';
import { type Meta, withMetadata } from '../../../../internal/kube/meta.ts';
import { toManifest } from '../../../../internal/render/manifests/objects.ts';
import { digest, messageOf } from '../../../../internal/text.ts';
import { decodeData } from '../child-data.ts';
import type { Declaration } from '../declaration.ts';
import { fieldsToPassOn, liveHiddenFieldsOf } from '../hidden-fields.ts';
import { type Identity, identityOf, idOf } from '../identity.ts';
import { protectionIn } from '../lifetime/protection.ts';
import type { Child } from '../model.ts';
import { listedFields, parseHiddenFields, withHiddenFields } from '../passed-on-values.ts';
import { ignorablePath } from '../spec/overrides.ts';
import { Problem } from './problem.ts';
import { isJob, type Resource, secretDigest } from './resource.ts';

const STRATEGIES = ['update', 'never', 'recreate'] as const;

/** The resource that a child asks for. */
export interface Target {
  identity: Identity;
  type: ServedKind;
  /** With its namespace, our label and any list of hidden fields, and no owner reference. */
  object: JsonObject;
  /** A Secret whose values are not at hand. It must be left as it is. */
  lacksValues: boolean;
  /** Changes when what is to be applied does. */
  digest: string;
  strategy: (typeof STRATEGIES)[number];
  ignoredFields: string[][];
  /** Where the manifest or the resource holds a secret value. No message may quote these fields. */
  hiddenFields: string[];
  /** What protects the resource from deletion, besides a mark that only the live object has. */
  protection: string | undefined;
  /** `guarded` data carries no reference of ours. That of a track with `prune: Always` is `owned`. */
  data?: 'guarded' | 'owned' | undefined;
}

const unusable = (message: string) => new Problem('ErrorUnmarshallingData', message);

function readObject(child: Child, declaration: Declaration | undefined): JsonObject {
  try {
    // What a track declared is checked and normalised already. Anything else may be written by hand, or by Faros.
    const object = declaration
      ? decodeData(child.spec.data)
      : parseJson(toManifest(decodeData(child.spec.data)).json);
    const whole = declaration?.secret === undefined ? object : parseJson(declaration.secret);
    return isObject(whole) ? whole : {};
  } catch (error) {
    throw unusable(`spec.data is not a manifest: ${messageOf(error)}`);
  }
}

function checkScope(child: Child, type: ServedKind, object: JsonObject): void {
  const { namespace } = child.meta;
  if (type.namespaced !== (namespace !== undefined)) {
    const [scope, kind] = type.namespaced
      ? ['namespaced', 'GitTrackObject']
      : ['cluster-scoped', 'ClusterGitTrackObject'];
    throw unusable(`${type.kind} is ${scope}, and needs a ${kind}`);
  }
  if (type.namespaced && (stringAt(object, 'metadata', 'namespace') ?? namespace) !== namespace) {
    throw unusable(
      'the manifest names another namespace than its GitTrackObject, which can reach only its own',
    );
  }
}

/** The annotations by which a manifest says how it is to be applied. */
export function readPolicy(
  object: JsonObject,
  { ignoreFields = [] }: ChildSpec,
): Pick<Target, 'strategy' | 'ignoredFields' | 'protection'> {
  const annotation = (key: string) => stringAt(object, 'metadata', 'annotations', key);
  const invalid = (key: string, expected: string) =>
    new Problem('ErrorUpdatingChild', `the annotation ${key} must be ${expected}`);

  const strategy = STRATEGIES.find(
    (name) => name === (annotation(ResourceAnnotation.updateStrategy) ?? 'update'),
  );
  if (!strategy) throw invalid(ResourceAnnotation.updateStrategy, 'update, never or recreate');
  const prune = annotation(ResourceAnnotation.prune);
  if (prune !== undefined && prune !== 'disabled')
    throw invalid(ResourceAnnotation.prune, 'disabled, or absent');

  const pointers = (annotation(ResourceAnnotation.ignoreFields) ?? '').split(/[\s,]+/).filter(Boolean);
  const ignoredFields = [...pointers, ...ignoreFields].map((pointer) => {
    const path = ignorablePath(pointer);
    if (path) return path;
    throw invalid(
      ResourceAnnotation.ignoreFields,
      'JSON pointers such as /spec/replicas, separated by commas, that point into metadata only for one label or annotation',
    );
  });
  return { strategy, ignoredFields, protection: protectionIn(object) };
}

export function isIgnored({ ignoredFields }: Pick<Target, 'ignoredFields'>, pointer: string): boolean {
  return ignoredFields.some((path) => isWithin(pointer, formatPointer(path)));
}

/** The manifest in its place, with our label. */
export function labelled(
  object: JsonObject,
  namespace: string | undefined,
  shard: string | undefined,
): JsonObject {
  const labels = { ...objectAt(object, 'metadata', 'labels'), [Label.managedBy]: managedByValue(shard) };
  return withMetadata(object, { namespace, labels });
}

/** A hook is made once for each run, whatever becomes of its manifest meanwhile. */
export function specDigest({ data, valuesRevision, ignoreFields = [], hook }: ChildSpec): string {
  return digest(hook ? hook.run : [`${data}/${valuesRevision ?? ''}`, ...ignoreFields].join());
}

export function readTarget(
  child: Child,
  declaration: Declaration | undefined,
  catalog: Catalog,
  shard: string | undefined,
): Target {
  const object = readObject(child, declaration);
  const [apiVersion = '', kind = '', name = ''] = [
    stringAt(object, 'apiVersion'),
    stringAt(object, 'kind'),
    stringAt(object, 'metadata', 'name'),
  ];
  const identity = identityOf(apiVersion, kind, child.meta.namespace, name);
  if (idOf(identity) !== child.id)
    throw unusable('spec.data was edited to hold another object than this child is for');

  const type = catalog.find(apiVersion, kind);
  // A CRD takes a moment to be served.
  if (!type) throw new Problem('ErrorGettingChild', catalog.whyUnknown(apiVersion, kind), 'transient');
  checkScope(child, type, object);

  const { valuesRevision } = child.spec;
  return {
    identity,
    type,
    object: withHiddenFields(labelled(object, identity.namespace, shard), fieldsToPassOn(child)),
    lacksValues: valuesRevision !== undefined && declaration?.secret === undefined,
    digest: specDigest(child.spec),
    hiddenFields: liveHiddenFieldsOf(child),
    ...readPolicy(object, child.spec),
  };
}

/** Whether nothing may delete the resource. An annotation that Git has dropped is about to go. */
export function isProtected(
  target: Pick<Target, 'protection' | 'strategy'>,
  resource: Resource | undefined,
): boolean {
  const mark = resource?.pruneMark;
  return (
    target.protection !== undefined || mark === 'theirs' || (mark === 'ours' && target.strategy === 'never')
  );
}

/** Whether the resource must carry no reference of ours. */
export const isUnowned = (target: Target, resource?: Resource) =>
  target.data === 'guarded' || isProtected(target, resource);

/** Whether the resource's list of hidden fields has all that it should. That can change while the manifest stays the same. */
export function listsHiddenFields({ object }: Target, { annotations }: Meta): boolean {
  const listed = parseHiddenFields(annotations?.[ChildAnnotation.hiddenFields]);
  return listedFields(object).every((field) => listed.includes(field));
}

export function expires({ identity, object }: Pick<Target, 'identity' | 'object'>): boolean {
  return isJob(identity) && typeof at(object, 'spec', 'ttlSecondsAfterFinished') === 'number';
}

export function valuesPair({ object }: Target, { valuesDigest }: Resource): string | undefined {
  return valuesDigest && `${valuesDigest}/${secretDigest(objectAt(object, 'data'))}`;
}
