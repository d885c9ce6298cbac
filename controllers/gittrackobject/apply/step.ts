import { abridge, ApiError, isTransient } from '../../../internal/kube/errors.ts';
import { groupKind, SECRET } from '../../core/model/identity.ts';
import { Problem } from '../../core/resource/problem.ts';
import { redact } from '../../core/resource/redact.ts';
import type { Attempt } from '../state.ts';

/** Gives a failed request the reason of its step, and words that are safe to show. */
export async function step<T>({ target }: Attempt, reason: Problem['reason'], work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const message =
      groupKind(target.identity) === SECRET ? redact(error.message, target.object) : error.message;
    const terminating = error.causes.some((cause) => cause.reason === 'NamespaceTerminating');
    const nature = isTransient(error) || terminating ? 'transient' : 'permanent';
    throw Object.assign(new Problem(reason, abridge(message), nature), { cause: error });
  }
}
