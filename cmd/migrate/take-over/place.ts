// Finds the cluster in which a new track will work, to compare and to prove there.
import { clusterSecretOf, kubeconfigIn, titleOf, type Track } from '../../../controllers/engine/index.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { readCatalog } from '../../../internal/kube/discovery.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { loadAllContexts } from '../../../internal/kube/connection/kubeconfig.ts';
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { memoized, remembered } from '../../../internal/remember.ts';
import { connect, type KubeContext } from '../../shared/cluster.ts';
import { LiveObjects } from '../live.ts';

export interface Target {
  cluster: KubeContext;
  live: LiveObjects;
}

const targetsOf = memoized<KubeContext, Map<string, Promise<Target>>>(() => new Map());

/** The hub has not reached it yet, so it is known only by its address. The Secret's login is not used. */
async function open(
  hub: KubeContext,
  track: Track,
  name: { namespace: string; name: string },
): Promise<Target> {
  const secret = await find(hub.client, SECRETS, name);
  if (!secret)
    throw new Error(
      `the Secret ${keyOf(name)} of the ${titleOf(track)} does not exist: register that cluster`,
    );
  const { server } = kubeconfigIn(secret, {
    forCluster: () => Promise.reject(new Error('it is not used here')),
  });
  const own = loadAllContexts(hub.flags).find((one) => one.server.href === server.href);
  if (!own)
    throw new Error(
      `the ${titleOf(track)} is compared in its cluster with your own access: add a context for ${server.origin} to your kubeconfig`,
    );
  const cluster = connect({ ...hub.flags, context: own.context });
  const catalog = await readCatalog(cluster.client);
  if (!catalog.find(API_VERSION, 'GitTrack'))
    throw new Error(
      `gittrack is not installed in the cluster of the ${titleOf(track)}: run \`gittrack install\` there`,
    );
  return { cluster, live: new LiveObjects(cluster.client, catalog) };
}

/** Undefined for a track that works in this cluster. */
export async function targetClusterOf(hub: KubeContext, track: Track): Promise<Target | undefined> {
  const secret = clusterSecretOf(track);
  return secret && remembered(targetsOf(hub), keyOf(secret), () => open(hub, track, secret));
}
