// Keeps `status.history` and `status.latestChange`.
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { HistoryEntry, LatestChange } from '../../../../api/v1alpha1/revisions.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import { hasOnlyCommit } from '../migration.ts';
import { isSameChange } from './fingerprint.ts';

const LENGTH = 10;

export interface Recipe {
  id: string;
  /** Unset where the status has it already. */
  data?: string;
}

/** One commit with all else that it was rendered from. */
export interface Change {
  commit: Commit;
  recipe: Recipe;
  fingerprint: string;
}

export function describeCommit({ sha, subject, author }: Commit) {
  return {
    revision: sha,
    subject: truncate(printable(subject), 100),
    author: truncate(printable(author), 60),
  };
}

/** One whose health an earlier release did not check is still a revision to return to. */
export const isGood = (entry: HistoryEntry | undefined) =>
  entry?.outcome === 'Healthy' || entry?.outcome === 'Applied';

export const lastGoodIn = (history: HistoryEntry[] = []) => history.find(isGood);

/** The newest that was applied in full and not taken back, however its health has fared. */
export const lastSyncedIn = (history: HistoryEntry[] = []) =>
  history.find((entry) => isGood(entry) || (entry.isSynced && entry.outcome !== 'RolledBack'));

/** How many entries at the start are this change. Commits elsewhere make several of one. */
export function runLength(history: HistoryEntry[], fingerprint: string | undefined): number {
  const end = history.findIndex((entry) => !isSameChange(entry.fingerprint, fingerprint));
  return end < 0 ? history.length : end;
}

/** The entries at the start that are this change, with the one by which it began last. */
export const runOf = (history: HistoryEntry[] = [], fingerprint: string | undefined) =>
  history.slice(0, runLength(history, fingerprint));

function trimmed(history: HistoryEntry[]): HistoryEntry[] {
  if (history.length <= LENGTH) return history;
  const kept = [history[0], lastGoodIn(history), lastSyncedIn(history)];
  const spare = history.filter((entry) => !kept.includes(entry));
  const changedNothing = (entry: HistoryEntry) =>
    !entry.note && isSameChange(entry.fingerprint, history[history.indexOf(entry) + 1]?.fingerprint);
  const dropped = spare.findLast(changedNothing) ?? spare.at(-1);
  return history.filter((entry) => entry !== dropped);
}

export type Attempt = Omit<HistoryEntry, 'appliedAt'> & {
  isRollback: boolean;
  /** The revisions that last changed a workload whose pods are failing, and how long a change answers for that. */
  failingPods?: { revisions: string[]; withinMs: number };
};

/** A container with no readiness probe is ready until it crashes, so a change may have looked healthy for a moment. */
function wasNeverHealthy(run: HistoryEntry[], failingPods: Attempt['failingPods'], now: Date): boolean {
  const ageMs = now.getTime() - Date.parse(run.at(-1)?.appliedAt ?? '');
  return run.some(
    ({ revision }) => failingPods?.revisions.includes(revision) && ageMs < failingPods.withinMs,
  );
}

export function historyWith(
  known: HistoryEntry[],
  { isRollback, failingPods, ...attempt }: Attempt,
  now: Date,
): HistoryEntry[] {
  const run = runOf(known, attempt.fingerprint);
  const disproved = wasNeverHealthy(run, failingPods, now)
    ? run.filter(({ outcome }) => outcome === 'Healthy')
    : [];
  const history = known.map((entry): HistoryEntry =>
    disproved.includes(entry) ? { ...entry, outcome: 'Progressing', isSynced: true } : entry,
  );
  const [top] = history;

  const isTop =
    top?.revision === attempt.revision &&
    (hasOnlyCommit(top) ||
      (top.recipe === attempt.recipe && isSameChange(top.fingerprint, attempt.fingerprint)));
  const isNew = !isSameChange(top?.fingerprint, attempt.fingerprint);
  const { outcome, message } = isTop && isGood(top) && attempt.outcome !== 'Healthy' ? top : attempt;
  const wasSynced = attempt.isSynced || (!isNew && top?.isSynced);
  const isOpen = outcome === 'Progressing' || outcome === 'Failed';
  const isSynced = (isOpen && wasSynced) || undefined;
  const wasFailing = (isOpen && (isNew ? attempt : top)?.wasFailing) || undefined;
  const entry = isTop
    ? { ...top, ...attempt, outcome, message, isSynced, wasFailing, note: top.note }
    : { ...attempt, isSynced, wasFailing, appliedAt: timestamp(now), note: isNew ? attempt.note : undefined };

  const length = runLength(history, top?.fingerprint);
  const older = history.map((old, index): HistoryEntry => {
    if (index >= length || old.outcome === 'RolledBack') return old;
    if (!isNew) return isGood(old) ? old : { ...old, outcome, message, isSynced };
    if (isRollback) return { ...old, outcome: 'RolledBack' };
    return old.outcome === 'Progressing' ? { ...old, outcome: 'Superseded' } : old;
  });
  return trimmed([entry, ...older.slice(isTop ? 1 : 0)]);
}

export const withPruneApprover = (history: HistoryEntry[] | undefined, pruneApprovedBy: string | undefined) =>
  history?.map((entry, index) => (index === 0 && pruneApprovedBy ? { ...entry, pruneApprovedBy } : entry));

export function latestChangeWith(
  known: LatestChange | undefined,
  { commit, fingerprint }: Change,
  state: LatestChange['state'],
): LatestChange {
  if (!known || !isSameChange(known.fingerprint, fingerprint))
    return { ...describeCommit(commit), fingerprint, state };
  return { ...known, fingerprint, state: known.state === 'Healthy' ? known.state : state };
}

/** A change stays Healthy, unless the history has taken that back. */
export function asHistoryHasIt(change: LatestChange | undefined, history: HistoryEntry[] | undefined) {
  const run = change?.state === 'Healthy' ? runOf(history, change.fingerprint) : [];
  const state = run.some(isGood) ? undefined : run[0]?.outcome;
  return change && (state === 'Progressing' || state === 'Failed') ? { ...change, state } : change;
}
