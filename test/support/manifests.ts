import { dump } from 'js-yaml';
import { isObject } from '../../internal/json.ts';

/** The apiVersion of a ValidatingAdmissionPolicy and its binding. */
export const POLICY_API = 'admissionregistration.k8s.io/v1';

const KINDS = {
  v1: 'ConfigMap Event Namespace PersistentVolume PersistentVolumeClaim Pod Secret Service ServiceAccount',
  'apiextensions.k8s.io/v1': 'CustomResourceDefinition',
  'apps/v1': 'DaemonSet Deployment ReplicaSet StatefulSet',
  'batch/v1': 'CronJob Job',
  'coordination.k8s.io/v1': 'Lease',
  'faros.pusher.com/v1alpha1': 'ClusterGitTrack ClusterGitTrackObject GitTrack GitTrackObject',
  'networking.k8s.io/v1': 'Ingress NetworkPolicy',
  'rbac.authorization.k8s.io/v1': 'ClusterRole ClusterRoleBinding Role RoleBinding',
};

/** Names an object, or with no name a collection, for the client. Spell another kind `example.com/v1/Widget`. */
export function ref(kind: string, namespace?: string, name?: string) {
  const slash = kind.lastIndexOf('/');
  const apiVersion =
    slash > 0 ? kind.slice(0, slash) : Object.keys(KINDS).find((key) => KINDS[key].split(' ').includes(kind));
  if (!apiVersion) throw new Error(`Spell ${kind} with its apiVersion, as in example.com/v1/${kind}`);
  return { apiVersion, kind: kind.slice(slash + 1), metadata: { name, namespace } };
}

/** Merges maps deeply. Anything else in `changes` replaces what `base` has. */
export function merge(base, changes) {
  if (!isObject(base) || !isObject(changes)) return changes;
  const merged = Object.entries(changes).map(([key, value]) => [key, merge(base[key], value)]);
  return { ...base, ...Object.fromEntries(merged) };
}

/** Any kind. Here and in every builder, `name` may be the whole metadata: `{ name, namespace, annotations }`. */
export function manifest(kind: string, name, fields = {}) {
  return { ...ref(kind), metadata: typeof name === 'string' ? { name } : name, ...fields };
}

const nameOf = (name) => name.name ?? name;

export const configMap = (name, data = { key: 'value' }) => manifest('ConfigMap', name, { data });

/** Takes the values in plain text. */
export function secret(name, values = { password: 'value' }) {
  const entries = Object.entries(values).map(([key, value]) => [key, Buffer.from(value).toString('base64')]);
  return manifest('Secret', name, { data: Object.fromEntries(entries) });
}

function podTemplate(name, image, spec = {}) {
  return {
    metadata: { labels: { app: nameOf(name) } },
    spec: { containers: [{ name: 'main', image }], ...spec },
  };
}

export function deployment(name, { image = 'example.com/app:1', ...spec } = {}) {
  const selector = { matchLabels: { app: nameOf(name) } };
  return manifest('Deployment', name, {
    spec: merge({ selector, template: podTemplate(name, image) }, spec),
  });
}

export function job(name, { image = 'example.com/app:1', ...spec } = {}) {
  const template = podTemplate(name, image, { restartPolicy: 'Never' });
  return manifest('Job', name, { spec: merge({ template }, spec) });
}

export function service(name, spec = {}) {
  return manifest('Service', name, {
    spec: { selector: { app: nameOf(name) }, ports: [{ port: 80 }], ...spec },
  });
}

/** Defines `${group}/v1/${kind}`, which takes any fields. */
export function crd(kind: string, { group = 'example.com', scope = 'Namespaced' } = {}) {
  const plural = `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }];
  return manifest('CustomResourceDefinition', `${plural}.${group}`, {
    spec: { group, scope, names: { kind, plural }, versions },
  });
}

/** One document for each object. */
export function toYaml(...objects): string {
  return objects.map((object) => dump(object, { noRefs: true })).join('---\n');
}

/** Files for a commit, one for each object: `configmap-a.yaml`, or `shop/configmap-a.yaml` with a namespace. */
export function filesOf(objects, folder = ''): Record<string, string> {
  const pathOf = ({ kind, metadata }) =>
    [folder, metadata.namespace, `${kind.toLowerCase()}-${metadata.name}.yaml`].filter(Boolean).join('/');
  return Object.fromEntries(objects.map((object) => [pathOf(object), toYaml(object)]));
}
