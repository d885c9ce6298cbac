// The clusters that a generator chooses from. All that it knows of one is its Secret's name and labels.
import { GROUP } from '../../../../api/v1alpha1/keys.ts';
import { canonicalJson, type JsonObject } from '../../../../internal/json.ts';
import type { Meta } from '../../../../internal/kube/meta.ts';
import { selects } from '../../../../internal/kube/selector.ts';
import type { NamedCluster } from '../../../../internal/render/types.ts';
import { digest } from '../../../../internal/text.ts';
import type { Track } from '../model.ts';
import { kubeconfigKeyOf } from './registry.ts';

export interface ClusterQuery {
  namespace: string;
  selector: JsonObject;
}

/** A GitTrack reaches its own namespace alone, whatever its spec says. */
export function clusterQueryOf({ meta, spec }: Track): ClusterQuery | undefined {
  const { clusters } = spec.generate ?? {};
  return (
    clusters && {
      namespace: meta.namespace ?? clusters.secretNamespace ?? '',
      selector: clusters.selector ?? {},
    }
  );
}

/** Sorted by name. gittrack's own labels are left out, since a template may copy the rest to its track. */
export function clustersAmong(
  secrets: Pick<Meta, 'name' | 'labels'>[],
  { selector }: ClusterQuery,
): NamedCluster[] {
  return secrets
    .filter((secret) => kubeconfigKeyOf(secret) && selects(selector, secret.labels ?? {}))
    .map(({ name, labels = {} }) => ({
      name,
      labels: Object.fromEntries(Object.entries(labels).filter(([key]) => !key.startsWith(`${GROUP}/`))),
    }))
    .sort((a, b) => (a.name < b.name ? -1 : 1));
}

export const versionOfClusters = (clusters: NamedCluster[]) =>
  digest(canonicalJson(clusters.map(({ name, labels }) => [name, labels]))).slice(0, 10);
