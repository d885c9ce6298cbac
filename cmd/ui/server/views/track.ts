import { KINDS } from '../../../../api/v1alpha1/kinds.ts';
import { childKindOf } from '../../../../controllers/engine/model/identity.ts';
import { appliedCommit, ownerOf, type Track } from '../../../../controllers/engine/model/model.ts';
import { pinValue } from '../../../../controllers/engine/model/revisions/pin.ts';
import { approvedText } from '../../../../controllers/engine/report/views/approvals.ts';
import { healthBesidesReady, readinessOf } from '../../../../controllers/engine/report/views/readiness.ts';
import {
  historyDetails,
  otherInputs,
  shownHooks,
  shownPhases,
  sourceSummary,
} from '../../../../controllers/engine/report/views/track.ts';
import { EVENTS } from '../../../../internal/kube/built-in.ts';
import { controllerOf, keyOf } from '../../../../internal/kube/meta.ts';
import { asSentences, shortSha } from '../../../../internal/text.ts';
import type { QueryFor, TrackRef } from '../../protocol/requests.ts';
import type { HistoryRow, TrackView } from '../../protocol/views.ts';
import { forbiddenActions, refusalsOf, rightsTo, type TrackRights } from '../actions/refusals.ts';
import { type Context, contextNamed } from '../live/contexts.ts';
import type { Session } from '../live/session.ts';
import { eventNamespaceOf, eventsAbout } from './events.ts';
import { LiveResources, NOT_READ_YET, REFRESH_MS } from './live-resources.ts';
import { rowOf } from './rows.ts';
import { childIn, summaryOf, watchedChildren, watchedTrack } from './tracks.ts';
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

function historyOf(track: Track): HistoryRow[] {
  return (track.status.history ?? []).map((entry) => {
    const { revision, subject, author, appliedAt, outcome } = entry;
    const details = historyDetails(track, entry);
    return {
      revision: shortSha(revision),
      subject,
      author,
      appliedAt,
      outcome,
      details,
      pin: pinValue(entry),
    };
  });
}

function eventsOf(session: Session, context: Context, { meta }: Track) {
  const filter = { namespace: eventNamespaceOf(meta), fieldSelector: `involvedObject.uid=${meta.uid}` };
  return eventsAbout(session.list(context, EVENTS, filter), new Set([meta.uid]), []);
}

export function trackView(session: Session, query: QueryFor<'track'>): () => TrackView {
  const context = contextNamed(session.contexts, query.track.context);
  const liveResources = new LiveResources(session, context);
  const loader = session.loader<TrackRights>(REFRESH_MS);
  return () => {
    const rights = loader.read(() => rightsTo(context, query.track));
    const track = watchedTrack(session, context, query.track);
    const { obstacle, children } = watchedChildren(session, context, track);
    const resources = liveResources.of(track, children);
    const workloads = new Workloads(session, context, resources);
    const rows = resources.map((resource) => rowOf(context, track, resource, workloads));
    const isComplete =
      !obstacle &&
      workloads.obstacle?.kind !== 'loading' &&
      resources.every(({ unreadable }) => unreadable !== NOT_READ_YET);
    return {
      ...summaryOf(context, track, resources),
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
      forbidden: rights ? forbiddenActions(track, rights) : {},
      phases: shownPhases(track),
      hooks: shownHooks(track),
      notApplied: Object.values(track.status.ignoredFiles ?? {}),
      source: sourceSummary(track).flatMap(([label, value]): [string, string][] =>
        value ? [[label, value]] : [],
      ),
      inputs: otherInputs(track),
      history: historyOf(track),
      events: eventsOf(session, context, track),
      resources: { obstacle, rows, isComplete },
    };
  };
}
