import { Inventory } from '../../../../controllers/engine/model/inventory.ts';
import {
  dependencyKeys,
  waitsForDependency,
  rootBlockerOf,
} from '../../../../controllers/engine/plan/dependencies.ts';
import type { ClusterDependencies } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import type { Session } from '../live/session.ts';
import { summaryOf, visibleTracks } from './tracks.ts';

function dependenciesIn(session: Session, context: Context): ClusterDependencies {
  const { tracks, obstacle } = visibleTracks(session, context);
  // Children would only add to the words of a cause, and the root's own status has those.
  const inventory = new Inventory([]);
  for (const track of tracks) inventory.replaceTrack(undefined, track);
  const linked = tracks.flatMap((track) => {
    const keys = dependencyKeys(track);
    return keys.length > 0 ? [track.key, ...keys] : [];
  });
  const nodes = [...new Set(linked)].sort().map((key) => {
    const track = inventory.tracks.get(key);
    return {
      key,
      track: track && summaryOf(context, track),
      dependsOn: track ? [...new Set(dependencyKeys(track))] : [],
      blockedBy: track && waitsForDependency(track) ? rootBlockerOf(track, inventory)?.rootKey : undefined,
    };
  });
  return { context: context.name, obstacle, nodes };
}

export const dependencies = (session: Session) => () =>
  session.contexts.map((context) => dependenciesIn(session, context));
