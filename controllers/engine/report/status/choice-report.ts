// Adds to a report why the track is at the revision that it is: its newest, or an earlier one.
import type { LatestChange, RollbackStatus } from '../../../../api/v1alpha1/revisions.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { printable, shortSha, truncate } from '../../../../internal/text.ts';
import { asArguments, titleOf, type Track } from '../../model/model.ts';
import { byUser, changerOf, requestOf } from '../../model/requests.ts';
import { rendersNothing } from '../../model/revisions/failed-renders.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';
import { latestChangeWith, type Recipe } from '../../model/revisions/history.ts';
import { pinValue } from '../../model/revisions/pin.ts';
import { ifOpen, inParts, type OpenStep } from '../../model/steps.ts';
import type { Halted, Newest, RenderedChange, StayingBehind } from '../../plan/revision/choice.ts';
import { outcomeOf, type StatusReport, type Steps } from './conditions.ts';

const NOT_BEHIND = { pendingSync: undefined, rollback: undefined, pinnedTo: undefined };

const INPUT_NOT_PASSED =
  'Nothing more is applied or pruned, because an input of this revision has changed, and that has passed no gate';

/** It is recorded even while the revision waits, since a commit on top of it would no longer show that. */
const wentBackOf = (change: RenderedChange | undefined) =>
  change?.source.wentBack && { wentBack: change.source.wentBack };

/** Names the commit since which the files have errors. `status.revision` is still an earlier one. */
function withRenderFailure(report: StatusReport): StatusReport {
  const [parse, change] = [ifOpen(report.steps.parse), report.fields?.latestChange];
  if (!parse || !change) return report;
  const { revision, subject, author, fingerprint } = change;
  return {
    ...report,
    steps: {
      ...report.steps,
      parse: { ...parse, message: `${shortSha(revision)} does not render, with ${parse.message}` },
    },
    renderFailure: {
      revision,
      subject,
      author,
      fingerprint,
      message: truncate(printable(parse.message), 400),
    },
  };
}

export function reportOnHalt(track: Track, choice: Halted): StatusReport {
  const hold: OpenStep =
    choice.state === 'invalid'
      ? { state: 'failed', reason: 'InvalidSpec', message: choice.problem }
      : {
          state: 'paused',
          reason: 'Suspended',
          message: `${byUser('Suspended', changerOf(track))}: nothing is fetched, applied, pruned or reverted`,
        };
  return { steps: { hold } };
}

export function reportOnNewest(
  track: Track,
  report: StatusReport,
  { acceptedSync, note }: Newest,
  change: RenderedChange,
): StatusReport {
  const historyNote = [change.asRecorded?.promotion?.basis, acceptedSync?.note]
    .filter(Boolean)
    .join(', and ');
  const state = report.steps.hold ? 'Pending' : outcomeOf(report).outcome;
  const latestChange = report.fields?.deleteRun
    ? track.status.latestChange
    : latestChangeWith(track.status.latestChange, change, state);
  const amended = {
    ...report,
    notes: [...(note ? [note] : []), ...(report.notes ?? [])],
    attempt: report.attempt && { ...report.attempt, note: historyNote || undefined },
    recipes: [change.recipe],
    fields: { ...wentBackOf(change), ...report.fields, ...NOT_BEHIND, acceptedSync, latestChange },
  };
  return rendersNothing(change.declared) ? withRenderFailure(amended) : amended;
}

/** How the status shows one of the states of staying behind. */
interface Shown {
  /** Why. It is unset where the newest revision's fetch or files say that. */
  step?: OpenStep | undefined;
  /** What Ready's message says besides. */
  remark?: string | undefined;
  /** How far the newest change has got. */
  progress?: LatestChange['state'];
  historyNote?: string;
  fields?: Pick<TrackStatus, 'pendingSync' | 'rollback' | 'pinnedTo'>;
}

function whyRolledBack({ failed, to, reason }: RollbackStatus): string {
  const from = failed.revision === to.revision ? 'its next spec or input' : shortSha(failed.revision);
  return `Rolled back to ${shortSha(to.revision)}, because ${from} failed: ${reason}`;
}

const rollbackNote = ({ failed }: RollbackStatus) => `rolled back from ${shortSha(failed.revision)}`;

