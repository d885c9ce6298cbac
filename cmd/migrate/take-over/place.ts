// Finds the cluster in which a new track will work, to compare and to prove there.
import { API_VERSION } from '../../../api/v1alpha1/keys.ts';
import { clusterSecretOf, kubeconfigIn, type Track } from '../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import { loadAllContexts } from '../../../internal/kube/connection/kubeconfig.ts';
import { readCatalog } from '../../../internal/kube/discovery.ts';
import { keyOf, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { memoized, remembered } from '../../../internal/remember.ts';
import { connect, type KubeContext } from '../../shared/access/cluster.ts';
import { accessThrough, registrationOf } from '../../shared/access/targets.ts';
import { LiveObjects } from '../live.ts';
import { trackWith } from '../manifests.ts';

export interface Target {
  cluster: KubeContext;
  live: LiveObjects;
}

/** The Secret by which each hub on the way to a cluster reaches the next. It is empty for this cluster. */
export type Route = { namespace: string; name: string }[];

export const routeOf = (track: Track): Route => [clusterSecretOf(track) ?? []].flat();

const targetsOf = memoized<KubeContext, Map<string, Promise<Target>>>(() => new Map());

/** Until the hub has reached a cluster that `cluster add` did not register, it is known only by its address. */
function accessByAddress(hub: KubeContext, secret: JsonObject): KubeContext {
  const { server } = kubeconfigIn(secret, {
    forCluster: () => Promise.reject(new Error('it is not used here')),
  });
  const own = loadAllContexts(hub.flags).find((one) => one.server.href === server.href);
  if (!own)
    throw new Error(
      `the cluster ${readMeta(secret).name} is compared with your own access: add a context for ${server.origin} to your kubeconfig`,
    );
  return connect({ ...hub.flags, context: own.context });
}

/** The Secret's login is not used. */
async function open(hub: KubeContext, { namespace, name }: Route[number]): Promise<Target> {
  const secret = await find(hub.client, SECRETS, { namespace, name });
  if (!secret)
    throw new Error(`the Secret ${keyOf({ namespace, name })} does not exist: register the cluster ${name}`);
  const cluster = registrationOf(readMeta(secret))
    ? await accessThrough(hub, trackWith({ cluster: { secretNamespace: namespace, secretName: name } }), [])
    : accessByAddress(hub, secret);
  const catalog = await readCatalog(cluster.client);
  if (!catalog.find(API_VERSION, 'GitTrack'))
    throw new Error(`gittrack is not installed in the cluster ${name}: run \`gittrack install\` there`);
  return { cluster, live: new LiveObjects(cluster.client, catalog) };
}

export async function targetAt(start: Target, [secret, ...rest]: Route = []): Promise<Target> {
  if (!secret) return start;
  const { cluster: hub } = start;
  return targetAt(await remembered(targetsOf(hub), keyOf(secret), () => open(hub, secret)), rest);
}
