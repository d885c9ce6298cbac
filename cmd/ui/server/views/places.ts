// Where a track does its work. For one with `spec.cluster`, that is another cluster, which no screen waits for.
import type { Track } from '../../../../controllers/engine/index.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { memoized } from '../../../../internal/remember.ts';
import { NoAccess } from '../../../shared/access/contexts.ts';
import { clusterKeyOf, isSentFor } from '../../../shared/access/targets.ts';
import type { Context } from '../live/contexts.ts';
import { LOADING, obstacleOf, Obstructed } from '../live/obstacles.ts';
import type { Session } from '../live/session.ts';
import { LiveResources } from './live-resources.ts';
import { watchedTrack } from './tracks.ts';

/** Longer than a stream of the shared dashboard, which would otherwise begin its look anew. */
const LOOK_AGAIN_MS = 45_000;

export interface Place {
  context: Context;
  /** As that cluster has it. */
  track: Track;
  liveResources: LiveResources;
}

/** The function that it gives throws `Obstructed` while the place is not at hand. */
export function placeReader(session: Session, hub: Context): (track: Track) => Place {
  const resourcesIn = memoized((context: Context) => new LiveResources(session, context));
  const loader = session.loader<{ cluster: string; context: Context }>(LOOK_AGAIN_MS);
  return (track) => {
    if (!track.spec.cluster) return { context: hub, track, liveResources: resourcesIn(hub) };
    const name = track.spec.cluster.secretName;
    const cluster = [clusterKeyOf(track), track.status.cluster?.name, track.status.cluster?.id].join();
    const reach = () =>
      hub.target(track).then(
        (context) => ({ cluster, context }),
        (error: unknown) => {
          const obstacle = obstacleOf(error);
          const isRefused = error instanceof NoAccess || obstacle.kind === 'forbidden';
          throw new Obstructed(isRefused ? { ...obstacle, kind: 'no-access' } : obstacle);
        },
      );
    const found = loader.read(reach, `${cluster} ${track.status.cluster?.staleSince ?? ''}`);
    if (loader.failure || found?.cluster !== cluster) throw new Obstructed(loader.failure ?? LOADING);
    const { context } = found;
    const there = watchedTrack(session, context, track.meta);
    if (isSentFor(there, track)) return { context, track: there, liveResources: resourcesIn(context) };
    throw new Obstructed({
      kind: 'error',
      message: `The track ${keyOf(track.meta)} in ${name} is not this hub's.`,
    });
  };
}
