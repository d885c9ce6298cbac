// The Secrets that register clusters.
import { Label } from '../../../../api/v1alpha1/keys.ts';
import type { Meta } from '../../../../internal/kube/meta.ts';
import type { Track } from '../model.ts';
import { secretIn } from '../spec/references.ts';

/** Cluster API puts this on a cluster's certificates too. */
export const CLUSTER_API_LABEL = 'cluster.x-k8s.io/cluster-name';

/** The key of the Secret that holds the kubeconfig. Undefined for a Secret that registers no cluster. */
export function kubeconfigKeyOf({ name, labels = {} }: Pick<Meta, 'name' | 'labels'>): string | undefined {
  const clusterName = labels[CLUSTER_API_LABEL];
  if (clusterName !== undefined && name === `${clusterName}-kubeconfig`) return 'value';
  return Label.cluster in labels ? 'kubeconfig' : undefined;
}

/** The Secret of the cluster that the track runs in, unless that is this one. */
export const clusterSecretOf = (track: Track) => secretIn(track, 'spec.cluster', track.spec.cluster);
