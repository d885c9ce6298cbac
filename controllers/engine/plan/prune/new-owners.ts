// Finds the track that a child moves to, or may have been meant to.
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { claimsOn, handedTo, wasLastWrittenBy } from '../../model/claims.ts';
import { type Child, fileOf, mayOwn, titleOf, type Track } from '../../model/model.ts';
import { contentKeyOf, followSameReference, mayRefuseCommitOf } from '../../model/spec/origin.ts';
import { defaultNamespaceOf } from '../../model/spec/render-options.ts';
import { mayKeep } from '../../model/tenants.ts';
import { type Evidence, evidenceIn } from './evidence.ts';
import type { PruneInput } from './input.ts';
import type { Neighbour } from './neighbours.ts';

/** `uid` is unset until the cluster has the track as its manifest declares it. */
export interface NewOwner {
  uid: string | undefined;
  /** For people. */
  title: string;
}

export interface Interest {
  newOwner: NewOwner | undefined;
  /** Why the child may have been meant to move, though no track is known to want it. */
  doubt: string | undefined;
}

/** A track that does not exist yet is believed no more than the one that declares it. */
export function mayClaim({ track, planned, parent }: Neighbour, child: Child, input: PruneInput): boolean {
  const other = { kind: track.kind, uid: track.meta.uid, track };
  if (!mayOwn(track, child.meta.namespace) || !mayKeep(other, child, input)) return false;
  return !planned || !parent || parent.track === input.track || mayClaim(parent, child, input);
}

function doubtFrom(evidence: Evidence | undefined, track: Track, catalog: Catalog): string | undefined {
  if (evidence?.sign === 'unreadable')
    return `the files of ${titleOf(track)} have errors, and the objects may have moved there (${evidence.file})`;
  for (const manifest of evidence?.sign === 'namesake' ? evidence.manifests : []) {
    const { apiVersion, kind, namespace = defaultNamespaceOf(track), file } = manifest;
    const type = catalog.find(apiVersion, kind);
    if (!type || (type.namespaced && namespace === undefined))
      return `${titleOf(track)} has an object of the same name with ${type ? 'no namespace' : 'an unknown kind'} (${file})`;
  }
  return undefined;
}

/**
 * A track that is only planned, on another repository, cannot be read. But on the very files of the child's owner it
 * will declare the child too, unless a chart puts the track's name into the objects' names.
 */
function willDeclare({ track, planned }: Neighbour, child: Child, { inventory }: PruneInput): boolean {
  const owner = inventory.trackOf(child);
  const isNamedAfterTrack = fileOf(child)?.includes('templates/') && !track.spec.helm?.releaseName;
  return planned && !isNamedAfterTrack && owner !== undefined && contentKeyOf(owner) === contentKeyOf(track);
}

/** @param leaving The keys of the tracks that this prune deletes, and that therefore can take nothing. */
export function interestIn(child: Child, input: PruneInput, leaving: ReadonlySet<string>): Interest {
  const { track, declared, inventory, neighbourhood, catalog } = input;
  const isLeaving = ({ track, planned, parent }: Neighbour): boolean =>
    leaving.has(track.key) || (planned && parent !== undefined && isLeaving(parent));
  const owners: NewOwner[] = [];
  const doubts: (string | undefined)[] = [];
  // The claim of a track whose folder was read says nothing newer than that folder.
  const answered = new Set([track.meta.uid]);

  for (const neighbour of neighbourhood.neighbours) {
    const { track: other, rendering, planned } = neighbour;
    if (isLeaving(neighbour)) answered.add(other.meta.uid);
    else if (rendering && mayClaim(neighbour, child, input)) {
      const evidence = evidenceIn(rendering, defaultNamespaceOf(other), child);
      // Where the other track may not apply this commit, only its own claim shows what it wants.
      const isCertain = !mayRefuseCommitOf(other, track);
      // While a change waits at its gate, it also wants what the revision in force declares.
      if (evidence?.sign !== 'unreadable' && isCertain && !other.status.pendingSync)
        answered.add(other.meta.uid);
      if (evidence?.sign === 'declared')
        owners.push({ uid: planned || !isCertain ? undefined : other.meta.uid, title: titleOf(other) });
      doubts.push(doubtFrom(evidence, other, catalog));
    } else if (willDeclare(neighbour, child, input) && mayClaim(neighbour, child, input))
      owners.push({ uid: undefined, title: titleOf(other) });
  }
  for (const claim of claimsOn(child)) {
    if (answered.has(claim.uid) || inventory.isGone(claim)) continue;
    const other = neighbourhood.neighbours.find(({ track }) => track.meta.uid === claim.uid)?.track;
    // A missing path may be a typo, so then only a track that follows this very commit can take a child.
    if (declared.rendering.pathMissing && !(other && followSameReference(track, other))) continue;
    if (mayKeep({ ...claim, track: other }, child, input))
      owners.push({ uid: claim.uid, title: other ? titleOf(other) : `${claim.kind} ${claim.name}` });
  }
  return { newOwner: owners.find(({ uid }) => uid) ?? owners[0], doubt: doubts.find(Boolean) };
}

/**
 * The track that handed the child to this one, which never adopted it. Only the policy and the brake of the track
 * that declared an object may decide on its deletion, so the child goes back there.
 */
export function previousOwnerOf(child: Child, { track, neighbourhood }: PruneInput): NewOwner | undefined {
  if (!wasNeverAdopted(child, track)) return undefined;
  const previous = neighbourhood.neighbours.find(
    (other) => !other.planned && wasLastWrittenBy(child, other.track),
  );
  return previous && { uid: previous.track.meta.uid, title: titleOf(previous.track) };
}

export function wasNeverAdopted(child: Child, track: Track): boolean {
  return handedTo(child) === track.meta.uid && !wasLastWrittenBy(child, track);
}
