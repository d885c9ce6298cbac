// What each action would do to a track as it is now, and the call that does it.
import {
  approvalsOf,
  foreseeChoice,
  heldPruneText,
  pinValue,
  promoteValue,
  titleOf,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { count, messageOf, shortSha } from '../../../../internal/text.ts';
import {
  ACTION_NOTES,
  approve,
  asResumed,
  driftBeforeResume,
  promote,
  requestSync,
  resume,
  resumptionOf,
  rollBack,
  suspend,
} from '../../../shared/changes/actions.ts';
import { previewPromotion } from '../../../shared/changes/promotions.ts';
import { previewRollback, revisionBefore } from '../../../shared/changes/revisions.ts';
import { listedChanges } from '../../../shared/display/states.ts';
import { outlookOf, type Preview } from '../../previews/preview.ts';
import type { Plan } from '../../protocol/plans.ts';
import type { Action } from '../../protocol/requests.ts';
import type { Context } from '../live/contexts.ts';
import { NOTHING_WAITS } from './refusals.ts';

export interface Draft extends Pick<Plan, 'title' | 'text' | 'confirm'> {
  items?: string[];
  warnings?: string[];
  report?: Preview | undefined;
  notes?: (string | false | undefined)[];
  deletes?: boolean;
  /** What the action releases or pins, where the words do not say it in full. */
  subject?: string;
  done: string;
  perform: () => Promise<unknown>;
}

export interface Drafting {
  cluster: Context;
  track: Track;
  to: string | undefined;
}

/** Whoever may act on the track need not have the rights that a diff takes. */
const orWhyNot = (comparing: Promise<Preview>): Promise<{ report?: Preview; whyNot?: string }> =>
  comparing.then(
    (report) => ({ report }),
    (error: unknown) => ({ whyNot: `cannot show the diff: ${messageOf(error)}` }),
  );

/** For every action, since each is only written on the hub. */
export function warningsOfDistance({ spec, status }: Track): string[] {
  const [name, since] = [spec.cluster?.secretName, status.cluster?.staleSince];
  return name && since
    ? [`the hub last saw the cluster ${name} at ${since}, and can pass this on only once it is back`]
    : [];
}

async function draftSync({ cluster, track }: Drafting): Promise<Draft> {
  const { report, whyNot } = await orWhyNot(cluster.preview(track, { of: 'newest' }));
  const wait = report?.outlook?.wait;
  const then = wait ? `but does not apply the newest revision yet: ${wait}` : 'and retries what has failed';
  return {
    title: 'Sync',
    text: `The controller fetches now, instead of at its next interval, ${then}.`,
    report,
    notes: [whyNot],
    confirm: 'Sync now',
    done: `Asked ${titleOf(track)} to fetch now.`,
    perform: () => requestSync(cluster, track),
  };
}

const draftSuspend = ({ cluster, track }: Drafting): Draft => ({
  title: 'Suspend',
  text: 'Until the track is resumed, nothing is fetched, applied, pruned or reverted. Its resources stay as they are.',
  confirm: 'Suspend',
  done: `Suspended ${titleOf(track)}.`,
  perform: () => suspend(cluster, track),
});

async function draftResume({ cluster, track }: Drafting): Promise<Draft> {
  const { pin, retried } = resumptionOf(track) ?? {};
  const [drift, newest] = await Promise.all([
    driftBeforeResume(cluster, track),
    orWhyNot(cluster.preview(track, { of: 'resumed' })),
  ]);
  const { staysAt, wait } =
    newest.report?.outlook ?? outlookOf({ choice: foreseeChoice(asResumed(track)), wait: undefined });
  const { report, whyNot } = staysAt
    ? await orWhyNot(cluster.preview(track, { of: 'rollback', pin: pinValue(staysAt) }))
    : newest;
  const sentences = [
    staysAt
      ? `The track goes on at ${shortSha(staysAt.revision)}.`
      : `The track follows its newest revision again${wait ? `, but does not apply it yet: ${wait}` : ''}.`,
    pin && `That ends the pin to ${shortSha(pin.revision)}.`,
    retried && `It tries ${retried.what} again.`,
    drift.lines.length > 0 && drift.heading,
  ];
  return {
    title: 'Resume',
    text: sentences.filter(Boolean).join(' '),
    items: drift.lines,
    report,
    notes: [drift.warning, whyNot],
    subject: retried?.id,
    confirm: 'Resume',
    done: `Resumed ${titleOf(track)}.`,
    perform: () => resume(cluster, track),
  };
}

async function draftApproveSync({ cluster, track }: Drafting): Promise<Draft> {
  const pending = approvalsOf(track).change;
  if (!pending) throw new Error(NOTHING_WAITS.change);
  const { id, revision, subject, author, summary } = pending;
  const { report, whyNot } = await orWhyNot(
    cluster.preview(track, { of: 'pending', pin: pinValue(pending) }),
  );
  return {
    title: 'Approve the change',
    text: `${shortSha(revision)} ${subject}${author && ` (${author})`}: ${summary}.`,
    items: report ? [] : listedChanges(pending),
    report,
    warnings: whyNot ? [`the list is the controller's summary, since the dashboard ${whyNot}`] : [],
    notes: [
      Boolean(track.spec.windows?.length) && ACTION_NOTES.window,
      track.spec.suspend && ACTION_NOTES.suspended,
    ],
    deletes: Boolean(pending.deletions),
    subject: id,
    confirm: `Apply ${shortSha(revision)}`,
    done: `Approved ${shortSha(revision)} (${summary}).`,
    perform: () => approve(cluster, track, 'pendingSync', id),
  };
}

async function draftApprovePrune({ cluster, track }: Drafting): Promise<Draft> {
  const pending = approvalsOf(track).prune;
  if (!pending) throw new Error(NOTHING_WAITS.prune);
  const objects = count(pending.count, 'object');
  const more = pending.count - pending.objects.length;
  // The status lists only the first of them.
  const { report, whyNot } = more > 0 ? await orWhyNot(cluster.preview(track, { of: 'newest' })) : {};
  return {
    title: 'Approve the prune',
    text: `${heldPruneText(pending)}:`,
    // The diff is of the newest commit, which may no longer drop what is held, so it cannot replace this list.
    items: [...pending.objects, ...(more > 0 ? [`and ${more} more`] : [])],
    report,
    notes: [
      whyNot,
      report && 'the diff is of the newest commit, but what is deleted is what the track holds',
      track.status.pendingSync ? ACTION_NOTES.newerChange : 'to keep an object, restore its file in Git',
      track.spec.suspend && ACTION_NOTES.suspended,
    ],
    deletes: true,
    subject: pending.id,
    confirm: `Delete ${objects}`,
    done: `Approved the deletion of ${objects}.`,
    perform: () => approve(cluster, track, 'pendingPrune', pending.id),
  };
}

async function draftRollback({ cluster, track, to }: Drafting): Promise<Draft> {
  const wanted = to ?? pinValue(revisionBefore(track) ?? { revision: '' });
  const target = track.status.history?.find((entry) => pinValue(entry) === wanted);
  if (!target) throw new Error('that revision is not in the history');
  const short = shortSha(target.revision);
  const { report, warnings } = await previewRollback(track, target, () =>
    cluster.preview(track, { of: 'rollback', pin: wanted }),
  );
  return {
    title: 'Roll back',
    text: `The track returns to ${short}${target.subject && ` (${target.subject})`}, and stays there until it is resumed.`,
    report,
    warnings,
    notes: [!target.recipe && ACTION_NOTES.noRecipe, track.spec.suspend && ACTION_NOTES.pinForSuspension],
    subject: wanted,
    confirm: `Roll back to ${short}`,
    done: `Pinned ${titleOf(track)} to ${short}.`,
    perform: () => rollBack(cluster, track, target),
  };
}

async function draftPromote({ cluster, track, to }: Drafting): Promise<Draft> {
  const { target, name, subject, ...shown } = await previewPromotion(cluster, track, to, () =>
    cluster.preview(track, { of: 'promotion', to }),
  );
  return {
    ...shown,
    title: 'Promote',
    text: `The track takes ${name}${subject ? ` (${subject})` : ''} past the evidence, and follows again once its upstreams have caught up.`,
    subject: promoteValue(track, target, 0),
    confirm: `Promote ${name}`,
    done: `Promoted ${name} to ${titleOf(track)}.`,
    perform: () => promote(cluster, track, target),
  };
}

export const DRAFTS: Record<Action, (drafting: Drafting) => Draft | Promise<Draft>> = {
  sync: draftSync,
  suspend: draftSuspend,
  resume: draftResume,
  approve: draftApproveSync,
  'approve-prune': draftApprovePrune,
  promote: draftPromote,
  rollback: draftRollback,
};
