// What else goes when a child's resource is deleted.
import { objectAt, stringAt } from '../../../../internal/json.ts';
import { hasFinalizer, isOwnedBy, keyOf } from '../../../../internal/kube/meta.ts';
import { memoized } from '../../../../internal/remember.ts';
import { decodeDataOrEmpty } from '../child-data.ts';
import { CRD, groupKind, isTrack, NAMESPACE } from '../identity.ts';
import type { Inventory } from '../inventory.ts';
import { answerOf, asTrackKind, type Child, type Track } from '../model.ts';
import type { OtherTrack } from '../tenants.ts';

/** The track that the child's resource is, if deleting the child would delete it. Its `track` may be out of sight. */
export function innerTrackOf(child: Child, inventory: Inventory): OtherTrack | undefined {
  const { identity, status, meta } = child;
  const kind = identity && isTrack(identity) ? asTrackKind(identity.kind) : undefined;
  if (!identity || !kind) return undefined;
  const track = inventory.tracks.get(keyOf(identity));
  const uid = status.applied?.protected ? undefined : status.applied?.uid;
  if (!track) return uid ? { kind, uid, track } : undefined;
  // One that holds data gets its reference when the deletion is approved.
  const isTaken = isOwnedBy(track.meta, meta.uid) || (status.data !== undefined && uid === track.meta.uid);
  return isTaken ? { kind, uid: track.meta.uid, track } : undefined;
}

/** The keys of the tracks that are among this one's resources. */
export const innerTrackKeys = ({ meta }: Track, inventory: Inventory) =>
  inventory
    .childrenOwnedBy(meta.uid)
    .flatMap(({ identity }) => (identity && isTrack(identity) ? keyOf(identity) : []));

/** The children of an inner track, at any depth. One that `stays` is left out, with all below it. */
export function descendantsOf(
  child: Child,
  inventory: Inventory,
  stays: (descendant: Child) => boolean = () => false,
): Child[] {
  // A set, because a root track may declare itself.
  const found = new Set([child]);
  for (const parent of found) {
    const inner = innerTrackOf(parent, inventory);
    for (const next of inner ? inventory.childrenOwnedBy(inner.uid) : [])
      if (!next.meta.deletionTimestamp && !found.has(next) && !stays(next)) found.add(next);
  }
  return [...found].slice(1);
}

/** What the deletion of this child is stuck on: the child itself, or the deepest ones below an inner track. */
export function stuckAt(child: Child, inventory: Inventory, above: Child[] = []): Child[] {
  const { reason } = answerOf(child) ?? {};
  // A child says so only once its deletion has lasted, which leaves a delete by hand the time to happen.
  const isStuck =
    hasFinalizer(child.meta, 'foregroundDeletion') &&
    (reason === 'DeletionPending' || reason === 'DeletionRefused');
  if (!isStuck || above.includes(child)) return [];
  const inner = innerTrackOf(child, inventory);
  const below = inner ? inventory.childrenOwnedBy(inner.uid) : [];
  return below.length > 0 ? below.flatMap((next) => stuckAt(next, inventory, [...above, child])) : [child];
}

/** A CRD's manifest can be large. */
const kindDefinedBy = memoized(({ spec }: Child) => {
  const definition = objectAt(decodeDataOrEmpty(spec.data), 'spec');
  return { group: stringAt(definition, 'group'), kind: stringAt(definition, 'names', 'kind') };
});

/** The children, of any track, whose resources are in this Namespace or of this CRD, and would go with it. */
export function contentsOf(child: Child, inventory: Inventory): Child[] {
  const { identity } = child;
  if (identity && groupKind(identity) === NAMESPACE) return inventory.childrenIn(identity.name);
  if (!identity || groupKind(identity) !== CRD) return [];
  const { group, kind } = kindDefinedBy(child);
  return group === undefined || kind === undefined ? [] : inventory.childrenOfKind({ group, kind });
}
