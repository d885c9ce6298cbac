// When a track returns to an earlier revision, and for how long.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { HistoryEntry, RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import { digest } from '../../../../internal/text.ts';
import { deleteRequestOf } from '../../model/hooks.ts';
import { mayBeLongUnhealthy } from '../../model/migration.ts';
import type { Track } from '../../model/model.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';
import { type Change, lastGoodIn, lastSyncedIn, runLength } from '../../model/revisions/history.ts';

/** The rollback in the status, unless a person has ended it. */
export function activeRollback({ meta, spec, status: { rollback } }: Track): RollbackStatus | undefined {
  const isEnded = meta.annotations?.[TrackAnnotation.endRollback] === rollback?.id;
  return spec.rollback === 'OnFailure' && !isEnded ? rollback : undefined;
}

export const seenAs = ({ commit, recipe, fingerprint }: Change) => ({
  fingerprint,
  lastSeen: { revision: commit.sha, recipe: recipe.id },
});

/** Whether the status shows a failure, and no return from it. */
export function mayRollBack(track: Track): boolean {
  const { history = [], rollback, pinnedTo } = track.status;
  const hasReturned = (rollback ?? pinnedTo) !== undefined;
  const hasFailed = history[0]?.outcome === 'Failed';
  return track.spec.rollback === 'OnFailure' && hasFailed && !hasReturned && !deleteRequestOf(track);
}

/** Only `spec.wait` asks a change to mend all. Otherwise one broken resource would have every later commit taken back. */
function revisionToReturnTo(track: Track): HistoryEntry | undefined {
  const { history = [] } = track.status;
  const [top] = history;
  const good = lastGoodIn(history);
  if (track.spec.wait) return good;
  if (!top?.isSynced) return lastSyncedIn(history);
  const before = history.slice(runLength(history, top.fingerprint), good && history.indexOf(good));
  const wasFailing =
    top.wasFailing ?? before.some(({ outcome, isSynced }) => isSynced && outcome === 'Failed');
  return wasFailing || mayBeLongUnhealthy(track) ? undefined : good;
}

/** The rollback that the status calls for. */
export function rollbackFor(track: Track, change: Change): RollbackStatus | undefined {
  const { meta, status } = track;
  const { commit, fingerprint } = change;
  const [top] = status.history ?? [];
  const healthy = revisionToReturnTo(track);
  if (!mayRollBack(track) || !top || !healthy) return undefined;
  // What worked and has broken since is no fault of a commit.
  if (!isSameChange(top.fingerprint, fingerprint) || isSameChange(healthy.fingerprint, fingerprint))
    return undefined;
  const { latestChange } = status;
  return {
    id: digest([meta.uid, fingerprint, meta.annotations?.[TrackAnnotation.endRollback]].join()).slice(0, 16),
    failed: {
      revision: isSameChange(latestChange?.fingerprint, fingerprint)
        ? (latestChange?.revision ?? commit.sha)
        : commit.sha,
      ...seenAs(change),
    },
    reason: top.message ?? '',
    to: { revision: healthy.revision, recipe: healthy.recipe },
  };
}
