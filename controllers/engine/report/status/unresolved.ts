// Remembers what has failed since a track was Ready. Stalled cannot: it goes off at each retry, new commit and restart.
import { conditionOf, type TrackReason } from '../../../../api/v1alpha1/conditions.ts';
import type { TrackStatus, UnresolvedFailure } from '../../../../api/v1alpha1/track-status.ts';
import { digest } from '../../../../internal/text.ts';
import { failingHealthOf } from '../../model/health.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';

type Stage = UnresolvedFailure['stage'];

/** Any other reason is about applying. Null is for a hold or a rollback, which has a field of its own. */
const STAGES = new Map<string | undefined, Stage | null>([
  ['InvalidSpec', 'Spec'],
  ['DependencyCycle', 'Spec'],
  ['CannotFollow', 'Spec'],
  ['ErrorFetchingFiles', 'Fetch'],
  ['ErrorParsingFiles', 'Render'],
  ['HookFailed', 'Hooks'],
  ['HookTimeout', 'Hooks'],
  ['Unhealthy', 'Health'],
  ['HealthTimeout', 'Health'],
  ['ErrorDeletingChildren', 'Prune'],
  ['DeletionPending', 'Prune'],
  ['PruneBlocked', 'Prune'],
  ['PruneWaiting', 'Prune'],
  ['ClusterUnreachable', 'Cluster'],
  ['ClusterRefused', 'Cluster'],
  ['PruneHeld', null],
  ['AwaitingApproval', null],
  ['OutsideWindow', null],
  ['ValidationFailed', null],
  ['RolledBack', null],
  ['Pinned', null],
] satisfies [TrackReason, Stage | null][]);

export function stalledStage(status: Pick<TrackStatus, 'conditions'>): Stage | undefined {
  const stalled = conditionOf(status, 'Stalled');
  if (stalled?.status !== 'True') return undefined;
  const stage = STAGES.get(stalled.reason);
  return stage === null ? undefined : (stage ?? 'Apply');
}

/** Whether the latest change still waits, and so is not what has failed. */
export const isHeldBack = ({ pendingSync, latestChange }: TrackStatus) =>
  pendingSync !== undefined || latestChange?.state === 'Pending';

/** What makes a failure another one. Most messages do not: their lists grow and shrink while the failure lasts. */
function idOf(stage: Stage, status: TrackStatus): string {
  const { observedGeneration, latestChange, rollback, pinnedTo, unresolvedFailures } = status;
  const from = (...parts: unknown[]) => digest(JSON.stringify(parts)).slice(0, 10);
  if (stage === 'Spec') return from(observedGeneration);
  if (stage === 'Cluster') return from(conditionOf(status, 'Stalled')?.reason);
  if (stage === 'Fetch') return from(conditionOf(status, 'FilesFetched')?.lastTransitionTime);
  if (stage === 'Render') return from(conditionOf(status, 'FilesParsed')?.message);
  const known = unresolvedFailures?.find((failure) => failure.stage === stage)?.id;
  // It keeps the two halves of a fingerprint, either of which may change while the change stays the same.
  const id = (latestChange?.fingerprint ?? '')
    .split('/')
    .map((half) => from(half, rollback?.id, pinnedTo))
    .join('/');
  return known && (isSameChange(known, id) || isHeldBack(status)) ? known : id;
}

/** @param status The new status, which still has the old list. */
export function withUnresolvedFailures(status: TrackStatus): TrackStatus {
  const isRolledBack = (status.rollback ?? status.pinnedTo) !== undefined;
  const isUnhealthy = failingHealthOf(status) !== undefined;
  const awaitsHealth =
    conditionOf(status, 'Healthy')?.status === 'Unknown' &&
    status.unresolvedFailures?.some(({ stage }) => stage === 'Health');
  if (conditionOf(status, 'Ready')?.status === 'True' && !isRolledBack && !isUnhealthy && !awaitsHealth)
    return { ...status, unresolvedFailures: undefined };
  const stage = stalledStage(status);
  const ids = new Map(status.unresolvedFailures?.map(({ stage, id }) => [stage, id]));
  if (stage) ids.set(stage, idOf(stage, status));
  if (isUnhealthy) ids.set('Health', idOf('Health', status));
  if (isRolledBack) ids.set('Rollback', '');
  const unresolvedFailures = [...ids].map(([stage, id]) => ({ stage, id }));
  return ids.size > 0 ? { ...status, unresolvedFailures } : status;
}
