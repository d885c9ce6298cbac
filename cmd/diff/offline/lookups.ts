// Answers what helm asks of a cluster that is not there.
import { identityFor, objectOf, type Track } from '../../../controllers/engine/index.ts';
import { canonicalJson, type JsonObject } from '../../../internal/json.ts';
import { discoveryDocument } from '../../../internal/kube/discovery-documents.ts';
import type { Catalog } from '../../../internal/kube/discovery.ts';
import { withMetadata } from '../../../internal/kube/meta.ts';
import { collectionPath, objectPath } from '../../../internal/kube/objects.ts';
import { NOT_FOUND } from '../../../internal/render/helm/cluster-endpoint.ts';
import type { AskCluster, Manifest } from '../../../internal/render/types.ts';

/** @param existing The track's objects, which are all that a look-up finds. */
export function standInCluster(catalog: Catalog, track: Track, existing: Manifest[]): AskCluster {
  function lookUp(path: string): JsonObject | undefined {
    const items: JsonObject[] = [];
    for (const manifest of existing) {
      const type = catalog.find(manifest.apiVersion, manifest.kind);
      const { namespace, name } = identityFor(manifest, track, catalog);
      const isNamed = type && objectPath(type, { namespace, name }) === path;
      if (!type || !(isNamed || [collectionPath(type), collectionPath(type, namespace)].includes(path)))
        continue;
      const object = objectOf(manifest);
      items.push(withMetadata(object, { namespace }));
      if (isNamed) return items[0];
    }
    return items.length > 0 ? { apiVersion: 'v1', kind: 'List', metadata: {}, items } : undefined;
  }
  return (path) => {
    const found = discoveryDocument(catalog, path) ?? lookUp(path);
    return Promise.resolve(found ? { code: 200, body: canonicalJson(found) } : NOT_FOUND);
  };
}
