// Keeps `status.wentBack`. What a source has gone back to runs no hook, and what that drops waits for approval.
import type { WentBack } from '../../../../api/v1alpha1/resolved.ts';
import { truncate } from '../../../../internal/text.ts';
import { idOf } from '../identity.ts';
import type { Inventory } from '../inventory.ts';
import { identityOfTrack, isEarlier, titleOf, type Track } from '../model.ts';
import { identityOfReference, versionAmong } from '../spec/references.ts';
import { pointOf, type Provenance, type SourceFields } from './provenance.ts';
import { specDigestOf } from './recipe.ts';

/** Set where the spec or an input has changed because the source of the track that declares it went back. */
export function wentBackAbove(
  track: Track,
  objects: Provenance['objects'],
  inventory: Inventory,
): string | undefined {
  const { resolved, inputs } = track.status;
  const changed = objects
    .filter(({ reference, version }) => (versionAmong(inputs, reference) ?? version) !== version)
    .map(({ reference }) => identityOfReference(reference));
  if (resolved && resolved.spec !== specDigestOf(track)) changed.push(identityOfTrack(track));

  for (const child of changed.flatMap((identity) => inventory.childrenWithId(idOf(identity)))) {
    const owner = inventory.trackOf(child);
    if (owner?.status.wentBack?.at === undefined) continue;
    const { reason } = owner.status.wentBack;
    return owner.key === track.key ? reason : truncate(`${reason} for ${titleOf(owner)}`, 500);
  }
  return undefined;
}

/** What holds for this revision. A later one ends the rule for hooks, but not the wait of the deletions. */
export function wentBackFor(track: Track, revision: string, source: SourceFields): WentBack | undefined {
  const stored = track.status.wentBack;
  if (source.wentBack || !stored || isEarlier(track)) return source.wentBack ?? stored;
  if (stored.at === pointOf(track, revision, source.inputs)) return { ...stored, holdsPrune: true };
  return stored.holdsPrune ? { ...stored, at: undefined } : undefined;
}

/** What the status keeps of it. */
export function wentBackAfter(
  track: Track,
  wentBack: WentBack | undefined,
  { toDelete, inDoubt, undecided }: Record<'toDelete' | 'inDoubt' | 'undecided', unknown[]>,
): WentBack | undefined {
  if (isEarlier(track) || toDelete.length + inDoubt.length + undecided.length > 0) return wentBack;
  return wentBack?.at === undefined ? undefined : { ...wentBack, holdsPrune: undefined };
}

/** Whether the revision is the very one that the source went back to. */
export const isAtAncestor = (track: Track, wentBack: WentBack | undefined): wentBack is WentBack =>
  wentBack?.at !== undefined && !isEarlier(track);
