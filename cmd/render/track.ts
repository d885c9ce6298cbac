// Renders a track from its manifest, which need not be in the cluster.
import {
  accountOf,
  asPromoted,
  checkedTrackIn,
  clustersAmong,
  kubeconfigKeyOf,
  liveReader,
  objectOf,
  Principal,
  readReferenced,
  readTrack,
  referenceKey,
  renderTrack,
  type Supplier,
  type Track,
} from '../../controllers/engine/index.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { findings } from '../../internal/render/notices.ts';
import type { Findings, Manifest } from '../../internal/render/types.ts';
import { messageOf } from '../../internal/text.ts';
import { readCluster, scopeFor } from '../diff/surroundings.ts';
import { type ClusterFlags, connect, type KubeContext } from '../shared/access/cluster.ts';
import { accessThrough, ifNoAccess } from '../shared/access/targets.ts';
import { tell } from '../shared/display/layout.ts';
import { listKind } from '../shared/reading/tracks.ts';
import { type FetchFlags, snapshotOf, withRenderEnvironment } from '../shared/rendering.ts';

interface Flags extends ClusterFlags, FetchFlags {
  path?: string;
  offline?: boolean;
}

function clusterIfAny(flags: Flags): KubeContext | undefined {
  if (flags.offline) return undefined;
  try {
    return connect(flags);
  } catch (error) {
    if (flags.kubeconfig ?? flags.context) throw error;
    return undefined;
  }
}

/** The Secrets and APIs that such a track renders with are those of its target. */
async function targetOf(hub: KubeContext, written: Track): Promise<KubeContext | undefined> {
  const tracks = await listKind(hub, written.kind, written.meta.namespace);
  return accessThrough(hub, written, tracks.map(readTrack)).catch(
    ifNoAccess((reason) => tell('note', `${reason}. So this is rendered with no cluster`)),
  );
}

/** The track with the status of the one in the cluster, which tells an upgrade from an install. */
async function accessTo(cluster: KubeContext, written: Track) {
  const found = await readCluster(cluster, written).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}. To render without the cluster, pass --offline`);
  });
  const { inventory } = found;
  const live = inventory.tracks.get(written.key);
  const track = live ? asPromoted({ ...live, spec: written.spec, invalid: undefined }) : written;
  const principal = Principal.person(accountOf(scopeFor(track, inventory, {}), track));
  return { track, cluster: { ...found, principal } };
}

/** @param beside The other objects of its file. A Secret or ConfigMap there stands for the one in the cluster, and
 * Secrets that register clusters stand for all that do. */
export async function renderTrackManifest(
  manifest: Manifest,
  beside: Manifest[],
  flags: Flags,
): Promise<Findings> {
  const hub = clusterIfAny(flags);
  const written = checkedTrackIn(manifest, hub?.namespace ?? flags.namespace ?? 'default');
  if (!written || written.invalid)
    return findings({ ...manifest, message: written?.invalid ?? 'not a track' });
  const connection = hub && written.spec.cluster ? await targetOf(hub, written) : hub;
  const { track, cluster } = connection
    ? await accessTo(connection, written)
    : { track: written, cluster: undefined };

  const referenced: Supplier['referenced'] = async (reference) => {
    const given = beside.find(
      (other) =>
        other.kind === reference.kind &&
        other.name === reference.name &&
        (other.namespace ?? reference.namespace) === reference.namespace,
    );
    if (given) return readReferenced(reference, objectOf(given));
    if (cluster) return liveReader(cluster.client, cluster.principal)(reference);
    if (reference.optional) return undefined;
    throw new Error(
      `${reference.field} needs the ${referenceKey(reference)}: connect to the cluster, or put it in the track's file`,
    );
  };
  const registered = beside
    .filter(({ kind }) => kind === 'Secret')
    .map((secret) => readMeta(objectOf(secret)))
    .filter(kubeconfigKeyOf);
  const clusters: Supplier['clusters'] =
    registered.length > 0 ? (query) => Promise.resolve(clustersAmong(registered, query)) : undefined;
  const { rendering } = await withRenderEnvironment({ cluster, referenced }, flags, async (environment) =>
    renderTrack(
      { ...environment, supplier: { ...environment.supplier, clusters } },
      track,
      await snapshotOf(environment, track, flags.path),
    ),
  );
  if (rendering.charts && !cluster)
    tell('note', "with no cluster, charts look nothing up, and see helm's own list of APIs");
  return rendering;
}
