import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import {
  appliedCommit,
  approvedText,
  brokenBy,
  childKindOf,
  healthBesidesReady,
  historyRows,
  otherInputs,
  ownerOf,
  pinOf,
  readinessOf,
  shownHooks,
  shownPhases,
  sourceSummary,
  type Track,
  waitsForDependency,
} from '../../../../controllers/engine/index.ts';
import { EVENTS } from '../../../../internal/kube/built-in.ts';
import { controllerOf, keyOf } from '../../../../internal/kube/meta.ts';
import { asSentences, digest } from '../../../../internal/text.ts';
import type { QueryFor, TrackRef } from '../../protocol/requests.ts';
import type { Events, Obstacle, ResourceRow, RootCause, TrackView } from '../../protocol/views.ts';
import {
  forbiddenActions,
  refusalsOf,
  rightsTo,
  type TrackRights,
  withoutRights,
} from '../actions/refusals.ts';
import { type Context, contextNamed } from '../live/contexts.ts';
import { LOADING, obstacleOf, Obstructed } from '../live/obstacles.ts';
import type { Listing, Session } from '../live/session.ts';
import { rootCausesIn } from './dependencies.ts';
import { eventNamespaceOf, eventsAbout } from './events.ts';
import { NOT_READ_YET, REFRESH_MS } from './live-resources.ts';
import { type Place, placeReader } from './places.ts';
import { rowOf } from './rows.ts';
import { childIn, obstacleIn, summaryOf, visibleTracks, watchedChildren, watchedTrack } from './tracks.ts';
import { Workloads } from './workloads.ts';

function rootOf(session: Session, context: Context, { meta }: Track): TrackRef | undefined {
  const { namespace } = meta;
  const kind = childKindOf({ namespace });
  const owner = controllerOf(meta);
  if (owner?.kind !== kind) return undefined;
  const item = session.list(context, KINDS[kind], { namespace }).get(keyOf({ namespace, name: owner.name }));
  const root = item && ownerOf(childIn(item));
  return (
    root && {
      context: context.name,
      namespace: root.kind === 'GitTrack' ? namespace : undefined,
      name: root.name,
    }
  );
}

function eventListing(session: Session, context: Context, { meta }: Track): Listing {
  const filter = { namespace: eventNamespaceOf(meta), fieldSelector: `involvedObject.uid=${meta.uid}` };
  return session.list(context, EVENTS, filter);
}

/** Those of the hub and of the target. */
function eventsOf(session: Session, context: Context, track: Track, place: Place | Obstacle): Events {
  const there = 'context' in place && place.context.isTarget ? [place] : [];
  const places = [{ context, track }, ...there];
  const listings = places.map((one) => eventListing(session, one.context, one.track));
  const listing = {
    obstacle: obstacleIn(listings) ?? ('context' in place ? undefined : place),
    items: () => listings.flatMap((one) => one.items()),
  };
  return eventsAbout(listing, new Set(places.map((one) => one.track.meta.uid)), []);
}

function resourcesAt(session: Session, place: Place | Obstacle) {
  if (!('context' in place))
    return { states: [], obstacle: place, rows: [], isComplete: false, podsObstacle: undefined };
  const { context, track, liveResources } = place;
  const { obstacle, children } = watchedChildren(session, context, track);
  const states = liveResources.of(track, children);
  const workloads = new Workloads(session, context, states);
  const rows = states.map((resource) => rowOf(context, track, resource, workloads));
  const isComplete =
    !obstacle &&
    workloads.obstacle?.kind !== 'loading' &&
    states.every(({ unreadable }) => unreadable !== NOT_READ_YET);
  return { states, obstacle, rows, isComplete, podsObstacle: workloads.obstacle };
}

function orObstacle(read: () => Place): Place | Obstacle {
  try {
    return read();
  } catch (error) {
    return obstacleOf(error);
  }
}

/** Changes when the track tells of something that changes its diff. The progress of a rollout is not such a thing. */
function diffVersionOf(track: Track, rows: ResourceRow[]): string {
  const { revision, chart, latestChange, pendingSync, pendingPrune } = track.status;
  const faults = (['FilesFetched', 'FilesParsed'] as const).map(
    (type) => conditionOf(track.status, type)?.message,
  );
  const drift = rows.flatMap(({ child, sync }) => (sync.state === 'Drifted' ? [child, sync.message] : []));
  const { reason } = readinessOf(track);
  const wanted = [
    track.meta.generation,
    pinOf(track),
    latestChange,
    pendingSync?.revision,
    pendingSync?.id,
    faults,
  ];
  return digest(JSON.stringify([wanted, revision, chart, pendingPrune?.id, reason, drift]));
}

function rootCauseOf(session: Session, context: Context, track: Track): RootCause | undefined {
  return waitsForDependency(track)
    ? rootCausesIn(context, visibleTracks(session, context))(track)
    : undefined;
}

export function trackView(session: Session, query: QueryFor<'track'>): () => TrackView {
  const context = contextNamed(session.contexts, query.track.context);
  const placeOf = placeReader(session, context);
  const loader = session.loader<TrackRights>(REFRESH_MS);
  return () => {
    const rights = loader.read(() => rightsTo(context, query.track));
    const track = watchedTrack(session, context, query.track);
    const place = orObstacle(() => placeOf(track));
    const { states, ...resources } = resourcesAt(session, place);
    const failure = context.watches.outage() ?? loader.failure;
    const forbidden = failure ? withoutRights(failure) : rights && forbiddenActions(track, rights);
    if (!forbidden) throw new Obstructed(LOADING);
    return {
      ...summaryOf(context, track, states),
      message: asSentences(
        [
          healthBesidesReady(track)?.message ?? [],
          readinessOf(track).details,
          approvedText(track) ?? [],
        ].flat(),
      ),
      author: appliedCommit(track)?.author,
      root: rootOf(session, context, track),
      refusals: refusalsOf(track),
      forbidden,
      diffVersion: diffVersionOf(track, resources.rows),
      blockedBy: rootCauseOf(session, context, track),
      phases: shownPhases(track),
      hooks: shownHooks(track),
      notApplied: Object.values(track.status.ignoredFiles ?? {}),
      source: sourceSummary(track).flatMap(([label, value]): [string, string][] =>
        value ? [[label, value]] : [],
      ),
      inputs: otherInputs(track),
      history: historyRows(track),
      brokenBy: brokenBy(track),
      events: eventsOf(session, context, track, place),
      resources,
    };
  };
}
