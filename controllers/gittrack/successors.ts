import { repositoryKey } from '../../internal/git/url.ts';
import type { Rendering } from '../../internal/manifests/types.ts';
import { identityOf, idOf } from '../identity.ts';
import type { Inventory } from '../inventory.ts';
import { claimsOn, mayOwn, type Child, type Track } from '../model.ts';
import { defaultNamespaceOf } from './render-options.ts';

/** What the other tracks mean for the children that one track drops. */
export interface Successors {
  /** The UID of the track that takes a child over. */
  heirs: Map<Child, string>;
  /** A track whose files cannot all be read, and so may declare the child. */
  unreadable: Map<Child, Track>;
}

const shortReference = (reference: string) => reference.replace(/^refs\/(heads|tags|remotes\/origin)\//, '');

/** Whether one commit serves both tracks. */
export function followSameReference(a: Track, b: Track): boolean {
  return (
    shortReference(a.spec.reference) === shortReference(b.spec.reference) &&
    repositoryKey(a.spec.repository) === repositoryKey(b.spec.repository)
  );
}

/** The scope of a manifest's kind is not looked up: only a child that exists can match, and it knows its scope. */
function idsIn(track: Track, { manifests }: Rendering): Set<string> {
  return new Set(
    manifests.flatMap(({ apiVersion, kind, name, namespace = defaultNamespaceOf(track) }) =>
      [namespace, undefined].map((scope) => idOf(identityOf(apiVersion, kind, scope, name))),
    ),
  );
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
): Promise<Successors> {
  const result: Successors = { heirs: new Map(), unreadable: new Map() };
  if (dropped.length === 0) return result;

  const others = [...inventory.tracks.values()].filter(
    (other) => other.key !== track.key && !other.meta.deletionTimestamp && followSameReference(track, other),
  );
  for (const other of others) {
    const reachable = dropped.filter(
      (child) => mayOwn(other, child.meta.namespace) && !result.heirs.has(child),
    );
    if (reachable.length === 0) continue;
    const rendering = await renderAs(other);
    const ids = idsIn(other, rendering);
    for (const child of reachable) {
      if (ids.has(child.id ?? '')) result.heirs.set(child, other.meta.uid);
      else if (rendering.problems.length > 0 && !rendering.pathMissing) result.unreadable.set(child, other);
    }
  }
  for (const child of dropped) {
    const claim = claimsOn(child).find((claim) => claim.uid !== track.meta.uid && !inventory.isGone(claim));
    if (claim && !result.heirs.has(child)) result.heirs.set(child, claim.uid);
  }
  return result;
}
