import type { Track } from '../../../../controllers/engine/index.ts';
import { readCatalog } from '../../../../internal/kube/discovery.ts';
import { inParallel } from '../../../../internal/parallel.ts';
import { type ChildSync, syncsOf } from '../../../shared/resources.ts';
import { childrenOf } from '../../../shared/tracks.ts';
import type { ClusterTracks } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import type { Session } from '../live/session.ts';
import { rootCausesIn } from './dependencies.ts';
import { summaryOf, visibleTracks } from './tracks.ts';

/** Nothing tells of a suspended track's drift, and watching all its kinds would cost more than looking this often. */
const DRIFT_MS = 60_000;

/** By the track's key. The list needs no right beyond the tracks, so one that cannot be looked at has no entry. */
async function driftIn(context: Context, suspended: Track[]): Promise<Map<string, ChildSync[]>> {
  const found = new Map<string, ChildSync[]>();
  if (suspended.length === 0) return found;
  const catalog = await readCatalog(context.client);
  const look = async (track: Track) =>
    found.set(track.key, await syncsOf(context.client, track, await childrenOf(context, track), catalog));
  await inParallel(suspended, (track) => look(track).catch(() => undefined));
  return found;
}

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
      const syncs = drift.read(() => driftIn(context, suspended), suspended.map(({ key }) => key).join());
      const summaries = tracks.map((track) => ({
        ...summaryOf(context, track, track.spec.suspend ? syncs?.get(track.key) : []),
        blockedBy: rootCauseOf(track),
      }));
      return { context: context.name, ...rest, tracks: summaries };
    });
}
