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

export const lastHealthyIn = (history: HistoryEntry[] = []) =>
  history.find(({ outcome }) => outcome === 'Healthy');

/** How many entries at the start are this change. Commits elsewhere make several of one. */
export function runLength(history: HistoryEntry[], fingerprint: string | undefined): number {
  const end = history.findIndex((entry) => !isSameChange(entry.fingerprint, fingerprint));
  return end < 0 ? history.length : end;
}

function trimmed(history: HistoryEntry[]): HistoryEntry[] {
  if (history.length <= LENGTH) return history;
  const spare = history.filter((entry, index) => index > 0 && entry !== lastHealthyIn(history));
  const changedNothing = (entry: HistoryEntry) =>
    !entry.note && isSameChange(entry.fingerprint, history[history.indexOf(entry) + 1]?.fingerprint);
  const dropped = spare.findLast(changedNothing) ?? spare.at(-1);
  return history.filter((entry) => entry !== dropped);
}

export type Attempt = Omit<HistoryEntry, 'appliedAt'> & { isRollback: boolean };

export function historyWith(
  history: HistoryEntry[],
  { isRollback, ...attempt }: Attempt,
  now: Date,
): HistoryEntry[] {
  const [top] = history;

  const isTop =
    top?.revision === attempt.revision &&
    (hasOnlyCommit(top) ||
      (top.recipe === attempt.recipe && isSameChange(top.fingerprint, attempt.fingerprint)));
  const isNew = !isSameChange(top?.fingerprint, attempt.fingerprint);
  const { outcome, message } = isTop && top.outcome === 'Healthy' ? top : attempt;
  const entry = isTop
    ? { ...top, ...attempt, outcome, message, note: top.note }
    : { ...attempt, appliedAt: timestamp(now), note: isNew ? attempt.note : undefined };

  const length = runLength(history, top?.fingerprint);
  const older = history.map((old, index): HistoryEntry => {
    if (index >= length || old.outcome === 'RolledBack') return old;
    if (!isNew) return old.outcome === 'Healthy' ? old : { ...old, outcome, message };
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