function show(track: Track, choice: StayingBehind): Shown {
  const { earlierRevision: earlier } = choice;
  const resume = `gittrack resume ${asArguments(track)}`;
  const returning = (step: OpenStep): Shown => {
    if (earlier?.is !== 'unusable')
      return { step, remark: earlier?.is === 'not admitted' ? INPUT_NOT_PASSED : undefined };
    const words = inParts(
      `Cannot return to ${shortSha(earlier.record.revision)}, so nothing is changed: ${earlier.obstacle}`,
      `To go on with the newest, run: ${resume}`,
    );
    return { step: { ...step, state: 'failed', ...words } };
  };
  switch (choice.state) {
    case 'awaiting hand-over': {
      const words = inParts(
        `Nothing is applied yet, because this track may take the place of ${titleOf(choice.hold.from)}, which ${choice.hold.why}`,
        'It waits until that track is dropped, or lets go of the objects',
      );
      return { step: { state: 'waiting', reason: 'WaitingForTrack', ...words } };
    }
    case 'awaiting promotion': {
      const message = 'Nothing has been promoted to this track yet';
      return { step: { state: 'waiting', reason: 'AwaitingPromotion', message }, fields: NOT_BEHIND };
    }
    case 'pinned': {
      const words = inParts(
        `Pinned to ${shortSha(choice.pin.revision)}`,
        `To follow the newest again, run: ${resume}`,
      );
      return {
        ...returning({ state: 'paused', reason: 'Pinned', ...words }),
        progress: 'Pending',
        historyNote: byUser('pinned', requestOf(track, 'pin').user),
        fields: { ...NOT_BEHIND, pinnedTo: truncate(printable(pinValue(choice.pin)), 300) },
      };
    }
    case 'rolled back': {
      const { rollback } = choice;
      const words = inParts(whyRolledBack(rollback), `Push a fix, or try it again with: ${resume}`);
      return {
        ...returning({ state: 'failed', reason: 'RolledBack', ...words }),
        progress: 'Failed',
        historyNote: rollbackNote(rollback),
        fields: { ...NOT_BEHIND, rollback },
      };
    }
    // A held change keeps its message whatever becomes of the earlier revision, since it is the way out.
    case 'held': {
      const { step, rollback, pendingSync } = choice;
      return {
        step,
        ...(rollback && { remark: whyRolledBack(rollback), historyNote: rollbackNote(rollback) }),
        progress: pendingSync.waitsFor === 'Validation' ? 'Failed' : 'Pending',
        fields: { ...NOT_BEHIND, rollback, pendingSync },
      };
    }
    case 'newest unusable':
      return earlier?.is === 'not admitted' && earlier.role === 'rollback'
        ? { remark: INPUT_NOT_PASSED }
        : {};
  }
}

/**
 * @param report On the earlier revision.
 * @param newest As far as that has been read. Its fetch and its files' errors are what a person must know of.
 */
export function reportOnEarlier(
  track: Track,
  report: StatusReport,
  choice: StayingBehind,
  newest: { steps: Steps; change?: RenderedChange | undefined; recipes: Recipe[] },
): StatusReport {
  const { steps, fields, attempt } = report;
  const { step, remark, progress, historyNote, fields: stored } = show(track, choice);
  const { earlierRevision: earlier } = choice;
  const accepted = earlier?.is === 'ready' && { acceptedSync: earlier.acceptedSync };
  const latestChange =
    newest.change && progress
      ? latestChangeWith(track.status.latestChange, newest.change, progress)
      : track.status.latestChange;
  const amended = {
    ...report,
    steps: {
      ...steps,
      hold: (fields?.deleteRun ? undefined : step) ?? steps.hold,
      fetch: ifOpen(newest.steps.fetch) ?? steps.fetch ?? newest.steps.fetch,
      parse: ifOpen(newest.steps.parse) ?? steps.parse ?? newest.steps.parse,
    },
    notes: [remark, choice.note, ...(report.notes ?? [])].filter((text) => text !== undefined),
    attempt: attempt && { ...attempt, note: historyNote },
    recipes: newest.recipes,
    fields: { ...fields, ...stored, ...accepted, ...wentBackOf(newest.change), latestChange },
  };
  const { change } = newest;
  const isInHistory = track.status.history?.some(({ fingerprint }) =>
    isSameChange(fingerprint, change?.fingerprint),
  );
  return progress && change?.declared.errors.length && !isInHistory ? withRenderFailure(amended) : amended;
}
