import { declaredTwice } from './notices.ts';
import type { Manifest, Notice } from './types.ts';

/** Without a cluster, namespaces count as written. The API version is no part of an object's identity. */
export function findDuplicates(manifests: Manifest[]): Notice[] {
  const seen = new Map<string, Manifest>();
  // One name may serve several hooks, each for another moment.
  return manifests
    .filter(({ isHook }) => !isHook)
    .flatMap((manifest) => {
      const group = manifest.apiVersion.split('/').at(-2);
      const identity = JSON.stringify([group, manifest.kind, manifest.namespace, manifest.name]);
      const first = seen.get(identity);
      if (first) return [declaredTwice(first, manifest)];
      seen.set(identity, manifest);
      return [];
    });
}
