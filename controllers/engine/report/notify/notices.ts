// What is news in a status write. It follows from the two statuses, so it is news once, whichever process writes it.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { NotifyEvent } from '../../../../api/v1alpha1/receivers.ts';
import type { LatestChange } from '../../../../api/v1alpha1/revisions.ts';
import { displayUrl, repositoryKey } from '../../../../internal/sources/git/url.ts';
import { count, firstFew, shortSha } from '../../../../internal/text.ts';
import { failingHealthOf } from '../../model/health.ts';
import { hasUnlistedFailure, mayBeLongUnhealthy } from '../../model/migration.ts';
import { staysBehind, type Track } from '../../model/model.ts';
import { describePromotable, idOfPromotable } from '../../model/promotion/promotable.ts';
import { byUser, changerOf, forcerIn, requestOf } from '../../model/requests.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';
import { originOfTrack } from '../../model/spec/origin.ts';
import { isEarly } from '../../plan/prune/brake.ts';
import { isHeldBack, stalledStage } from '../status/unresolved.ts';

export type NoticeCommit = Pick<LatestChange, 'revision'> & Partial<Pick<LatestChange, 'subject' | 'author'>>;

export interface Notice {
  event: NotifyEvent;
  track: Track;
  /** One of Ready's reasons. */
  reason: string;
  cause: string;
  commit: NoticeCommit | undefined;
  /** Who acted, if the request names them. */
  user?: string | undefined;
  /** Notices of one event with the same value here have one cause. */
  sharedCause: string;
  /** Set where the cause may be a server that other tracks have yet to poll. */
  server?: string | undefined;
  /** The other tracks whose trouble is the whole cause, each with the event that tells of it. */
  behind?: Pick<Notice, 'track' | 'event'>[];
}

type Rule = (before: Track, track: Track) => Omit<Notice, 'track'> | undefined;

const readyMessage = ({ status }: Track) => conditionOf(status, 'Ready')?.message ?? '';
const serverOf = (track: Track) => repositoryKey(originOfTrack(track).url).split('/')[0];

function commitAt({ status }: Track, revision: string): NoticeCommit {
  const known = [status.latestChange, ...(status.history ?? [])];
  return known.find((commit) => commit?.revision === revision) ?? { revision };
}

const failureId = ({ status }: Track, stage: string | undefined) =>
  status.unresolvedFailures?.find((one) => one.stage === stage)?.id;

const failure: Rule = (before, track) => {
  const { status } = track;
  const stage = stalledStage(status);
  const wasStalled = hasUnlistedFailure(before) && stalledStage(before.status) === stage;
  if (!stage || wasStalled || failureId(before, stage) === failureId(track, stage)) return undefined;

  const { latestChange, revision } = status;
  const notice = {
    event: 'Failure',
    reason: conditionOf(status, 'Stalled')?.reason ?? '',
    cause: readyMessage(track),
    commit: isHeldBack(status) && revision ? commitAt(track, revision) : latestChange,
  } as const;
  if (stage !== 'Fetch')
    return {
      ...notice,
      sharedCause: latestChange?.state === 'Failed' ? latestChange.revision : notice.cause,
    };
  const fault = conditionOf(status, 'FilesFetched')?.message?.replace(
    displayUrl(originOfTrack(track).url),
    '',
  );
  // A track that has never fetched is more likely to have a wrong URL than to meet an outage.
  const server = revision === undefined ? undefined : serverOf(track);
  return { ...notice, sharedCause: [server, fault].join(), server };
};

/** Health that fails while the track is not Stalled by it. */
const unhealthy: Rule = (before, track) => {
  const { status } = track;
  const { reason, message = '' } = failingHealthOf(status) ?? {};
  const isKnown = failureId(before, 'Health') === failureId(track, 'Health');
  if (!reason || isKnown || stalledStage(status) === 'Health') return undefined;
  const { latestChange, revision } = status;
  const commit =
    (isHeldBack(status) || staysBehind(track)) && revision ? commitAt(track, revision) : latestChange;
  const ownCause = latestChange && latestChange.state !== 'Healthy' ? latestChange.revision : message;
  // An upgrade finds all of those at once.
  const sharedCause = mayBeLongUnhealthy(track) ? 'upgrade' : ownCause;
  return { event: 'Failure', reason, cause: message, commit, sharedCause };
};

