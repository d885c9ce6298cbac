import { type JsonObject, stringAt } from '../json.ts';
import { isBuiltInGroup } from '../kube/meta.ts';
import { conventionalHealth, standardHealth } from './conventions.ts';
import { OPERATOR_RULES } from './custom/operators.ts';
import { checkedHealth, type HealthCheck } from './expressions.ts';
import { firstReportDueInMs, UNREPORTED } from './first-report.ts';
import { apiServiceHealth, claimHealth, definitionHealth, serviceHealth } from './infrastructure.ts';
import { podHealth } from './pod.ts';
import { type Health, progressing, type Rule } from './rule.ts';
import {
  daemonSetHealth,
  deploymentHealth,
  jobHealth,
  replicaSetHealth,
  statefulSetHealth,
} from './workloads.ts';

export type { Health };

const RULES = new Map<string, Rule>([
  ['/PersistentVolumeClaim', claimHealth],
  ['/Pod', podHealth],
  ['/ReplicationController', replicaSetHealth],
  ['/Service', serviceHealth],
  ['apiextensions.k8s.io/CustomResourceDefinition', definitionHealth],
  ['apiregistration.k8s.io/APIService', apiServiceHealth],
  ['apps/DaemonSet', daemonSetHealth],
  ['apps/Deployment', deploymentHealth],
  ['apps/ReplicaSet', replicaSetHealth],
  ['apps/StatefulSet', statefulSetHealth],
  ['batch/Job', jobHealth],
  ...OPERATOR_RULES,
]);

/** What decides an object's health, besides the object. */
export interface HealthBasis {
  check?: HealthCheck | undefined;
  /** Whether its kind has a status subresource. */
  hasStatus?: boolean | undefined;
}

/** The object needs `apiVersion` and `kind`, which the items of a list may lack. */
export function healthOf(object: JsonObject, { check, hasStatus }: HealthBasis = {}): Health {
  if (stringAt(object, 'metadata', 'deletionTimestamp')) return progressing('being deleted');
  if (check) return checkedHealth(object, check);
  const group = (stringAt(object, 'apiVersion') ?? '').split('/').at(-2) ?? '';
  const rule = RULES.get(`${group}/${stringAt(object, 'kind') ?? ''}`) ?? RULES.get(group);
  if (isBuiltInGroup(group)) return (rule ?? standardHealth)(object);
  const health = (rule ?? conventionalHealth)(object);
  return health.state === 'Healthy' && hasStatus && firstReportDueInMs(object) > 0 ? UNREPORTED : health;
}
