import type { PendingSync } from '../api/v1alpha1/revisions.ts';
import type { PendingPrune } from '../api/v1alpha1/track-status.ts';
import {
  approvalsOf,
  approvedText,
  approvePruneCommand,
  readinessOf,
  titleOf,
  type Track,
} from '../controllers/engine/index.ts';
import { count, messageOf, shortSha } from '../internal/text.ts';
import { type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { ACTION_NOTES, approve } from './shared/changes/actions.ts';
import { compareRevision, showRevision } from './shared/changes/revisions.ts';
import { paragraph, tell } from './shared/display/layout.ts';
import { heldObjects, pendingChanges } from './shared/display/states.ts';
import { confirm, print } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';
import type { FetchFlags } from './shared/rendering.ts';

interface ApproveFlags extends ClusterFlags, FetchFlags {
  yes?: boolean;
  prune?: boolean;
}

/** An approver need not have the rights that a diff takes. */
async function showPlan(
  cluster: KubeContext,
  track: Track,
  pending: PendingSync,
  flags: ApproveFlags,
): Promise<void> {
  try {
    showRevision(await compareRevision(cluster, track, pending, 'pending', flags));
  } catch (error) {
    tell('warning', `cannot show the diff, so this is the controller's summary: ${messageOf(error)}`);
    print([...pendingChanges(pending), '']);
  }
}

async function approveSync(
  cluster: KubeContext,
  track: Track,
  pending: PendingSync,
  flags: ApproveFlags,
): Promise<void> {
  const { revision, subject, author, summary, id } = pending;
  print([
    ...paragraph(`${titleOf(track)} holds ${shortSha(revision)}: ${subject}${author && ` (${author})`}`),
    '',
  ]);
  await showPlan(cluster, track, pending, flags);
  if (!flags.yes && !(await confirm(`Apply ${shortSha(revision)} (${summary})?`)))
    throw new Error('nothing was approved');
  await approve(cluster, track, 'pendingSync', id);
  print([`Approved ${shortSha(revision)} (${summary}).`]);
  if (track.spec.windows?.length) tell('note', ACTION_NOTES.window);
}

async function approvePrune(
  cluster: KubeContext,
  track: Track,
  shown: PendingPrune,
  flags: ApproveFlags,
): Promise<void> {
  const objects = count(shown.count, 'object');
  print([
    ...paragraph(`${titleOf(track)} holds the deletion of ${objects}, because ${shown.reason}:`),
    ...heldObjects(shown),
  ]);
  if (track.status.pendingSync) tell('note', ACTION_NOTES.newerChange);
  if (!flags.yes && !(await confirm(`Delete ${objects}?`))) throw new Error('nothing was approved');
  await approve(cluster, track, 'pendingPrune', shown.id);
  print([`Approved the deletion of ${objects} (${shown.id}).`]);
}

export async function run(name: string, flags: ApproveFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const { change, prune, isChangeApproved } = approvalsOf(track);
  const approved = approvedText(track);
  if (change && !flags.prune) {
    await approveSync(cluster, track, change, flags);
    if (prune)
      tell(
        'note',
        `the deletion of ${count(prune.count, 'object')} is held too. To see it, run: ${approvePruneCommand(track)}`,
      );
  }
  // A script that is run twice must not approve the change, and then the prune.
  else if (prune && (flags.prune ?? !isChangeApproved)) await approvePrune(cluster, track, prune, flags);
  else if (approved) {
    print(paragraph(`${approved}.`));
    return 0;
  } else if (track.status.pendingSync && !flags.prune)
    throw new Error(`no approval releases this change: ${readinessOf(track).message}`);
  else {
    print([`${titleOf(track)} holds no prune${flags.prune ? '' : ', and no change'}.`]);
    return 0;
  }
  if (track.spec.suspend) tell('note', ACTION_NOTES.suspended);
  return 0;
}
