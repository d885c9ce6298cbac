// Compares where the references of a rendering lead now with where the track has been.
import type { ResolvedReference } from '../../../api/v1alpha1/resolved.ts';
import type { Commit } from '../../../internal/sources/remote.ts';
import type { Snapshot, Sources } from '../../../internal/sources/types.ts';
import { shortSha } from '../../../internal/text.ts';
import type { Track } from '../model/model.ts';
import { resolvedBefore, resolvedReference, whyRangeStays } from '../model/revisions/resolved.ts';
import { followedBy } from '../model/spec/origin.ts';
import { Unavailable } from './supplier.ts';

/** The source is in reach, but offers only less than the track has. A pin can end that, of which no poll tells. */
export class RangeWentBack extends Unavailable {
  constructor(message: string) {
    super(message, 'failed', true);
  }
}

/** An ancestor is not newer than its descendant, unless a clock was wrong. So a usual push asks the server nothing. */
export function isPlainlyNewer({ status, unrecorded }: Track, { sha, time }: Commit, timeBefore = Infinity) {
  const isKnown = status.history?.some(({ revision }) => revision === sha);
  return time > timeBefore && !isKnown && !unrecorded?.revisions.includes(sha);
}

async function hasGoneBack(
  sources: Sources,
  track: Track,
  before: ResolvedReference,
  snapshot: Snapshot,
): Promise<boolean> {
  const { time } = snapshot.commit;
  const timeBefore = before.time === undefined ? undefined : Date.parse(before.time);
  if (before.kind === 'Artifact') return timeBefore !== undefined && time < timeBefore;
  const isNewer = isPlainlyNewer(track, snapshot.commit, timeBefore);
  return !isNewer && sources.isBehind(snapshot, { sha: before.revision, time: timeBefore });
}

async function compareWithStatus(
  sources: Sources,
  track: Track,
  snapshots: Snapshot[],
): Promise<string | undefined> {
  const found = snapshots.flatMap((snapshot) => {
    const now = resolvedReference({ ...snapshot.remote, reference: snapshot.reference }, snapshot.commit);
    return now ? { snapshot, now } : [];
  });
  const [refusal] = found.flatMap(({ now }) => whyRangeStays(track, now) ?? []);
  if (refusal) throw new RangeWentBack(refusal);

  for (const { snapshot, now } of found) {
    const before = resolvedBefore(track, now);
    // A higher version is a step forward, whatever commit it names.
    if (!before || now.kind === 'Chart' || before.revision === now.revision || before.version !== now.version)
      continue;
    if (await hasGoneBack(sources, track, before, snapshot))
      return `${now.version ?? now.reference} of ${now.name} went back from ${shortSha(before.revision)} to ${shortSha(now.revision)}`;
  }
  return undefined;
}

/** Says which branch or tag has gone back, if any. It rejects with RangeWentBack where a range has. */
export async function checkDirection(
  sources: Sources,
  track: Track,
  snapshots: Snapshot[],
): Promise<string | undefined> {
  const reason = await compareWithStatus(sources, track, snapshots);
  const furthest = track.unrecorded?.last ?? track.seen;
  const seen = furthest && resolvedReference(followedBy(track), furthest);
  if (!seen) return reason;
  // A step back may end between the commit in the status and the one that it has yet to record.
  const status = { ...track.status, resolved: { spec: '', references: [seen] } };
  return (await compareWithStatus(sources, { ...track, status }, snapshots)) ?? reason;
}
