// Keeps `status.evidence`. The upstream itself confirms the end of each soak, so none ends by a follower's clock:
// not while a controller is down, and not in a status that a hub has mirrored.
import type { EvidenceEntry, Promotable } from '../../../../api/v1alpha1/promotion.ts';
import { idOfPromotable } from './promotable.ts';

export const MOST_ENTRIES = 40;
const MOST_FINISHED = 10;
const MOST_BYTES = 64 * 1024;

/** What a pass has seen of the revision that a track runs. */
export interface Observation {
  revision: Promotable;
  /** Equal for two revisions that declare the same. */
  objects: string;
  /** `Unchecked` says nothing either way, as just after a restart. */
  health: 'Healthy' | 'Progressing' | 'Failed' | 'Unchecked';
  /** A rollback or a pin has put it in force. */
  isReturn: boolean;
  /** Its source has gone back to it. As with a return, its tests have not run again. */
  isAncestor: boolean;
}

/** Undefined unless it has been healthy. */
export const heldMs = ({ healthySince, healthyUntil = healthySince }: EvidenceEntry) =>
  healthySince && healthyUntil ? Date.parse(healthyUntil) - Date.parse(healthySince) : undefined;

export const hasSoaked = (entry: EvidenceEntry, soakMs: number) => (heldMs(entry) ?? -1) >= soakMs;

export const runningIn = (entries: EvidenceEntry[]) => entries.find(({ state }) => state !== 'RolledBack');

/** Whether its time still grows. */
export const isSoaking = ({ state, healthySince }: EvidenceEntry) =>
  healthySince !== undefined && state !== 'Ended';

const disproved = (entry: EvidenceEntry, state: 'Failed' | 'RolledBack'): EvidenceEntry => ({
  ...entry,
  state,
  healthySince: undefined,
  healthyUntil: undefined,
});

/** For when nothing is checked any more, as in a suspension. Each keeps the time that is confirmed. */
export const withSoaksEnded = (entries: EvidenceEntry[]) =>
  entries.map((entry): EvidenceEntry => (isSoaking(entry) ? { ...entry, state: 'Ended' } : entry));

/** If it could soak anew, a fault that comes and goes would pass sooner or later. */
function failed(entry: EvidenceEntry, soaks: number[]): EvidenceEntry {
  const ms = heldMs(entry) ?? Infinity;
  const isCutShort = ms < Math.min(soaks.at(-1) ?? 0, entry.degradedAfterMs ?? Infinity);
  return disproved(isCutShort ? { ...entry, degradedAfterMs: ms } : entry, 'Failed');
}

/** It counts against all that declare the same as the revision that runs, and ends the soaks of those before. */
export function withFailure(
  entries: EvidenceEntry[],
  soaks: number[],
  objects = runningIn(entries)?.objects,
): EvidenceEntry[] {
  const running = runningIn(entries);
  const isAtFault = (entry: EvidenceEntry) =>
    entry === running || (entry.state !== 'RolledBack' && objects !== undefined && entry.objects === objects);
  return withSoaksEnded(entries.map((entry) => (isAtFault(entry) ? failed(entry, soaks) : entry)));
}

/** A commit that brings back the objects of an earlier one, as a revert does, rolls back those between the two. */
function withoutReverted(entries: EvidenceEntry[], objects: string): EvidenceEntry[] {
  const start = entries.findIndex(({ state }) => state !== 'RolledBack');
  const end = entries.findIndex(
    (entry, index) => index > start && entry.objects === objects && entry.state !== 'RolledBack',
  );
  return entries.map((entry, index) =>
    index > start && index < end && entry.healthySince ? disproved(entry, 'RolledBack') : entry,
  );
}

/** Makes the observed revision the one that runs. */
function withArrival(
  entries: EvidenceEntry[],
  { revision, isReturn, isAncestor }: Observation,
): EvidenceEntry[] {
  const id = idOfPromotable(revision);
  const [known, running] = [entries.find((entry) => idOfPromotable(entry) === id), runningIn(entries)];
  if (known && known === running) return entries;
  const fresh: EvidenceEntry = { ...revision, state: 'Progressing' };
  const hasBeenHealthy = known?.healthySince !== undefined;
  if (isReturn) {
    // It keeps its place, so that no follower which is further on goes back.
    const place = known ? entries.indexOf(known) : entries.length;
    const undone = entries.slice(0, place).map((entry) => disproved(entry, 'RolledBack'));
    return withSoaksEnded([...undone, hasBeenHealthy ? known : fresh, ...entries.slice(place + 1)]);
  }
  const older = entries.flatMap((entry): EvidenceEntry | [] => {
    if (entry === known) return [];
    if (entry.state === 'Healthy') return { ...entry, state: 'Replaced' };
    return entry.state === 'Progressing' ? { ...entry, state: 'Ended' } : entry;
  });
  return [isAncestor && hasBeenHealthy ? { ...known, ...revision, state: 'Ended' } : fresh, ...older];
}

