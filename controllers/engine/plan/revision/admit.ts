// Decides whether a change may begin, by spec.validation, spec.approval and spec.windows, in that order.
import { timestamp } from '../../../../api/v1alpha1/conditions.ts';
import type { AcceptedSync, PendingSync, RecordedRevision } from '../../../../api/v1alpha1/revisions.ts';
import { count, digest, shortSha } from '../../../../internal/text.ts';
import type { Declared } from '../../model/declared/declare.ts';
import { deleteRequestOf } from '../../model/hooks.ts';
import { asArguments, inForceOf, type Track } from '../../model/model.ts';
import { byUser, forcerIn, requestOf } from '../../model/requests.ts';
import { isSameChange, objectsPartOf, sourcePartOf } from '../../model/revisions/fingerprint.ts';
import { type Change, describeCommit, isGood } from '../../model/revisions/history.ts';
import { failed, inParts, type OpenStep } from '../../model/steps.ts';
import { changesResource } from '../children.ts';
import type { SyncPlan } from '../plan.ts';
import { childrenToDelete, summaryOf } from './summary.ts';

export const hasGate = ({ spec }: Track) =>
  spec.validation === 'All' || spec.approval === 'Manual' || Boolean(spec.windows?.length);

/** Whether a rollback or a pin has put that in force, and not the gates. */
export const wasReturnedTo = ({ status: { acceptedSync, rollback, pinnedTo } }: Track) =>
  acceptedSync ? (acceptedSync.isRollback ?? false) : (rollback ?? pinnedTo) !== undefined;

/**
 * Whether the change is the one in force. While that is under way, its source is enough to tell. Afterwards, the same
 * source can come to other objects, as when a chart's look-up finds something new.
 */
export function isInForce(track: Track, { fingerprint }: Change, plan: () => SyncPlan): boolean {
  const known = inForceOf(track)?.fingerprint;
  if (!known || !isSameChange(known, fingerprint)) return false;
  const { history: [top] = [], pendingPrune } = track.status;
  const hasEnded = (isGood(top) || top?.isSynced) && top?.fingerprint === known && !pendingPrune;
  if (!hasEnded || objectsPartOf(known) === objectsPartOf(fingerprint)) return true;
  const { writes, dropped } = plan().children;
  return !writes.some(changesResource) && dropped.every(({ spec }) => spec.hook);
}

/** A change has no entry in the history while its first hooks or waves run. */
function beganBeforeGate(
  { status: { acceptedSync, latestChange } }: Track,
  { fingerprint }: Change,
): boolean {
  const isUnderWay =
    latestChange?.state === 'Progressing' && isSameChange(latestChange.fingerprint, fingerprint);
  return !acceptedSync && isUnderWay;
}

/** Each id is made from the last, so that no approval serves twice. A gate that is new goes by the history. */
function lastIdOf({ status: { acceptedSync, history: [top] = [] } }: Track): string {
  return acceptedSync?.id ?? digest([top?.revision, top?.appliedAt].join());
}

export interface Validation {
  refusals: string[];
  /** An approval or a window may come long after the dry runs. */
  isFresh: boolean;
}

export interface GateInput {
  track: Track;
  change: Change;
  declared: Declared;
  plan: SyncPlan;
  validation: Validation | undefined;
  /** Undefined while a window is open. `at` is unset where none is in sight. */
  closed: { at: number | undefined } | undefined;
  /** The sync request that is being answered, if it is a new one. */
  request: string | undefined;
  /** Why the change needs an approval whatever the spec says. */
  loss: string | undefined;
}

export interface ClosedGate {
  pendingSync: PendingSync;
  /** Unset where the files' errors say it all. */
  step: OpenStep | undefined;
  /** Whether the windows hold the change too, or would be the next to. */
  needsWindow: boolean;
}

export type Admission =
  | { is: 'open'; acceptedSync: AcceptedSync | undefined }
  | { is: 'held'; gate: ClosedGate }
  | { is: 'to validate' };

const recordOf = ({ commit, recipe, fingerprint }: Change) => ({
  revision: commit.sha,
  recipe: recipe.id,
  fingerprint,
});

/** Set where the change goes ahead with no gate asked. */
export function admitAtOnce(
  track: Track,
  change: Change,
  plan: () => SyncPlan,
  loss: string | undefined,
): Extract<Admission, { is: 'open' }> | undefined {
  if (!hasGate(track) && !loss) return { is: 'open', acceptedSync: undefined };
  // A commit with the same files would still delete what the rollback has kept.
  if (wasReturnedTo(track)) return undefined;
  if (!isInForce(track, change, plan) && !beganBeforeGate(track, change)) return undefined;
  const acceptedSync = { ...track.status.acceptedSync, id: lastIdOf(track), ...recordOf(change) };
  return { is: 'open', acceptedSync };
}

