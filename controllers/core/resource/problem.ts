import type { ChildReason, EventReason } from '../../../api/v1alpha1/conditions.ts';
import { hasCode } from '../../../internal/kube/errors.ts';

/** Why a resource cannot be brought in sync now. */
export class Problem extends Error {
  constructor(
    readonly reason: ChildReason,
    message: string,
    /** `waiting` is no failure, `transient` may end by itself, and `permanent` needs a person. */
    readonly nature: 'waiting' | 'transient' | 'permanent' = 'permanent',
  ) {
    super(message);
  }

  /** Whether a new account, role or binding could end it. */
  get isAboutRights(): boolean {
    return this.reason === 'ErrorImpersonating' || hasCode(this.cause, 403, 404);
  }
}

/** A refusal without the names and values that it quotes, which may hold any words. */
export const unquoted = (message: string) => message.replace(/"(?:[^"\\]|\\.)*"/g, '');

const EVENTS: Partial<Record<ChildReason, EventReason>> = {
  ErrorUnmarshallingData: 'UnmarshalFailed',
  ErrorAddingOwnerReference: 'ControllerMismatch',
  ErrorCreatingChild: 'CreateFailed',
  DriftDetected: 'DriftDetected',
};

export function eventReasonOf({ reason }: Problem): EventReason {
  return EVENTS[reason] ?? 'UpdateFailed';
}
