// Chooses the events that become Kubernetes Events: one summary for each change, and each failure once.
import type { ChildReason, EventReason } from '../../../api/v1alpha1/conditions.ts';
import type { EventRecorder } from '../../../internal/kube/events.ts';
import { type Action, subjectOf, type TrackProblemKind } from '../../engine/index.ts';
import type { Sink } from './events.ts';
import { isNotifyProblem, messageFor, tallyParts } from './messages.ts';

const PROBLEM_REASONS: Partial<Record<TrackProblemKind, EventReason>> = {
  'fetch failed': 'CheckoutFailed',
  files: 'UnmarshalFailed',
  'unknown kinds': 'CreateFailed',
  'objects ignored': 'ObjectsIgnored',
  conflict: 'ControllerMismatch',
  'validation failed': 'ValidationFailed',
  'rolled back': 'RolledBack',
  'sync held': 'SyncHeld',
  'prune held': 'PruneHeld',
  'deletion refused': 'CleanupFailed',
  'hook failed': 'HookFailed',
  'hook timeout': 'HookTimeout',
  'health timeout': 'HealthTimeout',
};

const OPERATION_REASONS: Record<Action, EventReason> = {
  create: 'CreateFailed',
  update: 'UpdateFailed',
  adopt: 'UpdateFailed',
  claim: 'UpdateFailed',
  restore: 'UpdateFailed',
  'take back': 'UpdateFailed',
  'hand over': 'CleanupFailed',
  release: 'CleanupFailed',
  prune: 'CleanupFailed',
  'clean up': 'CleanupFailed',
};

const RESOURCE_REASONS: Partial<Record<ChildReason, EventReason>> = {
  ErrorUnmarshallingData: 'UnmarshalFailed',
  ErrorAddingOwnerReference: 'ControllerMismatch',
  ErrorCreatingChild: 'CreateFailed',
  DriftDetected: 'DriftDetected',
};

export function kubernetesSink(recorder: EventRecorder<EventReason>): Sink {
  return (event) => {
    const subject = 'child' in event ? event.child : event.track;
    const normal = (reason: EventReason) => recorder.record(subject, 'Normal', reason, messageFor(event));
    const warning = (reason: EventReason, detail = '') =>
      recorder.record(subject, 'Warning', reason, messageFor(event) + detail);

    switch (event.type) {
      case 'Fetched':
        return normal('CheckoutSuccessful');
      case 'TrackProblem': {
        const reason = PROBLEM_REASONS[event.problem.kind];
        if (reason && !event.problem.isStored) (reason === 'SyncHeld' ? normal : warning)(reason);
        return;
      }
      case 'SyncAccepted':
        return event.accepted.isForced ? warning('WindowOverridden') : undefined;
      case 'OperationFailed': {
        const { operation, failure } = event;
        if (failure.isNews)
          warning(OPERATION_REASONS[operation.action], ` of ${subjectOf(operation)}: ${failure.message}`);
        return;
      }
      case 'ChildrenChanged': {
        const { length } = tallyParts(event.tally);
        if (length > 0) normal(event.tally.create && length === 1 ? 'CreateSuccessful' : 'UpdateSuccessful');
        return;
      }
      case 'DriftReverted':
        return normal(event.drift.fields.length > 0 ? 'UpdateSuccessful' : 'CreateSuccessful');
      case 'ResourceProblem': {
        const { problem, failure, isStored } = event;
        if (problem.nature !== 'waiting' && failure.isNews && !isStored)
          warning(RESOURCE_REASONS[problem.reason] ?? 'UpdateFailed');
        return;
      }
      case 'ResourceFailed':
        return recorder.record(event.track ?? event.child, 'Warning', 'Unhealthy', messageFor(event));
      case 'Notified':
        if (isNotifyProblem(event.outcome)) warning('NotificationFailed');
        return;
      case 'ChildrenKept':
      case 'LeftBehind':
      case 'ResourceKept':
        return warning('DependentsKept');
      case 'DataKept':
        return warning('DataKept');
      case 'InvalidOwnerRemoved':
        return warning('InvalidOwnerReference');
    }
  };
}
