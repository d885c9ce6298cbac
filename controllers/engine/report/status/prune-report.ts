// What the status says of the children that Git dropped.
import { count, firstFew, truncate } from '../../../../internal/text.ts';
import { answerOf, type Child, resourceName, type Track } from '../../model/model.ts';
import { DONE, failed, inParts, type OpenStep, type Step, waiting } from '../../model/steps.ts';
import type { Barrier } from '../../plan/operations.ts';
import type { SyncPlan } from '../../plan/plan.ts';
import { approveCommand, type Brake, namesOf } from '../../plan/prune/brake.ts';
import type { StatusReport } from './conditions.ts';
import type { StatusInput } from './input.ts';

function heldStep(
  track: Track,
  { pending, danger }: Extract<Brake, { state: 'held' }>,
  barrier: Barrier | undefined,
): OpenStep {
  const command = approveCommand(track, pending);
  const names = truncate(firstFew(pending.objects), 250);
  const isNamedInReason = pending.count === 1 && pending.reason.includes(names);
  const what = count(pending.count, 'object') + (isNamedInReason ? '' : ` (${names})`);
  const because = `because ${truncate(pending.reason, 500)}`;
  return danger
    ? {
        state: 'failed',
        reason: 'PruneHeld',
        ...inParts(
          `Holding the deletion of ${what}, ${because}`,
          `Restore the files, or approve it: ${command}`,
        ),
      }
    : {
        state: barrier?.isStuck ? 'failed' : 'waiting',
        reason: 'PruneWaiting',
        ...inParts(
          `Waiting to delete ${what}, ${because}`,
          `If the old must go first, approve it: ${command}`,
        ),
      };
}

function barrierStep({ prune, pruneBarrier }: SyncPlan): OpenStep | undefined {
  if (!pruneBarrier) return undefined;
  const names = namesOf(prune.toDelete);
  const message = `Waiting to delete ${count(names.length, 'object')} (${firstFew(names)}), because ${pruneBarrier.reason}`;
  return { state: 'waiting', reason: 'PruneWaiting', message };
}

function deletionSteps({ children, prune }: SyncPlan) {
  const withAnswer = (child: Child) => {
    const { reason = '', message = '' } = answerOf(child) ?? {};
    return (
      resourceName(child) + (['DeletionPending', 'DeletionRefused'].includes(reason) ? ` (${message})` : '')
    );
  };
  const refused = children.stuck.filter((child) => answerOf(child)?.reason === 'DeletionRefused');
  const going = [
    ...new Set([...children.stuck, ...children.deleting, ...prune.toDelete.map(({ child }) => child)]),
  ];
  return {
    refused: failed(
      'DeletionPending',
      `Cannot delete ${count(refused.length, 'object')}`,
      refused.map(withAnswer),
    ),
    going: waiting(
      'DeletionPending',
      `Waiting for the deletion of ${count(going.length, 'object')}`,
      going.map(withAnswer),
    ),
  };
}

export function pruneStep({ track, plan, refusals }: StatusInput): Step {
  const { toHandOver, toUnmanage, toDelete, inDoubt, undecided } = plan.prune;
  const held = plan.brake.state === 'held' ? heldStep(track, plan.brake, plan.pruneBarrier) : undefined;
  const refused = [
    ...toDelete,
    ...toUnmanage,
    ...toHandOver,
    ...toDelete.flatMap(({ moves }) => moves),
  ].flatMap(({ child }) => {
    const message = refusals.get(child.key);
    return message ? `${resourceName(child)}: ${message}` : [];
  });
  const spared = inDoubt.map(({ child }) => resourceName(child));
  const because = inDoubt[0]?.doubt ?? '';
  const staying = [
    ...[...toUnmanage.map(({ child }) => child), ...plan.children.awaited].map(resourceName),
    ...toHandOver.map(
      ({ child, newOwner: { uid, title } }) =>
        resourceName(child) + (uid ? '' : `, once ${title} is applied`),
    ),
  ];
  const deletions = deletionSteps(plan);
  return (
    (held?.reason === 'PruneHeld' ? held : undefined) ??
    failed('ErrorDeletingChildren', `Cannot delete ${count(refused.length, 'object')}`, refused) ??
    deletions.refused ??
    failed('PruneBlocked', `Not deleting ${count(spared.length, 'object')}, because ${because}`, spared) ??
    held ??
    barrierStep(plan) ??
    deletions.going ??
    waiting('Progressing', `Letting go of ${count(staying.length, 'object')}, with no deletion`, staying) ??
    waiting('Progressing', 'Looking for a track that declares', undecided.map(resourceName)) ??
    DONE
  );
}

/** A doubt about the very objects of a hold does not end it: the hold must keep its id and total. */
export function pruneFields({ track: { status }, plan }: StatusInput): StatusReport['fields'] {
  const { brake, prune, sizeBeforeDoubt } = plan;
  if (brake.state === 'held')
    return { sizeBeforeDoubt, pendingPrune: brake.pending, approvedPrune: undefined };
  if (brake.state === 'approved')
    return { sizeBeforeDoubt, pendingPrune: undefined, approvedPrune: brake.mark };
  const open = [...prune.inDoubt.map(({ child }) => child), ...prune.undecided];
  const { objects = [], count = 0 } = status.pendingPrune ?? {};
  const concernsHold = (child: Child) => count > objects.length || objects.includes(resourceName(child));
  return {
    sizeBeforeDoubt,
    pendingPrune: open.some(concernsHold) ? status.pendingPrune : undefined,
    approvedPrune: open.length > 0 ? status.approvedPrune : undefined,
  };
}
