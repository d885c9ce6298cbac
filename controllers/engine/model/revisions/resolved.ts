// Keeps `status.resolved`: where each branch, tag and range led when the track last began to apply it.
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { Resolved, ResolvedReference } from '../../../../api/v1alpha1/resolved.ts';
import { displayUrl } from '../../../../internal/sources/git/url.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import { isHigher } from '../../../../internal/versions.ts';
import { appliedReferences } from '../migration.ts';
import type { Track } from '../model.ts';

interface Named {
  type?: string | undefined;
  url: string;
  reference: string;
}

const KINDS: Record<string, ResolvedReference['kind']> = { git: 'Git', chart: 'Chart', artifact: 'Artifact' };

/** Undefined for a file or a list of branches, whose revisions have no order. */
export function resolvedReference(
  { type = 'git', url, reference }: Named,
  { sha, tag, time }: Pick<Commit, 'sha' | 'tag'> & Partial<Commit>,
): ResolvedReference | undefined {
  const kind = KINDS[type];
  return (
    kind && {
      kind,
      name: truncate(displayUrl(url), 300),
      reference: truncate(printable(reference), 200),
      revision: sha,
      // A registry's tag has `_` for the `+` of a version.
      version: kind === 'Chart' ? sha.replace(/@.*/, '') : tag?.replaceAll('_', '+'),
      time: kind === 'Chart' || !time ? undefined : timestamp(new Date(Math.min(time, LAST_TIME))),
    }
  );
}

/** A commit may claim any year, and the API server takes four digits. */
const LAST_TIME = Date.UTC(9999, 0);

const referencesIn = (track: Track): ResolvedReference[] =>
  track.status.resolved?.references ??
  appliedReferences(track).flatMap((applied) => resolvedReference(applied, applied) ?? []);

const isSameReference = (a: ResolvedReference, b: ResolvedReference) =>
  a.kind === b.kind && a.name === b.name && a.reference === b.reference;

/** Undefined where a person has changed the reference or the URL since, and so may go anywhere. */
export const resolvedBefore = (track: Track, now: ResolvedReference) =>
  referencesIn(track).find((before) => isSameReference(before, now));

/** @param isWhole Whether all files could be read. One that could not may still name an input. */
export function resolvedWith(track: Track, { spec, references }: Resolved, isWhole: boolean): Resolved {
  const current = references.map((now) => {
    const before = resolvedBefore(track, now);
    if (before?.revision !== now.revision) return now;
    // An earlier revision is fetched without its tag, and an artifact with no time gets that of its download.
    return { ...now, version: now.version ?? before.version, time: before.time ?? now.time };
  });
  const unread = referencesIn(track).filter((one) => !references.some((now) => isSameReference(one, now)));
  return { spec, references: isWhole ? current : [...current, ...unread.slice(0, MOST_UNREAD)] };
}

const MOST_UNREAD = 50;

/** Set where the range now resolves to a lower version than the track has. */
export function whyRangeStays(track: Track, now: ResolvedReference): string | undefined {
  const { kind, name, reference, version: offered } = now;
  const had = resolvedBefore(track, now)?.version;
  if (had === undefined || offered === undefined || !isHigher(had, offered)) return undefined;
  const what = kind === 'Chart' ? `the chart ${reference.replace(/:.*/, '')}` : 'the tag';
  if (track.promotion)
    return `The track stays at ${what} ${had}, because the promoted ${offered} is lower, and a range never goes back by itself. Change the range so that it leaves ${had} out`;
  return `The track stays at ${what} ${had}, which ${name} no longer offers in the range: the highest is now ${offered}, and a range never goes back by itself. Publish ${had} again or a higher version, or change the range so that it leaves ${had} out`;
}
