// What a prune on a hub takes with it in other clusters, as far as the mirrored statuses tell.
import { count, firstFew } from '../../../../internal/text.ts';
import { checkedTrackIn } from '../../model/declared/declared-track.ts';
import { placementOf } from '../../model/fleet/placement.ts';
import type { Inventory } from '../../model/inventory.ts';
import { innerTrackOf } from '../../model/lifetime/descendants.ts';
import { type Child, isReady, titleOf, type Track } from '../../model/model.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import type { PruneInput } from './input.ts';
import { tracksDeclaredIn } from './neighbours.ts';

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

/** The deletion of a track that was never sent does nothing in its cluster. */
const sentAmong = (going: Child[], inventory: Inventory) =>
  remoteTracksOf(going, inventory).filter(placementOf);

const clusterOf = ({ spec }: Track) => spec.cluster?.secretName ?? '';

/** An object there may be data, or a track with many more. So no share tells that a deletion is small. */
export function remoteDeletionIn({ inventory }: PruneInput, going: Child[]): string | undefined {
  const tracks = sentAmong(going, inventory);
  if (tracks.length === 0) return undefined;
  const names = [...new Set(tracks.map(clusterOf))].sort();
  const data = tracks.some(({ spec }) => spec.prune === 'Always') ? ', and any data among them' : '';
  return `it deletes ${count(countRemoteObjects(tracks), 'object')} in ${firstFew(names)}${data}`;
}

/** A cluster that a generator no longer selects, for whatever reason, or that cannot say what it has now. */
export function lostClusterIn(
  { inventory, declared, track: root }: PruneInput,
  going: Child[],
): string | undefined {
  const tracks = sentAmong(going, inventory);
  const stale = tracks.find(({ status }) => status.cluster?.staleSince);
  if (stale)
    return `the objects of ${titleOf(stale)} cannot be counted while ${clusterOf(stale)} is out of reach`;
  if (!root.spec.generate?.clusters || tracks.length === 0) return undefined;
  const kept = new Set(tracksDeclaredIn(declared.rendering, root).map(clusterOf));
  const lost = tracks.map(clusterOf).find((name) => !kept.has(name));
  return lost && `the generator has no track for ${lost} any more`;
}
