// The built-in kinds that are asked for without discovery.

const namespaced = (apiVersion: string, plural: string) => ({ apiVersion, plural, namespaced: true });
const clusterWide = (apiVersion: string, plural: string) => ({ apiVersion, plural, namespaced: false });

export const CONFIG_MAPS = namespaced('v1', 'configmaps');
export const EVENTS = namespaced('v1', 'events');
export const PODS = namespaced('v1', 'pods');
export const SECRETS = namespaced('v1', 'secrets');
export const SERVICE_ACCOUNTS = namespaced('v1', 'serviceaccounts');
export const DEPLOYMENTS = namespaced('apps/v1', 'deployments');
export const REPLICA_SETS = namespaced('apps/v1', 'replicasets');
export const AUTOSCALERS = namespaced('autoscaling/v2', 'horizontalpodautoscalers');
export const JOBS = namespaced('batch/v1', 'jobs');
export const ROLE_BINDINGS = namespaced('rbac.authorization.k8s.io/v1', 'rolebindings');
export const LEASES = namespaced('coordination.k8s.io/v1', 'leases');

export const NAMESPACES = clusterWide('v1', 'namespaces');
export const CRDS = clusterWide('apiextensions.k8s.io/v1', 'customresourcedefinitions');
export const CLUSTER_ROLE_BINDINGS = clusterWide('rbac.authorization.k8s.io/v1', 'clusterrolebindings');
export const API_SERVICES = clusterWide('apiregistration.k8s.io/v1', 'apiservices');
export const SELF_REVIEWS = clusterWide('authentication.k8s.io/v1', 'selfsubjectreviews');
export const ACCESS_REVIEWS = clusterWide('authorization.k8s.io/v1', 'selfsubjectaccessreviews');
export const RULES_REVIEWS = clusterWide('authorization.k8s.io/v1', 'selfsubjectrulesreviews');
export const STORAGE_CLASSES = clusterWide('storage.k8s.io/v1', 'storageclasses');
export const CLUSTER_ROLES = clusterWide('rbac.authorization.k8s.io/v1', 'clusterroles');
export const TOKEN_REVIEWS = clusterWide('authentication.k8s.io/v1', 'tokenreviews');
export const SUBJECT_REVIEWS = clusterWide('authorization.k8s.io/v1', 'subjectaccessreviews');
