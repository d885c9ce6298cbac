// What the upstreams' evidence allows a follower to take.
import type { EvidenceEntry, Promotable } from '../../../../api/v1alpha1/promotion.ts';
import { isHigher, SEMVER_PREFIX } from '../../../../internal/versions.ts';
import type { Track } from '../../model/model.ts';
import { hasSoaked } from '../../model/promotion/evidence.ts';
import { agree, barePromotable, versionIn, withInputsOf } from '../../model/promotion/promotable.ts';
import { sourceIdOfEvidence } from '../../model/promotion/upstreams.ts';

/** Newest first. */
export function evidenceOf(upstream: Track): EvidenceEntry[] {
  const { evidence } = upstream.status;
  return evidence?.source === sourceIdOfEvidence(upstream) ? evidence.revisions : [];
}

/** The range that the track's own reference is, if it is one. */
export function rangeOf({ spec: { repository, reference = '', helm } }: Track): string | undefined {
  if (!repository) return helm?.chart?.version ?? '';
  return reference.startsWith(SEMVER_PREFIX) ? reference.slice(SEMVER_PREFIX.length).trim() : undefined;
}

export const versionOf = ({ tag, revision }: Promotable) => tag ?? versionIn(revision);

/** For a revision that is in no list with the other: one that was promoted by hand, or is from long ago. */
function isLater(a: Promotable, b: Promotable): boolean {
  if (isHigher(versionOf(a), versionOf(b))) return true;
  if (isHigher(versionOf(b), versionOf(a))) return false;
  const [ours, theirs] = [a, b].map(({ committedAt }) => Date.parse(committedAt ?? ''));
  const byCommit = a.revision === b.revision ? 0 : (ours ?? 0) - (theirs ?? 0);
  return (byCommit || Date.parse(a.takenAt) - Date.parse(b.takenAt)) > 0;
}

/** The entries that are no step back from `current`. */
export function entriesFrom(entries: EvidenceEntry[], current: Promotable | undefined): EvidenceEntry[] {
  if (!current) return entries;
  const place = entries.findLastIndex((entry) => agree(entry, current));
  return place < 0 ? entries.filter((entry) => isLater(entry, current)) : entries.slice(0, place + 1);
}

/** The newest revision that each upstream has held healthy for that long, with the inputs of them all. */
export function newestProved(lists: EvidenceEntry[][], soakMs: number): Promotable | undefined {
  const [first = [], ...others] = lists.map((list) => list.filter((entry) => hasSoaked(entry, soakMs)));
  for (const entry of first) {
    const shared = others.reduce<Promotable | undefined>((sofar, list) => {
      const match = sofar && list.find((other) => agree(other, sofar));
      return match && withInputsOf(sofar, match);
    }, barePromotable(entry));
    if (shared) return shared;
  }
  return undefined;
}
