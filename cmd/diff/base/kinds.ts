// The kinds that a cluster is taken to serve where there is none to ask.
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { defaultNamespaceOf } from '../../../controllers/engine/index.ts';
import { groupBy } from '../../../internal/group-by.ts';
import { Catalog, type ServedKind } from '../../../internal/kube/discovery.ts';
import { groupOf } from '../../../internal/kube/meta.ts';
import type { TrackNode } from '../tree/walk.ts';

const KUBE_VERSION = 'v1.34.0';

/** What that version serves by default, and gittrack's own. A star marks a cluster-scoped kind. */
const KINDS = {
  v1: 'Binding ComponentStatus* ConfigMap Endpoints Event LimitRange Namespace* Node* PersistentVolume* PersistentVolumeClaim Pod PodTemplate ReplicationController ResourceQuota Secret Service ServiceAccount',
  'admissionregistration.k8s.io/v1':
    'MutatingWebhookConfiguration* ValidatingAdmissionPolicy* ValidatingAdmissionPolicyBinding* ValidatingWebhookConfiguration*',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition*',
  'apiregistration.k8s.io/v1': 'APIService*',
  'apps/v1': 'ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet',
  'authentication.k8s.io/v1': 'SelfSubjectReview* TokenReview*',
  'authorization.k8s.io/v1':
    'LocalSubjectAccessReview SelfSubjectAccessReview* SelfSubjectRulesReview* SubjectAccessReview*',
  'autoscaling/v2': 'HorizontalPodAutoscaler',
  'autoscaling/v1': 'HorizontalPodAutoscaler',
  'batch/v1': 'CronJob Job',
  'certificates.k8s.io/v1': 'CertificateSigningRequest*',
  'coordination.k8s.io/v1': 'Lease',
  'discovery.k8s.io/v1': 'EndpointSlice',
  'events.k8s.io/v1': 'Event',
  'flowcontrol.apiserver.k8s.io/v1': 'FlowSchema* PriorityLevelConfiguration*',
  'networking.k8s.io/v1': 'IPAddress* Ingress IngressClass* NetworkPolicy ServiceCIDR*',
  'node.k8s.io/v1': 'RuntimeClass*',
  'policy/v1': 'PodDisruptionBudget',
  'rbac.authorization.k8s.io/v1': 'ClusterRole* ClusterRoleBinding* Role RoleBinding',
  'resource.k8s.io/v1': 'DeviceClass* ResourceClaim ResourceClaimTemplate ResourceSlice*',
  'scheduling.k8s.io/v1': 'PriorityClass*',
  'storage.k8s.io/v1':
    'CSIDriver* CSINode* CSIStorageCapacity StorageClass* VolumeAttachment* VolumeAttributesClass*',
  [API_VERSION]: 'ClusterGitTrack* ClusterGitTrackObject* GitTrack GitTrackObject',
};

/** A guess, for a kind that no cluster or CRD tells of. */
export function pluralOf(kind: string): string {
  const singular = kind.toLowerCase();
  return kind === 'Endpoints' ? singular : `${singular.replace(/s$/, 'se').replace(/(?<![aeou])y$/, 'ie')}s`;
}

function servedKind(apiVersion: string, kind: string, namespaced: boolean): ServedKind {
  return { apiVersion, kind, plural: pluralOf(kind), namespaced, shortNames: [] };
}

export const BUILT_IN = new Catalog(
  Object.entries(KINDS).flatMap(([apiVersion, kinds]) =>
    kinds.split(' ').map((kind) => servedKind(apiVersion, kind.replace('*', ''), !kind.endsWith('*'))),
  ),
  [],
  KUBE_VERSION,
);

/** Adds the kinds that the tracks use and no CRD of theirs defines, each with the scope that its use suggests. */
export function withGuessedKinds(catalog: Catalog, nodes: TrackNode[]): Catalog {
  const uses = nodes
    .flatMap(({ track, files }) => files.rendering.manifests.map((manifest) => ({ ...manifest, track })))
    // The group of a CRD has a dot in it, so no cluster serves more kinds in `apps` or `batch`.
    .filter(({ apiVersion, kind }) => !catalog.find(apiVersion, kind) && groupOf(apiVersion).includes('.'));
  const guessed = groupBy(uses, ({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}`).flatMap(
    (group) => {
      const [{ apiVersion, kind }] = group;
      const known = catalog.kinds.find(
        (other) => other.kind === kind && groupOf(other.apiVersion) === groupOf(apiVersion),
      );
      const hasNoNamespace =
        group.every(({ namespace }) => !namespace) && group.some(({ track }) => !defaultNamespaceOf(track));
      const soundsClusterWide =
        /^Cluster[A-Z]/.test(kind) && group.every(({ track }) => track.kind === 'ClusterGitTrack');
      const namespaced = known?.namespaced ?? !(hasNoNamespace || soundsClusterWide);
      return [...new Set(group.map((use) => use.apiVersion))].map((version) =>
        servedKind(version, kind, namespaced),
      );
    },
  );
  return new Catalog([...catalog.kinds, ...guessed], [], catalog.kubeVersion);
}
