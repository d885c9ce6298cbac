// Deletes what an installation consists of.
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTROLLER_LABELS, CONTROLLER_SELECTOR } from '../../api/v1alpha1/installation.ts';
import { GROUP, Label } from '../../api/v1alpha1/keys.ts';
import { KINDS } from '../../api/v1alpha1/kinds.ts';
import { groupKind, identityOf } from '../../controllers/engine/index.ts';
import { CRDS } from '../../internal/kube/built-in.ts';
import type { Client } from '../../internal/kube/client.ts';
import type { ServedKind } from '../../internal/kube/discovery.ts';
import { hasCode } from '../../internal/kube/errors.ts';
import { type Meta, readMeta } from '../../internal/kube/meta.ts';
import { find, remove } from '../../internal/kube/objects.ts';
import { messageOf } from '../../internal/text.ts';
import { print } from '../shared/display/terminal.ts';
import { findAll, type Found, isOurs, nameOf, namesOf, servedKinds } from './survey.ts';

const CRDS_END_MS = 300_000;

/** The kinds that the overlays, the chart and the election make, beside the CRDs and the namespace. */
const PARTS = [
  'Deployment.apps',
  'PodDisruptionBudget.policy',
  'Service',
  'ConfigMap',
  'ServiceMonitor.monitoring.coreos.com',
  'PrometheusRule.monitoring.coreos.com',
  'Lease.coordination.k8s.io',
  'ServiceAccount',
  ...['RoleBinding', 'Role', 'ClusterRoleBinding', 'ClusterRole'].map(
    (kind) => `${kind}.rbac.authorization.k8s.io`,
  ),
  'ValidatingAdmissionPolicyBinding.admissionregistration.k8s.io',
  'ValidatingAdmissionPolicy.admissionregistration.k8s.io',
];

const kindOf = ({ apiVersion, kind }: ServedKind) => groupKind(identityOf(apiVersion, kind, undefined, ''));
const isLabelled = ({ labels }: Meta) =>
  Object.entries(CONTROLLER_LABELS).every(([key, value]) => labels?.[key] === value);

const isSynced = ({ labels }: Meta) => labels?.[Label.managedBy] !== undefined;

async function deleteOne(client: Client, object: Found): Promise<void> {
  const { name, namespace, uid } = object.meta;
  await remove(client, object.type, { name, namespace, uid }, 'Background').catch((error: unknown) => {
    if (!hasCode(error, 404)) throw new Error(`cannot delete ${nameOf(object)}: ${messageOf(error)}`);
  });
  print([`Deleted ${nameOf(object)}`]);
}

/** This deletes every track and child, and with them whatever is still attached. */
export async function removeCrds(client: Client, types: ServedKind[]): Promise<void> {
  const type = { ...CRDS, kind: 'CustomResourceDefinition', shortNames: [] };
  const remaining = async () => {
    const names = Object.values(KINDS).map(({ plural }) => `${plural}.${GROUP}`);
    const crds = await Promise.all(names.map((name) => find(client, CRDS, { name })));
    return crds.flatMap((crd) => (crd ? { type, meta: readMeta(crd) } : []));
  };
  for (const crd of await remaining()) await deleteOne(client, crd);
  for (const end = performance.now() + CRDS_END_MS; (await remaining()).length > 0; await sleep(250)) {
    if (performance.now() < end) continue;
    const left = await findAll(client, types.filter(isOurs));
    throw new Error(
      `the CRDs still wait for ${namesOf(left) || 'a finalizer'}: check the finalizers, and run this again`,
    );
  }
}

/** What Kubernetes puts in every namespace, and what is left of a deleted Deployment or Service of ours. */
function isResidue({ type, meta }: Found): boolean {
  const kind = kindOf(type);
  if (['ServiceAccount/default', 'ConfigMap/kube-root-ca.crt'].includes(`${kind}/${meta.name}`))
    return !isSynced(meta);
  return (
    [...PARTS, 'ReplicaSet.apps', 'Pod', 'Endpoints', 'EndpointSlice.discovery.k8s.io'].includes(kind) &&
    isLabelled(meta)
  );
}

async function removeNamespace(client: Client, namespace: Found): Promise<void> {
  const types = (await servedKinds(client)).filter(({ namespaced }) => namespaced);
  const others = (await findAll(client, types, { namespace: namespace.meta.name })).filter(
    (object) => !isResidue(object),
  );
  if (isSynced(namespace.meta)) print([`Kept ${nameOf(namespace)}, which a track declared`]);
  else if (others.length > 0) print([`Kept ${nameOf(namespace)}, which holds ${namesOf(others)}`]);
  else await deleteOne(client, namespace);
}

export async function removeParts(client: Client, types: ServedKind[]): Promise<void> {
  const ours = (kind: string) =>
    findAll(
      client,
      types.filter((type) => kindOf(type) === kind),
      { labelSelector: CONTROLLER_SELECTOR },
    );
  for (const kind of PARTS) for (const part of await ours(kind)) await deleteOne(client, part);
  for (const namespace of await ours('Namespace')) await removeNamespace(client, namespace);
}