/** A rollback passes no gate, but is then what a held change is compared with. */
export function acceptedByRollback(
  track: Track,
  to: RecordedRevision,
  { fingerprint }: Change,
): AcceptedSync {
  const { revision, recipe } = to;
  return { revision, recipe, fingerprint, id: digest(`${lastIdOf(track)}/${fingerprint}`), isRollback: true };
}

/** It names the source and what is deleted. */
function idOfChange({ track, change, plan, declared }: GateInput): string {
  const deleted = childrenToDelete(plan, declared)
    .map(({ meta }) => meta.uid)
    .sort();
  return digest([track.meta.uid, lastIdOf(track), sourcePartOf(change.fingerprint), ...deleted].join());
}

export function admit(input: GateInput): Admission {
  const { track, change, declared, plan, validation, closed } = input;
  const { spec, status } = track;
  const id = idOfChange(input);
  // Nobody can judge a change of which a part cannot be read.
  const isUnreadable = declared.errors.length > 0 && !declared.rendering.pathMissing;
  const summary = isUnreadable ? undefined : summaryOf(plan, declared);
  const what = `${shortSha(change.commit.sha)} (${summary?.summary ?? 'no change'})`;
  const forcedBy = closed && forcerIn(track, input.request);
  const needsWindow = closed !== undefined && !forcedBy;
  const held = (
    waitsFor: PendingSync['waitsFor'],
    step: OpenStep | undefined,
    opensAt?: string,
  ): Admission => {
    const about = { id, ...describeCommit(change.commit), recipe: change.recipe.id, waitsFor, opensAt };
    const pendingSync = { ...about, summary: '', changes: [], ...summary };
    return { is: 'held', gate: { pendingSync, step, needsWindow } };
  };

  if (isUnreadable) return held('Validation', undefined);
  if (!summary && !deleteRequestOf(track)) return { is: 'open', acceptedSync: { id, ...recordOf(change) } };

  // The objects may need what a dependency is yet to bring, and the window must be open when they are applied.
  const awaitsDependency = plan.dependencyWait !== undefined && !forcedBy;
  const validates = spec.validation === 'All' && !awaitsDependency;
  if (validates && !validation) return { is: 'to validate' };
  const refusals = validates
    ? [...declared.unknownKinds.map(({ message }) => message), ...(validation?.refusals ?? [])]
    : [];
  const refused = failed(
    'ValidationFailed',
    `Nothing of ${shortSha(change.commit.sha)} is applied, because the cluster refuses ${count(refusals.length, 'object')}`,
    refusals,
  );
  if (refused) return held('Validation', refused);

  const needsApproval = spec.approval === 'Manual' || input.loss !== undefined;
  const [because, run] = input.loss ? [`, because ${input.loss}`, 'Restore it, or run'] : ['', 'Run'];
  const approval = requestOf(track, 'approveSync');
  if (needsApproval && approval.value !== id)
    return held('Approval', {
      state: 'waiting',
      reason: 'AwaitingApproval',
      ...inParts(`${what} waits for approval${because}`, `${run}: gittrack approve ${asArguments(track)}`),
    });

  if (needsWindow) {
    const opensAt = closed.at === undefined ? undefined : timestamp(new Date(closed.at));
    const when = opensAt ? `The next opens at ${opensAt}` : 'None is in sight: check spec.windows';
    return held(
      'Window',
      {
        state: 'waiting',
        reason: 'OutsideWindow',
        ...inParts(
          `${what} waits for a window. ${when}`,
          `To override that: gittrack sync ${asArguments(track)} --force`,
        ),
      },
      opensAt,
    );
  }

  if (awaitsDependency) return { is: 'open', acceptedSync: status.acceptedSync };
  if (validates && !validation?.isFresh) return { is: 'to validate' };
  const notes = [
    needsApproval && byUser('approved', approval.user),
    forcedBy && byUser('forced outside the windows', forcedBy),
  ].filter(Boolean);
  const how = { note: notes.join(', and ') || undefined, isForced: Boolean(forcedBy) || undefined };
  return { is: 'open', acceptedSync: { id, ...recordOf(change), ...how } };
}
