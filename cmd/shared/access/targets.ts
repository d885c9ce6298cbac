// Looks into the cluster that a hub's track runs in, always with the user's own access and never with the hub's Secret.
import { FleetAnnotation } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import {
  clusterIdOf,
  clusterSecretOf,
  readTrack,
  titleOf,
  type Track,
} from '../../../controllers/engine/index.ts';
import { SECRETS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { ifForbidden } from '../../../internal/kube/errors.ts';
import { keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { find } from '../../../internal/kube/objects.ts';
import { memoized, remembered } from '../../../internal/remember.ts';
import { messageOf } from '../../../internal/text.ts';
import type { KubeContext } from './cluster.ts';
import { findContext, NoAccess } from './contexts.ts';

/** A track, and the cluster that has its children. */
export interface Place {
  cluster: KubeContext;
  track: Track;
}

/** So that a watch, or a list of many tracks, does not search or log in again for each. */
const SEARCH_AGAIN_MS = 30_000;
const foundFrom = memoized<Client['connection'], Map<string, Promise<KubeContext>>>(() => new Map());

/** Tells apart the clusters that tracks name. It is empty for this one. */
export function clusterKeyOf(track: Track): string {
  const secret = clusterSecretOf(track);
  return secret ? keyOf(secret) : '';
}

export const isSentFor = (there: Track, onHub: Track) =>
  there.meta.annotations?.[FleetAnnotation.hubTrack] === onHub.meta.uid;

async function counterpartIn(client: Client, track: Track): Promise<Track | undefined> {
  const object = await find(client, KINDS[track.kind], track.meta);
  const there = object && readTrack(object);
  return there && isSentFor(there, track) ? there : undefined;
}

/** Throws NoAccess until the hub has reached the cluster that the spec names. */
export function reachedCluster({ spec, status }: Track) {
  const { name, id, server } = status.cluster ?? {};
  if (id && name !== undefined && name === spec.cluster?.secretName) return { name, id, server };
  throw new NoAccess(`the hub has not reached the cluster ${spec.cluster?.secretName ?? ''} yet`);
}

/** The user's access to the cluster that this track of the hub has reached. Rejects with NoAccess. */
export async function accessToTarget(
  hub: KubeContext,
  track: Track,
  signal?: AbortSignal,
): Promise<KubeContext> {
  const { name, id, server } = reachedCluster(track);
  if (!hub.ownsKubeconfig) throw new NoAccess(`your sign-in here gives no access to the cluster ${name}`);
  async function isAt(client: Client): Promise<boolean> {
    const found = await clusterIdOf(client).catch(ifForbidden(undefined));
    // A tenant may not read kube-system. The track is proof too, unless a copy was left in another cluster.
    if (found !== undefined) return found === id;
    return !track.status.leftBehind?.length && (await counterpartIn(client, track)) !== undefined;
  }
  const known = foundFrom(hub.client.connection);
  return remembered(known, id, () => {
    const search = findContext({ ...hub.flags, namespace: hub.namespace }, { name, server, isAt, signal });
    search.catch(() => setTimeout(() => known.delete(id), SEARCH_AGAIN_MS).unref());
    return search;
  });
}

/** Undefined for a Secret that `cluster add` has not made. The name is checked, since `remove` deletes by it. */
export function registrationOf({ annotations }: Meta): { id: string; account: string } | undefined {
  const [, id, account] =
    /^([^/]+)\/(gittrack-hub-[\da-f]{10})$/.exec(annotations?.[FleetAnnotation.registration] ?? '') ?? [];
  return id && account ? { id, account } : undefined;
}

/** Before any track has reached a cluster, `cluster add` has recorded which it is. */
async function asRegistered(hub: KubeContext, written: Track): Promise<Track> {
  const name = clusterSecretOf(written);
  const secret =
    name && hub.ownsKubeconfig
      ? await find(hub.client, SECRETS, name).catch(ifForbidden(undefined))
      : undefined;
  const id = secret && registrationOf(readMeta(secret))?.id;
  return { ...written, status: name && id ? { cluster: { name: name.name, id } } : {} };
}

/** The same for a track that the hub may not have yet, through any of `tracks` that has reached its cluster. */
export async function accessThrough(
  hub: KubeContext,
  written: Track,
  tracks: Iterable<Track>,
): Promise<KubeContext> {
  const reached = [...tracks].filter(
    (track) => clusterKeyOf(track) === clusterKeyOf(written) && track.status.cluster?.id,
  );
  return accessToTarget(
    hub,
    reached.find(({ key }) => key === written.key) ?? reached[0] ?? (await asRegistered(hub, written)),
  );
}

/** Where the track does its work: here, or with `spec.cluster` in that cluster. Rejects with NoAccess. */
export async function placeOf(hub: KubeContext, track: Track): Promise<Place> {
  if (!track.spec.cluster) return { cluster: hub, track };
  const cannot = (error: unknown): never => {
    throw new NoAccess(`cannot look into ${titleOf(track)}: ${messageOf(error)}`, { cause: error });
  };
  const cluster = await (hub.target?.(track) ?? accessToTarget(hub, track)).catch(cannot);
  const there = await counterpartIn(cluster.client, track).catch(cannot);
  return {
    cluster,
    track: there ?? cannot(`the cluster ${track.spec.cluster.secretName} does not have this hub's track`),
  };
}

/** For `catch`, where a command can do without the look. */
export const ifNoAccess =
  (onReason: (reason: string) => void) =>
  (error: unknown): undefined => {
    if (!(error instanceof NoAccess)) throw error;
    onReason(error.message);
  };
