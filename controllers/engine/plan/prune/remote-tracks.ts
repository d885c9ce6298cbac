// What a prune on a hub takes with it in other clusters, as far as the mirrored statuses tell.
import { count } from '../../../../internal/text.ts';
import { checkedTrackIn } from '../../model/declared/declared-track.ts';
import type { Inventory } from '../../model/inventory.ts';
import { innerTrackOf } from '../../model/lifetime/descendants.ts';
import { type Child, isReady, titleOf, type Track } from '../../model/model.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import type { PruneInput } from './input.ts';

/** The tracks with `spec.cluster` that are these children's resources. */
export const remoteTracksOf = (children: Child[], inventory: Inventory): Track[] =>
  children.flatMap((child) => innerTrackOf(child, inventory)?.track ?? []).filter(({ spec }) => spec.cluster);

/** A track whose files no longer render may report none, and still have them all. */
const objectsOf = ({ status }: Track) =>
  Math.max(status.objectsApplied ?? 0, status.sizeBeforeDoubt ?? 0, status.pendingPrune?.total ?? 0);

export const countRemoteObjects = (tracks: Track[]) =>
  tracks.reduce((sum, track) => sum + objectsOf(track), 0);

export const describeRemoteObjects = (tracks: Track[]) =>
  tracks
    .filter(objectsOf)
    .map(
      (track) =>
        `${count(objectsOf(track), 'object')} of ${titleOf(track)} in ${track.spec.cluster?.secretName ?? ''}`,
    )
    .sort();

/**
 * A hub cannot see a move between two tracks of a target, as when a folder is renamed. The target hands the objects over
 * by itself, and has done so once the new track is Ready at this commit.
 */
export function remoteMoveIn(
  { children, inventory, revision, track }: PruneInput,
  going: Child[],
): string | undefined {
  const dropped = remoteTracksOf(going, inventory);
  if (dropped.length === 0) return undefined;
  const written = children.writes.flatMap(
    ({ desired }) => checkedTrackIn(desired.manifest, defaultNamespaceOf(track)) ?? [],
  );
  const isSettled = (other: Track) =>
    isReady(other) && (other.status.revision === revision || !followSameReference(other, track));
  const unsettled = [...written, ...inventory.tracks.values()].filter(
    (other) => other.spec.cluster && !dropped.includes(other) && !isSettled(other),
  );
  for (const old of dropped.filter(({ status }) => status.cluster?.mirroredAt)) {
    const next = unsettled.find(
      (other) =>
        other.spec.cluster?.secretName === old.spec.cluster?.secretName && followSameReference(other, old),
    );
    if (next)
      return `objects of ${titleOf(old)} may be moving to ${titleOf(next)}, which is not Ready at this commit yet`;
  }
  return undefined;
}