const HOLD_REASONS = {
  Approval: 'AwaitingApproval',
  Window: 'OutsideWindow',
  Validation: 'ValidationFailed',
};

const heldSync: Rule = ({ status: { pendingSync: before } }, track) => {
  const pending = track.status.pendingSync;
  if (!pending || (before?.id === pending.id && before.waitsFor === pending.waitsFor)) return undefined;
  const { waitsFor, summary, changes, opensAt, revision } = pending;
  const reason = HOLD_REASONS[waitsFor];
  const cause = {
    Approval: `${summary}: ${firstFew(changes)}`,
    Window: `${summary}. ${opensAt ? `The next window opens at ${opensAt}` : 'No window is going to open'}`,
    Validation: readyMessage(track),
  }[waitsFor];
  return { event: 'Hold', reason, cause, commit: pending, sharedCause: reason + revision };
};

/** A prune that only waits for the rest of its commit needs nobody. */
export function heldPruneOf({ status }: Track) {
  const { pendingPrune: pending } = status;
  const isHeld = !isEarly(pending?.id) || conditionOf(status, 'Ready')?.reason === 'PruneHeld';
  return isHeld ? pending : undefined;
}

const heldPrune: Rule = (before, track) => {
  const [old, held] = [before, track].map(heldPruneOf);
  // The id also changes when the rest of the commit begins to work.
  if (!held || (old?.count === held.count && old.objects.join() === held.objects.join())) return undefined;
  const commit = track.status.latestChange;
  const cause = `Holding the deletion of ${count(held.count, 'object')} (${firstFew(held.objects)}), because ${held.reason}`;
  return {
    event: 'Hold',
    reason: 'PruneHeld',
    cause,
    commit,
    sharedCause: `PruneHeld${commit?.revision ?? ''}`,
  };
};

const approvedSync: Rule = (before, track) => {
  const { acceptedSync: accepted } = track.status;
  if (!accepted?.note || accepted.id === before.status.acceptedSync?.id) return undefined;
  const { value, user } = requestOf(track, 'approveSync');
  const isApproved = value === accepted.id;
  const cause = `${shortSha(accepted.revision)} was ${accepted.note}`;
  return {
    event: 'Approval',
    reason: isApproved ? 'SyncApproved' : 'WindowOverridden',
    cause,
    commit: commitAt(track, accepted.revision),
    user: isApproved ? user : forcerIn(track, track.meta.annotations?.[TrackAnnotation.reconcileRequestedAt]),
    sharedCause: cause,
  };
};

/** A commit that changes nothing for the track is no news. */
const promoted: Rule = ({ status: before }, track) => {
  const { follow, latestChange } = track.status;
  const [old, current] = [before.follow?.current, follow?.current];
  if (!current?.basis || (old && idOfPromotable(old) === idOfPromotable(current))) return undefined;
  const isKnown = isSameChange(before.latestChange?.fingerprint, latestChange?.fingerprint);
  if (isKnown && before.latestChange?.state !== 'Pending' && !before.pendingSync) return undefined;
  const cause = `Took ${describePromotable(current, old)}: ${current.basis}`;
  const commit = commitAt(track, current.revision);
  return { event: 'Promotion', reason: 'Promoted', cause, commit, sharedCause: cause };
};

const approvedPrune: Rule = ({ status: { pendingPrune: held } }, track) => {
  if (!held || !track.status.approvedPrune) return undefined;
  const { user } = requestOf(track, 'approvePrune');
  const cause = `The deletion of ${count(held.count, 'object')} (${firstFew(held.objects)}) was ${byUser('approved', user)}`;
  const commit = track.status.latestChange;
  return { event: 'Approval', reason: 'PruneApproved', cause, commit, user, sharedCause: cause };
};

