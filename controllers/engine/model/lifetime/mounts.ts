// The ConfigMaps and Secrets that a workload's old pods still use, once its manifest names others.
import type { ChildSpec } from '../../../../api/v1alpha1/child.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { isObject, type Json, objectAt, stringAt } from '../../../../internal/json.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { type Identity, parseResourceRef, SECRET } from '../identity.ts';
import type { Child } from '../model.ts';
import { specDigest } from '../resource/target.ts';

/** A rollout that never ends must not let the list grow without end. */
const MOST_REMEMBERED = 200;

/** The fields of a pod's spec that name one. */
const KINDS_BY_FIELD = new Map([
  ...['configMap', 'configMapRef', 'configMapKeyRef'].map((field) => [field, 'ConfigMap'] as const),
  ...['secret', 'secretRef', 'secretKeyRef', 'imagePullSecrets'].map((field) => [field, SECRET] as const),
]);

/** Each as `Kind/name`. */
function mountsIn(value: Json | undefined, field = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => mountsIn(item, field));
  if (!isObject(value)) return [];
  const [kind, name] = [KINDS_BY_FIELD.get(field), stringAt(value, 'secretName') ?? stringAt(value, 'name')];
  return kind && name
    ? [`${kind}/${name}`]
    : Object.entries(value).flatMap(([key, member]) => mountsIn(member, key));
}

function stillInUse({ meta, spec, status }: Child): string[] {
  const text = meta.annotations?.[ChildAnnotation.earlierMounts];
  return text && (status.hasOldPods ?? status.applied?.digest !== specDigest(spec)) ? text.split(',') : [];
}

/** The value of the annotation for a child that is about to get this spec. */
export function earlierMountsFor(child: Child, next: ChildSpec): string | null {
  const mountsOf = ({ data }: ChildSpec) => {
    const spec = objectAt(decodeDataOrEmpty(data), 'spec');
    return mountsIn([spec.template ?? null, spec.jobTemplate ?? null]);
  };
  const staying = mountsOf(next);
  const earlier = [...new Set([...stillInUse(child), ...mountsOf(child.spec)])].filter(
    (one) => !staying.includes(one),
  );
  return earlier.slice(0, MOST_REMEMBERED).join() || null;
}

export function mountedByOldPods(child: Child): Identity[] {
  return stillInUse(child).flatMap((mount) => parseResourceRef(`/${mount}`, child.meta.namespace) ?? []);
}
