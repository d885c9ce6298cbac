// A target fetches by itself, and so may see a commit before the tracks and specs that a root on the hub makes of it.
// An object that only moves to one of those would then look dropped. So a prune waits for the hub's word.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { FleetAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { isTrack } from '../../model/identity.ts';
import type { Inventory } from '../../model/inventory.ts';
import { answerOf, type Child, isEarlier, isFollower, staysBehind, type Track } from '../../model/model.ts';
import { followSameReference } from '../../model/spec/origin.ts';
import { barrier, type Barrier } from '../operations.ts';
import type { PruneInput } from '../prune/input.ts';

const toldTo = (track: Track | undefined) => track?.meta.annotations?.[FleetAnnotation.rootRevision];

/** In the target. An approval can waive it. */
export function rootBehind({ track, revision }: PruneInput): Barrier | undefined {
  if ([undefined, revision].includes(toldTo(track)) || isEarlier(track)) return undefined;
  return barrier('answered', ['a root on the hub'], 'not at this commit, and may move the objects', true);
}

/** Whether the child's track, if it is one for the same cluster, has arrived there as declared. */
function hasArrived(child: Child, track: Track, { tracks }: Inventory): boolean {
  if (!child.identity || !isTrack(child.identity) || child.meta.deletionTimestamp) return true;
  const other = tracks.get(keyOf(child.identity));
  if (!other || !answerOf(child)) return false;
  if (other.spec.cluster?.secretName !== track.spec.cluster?.secretName) return true;
  const { meta, status } = other;
  const isRefused = conditionOf(status, 'Ready')?.reason === 'ClusterRefused';
  return status.observedGeneration === meta.generation && Boolean(status.cluster?.mirroredAt) && !isRefused;
}

function hasSentAll(root: Track, revision: string, track: Track, inventory: Inventory): boolean {
  const { meta, status } = root;
  return (
    [status, ...(status.history ?? [])].some((entry) => entry.revision === revision) &&
    status.observedGeneration === meta.generation &&
    !staysBehind(root) &&
    conditionOf(status, 'ChildrenUpToDate')?.status === 'True' &&
    inventory.childrenOwnedBy(meta.uid).every((sibling) => hasArrived(sibling, track, inventory))
  );
}

/**
 * The roots that may send a track of this commit to the same cluster. Only its own is awaited while a person or a gate
 * keeps it from the commit: another would hold up every prune in the namespace.
 */
function rootsBeside(track: Track, own: Track, inventory: Inventory): Track[] {
  const roots = [...inventory.tracks.values()]
    .filter((other) => other.spec.cluster && other.meta.namespace === track.meta.namespace)
    .flatMap((other) => inventory.rootOf(other) ?? [])
    .filter((root) => !root.spec.suspend && !staysBehind(root) && !isFollower(root));
  return [...new Set([own, ...roots])].filter((root) => followSameReference(root, track));
}

export interface RootRevision {
  value: string;
  /** Set while a prune waits for a revision that cannot be told yet. */
  awaited?: { roots: Track[]; revision: string };
}

/**
 * On the hub. The value changes only for a prune, so other commits cost no write. A follower takes a commit only after
 * another track has, and needs none.
 */
export function rootRevisionFor(
  track: Track,
  remote: Track | undefined,
  inventory: Inventory,
): RootRevision | undefined {
  const root = inventory.rootOf(track);
  if (!root || track.spec.follow || !followSameReference(root, track)) return undefined;
  const value = toldTo(remote) ?? 'none';
  const revision = remote?.status.revision;
  // It has a message only while a prune waits or fails.
  const isPruning = conditionOf(remote?.status ?? {}, 'ChildrenGarbageCollected')?.message;
  if (!revision || revision === value || !isPruning) return { value };
  const roots = rootsBeside(track, root, inventory).filter(
    (one) => !hasSentAll(one, revision, track, inventory),
  );
  return roots.length === 0 ? { value: revision } : { value, awaited: { roots, revision } };
}
