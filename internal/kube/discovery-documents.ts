// A catalog in the form in which an API server publishes it.
import { groupBy } from '../group-by.ts';
import type { JsonObject } from '../json.ts';
import { Catalog } from './discovery.ts';
import { groupOf } from './meta.ts';

function groupList({ kinds, unavailable }: Catalog, isCore: boolean): JsonObject {
  const apiVersions = [...new Set([...kinds.map(({ apiVersion }) => apiVersion), ...unavailable])];
  const groups = groupBy(
    apiVersions.filter((apiVersion) => (apiVersion === 'v1') === isCore),
    groupOf,
  );
  const versionOf = (apiVersion: string) => {
    const [group, version] = [groupOf(apiVersion), apiVersion.replace(/.*\//, '')];
    const resources = kinds
      .filter((type) => type.apiVersion === apiVersion)
      .map(({ plural, kind, namespaced, subresourceKinds = [] }) => ({
        resource: plural,
        responseKind: { group, version, kind },
        scope: namespaced ? 'Namespaced' : 'Cluster',
        verbs: ['get', 'list'],
        subresources: subresourceKinds.map((other) => ({
          subresource: other.toLowerCase(),
          responseKind: { group, version, kind: other },
        })),
      }));
    return { version, resources, freshness: 'Current' };
  };
  const items = groups.map((group) => ({
    metadata: { name: groupOf(group[0]) },
    versions: group.map(versionOf),
  }));
  return { apiVersion: 'apidiscovery.k8s.io/v2', kind: 'APIGroupDiscoveryList', items };
}

/** Undefined for a path that is not one of discovery, or that names an API which is not served. */
export function discoveryDocument(catalog: Catalog, path: string): JsonObject | undefined {
  if (path === '/api' || path === '/apis') return groupList(catalog, path === '/api');
  if (path === '/version') {
    const [, major, minor] = /(\d+)\.(\d+)/.exec(catalog.kubeVersion) ?? [];
    return { gitVersion: catalog.kubeVersion, major, minor };
  }
  const groupVersion = path.replace(/^\/apis?\//, '');
  const resources = catalog.kinds
    .filter(({ apiVersion }) => apiVersion === groupVersion)
    .map(({ plural: name, kind, namespaced }) => ({ name, kind, namespaced, verbs: ['get', 'list'] }));
  return resources.length > 0
    ? { apiVersion: 'v1', kind: 'APIResourceList', groupVersion, resources }
    : undefined;
}
