import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import {
  type Child,
  childKindOf,
  commitOf,
  editsIn,
  hiddenValuesOf,
  type LiveResource,
  originOfTrack,
  ownerOf,
  titleOf,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { listAt, numberAt, stringAt } from '../../../../internal/json.ts';
import { EVENTS } from '../../../../internal/kube/built-in.ts';
import { controllerOf, keyOf } from '../../../../internal/kube/meta.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import { shortSha } from '../../../../internal/text.ts';
import { UNREADABLE } from '../../../shared/reading/resources.ts';
import type { ChildRef, QueryFor } from '../../protocol/requests.ts';
import type { Obstacle, PodRow, ResourceView } from '../../protocol/views.ts';
import { type Context, contextNamed } from '../live/contexts.ts';
import { LOADING, Obstructed } from '../live/obstacles.ts';
import type { Session } from '../live/session.ts';
import type { Item } from '../live/watches.ts';
import { eventNamespaceOf, eventsAbout } from './events.ts';
import { NOT_READ_YET, REFRESH_MS, versionOf } from './live-resources.ts';
import { placeReader } from './places.ts';
import { secretValuesIn } from './pod-secrets.ts';
import { type Compared, diffOf, findingOf, manifestLines } from './resource-diff.ts';
import { healthBelow, rowOf } from './rows.ts';
import { childIn, summaryOf, watchedTrack } from './tracks.ts';
import { makesPods, Workloads } from './workloads.ts';

function watchedChild(session: Session, context: Context, track: Track, ref: ChildRef): Child {
  const filter = { namespace: ref.namespace, fieldSelector: `metadata.name=${ref.name}` };
  const listing = session.list(context, KINDS[childKindOf({ namespace: ref.namespace })], filter);
  const item = listing.get(keyOf(ref));
  const child = item && childIn(item);
  if (child && ownerOf(child)?.uid === track.meta.uid) return child;
  const message = `${titleOf(track)} has no such resource. It may have been pruned, or handed to another track.`;
  throw new Obstructed(listing.obstacle ?? { kind: 'not-found', message });
}

function whyUnreadable({ unreadable }: LiveResource): Obstacle | undefined {
  if (!unreadable) return undefined;
  const kind = unreadable === UNREADABLE.forbidden ? 'forbidden' : 'error';
  return { kind, message: `The live resource cannot be read: ${unreadable}.` };
}

/** Gives one resource of a track and what runs below it, or throws `Obstructed`. */
export function resourceReader(session: Session, query: Omit<QueryFor<'resource'>, 'view'>) {
  const hub = contextNamed(session.contexts, query.track.context);
  const placeOf = placeReader(session, hub);
  return () => {
    const onHub = watchedTrack(session, hub, query.track);
    const { context, track, liveResources } = placeOf(onHub);
    const catalog = liveResources.catalog();
    const [resource] = liveResources.of(track, [watchedChild(session, context, track, query.child)]);
    if (!resource || resource.unreadable === NOT_READ_YET) throw new Obstructed(LOADING);
    const workloads = new Workloads(session, context, [resource]);
    // What runs below a resource, and its events, are found by its UID.
    const unseen = whyUnreadable(resource) ?? workloads.obstacle;
    return { summary: summaryOf(hub, onHub), context, catalog, track, resource, workloads, unseen };
  };
}

function podRow(child: Child, { meta, object }: Item): PodRow {
  const containers = [...listAt(object, 'spec', 'containers'), ...listAt(object, 'spec', 'initContainers')];
  const statuses = listAt(object, 'status', 'containerStatuses');
  return {
    name: meta.name,
    owner: controllerOf(meta)?.name,
    health: healthBelow(child, object),
    containers: containers.flatMap((container) => stringAt(container, 'name') ?? []),
    restarts: statuses.reduce<number>((sum, status) => sum + (numberAt(status, 'restartCount') ?? 0), 0),
    createdAt: meta.creationTimestamp ?? undefined,
  };
}

export function resourceView(session: Session, query: QueryFor<'resource'>): () => ResourceView {
  const read = resourceReader(session, query);
  const diff = session.loader<Compared>(REFRESH_MS);
  const secrets = session.loader<string[]>(REFRESH_MS);
  return () => {
    const { summary, context, catalog, track, resource, workloads, unseen } = read();
    const { child, live, drift = child.status.lastDrift } = resource;
    const commit = commitOf(child, track);
    const uids = [
      child.meta.uid,
      stringAt(live, 'metadata', 'uid'),
      ...workloads.allBelow(live).map(({ meta }) => meta.uid),
    ];
    const events = session.list(context, EVENTS, { namespace: eventNamespaceOf(child.meta) });
    // The event of a failed probe or hook quotes what the program printed.
    const values =
      live && (makesPods(resource) || child.identity?.kind === 'Pod')
        ? secrets.read(() => secretValuesIn(context, { meta: child.meta, object: live }), child.spec.data)
        : [];
    const row = rowOf(context, track, resource, workloads);
    const compared = diff.read(() => diffOf(context, catalog, resource), versionOf(resource));
    const notCompared = whyUnreadable(resource) ?? diff.failure ?? diff.obstacle;
    return {
      track: summary,
      row,
      repository: displayUrl(originOfTrack(track).url),
      commit: commit && { ...commit, revision: shortSha(commit.revision) },
      drift: drift && { time: drift.time, reverted: drift.reverted, edits: editsIn(drift) },
      diff:
        compared && !notCompared
          ? { lines: compared.lines, finding: findingOf(track, resource, row.sync, compared) }
          : { obstacle: notCompared, lines: [] },
      manifest: manifestLines(child),
      events: values
        ? {
            ...eventsAbout(events, new Set(uids), [...values, ...hiddenValuesOf(child)]),
            obstacle: events.obstacle ?? unseen,
          }
        : { obstacle: secrets.obstacle, rows: [] },
      pods: {
        obstacle: unseen,
        rows: workloads.podsOf(resource).map((pod) => podRow(child, pod)),
      },
    };
  };
}
