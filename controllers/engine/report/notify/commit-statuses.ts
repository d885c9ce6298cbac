// What the Git host shows beside the commits that changed a track.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { LatestChange } from '../../../../api/v1alpha1/revisions.ts';
import type { CommitStatus } from '../../../../internal/notify/types.ts';
import { refNameOf } from '../../../../internal/sources/git/references.ts';
import { count, digest, shortSha } from '../../../../internal/text.ts';
import { failingHealthOf } from '../../model/health.ts';
import { isReady, type Track } from '../../model/model.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';
import { followedBy } from '../../model/spec/origin.ts';
import { waitsForDependency } from '../../plan/dependencies.ts';
import { changeIn, heldPruneOf } from './notices.ts';

const LONGEST_CONTEXT = 255;

type Progress = Pick<CommitStatus, 'state' | 'description'>;

function waitOf(track: Track): string {
  const { pendingSync, pinnedTo } = track.status;
  if (pinnedTo) return 'Waiting: the track is pinned to an earlier revision';
  if (pendingSync?.waitsFor === 'Approval') return 'Waiting for approval';
  if (pendingSync?.waitsFor === 'Window') return 'Waiting for a window';
  return waitsForDependency(track) ? 'Waiting for a dependency' : 'Waiting';
}

function progressOf(track: Track, { state, revision }: LatestChange): Progress {
  const { rollback, objectsIgnored } = track.status;
  const deployed = objectsIgnored ? `Deployed, with ${count(objectsIgnored, 'object')} ignored` : 'Deployed';
  if (state === 'Pending') return { state: 'waiting', description: waitOf(track) };
  if (state === 'Progressing') return { state: 'running', description: 'Deploying' };
  if (state === 'Healthy')
    return {
      state: 'success',
      description: heldPruneOf(track) ? `${deployed}, but a deletion waits for approval` : deployed,
    };
  const description =
    rollback?.failed.revision === revision
      ? `Rolled back: ${rollback.reason}`
      : ((isReady(track) ? failingHealthOf(track.status) : conditionOf(track.status, 'Ready'))?.message ??
        'Failed');
  return { state: 'failure', description };
}

/**
 * Whether the repository that the spec names now has been read. Otherwise a tenant could point a track at any
 * repository, and have the default's token write there.
 */
function hasReadRepository({ meta, status }: Track): boolean {
  // The start of a deletion counts as a generation too.
  const generation = meta.generation - (meta.deletionTimestamp ? 1 : 0);
  const isRead =
    conditionOf(status, 'FilesFetched')?.status === 'True' ||
    (conditionOf(status, 'FilesParsed')?.status ?? 'Unknown') !== 'Unknown';
  return isRead && status.observedGeneration === generation;
}

/** No track's context can be another's: a ClusterGitTrack's has one part less. */
function contextOf({ key }: Track, cluster: string | undefined): string {
  const context = `gittrack${cluster ? `@${cluster}` : ''}/${key}`;
  return context.length <= LONGEST_CONTEXT
    ? context
    : `${context.slice(0, LONGEST_CONTEXT - 17)}~${digest(context).slice(0, 16)}`;
}

function statusOn(track: Track, sha: string, progress: Progress, cluster: string | undefined) {
  const { type, url: repository, reference } = followedBy(track);
  if (type !== undefined || !/^[\da-f]{40}$/.test(sha) || !hasReadRepository(track)) return undefined;
  return { repository, sha, ref: refNameOf(reference), context: contextOf(track, cluster), ...progress };
}

/** The status to post for the track's latest change, if the write has changed it. */
export function commitStatusOf(
  before: Track,
  track: Track,
  cluster: string | undefined,
): CommitStatus | undefined {
  const [old, change] = [before.status.latestChange, track.status.latestChange];
  if (!change) return undefined;
  const progress = progressOf(track, change);
  // A failure's message moves on while it lasts, and an outage hides what a change waits for.
  const detailOf = (one: Track) => {
    const { pendingSync, pinnedTo, rollback } = one.status;
    return [pendingSync?.waitsFor, pinnedTo, rollback?.id, heldPruneOf(one)?.count].join();
  };
  const hasNewDetail =
    old !== undefined &&
    detailOf(before) !== detailOf(track) &&
    progressOf(before, old).description !== progress.description;
  return changeIn(before, track) || hasNewDetail
    ? statusOn(track, change.revision, progress, cluster)
    : undefined;
}

/** An edit of the spec, or a restart, may give a failed change more time. Its failure stands until it works. */
export function isRetry(old: LatestChange | undefined, change: LatestChange | undefined): boolean {
  return (
    old?.state === 'Failed' &&
    change?.state === 'Progressing' &&
    isSameChange(old.fingerprint, change.fingerprint)
  );
}

export const isUnfinished = (change: LatestChange | undefined): change is LatestChange =>
  change?.state === 'Pending' || change?.state === 'Progressing';

/**
 * The last word on a change that will never be finished.
 * @param successor The commit that has overtaken it. Without one, the track was deleted.
 */
export function abandonedStatusOf(
  track: Track,
  { revision }: LatestChange,
  successor: string | undefined,
  cluster: string | undefined,
): CommitStatus | undefined {
  const description = successor ? `Superseded by ${shortSha(successor)}` : 'The track was deleted';
  return statusOn(track, revision, { state: 'abandoned', description }, cluster);
}
