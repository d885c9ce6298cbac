import { type Condition, condition } from '../../../../api/v1alpha1/conditions.ts';
import { ResourceAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { HealthCheck } from '../../../../internal/health/expressions.ts';
import { type Health, type HealthBasis, healthOf } from '../../../../internal/health/health.ts';
import {
  classOfUnusedClaim,
  type IntendedWait,
  intendedWaitOf,
} from '../../../../internal/health/intended-wait.ts';
import { type Workload, workloadOf } from '../../../../internal/health/stuck.ts';
import { isRollingOut } from '../../../../internal/health/workloads.ts';
import {
  at,
  canonicalJson,
  type JsonObject,
  listAt,
  numberAt,
  objectAt,
  stringAt,
} from '../../../../internal/json.ts';
import { isEmpty, valuesIn } from '../../../../internal/kube/field-set.ts';
import { type Meta, readMeta, withMetadata } from '../../../../internal/kube/meta.ts';
import { digest } from '../../../../internal/text.ts';
import { groupKind, type Identity, identityOf, idOf, isTrack, SECRET } from '../identity.ts';
import { marksOn } from '../lifetime/protection.ts';
import { handEdits, isOursAlone, ourFields } from './ownership.ts';

/** What is cached of a live resource: enough to tell, with no request, whether anything of ours changed. */
export interface Resource {
  meta: Meta;
  id: string;
  /** Of our fields and their values, and of what people added by hand. A status update leaves it alone. */
  fingerprint: string;
  editedByHand: boolean;
  /** Once an autoscaler has set them they are no longer ours, and so not in the fingerprint. */
  replicas: number | undefined;
  /** Of a Secret's values, which stay out of the fingerprint because that is stored in the child. */
  valuesDigest: string | undefined;
  /** Whether a label or annotation protects it from deletion, and whether we alone put that there. */
  pruneMark: 'ours' | 'theirs' | undefined;
  health: Health;
  /** The track's or the cluster's rule that `health` is by. */
  healthCheck: HealthCheck | undefined;
  /** How a Job or a hook ended, which its deletion does not change. */
  result: Health | undefined;
  isRollingOut: boolean;
  /** Set while its pods may tell why it is not healthy. */
  workload: Workload | undefined;
  intendedWait: IntendedWait | undefined;
  /** Set for an unbound claim that no pod uses yet. */
  storageClass: string | undefined;
  /** The whole object as JSON, where a watch has kept it. */
  copy?: string | undefined;
  /** Those of an inner track that tell its own health. One about an older spec has none. */
  trackConditions: Condition[] | undefined;
  /** Whether it has a time to live. */
  expires: boolean;
}

export const isJob = (identity: Identity | undefined) =>
  identity?.group === 'batch' && identity.kind === 'Job';

export function secretDigest(data: JsonObject): string {
  return digest(canonicalJson(data));
}

function pruneMarkOf(object: JsonObject): Resource['pruneMark'] {
  const marks = marksOn(object);
  if (marks.length === 0) return undefined;
  return marks.every((mark) => isOursAlone(object, mark.path)) ? 'ours' : 'theirs';
}

/** Undefined while it runs. A Pod that is ready, or that keeps crashing, has not ended. */
export function endOf(object: JsonObject, basis?: HealthBasis): Health | undefined {
  const health = healthOf(withMetadata(object, { deletionTimestamp: undefined }), basis);
  const isPodAlive =
    object.kind === 'Pod' &&
    object.apiVersion === 'v1' &&
    !/^(Succeeded|Failed)$/.test(stringAt(object, 'status', 'phase') ?? '');
  return health.state === 'Progressing' || isPodAlive ? undefined : health;
}

/** The run of a hook for which the resource was made. */
export const hookRunOf = ({ annotations }: Meta) => annotations?.[ResourceAnnotation.hookRun];

function healthConditionsOf(object: JsonObject): Condition[] {
  const isCurrent = at(object, 'status', 'observedGeneration') === at(object, 'metadata', 'generation');
  return (isCurrent ? listAt(object, 'status', 'conditions') : [])
    .flatMap((entry) => condition.safeParse(entry).data ?? [])
    .filter(({ type }) => type === 'Healthy' || type === 'Stalled');
}

export function readResource(object: JsonObject, basisFor?: (identity: Identity) => HealthBasis): Resource {
  const meta = readMeta(object);
  const identity = identityOf(
    stringAt(object, 'apiVersion') ?? '',
    stringAt(object, 'kind') ?? '',
    meta.namespace,
    meta.name,
  );
  const ours = ourFields(object);
  const isSecret = groupKind(identity) === SECRET;
  const ownedValues = Object.entries(isSecret ? objectAt(object, 'data') : {}).filter(([key]) =>
    at(ours, 'f:data', `f:${key}`),
  );
  const owned = valuesIn(ours, isSecret ? { ...object, data: undefined } : object);
  const edits = handEdits(object);
  const basis = basisFor?.(identity);
  const health = healthOf(object, basis);
  return {
    meta,
    id: idOf(identity),
    fingerprint: digest(canonicalJson([owned, edits])),
    editedByHand: !isEmpty(edits),
    replicas: numberAt(object, 'spec', 'replicas'),
    valuesDigest: isSecret ? secretDigest(Object.fromEntries(ownedValues)) : undefined,
    pruneMark: pruneMarkOf(object),
    health,
    isRollingOut: isRollingOut(identity, object, health),
    workload: workloadOf(object, health),
    intendedWait: intendedWaitOf(object, health),
    storageClass: classOfUnusedClaim(object, health),
    trackConditions: isTrack(identity) ? healthConditionsOf(object) : undefined,
    healthCheck: basis?.check,
    result: isJob(identity) || hookRunOf(meta) ? endOf(object, basis) : undefined,
    expires: at(object, 'spec', 'ttlSecondsAfterFinished') !== undefined,
  };
}