function withHealth(
  entries: EvidenceEntry[],
  seen: Observation,
  soaks: number[],
  now: number,
): EvidenceEntry[] {
  const running = runningIn(entries);
  if (!running || ((seen.isReturn || seen.isAncestor) && !running.healthySince)) return entries;
  const time = new Date(now).toISOString();
  const { objects } = seen;
  // A commit that changes nothing for this track has soaked for as long as the one before it.
  const before = entries.slice(entries.indexOf(running) + 1).find((entry) => entry.objects !== undefined);
  const inherited =
    running.objects === undefined &&
    before?.objects === objects &&
    before.state === 'Replaced' &&
    before.degradedAfterMs === undefined;
  const goesOn = isSoaking(running) || hasSoaked(running, soaks.at(-1) ?? 0);
  const healthySince = (goesOn ? running.healthySince : inherited ? before.healthySince : undefined) ?? time;
  const isNews = running.state !== 'Healthy' || running.objects !== objects;
  if (!isNews && nextSoakEnd(entries, soaks) > now) return entries;
  return entries.map((entry): EvidenceEntry => {
    const degradedAfterMs = entry.objects === objects ? entry.degradedAfterMs : undefined;
    if (entry === running)
      return { ...entry, state: 'Healthy', objects, healthySince, healthyUntil: time, degradedAfterMs };
    return entry.state === 'Replaced' ? { ...entry, healthyUntil: time } : entry;
  });
}

/** When there is something to confirm, if all stays healthy. Infinity where there is nothing. */
export function nextSoakEnd(entries: EvidenceEntry[], soaks: number[]): number {
  const ends = entries
    .filter(isSoaking)
    .flatMap((entry) =>
      soaks.flatMap((ms) => (hasSoaked(entry, ms) ? [] : Date.parse(entry.healthySince ?? '') + ms)),
    );
  return Math.min(...ends);
}

/** The entry that is missed least. Among those that still soak, every upstream picks the same, so they keep some in common. */
function spareIn(entries: EvidenceEntry[], soaks: number[]): EvidenceEntry | undefined {
  const needed = soaks.flatMap((ms) => [
    entries.find((entry) => hasSoaked(entry, ms)),
    entries.findLast((entry) => isSoaking(entry) && !hasSoaked(entry, ms)),
  ]);
  const others = entries.slice(1).filter((entry) => entry !== runningIn(entries));
  const spare = others.filter((entry) => !needed.includes(entry));
  const finished = spare.filter((entry) => !isSoaking(entry) || hasSoaked(entry, soaks.at(-1) ?? 0));
  if (finished.length > MOST_FINISHED)
    return finished.findLast(({ healthySince }) => !healthySince) ?? finished.at(-1);
  if (entries.length <= MOST_ENTRIES && JSON.stringify(entries).length <= MOST_BYTES) return undefined;
  const rankOf = ({ revision }: EvidenceEntry) => idOfPromotable({ revision });
  const [lowest] = spare
    .filter((entry) => !finished.includes(entry))
    .sort((a, b) => (rankOf(a) < rankOf(b) ? -1 : 1));
  return lowest ?? finished.at(-1) ?? others.at(-1);
}

function trimmed(entries: EvidenceEntry[], soaks: number[]): EvidenceEntry[] {
  const spare = spareIn(entries, soaks);
  return spare ? trimmed(entries.toSpliced(entries.indexOf(spare), 1), soaks) : entries;
}

/** @param soaks Those of the followers, shortest first. */
export function evidenceWith(
  known: EvidenceEntry[],
  seen: Observation,
  soaks: number[],
  now: number,
): EvidenceEntry[] {
  const arrived = withArrival(known, seen);
  const kept = arrived === known ? known : trimmed(arrived, soaks);
  if (seen.health === 'Unchecked') return kept;
  const entries = withoutReverted(kept, seen.objects);
  switch (seen.health) {
    case 'Healthy':
      return withHealth(entries, seen, soaks, now);
    case 'Failed':
      return withFailure(entries, soaks, seen.objects);
    case 'Progressing':
      return entries.map((entry) => (entry.state === 'Healthy' ? { ...entry, state: 'Progressing' } : entry));
  }
}
