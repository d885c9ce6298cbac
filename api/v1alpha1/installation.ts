/** On everything in config/ and on each Lease, so that the command line finds them in any namespace. */
export const CONTROLLER_LABELS = {
  'app.kubernetes.io/name': 'gittrack',
  'app.kubernetes.io/component': 'controller',
};

export const CONTROLLER_SELECTOR = Object.entries(CONTROLLER_LABELS)
  .map(([key, value]) => `${key}=${value}`)
  .join(',');

export const CONTROLLER_NAMESPACE = 'gittrack-system';

export function leaseName(shard: string | undefined, id?: string): string {
  return [id || 'gittrack', shard].filter(Boolean).join('-');
}

/** On the CRDs and the admission policies. Neither Helm nor a track deletes what has it. */
export const KEPT_ANNOTATIONS = { 'helm.sh/resource-policy': 'keep' };

/** What the dashboard calls a cluster that has no name. */
export const IN_CLUSTER = 'in-cluster';
