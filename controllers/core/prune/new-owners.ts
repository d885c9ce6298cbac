import { repositoryKey } from '../../../internal/sources/git/url.ts';
import type { Manifest, Rendering } from '../../../internal/render/types.ts';
import { MultiMap } from '../../../internal/runtime/multimap.ts';
import { identityOf, idOf } from '../model/identity.ts';
import type { Inventory } from '../model/inventory.ts';
import { claimsOn, mayOwn, type Child, type Track } from '../model/model.ts';
import { defaultNamespaceOf } from '../model/render-options.ts';

/** A sign that another track wants a child. */
export type Interest =
  /** It declares or claims the child. A claim may be of a track that this controller does not watch. */
  | { sign: 'wants'; uid: string; track: Track | undefined }
  /** Its files cannot all be read, and so may declare the child. */
  | { sign: 'unreadable'; track: Track }
  /** It has another object of the same name, which may be the child's with a mistake in it. */
  | { sign: 'namesake'; track: Track; manifest: Manifest };

/** What the other tracks mean for the children that one track drops. */
export type Successors = Map<Child, Interest[]>;

const shortReference = (reference: string) => reference.replace(/^refs\/(heads|tags|remotes\/origin)\//, '');

/** Whether one commit serves both tracks. */
export function followSameReference(a: Track, b: Track): boolean {
  return (
    shortReference(a.spec.reference) === shortReference(b.spec.reference) &&
    repositoryKey(a.spec.repository) === repositoryKey(b.spec.repository)
  );
}

/** The scope of a manifest's kind is not looked up: only a child that exists can match, and it knows its scope. */
function declares(track: Track, manifest: Manifest, child: Child): boolean {
  const namespace = child.meta.namespace && (manifest.namespace ?? defaultNamespaceOf(track));
  return idOf(identityOf(manifest.apiVersion, manifest.kind, namespace, manifest.name)) === child.id;
}

function interestsOf(track: Track, { manifests, problems, pathMissing }: Rendering) {
  const byName = new MultiMap<Manifest>();
  for (const manifest of manifests) byName.add(manifest.name, manifest);
  return (child: Child): Interest[] => {
    const namesakes = byName.get(child.identity?.name ?? '');
    if (namesakes.some((manifest) => declares(track, manifest, child)))
      return [{ sign: 'wants', uid: track.meta.uid, track }];
    if (problems.length > 0 && !pathMissing) return [{ sign: 'unreadable', track }];
    return namesakes.map((manifest) => ({ sign: 'namesake', track, manifest }));
  };
}

/**
 * Finds who else wants the dropped children. A track on the same reference may not have seen the commit yet, so its
 * folder is read here, at this very commit. Any other track has left a claim on the child.
 */
export async function findSuccessors(
  track: Track,
  dropped: Child[],
  inventory: Inventory,
  renderAs: (other: Track) => Promise<Rendering>,
  unwatched: Track[] = [],
): Promise<Successors> {
  const result: Successors = new Map(dropped.map((child) => [child, []]));
  // The claim of a track whose folder was read says nothing newer. If it counted, a commit that drops an object
  // from both tracks would hand it over, to be pruned past this track's policy and brake.
  const needNoClaim = new Set([track.meta.uid]);

  for (const other of [...inventory.tracks.values(), ...unwatched]) {
    if (other.key === track.key || other.meta.deletionTimestamp) continue;
    const reachable = dropped.filter((child) => mayOwn(other, child.meta.namespace));
    if (reachable.length === 0 || !followSameReference(track, other)) continue;
    const rendering = await renderAs(other);
    if (rendering.problems.length === 0 || rendering.pathMissing) needNoClaim.add(other.meta.uid);
    const interestsIn = interestsOf(other, rendering);
    for (const child of reachable) result.get(child)?.push(...interestsIn(child));
  }
  for (const [child, interests] of result) {
    for (const claim of claimsOn(child)) {
      if (needNoClaim.has(claim.uid) || inventory.isGone(claim)) continue;
      interests.push({ sign: 'wants', uid: claim.uid, track: inventory.trackWithUid(claim.uid) });
    }
  }
  return result;
}
