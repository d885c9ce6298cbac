import * as z from 'zod';

export const condition = z.object({
  type: z.string().describe('What the condition is about.'),
  status: z.enum(['True', 'False', 'Unknown']).describe('Whether the condition holds.'),
  reason: z.string().optional().describe('The cause, as one word for programs.'),
  message: z.string().optional().describe('The cause, for people.'),
  lastUpdateTime: z
    .string()
    .optional()
    .meta({ format: 'date-time' })
    .describe('When the status, reason or message last changed.'),
  lastTransitionTime: z
    .string()
    .optional()
    .meta({ format: 'date-time' })
    .describe('When the status last changed.'),
});
export type Condition = z.infer<typeof condition>;

/** The steps of a track that Faros reports, with the reasons when done and when failed. */
export const STEP_REASONS = {
  FilesFetched: { done: 'GitFetchSuccess', failed: 'ErrorFetchingFiles' },
  FilesParsed: { done: 'FileParseSuccess', failed: 'ErrorParsingFiles' },
  ChildrenUpToDate: { done: 'ChildUpdateSuccess', failed: 'ErrorUpdatingChildren' },
  ChildrenGarbageCollected: { done: 'GCSuccess', failed: 'ErrorDeletingChildren' },
} as const;
type StepType = keyof typeof STEP_REASONS;

export type ConditionType = StepType | 'Ready' | 'Reconciling' | 'Stalled' | 'Healthy' | 'ObjectInSync';

export type TrackReason =
  | (typeof STEP_REASONS)[StepType]['done' | 'failed']
  | 'StatusUnknown'
  | 'Synced'
  | 'Progressing'
  | 'Suspended'
  | 'InvalidSpec'
  | 'DependencyNotReady'
  | 'DependencyCycle'
  | 'WaitingForTrack'
  | 'ObjectsNotInSync'
  | 'PruneHeld'
  | 'PruneWaiting'
  | 'PruneBlocked'
  | 'DeletionPending'
  | 'Healthy'
  | 'WaitingForHealth'
  | 'PodsFailing'
  | 'Unhealthy'
  | 'HealthTimeout'
  | 'RunningHooks'
  | 'HookFailed'
  | 'HookTimeout'
  | 'ReadyToDelete'
  | 'AwaitingPromotion'
  | 'CannotFollow'
  | 'AwaitingApproval'
  | 'OutsideWindow'
  | 'ValidationFailed'
  | 'ClusterUnreachable'
  | 'ClusterRefused'
  | 'RolledBack'
  | 'Pinned';

export type ChildReason =
  | 'ChildAppliedSuccess'
  | 'ErrorUnmarshallingData'
  | 'ErrorAddingOwnerReference'
  | 'ErrorRemovingOwnerReference'
  | 'ErrorGettingChild'
  | 'ErrorCreatingChild'
  | 'ErrorUpdatingChild'
  | 'ErrorWatchingChild'
  | 'ErrorImpersonating'
  | 'WaitingForTrack'
  | 'DeletionPending'
  | 'DeletionRefused'
  | 'DriftDetected'
  | 'FieldContested'
  | 'JobFailed';

export type EventReason =
  | 'CheckoutSuccessful'
  | 'CheckoutFailed'
  | 'CreateSuccessful'
  | 'CreateFailed'
  | 'UpdateSuccessful'
  | 'UpdateFailed'
  | 'CleanupFailed'
  | 'ControllerMismatch'
  | 'UnmarshalFailed'
  | 'ObjectsIgnored'
  | 'PruneHeld'
  | 'Unhealthy'
  | 'HealthTimeout'
  | 'HookFailed'
  | 'HookTimeout'
  | 'SyncHeld'
  | 'ValidationFailed'
  | 'WindowOverridden'
  | 'RolledBack'
  | 'NotificationFailed'
  | 'DependentsKept'
  | 'DataKept'
  | 'InvalidOwnerReference'
  | 'DriftDetected';

export function conditionOf(
  status: { conditions?: Condition[] },
  type: ConditionType,
): Condition | undefined {
  return status.conditions?.find((candidate) => candidate.type === type);
}

/** A time as Kubernetes writes it. */
export function timestamp(time: Date): string {
  return time.toISOString().replace(/\.\d+Z$/, 'Z');
}

/** The condition with its times, which move only as far as it differs from its predecessor in `previous`. */
export function stamped(
  previous: { conditions?: Condition[] },
  next: {
    type: ConditionType;
    status: Condition['status'];
    reason: TrackReason | ChildReason;
    message: string;
  },
  now: Date,
): Condition {
  const old = conditionOf(previous, next.type);
  const sameStatus = old?.status === next.status;
  const same = sameStatus && old.reason === next.reason && (old.message ?? '') === next.message;
  return {
    ...next,
    lastUpdateTime: (same ? old.lastUpdateTime : undefined) ?? timestamp(now),
    lastTransitionTime: (sameStatus ? old.lastTransitionTime : undefined) ?? timestamp(now),
  };
}
