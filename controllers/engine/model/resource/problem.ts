import type { ChildReason } from '../../../../api/v1alpha1/conditions.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { ApiError, hasCode, isTransient } from '../../../../internal/kube/errors.ts';
import type { Meta } from '../../../../internal/kube/meta.ts';
import { explainRefusal, isWebhookTimeout } from '../refusals/explain.ts';
import { redactRefusal } from '../refusals/redact.ts';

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

/** For `catch`: gives a failed request the reason of its step, and words that are safe to show. */
export function asProblem(
  reason: ChildReason,
  target?: { object: JsonObject; hiddenFields: string[] },
  live?: JsonObject,
) {
  return (error: unknown): never => {
    if (!(error instanceof ApiError)) throw error;
    // The sentence for a timeout keeps nothing but the webhook's name.
    const message =
      target && !isWebhookTimeout(error)
        ? redactRefusal(error.message, target.object, target.hiddenFields, live)
        : error.message;
    const terminating = error.causes.some((cause) => cause.reason === 'NamespaceTerminating');
    const nature = isTransient(error) || terminating ? 'transient' : 'permanent';
    throw Object.assign(new Problem(reason, explainRefusal(message), nature), { cause: error });
  };
}

/** A refusal without the names and values that it quotes, which may hold any words. */
export const unquoted = (message: string) => message.replace(/"(?:[^"\\]|\\.)*"/g, '');

export function deletionPending({ finalizers = [] }: Meta): Problem {
  const holders = finalizers.length > 0 ? `, and waits for the finalizers ${finalizers.join(', ')}` : '';
  return new Problem('DeletionPending', `the resource is being deleted${holders}`, 'waiting');
}