const rolledBack: Rule = (before, track) => {
  const { rollback } = track.status;
  if (!rollback || rollback.id === before.status.rollback?.id) return undefined;
  const { failed } = rollback;
  return {
    event: 'Rollback',
    reason: 'RolledBack',
    cause: readyMessage(track),
    commit: commitAt(track, failed.revision),
    sharedCause: failed.revision,
  };
};

const pinned: Rule = (before, track) => {
  const { pinnedTo } = track.status;
  if (!pinnedTo || pinnedTo === before.status.pinnedTo) return undefined;
  const { user } = requestOf(track, 'pin');
  const [revision = ''] = pinnedTo.split(' ');
  return {
    event: 'Rollback',
    reason: 'Pinned',
    cause: readyMessage(track),
    commit: commitAt(track, revision),
    user,
    sharedCause: `Pinned${revision}${user ?? ''}`,
  };
};

const isSuspended = ({ status }: Track) => conditionOf(status, 'Ready')?.reason === 'Suspended';

/** A suspension that names nobody may come from Git or a script, and is no news. */
const suspension: Rule = (before, track) => {
  const [was, is] = [before, track].map(isSuspended);
  const user = changerOf(track);
  if (was === is || !user) return undefined;
  const [event, reason] = is ? (['Hold', 'Suspended'] as const) : (['Approval', 'Resumed'] as const);
  const cause = is ? readyMessage(track) : byUser(reason, user);
  return { event, reason, cause, commit: undefined, user, sharedCause: cause };
};

/** A change that waited and has passed no gate, since that was taken away. */
const removedGate: Rule = (before, track) => {
  const { pendingSync: held, acceptedSync, observedGeneration = 0 } = before.status;
  const { meta, spec, status } = track;
  if (!held || staysBehind(track) || observedGeneration === meta.generation) return undefined;
  const hasPassed = status.acceptedSync?.note !== undefined && status.acceptedSync.id !== acceptedSync?.id;
  const isStillThere = {
    Approval: spec.approval === 'Manual',
    Validation: spec.validation === 'All',
    // One may have opened during a suspension.
    Window: isSuspended(before) && Boolean(spec.windows?.length),
  }[held.waitsFor];
  if (hasPassed || isStillThere) return undefined;
  const isOneChange = observedGeneration + 1 === meta.generation && !isSuspended(before);
  const user = isOneChange ? changerOf(track) : undefined;
  const cause = `${shortSha(held.revision)} (${held.summary}) no longer waits, after a change of the track's spec`;
  return { event: 'Approval', reason: 'GateRemoved', cause, commit: held, user, sharedCause: cause };
};

const recovery: Rule = ({ status: { unresolvedFailures: failures } }, track) => {
  if (!failures || track.status.unresolvedFailures) return undefined;
  const server = failures.every(({ stage }) => stage === 'Fetch') ? serverOf(track) : undefined;
  const commit = track.status.latestChange;
  return {
    event: 'Recovery',
    reason: 'Synced',
    cause: readyMessage(track),
    commit,
    sharedCause: server ?? '',
    server,
  };
};

/** The track's latest change, if the write tells something new of it. After an upgrade, an old commit appears there. */
export function changeIn(before: Track, { status }: Track): LatestChange | undefined {
  const [old, change] = [before.status.latestChange, status.latestChange];
  if (!change) return undefined;
  const isSame = old
    ? old.revision === change.revision && old.state === change.state
    : before.status.revision === change.revision;
  return isSame ? undefined : change;
}

const success: Rule = (before, track) => {
  const commit = changeIn(before, track);
  if (commit?.state !== 'Healthy') return undefined;
  return {
    event: 'Success',
    reason: 'Synced',
    cause: readyMessage(track),
    commit,
    sharedCause: commit.revision,
  };
};

export function noticesOf(before: Track, track: Track): Notice[] {
  const rules = [
    failure,
    unhealthy,
    heldSync,
    heldPrune,
    approvedSync,
    promoted,
    approvedPrune,
    removedGate,
    suspension,
    rolledBack,
    pinned,
    recovery,
    success,
  ];
  return rules.flatMap((rule) => {
    const notice = rule(before, track);
    return notice ? { ...notice, track } : [];
  });
}
