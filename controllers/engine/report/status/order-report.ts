// What the status says of hooks and waves.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { count } from '../../../../internal/text.ts';
import { asArguments, resourceName, titleOf } from '../../model/model.ts';
import type { Desired } from '../../model/declared/desired.ts';
import { isWrite, operationKey, subjectOf } from '../../plan/operations.ts';
import type { SyncPlan } from '../../plan/plan.ts';
import type { StatusReport } from './conditions.ts';
import type { StatusInput } from './input.ts';
import { failed, ifOpen, parseStep, type Step, waiting } from '../../model/steps.ts';

/** The objects whose writes a hook or an earlier wave holds up. They are not under way. */
export function heldWrites({ phases, order }: SyncPlan): Set<Desired> {
  const held =
    order.wait && !order.wait.barrier.brief
      ? phases.filter(({ name, barrier }) => name === 'apply' && barrier === order.wait?.barrier)
      : [];
  return new Set(held.flatMap(({ operations }) => operations.filter(isWrite).map(({ desired }) => desired)));
}

export function orderStep({ plan, refusals, orderOverdue }: StatusInput): Step | undefined {
  const { wait, steps } = plan.order;
  const cleanUps = plan.phases.flatMap(({ name, operations, barrier }) =>
    name === 'clean up' && !barrier ? operations : [],
  );
  const refused = cleanUps.flatMap((operation) => {
    const message = refusals.get(operationKey(operation));
    return message ? `${subjectOf(operation)}: ${message}` : [];
  });
  const ofWait: Step | undefined =
    wait &&
    ((orderOverdue && wait.overdue) ||
      wait.step || {
        state: 'waiting',
        reason: 'Progressing',
        message: `The rest waits, because ${wait.barrier.reason}`,
      });
  const leaving = steps.flatMap(({ leaving }) => (leaving ? resourceName(leaving) : []));
  return (
    ofWait ??
    failed('ErrorDeletingChildren', 'Cannot delete hooks that have run', refused) ??
    waiting('RunningHooks', 'Deleting hooks that have run', [...cleanUps.map(subjectOf), ...leaving])
  );
}

export function deleteHooksNote({ track, plan }: StatusInput): string | undefined {
  const amount = plan.order.fields.deleteHooks;
  return amount
    ? `kubectl delete would skip ${count(amount, 'delete hook')}: use gittrack delete ${asArguments(track)} --cascade`
    : undefined;
}

/** While the delete hooks run, nothing else is looked at. */
export function deletionReport(input: StatusInput): StatusReport {
  const { track, plan, fetch, token, declared } = input;
  const message = `The delete hooks have run. Delete the track, or remove its annotation ${TrackAnnotation.runDeleteHooks} to sync again`;
  const parse = ifOpen(parseStep(declared));
  const order = plan.order.wait
    ? orderStep(input)
    : ({ state: 'failed', reason: 'ReadyToDelete', message } as const);
  return {
    steps: { fetch, parse, order },
    order: plan.order,
    notes: plan.order.wait
      ? [`Nothing is synced while ${titleOf(track)} has the annotation ${TrackAnnotation.runDeleteHooks}`]
      : [],
    fields: { ...plan.order.fields, lastHandledReconcileAt: token },
  };
}
