// Finds tracks and their children through watches.
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import {
  appliedCommit,
  type Child,
  decisionsOf,
  displayStateOf,
  healthBesidesReady,
  ignoredCount,
  inSyncCount,
  newsOf,
  ownerOf,
  readChild,
  readinessOf,
  readTrack,
  readySince,
  stalledStage,
  type Track,
} from '../../../../controllers/engine/index.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { count, shortSha } from '../../../../internal/text.ts';
import { type ChildSync, countUnreported } from '../../../shared/reading/resources.ts';
import type { TrackRef } from '../../protocol/requests.ts';
import type { Obstacle, Scope, TrackSummary } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import { Obstructed } from '../live/obstacles.ts';
import type { Listing, Session } from '../live/session.ts';

/** A watch gives a new object for each change, so each is read once. */
function once<T>(read: (object: JsonObject) => T): (item: { object: JsonObject }) => T {
  const known = new WeakMap<JsonObject, T>();
  return ({ object }) => {
    const value = known.get(object) ?? read(object);
    known.set(object, value);
    return value;
  };
}

export const trackIn = once(readTrack);
export const childIn = once(readChild);

export const obstacleIn = (listings: Listing[]) => listings.find(({ obstacle }) => obstacle)?.obstacle;

export type VisibleTracks = Scope & { tracks: Track[] };

/** All that the user may list. For a tenant, those of the context's namespace. */
export function visibleTracks(session: Session, context: Context): VisibleTracks {
  const chosen = context.flags.namespace || undefined;
  const wide = session.list(context, KINDS.GitTrack, { namespace: chosen });
  const clusterWide = chosen ? undefined : session.list(context, KINDS.ClusterGitTrack, {});
  const namespace = wide.obstacle?.kind === 'forbidden' ? context.namespace : chosen;
  const namespaced = session.list(context, KINDS.GitTrack, { namespace });
  const isPartial = clusterWide?.obstacle?.kind === 'forbidden';
  const listings = clusterWide && !isPartial ? [clusterWide, namespaced] : [namespaced];
  const obstacle = obstacleIn(listings);
  const hasClusterTracks = listings.length > 1;
  const namespaces = namespace ? [namespace] : namespaced.namespaces;
  if (obstacle) return { obstacle, namespaces, hasClusterTracks, tracks: [] };

  const note =
    namespace !== chosen
      ? `You may not list tracks in all namespaces, so this shows ${context.namespace}. Start with -n for another.`
      : namespaced.namespaces
        ? 'This shows the namespaces in which you may list tracks.'
        : isPartial
          ? 'You may not list ClusterGitTracks, so none is shown.'
          : undefined;
  return {
    namespaces,
    hasClusterTracks,
    note,
    tracks: listings.flatMap((listing) => listing.items().map(trackIn)),
  };
}

export const kindOf = ({ namespace }: Pick<TrackRef, 'namespace'>) =>
  namespace ? 'GitTrack' : 'ClusterGitTrack';

/** Throws `Obstructed` while it is not at hand. */
export function watchedTrack(session: Session, context: Context, ref: Omit<TrackRef, 'context'>): Track {
  const filter = { namespace: ref.namespace, fieldSelector: `metadata.name=${ref.name}` };
  const listing = session.list(context, KINDS[kindOf(ref)], filter);
  const item = listing.get(keyOf(ref));
  if (item) return trackIn(item);
  const message = `There is no ${kindOf(ref)} ${keyOf(ref)} in ${context.name}.`;
  throw new Obstructed(listing.obstacle ?? { kind: 'not-found', message });
}

export function watchedChildren(
  session: Session,
  context: Context,
  { meta: { namespace, uid } }: Track,
): { obstacle: Obstacle | undefined; children: Child[] } {
  const kinds = namespace ? [KINDS.GitTrackObject] : [KINDS.ClusterGitTrackObject, KINDS.GitTrackObject];
  const listings = kinds.map((kind) => session.list(context, kind, { namespace }));
  const obstacle = obstacleIn(listings);
  const all = obstacle ? [] : listings.flatMap((listing) => listing.items().map(childIn));
  return { obstacle, children: all.filter((child) => ownerOf(child)?.uid === uid) };
}

/** A generator ends each name with the cluster's, so the rest of the name says what runs there. */
export function clusterOf({ meta, spec, status }: Track): TrackSummary['cluster'] {
  const name = spec.cluster?.secretName;
  if (name === undefined) return undefined;
  const suffix = [name, name.replace(/-kubeconfig$/, '')].find((one) => meta.name.endsWith(`-${one}`));
  const unsuffixed = suffix ? meta.name.slice(0, -suffix.length - 1) : meta.name;
  const { mirroredAt, staleSince } = (status.cluster?.name === name ? status.cluster : undefined) ?? {};
  return { name, application: meta.labels?.['app.kubernetes.io/name'] ?? unsuffixed, mirroredAt, staleSince };
}

/** @param syncs Of a suspended track, whose status does not count drift. */
export function summaryOf(context: Context, track: Track, syncs: ChildSync[] = []): TrackSummary {
  const { meta, spec, status } = track;
  const { ready, details, ...readiness } = readinessOf(track);
  const health = stalledStage(status) ? undefined : healthBesidesReady(track);
  const { reason } = health ?? readiness;
  const drifted = syncs.filter(({ drift }) => drift).length;
  const cause = health?.message ?? (ready === 'True' ? newsOf(track) : (details[0] ?? ''));
  return {
    ref: { context: context.name, namespace: meta.namespace, name: meta.name },
    cluster: clusterOf(track),
    displayState: displayStateOf(track),
    reason,
    cause: drifted > 0 ? `${reason}, with ${count(drifted, 'resource')} drifted` : cause,
    revision: spec.repository && status.revision && shortSha(status.revision),
    subject: spec.repository && appliedCommit(track)?.subject,
    chart: status.chart && `${status.chart.name} ${status.chart.version}`,
    images: status.history?.[0]?.images,
    inSync: inSyncCount(track, countUnreported(syncs)),
    total: status.objectsDiscovered,
    ignored: ignoredCount(track),
    since: readySince(track),
    decisions: decisionsOf(track),
  };
}
