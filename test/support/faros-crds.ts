// Faros's CRDs are apiextensions.k8s.io/v1beta1, which no server of today accepts. A cluster that was upgraded
// from 1.21 still has them in etcd, so that is where they are put.
import { randomUUID } from 'node:crypto';
import { eventually } from '../../hack/eventually.ts';
import { ref } from './manifests.ts';
import { base64 } from './tenancy.ts';

const GROUP = 'faros.pusher.com';
const FAROS_KINDS = ['GitTrack', 'ClusterGitTrack', 'GitTrackObject', 'ClusterGitTrackObject'];

/** With the defaults of 1.21: unknown fields are kept. There is no status subresource, and no type at the root. */
function storedCrd(kind: string) {
  const singular = kind.toLowerCase();
  const names = { kind, listKind: `${kind}List`, singular, plural: `${singular}s` };
  const since = '2020-01-01T00:00:00Z';
  const holds = (type) => ({ type, status: 'True', lastTransitionTime: since });
  return {
    apiVersion: 'apiextensions.k8s.io/v1beta1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${names.plural}.${GROUP}`,
      uid: randomUUID(),
      generation: 1,
      creationTimestamp: since,
    },
    spec: {
      group: GROUP,
      names,
      scope: kind.startsWith('Cluster') ? 'Cluster' : 'Namespaced',
      version: 'v1alpha1',
      versions: [{ name: 'v1alpha1', served: true, storage: true }],
      validation: {
        openAPIV3Schema: { properties: { spec: { type: 'object' }, status: { type: 'object' } } },
      },
      additionalPrinterColumns: [{ name: 'Age', type: 'date', JSONPath: '.metadata.creationTimestamp' }],
      conversion: { strategy: 'None' },
      preserveUnknownFields: true,
    },
    status: {
      acceptedNames: names,
      conditions: [holds('NamesAccepted'), holds('Established')],
      storedVersions: ['v1alpha1'],
    },
  };
}

export async function storeFarosCrds(cluster) {
  for (const kind of FAROS_KINDS) {
    const crd = storedCrd(kind);
    const key = `/registry/apiextensions.k8s.io/customresourcedefinitions/${crd.metadata.name}`;
    const body = JSON.stringify({ key: base64(key), value: base64(JSON.stringify(crd)) });
    const response = await fetch(`${cluster.etcdUrl}/v3/kv/put`, { method: 'POST', body });
    if (!response.ok) throw new Error(`etcd refused the CRD: ${await response.text()}`);
    await eventually(() => cluster.client.list(ref(kind)));
  }
}
