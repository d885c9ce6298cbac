import { follows, type Inventory, isInGroupOf, type Track } from '../engine/index.ts';

/** The keys of the tracks above this one, whose evidence is about it too. */
function rootsOf(track: Track, inventory: Inventory): Set<string> {
  const found = new Set([track]);
  for (const inner of found) {
    const root = inventory.rootOf(inner);
    if (root) found.add(root);
  }
  return new Set([...found].slice(1).map(({ key }) => key));
}

/** Tells of a track whether this change of another bears on what it may take, or on the evidence that it keeps. */
export function promotionNews(
  before: Track | undefined,
  after: Track | undefined,
  inventory: Inventory,
): (other: Track) => boolean {
  const sides = [before, after].filter((track) => track !== undefined);
  const differs = (part: (track: Track) => unknown) =>
    !before || !after || JSON.stringify(part(before)) !== JSON.stringify(part(after));
  const isRedefined = differs(({ meta }) => [meta.generation, meta.labels, meta.deletionTimestamp]);
  const hasEvidence = differs(({ status }) => [status.evidence, status.cluster?.staleSince]);
  const hasMoved = differs(({ status: { follow, rollback, pinnedTo, cluster } }) => [
    [follow?.current, follow?.state],
    [rollback?.id, pinnedTo, cluster?.staleSince],
  ]);
  const roots = new Set(sides.flatMap((track) => [...rootsOf(track, inventory)]));
  return (other) =>
    (roots.has(other.key) && other.status.evidence !== undefined) ||
    sides.some((track) =>
      isRedefined
        ? // A cycle may close anywhere.
          follows(track, other) || follows(other, track) || Boolean(track.spec.follow && other.spec.follow)
        : (hasEvidence && follows(other, track)) || (hasMoved && isInGroupOf(other, track)),
    );
}
