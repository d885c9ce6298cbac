import {
  dependencyKeys,
  Inventory,
  rootBlockerOf,
  type Track,
  waitsForDependency,
} from '../../../../controllers/engine/index.ts';
import { type ClusterDependencies, covers, type RootCause, type Scope } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import type { Session } from '../live/session.ts';
import { summaryOf, type VisibleTracks, visibleTracks } from './tracks.ts';

function placeOf(key: string): { namespace: string | undefined; name: string } {
  const [name = '', namespace] = key.split('/').reverse();
  return { namespace, name };
}

const isInScope = (scope: Scope, key: string) => covers(scope, placeOf(key).namespace);

/** Gives the root cause of a blocked track. A dependency that cannot be seen is blamed only where no other could be. */
export function rootCausesIn(
  context: Context,
  visible: VisibleTracks,
): (track: Track) => RootCause | undefined {
  const withinScope = (track: Track): Track => {
    const keys = dependencyKeys(track);
    const dependsOn = track.spec.dependsOn?.filter((_, index) => isInScope(visible, keys[index] ?? ''));
    return { ...track, spec: { ...track.spec, dependsOn } };
  };
  if (visible.obstacle || !visible.tracks.some(waitsForDependency)) return () => undefined;
  const byKey = new Map(visible.tracks.map((track) => [track.key, track]));
  // Children would only add to the words of a cause, and the root's own status has those.
  const inventory = new Inventory(['GitTrack', 'ClusterGitTrack']);
  for (const track of visible.tracks) inventory.replaceTrack(undefined, withinScope(track));

  return (track) => {
    if (!waitsForDependency(track)) return undefined;
    const seen = rootBlockerOf(withinScope(track), inventory)?.rootKey;
    const last = seen ? byKey.get(seen) : track;
    const unseen =
      last && waitsForDependency(last) ? dependencyKeys(last).filter((key) => !isInScope(visible, key)) : [];
    const key = unseen.length === 1 ? unseen[0] : seen;
    if (!key) return undefined;
    const mayExist = byKey.has(key) || !isInScope(visible, key);
    return { key, ref: mayExist ? { context: context.name, ...placeOf(key) } : undefined };
  };
}

function dependenciesIn(session: Session, context: Context): ClusterDependencies {
  const visible = visibleTracks(session, context);
  const { tracks, ...scope } = visible;
  const rootCauseOf = rootCausesIn(context, visible);
  const byKey = new Map(tracks.map((track) => [track.key, track]));
  const linked = tracks.flatMap((track) => {
    const keys = dependencyKeys(track);
    return keys.length > 0 ? [track.key, ...keys] : [];
  });
  const nodes = [...new Set(linked)].sort().map((key) => {
    const track = byKey.get(key);
    return {
      key,
      track: track && summaryOf(context, track),
      isInScope: isInScope(scope, key),
      dependsOn: track ? [...new Set(dependencyKeys(track))] : [],
      blockedBy: track && rootCauseOf(track)?.key,
    };
  });
  return { context: context.name, ...scope, nodes };
}

export const dependencies = (session: Session) => () =>
  session.contexts.map((context) => dependenciesIn(session, context));
