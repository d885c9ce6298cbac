import { follows, type Inventory, isInGroupOf, type Track } from '../../engine/index.ts';

/** The tracks above this one, whose evidence is about it too. */
function rootsOf(track: Track, inventory: Inventory): Track[] {
  const found = new Set([track]);
  for (const inner of found) {
    const root = inventory.rootOf(inner);
    if (root) found.add(root);
  }
  return [...found].slice(1);
}

/** The keys of the tracks for which this change of another bears on what they may take, or on the evidence that they keep. */
export function promotionNews(
  before: Track | undefined,
  after: Track | undefined,
  inventory: Inventory,
): string[] {
  const sides = [before, after].filter((track) => track !== undefined);
  const differs = (part: (track: Track) => unknown) =>
    !before || !after || JSON.stringify(part(before)) !== JSON.stringify(part(after));
  const isRedefined = differs(({ meta }) => [meta.generation, meta.labels, meta.deletionTimestamp]);
  const hasEvidence = differs(({ status }) => [status.evidence, status.cluster?.staleSince]);
  const hasMoved = differs(({ status: { follow, rollback, pinnedTo, cluster } }) => [
    [follow?.current, follow?.state],
    [rollback?.id, pinnedTo, cluster?.staleSince],
  ]);
  const isConcerned = (other: Track) =>
    sides.some((track) =>
      isRedefined
        ? // A cycle may close anywhere.
          follows(track, other) || follows(other, track) || Boolean(track.spec.follow && other.spec.follow)
        : (hasEvidence && follows(other, track)) || (hasMoved && isInGroupOf(other, track)),
    );
  const mayHaveNewUpstreams = isRedefined && sides.some(({ spec }) => spec.follow);
  const others = [...(mayHaveNewUpstreams ? inventory.tracks : inventory.followers).values()];
  const roots = sides.flatMap((track) => rootsOf(track, inventory)).filter(({ status }) => status.evidence);
  return [...roots, ...others.filter(isConcerned)].map(({ key }) => key);
}
