// What a track is about to change of the specs and inputs of other tracks. One that follows another reference cannot read
// the commit, and goes by this.
import { trackIn } from '../model/declared/declared-track.ts';
import { describe, idOf } from '../model/identity.ts';
import { Inventory } from '../model/inventory.ts';
import { identityOfTrack, type Track } from '../model/model.ts';
import { followSameReference } from '../model/spec/origin.ts';
import { identityOfReference, referencesOf } from '../model/spec/references.ts';
import { defaultNamespaceOf } from '../model/spec/render-options.ts';
import { changesResource, type ChildComparison } from './children.ts';

/** A status must fit into etcd. */
const MOST_LISTED = 1000;

export function pendingInputsOf(
  track: Track,
  { writes }: ChildComparison,
  inventory: Inventory,
): string[] | undefined {
  const changes = writes.filter(changesResource).map(({ desired }) => desired);
  if (changes.length === 0) return undefined;
  const declared = changes.flatMap(({ manifest }) => trackIn(manifest, defaultNamespaceOf(track)) ?? []);
  const readers = [...inventory.tracks.values(), ...declared].filter(
    (other) => referencesOf(other).length > 0 && !followSameReference(track, other),
  );
  const ids = new Set(
    readers.flatMap((one) => [identityOfTrack(one), ...referencesOf(one).map(identityOfReference)]).map(idOf),
  );
  const names = changes.filter(({ id }) => ids.has(id)).map(({ identity }) => describe(identity));
  return names.length > 0 ? names.sort().slice(0, MOST_LISTED) : undefined;
}
