import { type ChildSync, syncsOfSuspended } from '../../../shared/reading/resources.ts';
import type { ClusterTracks } from '../../protocol/views.ts';
import type { Session } from '../live/session.ts';
import { rootCausesIn } from './dependencies.ts';
import { summaryOf, visibleTracks } from './tracks.ts';

/** Nothing tells of a suspended track's drift, and watching all its kinds would cost more than looking this often. */
const DRIFT_MS = 60_000;

export function overview(session: Session): () => ClusterTracks[] {
  const clusters = session.contexts.map((context) => ({
    context,
    drift: session.loader<Map<string, ChildSync[]>>(DRIFT_MS),
  }));
  return () =>
    clusters.map(({ context, drift }) => {
      const visible = visibleTracks(session, context);
      const { tracks, ...rest } = visible;
      const rootCauseOf = rootCausesIn(context, visible);
      const suspended = tracks.filter(({ spec }) => spec.suspend && !spec.cluster);
      // The list needs no right beyond the tracks, so one that cannot be looked at shows no drift.
      const syncs = drift.read(
        () => syncsOfSuspended(context, suspended),
        suspended.map(({ meta }) => meta.uid).join(),
      );
      const summaries = tracks.map((track) => ({
        ...summaryOf(context, track, track.spec.suspend ? syncs?.get(track.meta.uid) : []),
        blockedBy: rootCauseOf(track),
      }));
      return { context: context.name, ...rest, tracks: summaries };
    });
}
