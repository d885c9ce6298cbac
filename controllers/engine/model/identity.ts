import { GROUP } from '../../../api/v1alpha1/keys.ts';
import type { ChildKind } from '../../../api/v1alpha1/kinds.ts';
import type { Catalog, ServedKind } from '../../../internal/kube/discovery.ts';
import { groupOf, keyOf } from '../../../internal/kube/meta.ts';
import { digest } from '../../../internal/text.ts';

/** What a resource is. The API version is no part of it. */
export interface Identity {
  group: string;
  kind: string;
  namespace: string | undefined;
  name: string;
}

/** Where the kinds of the removed `extensions` group went. Faros's children may still name it. */
const FROM_EXTENSIONS = new Map([
  ['DaemonSet', 'apps'],
  ['Deployment', 'apps'],
  ['ReplicaSet', 'apps'],
  ['Ingress', 'networking.k8s.io'],
  ['NetworkPolicy', 'networking.k8s.io'],
  ['PodSecurityPolicy', 'policy'],
]);

export function identityOf(
  apiVersion: string,
  kind: string,
  namespace: string | undefined,
  name: string,
): Identity {
  const group = groupOf(apiVersion);
  return {
    group: (group === 'extensions' ? FROM_EXTENSIONS.get(kind) : undefined) ?? group,
    kind,
    namespace,
    name,
  };
}

/** `Kind.group`, or `Kind` for the core group. */
export function groupKind({ group, kind }: Pick<Identity, 'group' | 'kind'>): string {
  return group ? `${kind}.${group}` : kind;
}

/** The API of the identity's group that does not answer, if any. The catalog may then lack a kind that exists. */
export function unavailableApiOf({ unavailable }: Catalog, { group }: Identity): string | undefined {
  return unavailable.find((apiVersion) => groupOf(apiVersion) === group);
}

/** The resource's kind in the version that the cluster prefers. */
export function servedKindOf(
  { kinds }: Catalog,
  { group, kind }: Pick<Identity, 'group' | 'kind'>,
): ServedKind | undefined {
  return kinds.find((served) => served.kind === kind && groupOf(served.apiVersion) === group);
}

export function isTrack({ group, kind }: Identity): boolean {
  return group === GROUP && (kind === 'GitTrack' || kind === 'ClusterGitTrack');
}

export const RBAC_GROUP = 'rbac.authorization.k8s.io';
export const NAMESPACE = 'Namespace';
export const SECRET = 'Secret';
export const CRD = 'CustomResourceDefinition.apiextensions.k8s.io';

/** `group/Kind/name`: the identity without its namespace. */
export function resourceRef({ group, kind, name }: Identity): string {
  return `${group}/${kind}/${name}`;
}

export function parseResourceRef(ref: string, namespace: string | undefined): Identity | undefined {
  const [group = '', kind, ...name] = ref.split('/');
  return kind && name.length > 0 ? { group, kind, namespace, name: name.join('/') } : undefined;
}

/** A map key that is equal for equal identities alone. */
export function idOf(identity: Identity): string {
  return `${identity.namespace ?? ''}/${resourceRef(identity)}`;
}

/** For people: `Deployment shop/web`. */
export function describe(identity: Pick<Identity, 'kind' | 'namespace' | 'name'>): string {
  return `${identity.kind} ${keyOf(identity)}`;
}

export function childKindOf({ namespace }: Pick<Identity, 'namespace'>): ChildKind {
  return namespace === undefined ? 'ClusterGitTrackObject' : 'GitTrackObject';
}

/** The kinds that get Faros's `kind-name`. Names are stored in clusters, so this table must never change. */
const PLAIN_KINDS = new Set(
  Object.entries({
    '': 'ConfigMap Endpoints LimitRange Namespace Node PersistentVolume PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
    'admissionregistration.k8s.io':
      'MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding ValidatingWebhookConfiguration',
    'apiextensions.k8s.io': 'CustomResourceDefinition',
    'apiregistration.k8s.io': 'APIService',
    apps: 'DaemonSet Deployment ReplicaSet StatefulSet',
    autoscaling: 'HorizontalPodAutoscaler',
    batch: 'CronJob Job',
    'coordination.k8s.io': 'Lease',
    'discovery.k8s.io': 'EndpointSlice',
    'networking.k8s.io': 'Ingress IngressClass NetworkPolicy',
    'node.k8s.io': 'RuntimeClass',
    policy: 'PodDisruptionBudget',
    'rbac.authorization.k8s.io': 'ClusterRole ClusterRoleBinding Role RoleBinding',
    'scheduling.k8s.io': 'PriorityClass',
    'storage.k8s.io': 'CSIDriver StorageClass',
  }).flatMap(([group, kinds]) => kinds.split(' ').map((kind) => `${group}/${kind}`)),
);

const SUBDOMAIN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;

function label(text: string, length: number): string {
  const dashed = text.toLowerCase().replace(/[^a-z0-9]+/g, '-');
  return dashed.slice(0, length).replace(/^-|-$/g, '') || 'x';
}

/**
 * The name of the resource's child, and so the lock between two tracks. In a plain name a dash follows the kind
 * (`deployment-web`), and in any other a dot (`certificate.web.3f9c…`), so the two forms never meet.
 */
export function childName(identity: Identity): string {
  const { group, kind, name } = identity;
  const plain = `${kind.toLowerCase()}-${name}`;
  if (PLAIN_KINDS.has(`${group}/${kind}`) && plain.length <= 253 && SUBDOMAIN.test(name)) return plain;
  const hash = digest(resourceRef(identity)).slice(0, 16);
  return `${label(kind.replace(/[^a-z0-9]/gi, ''), 63)}.${label(name, 160)}.${hash}`;
}
