// Tells from the caches alone whether a resource is still as it was last applied.
import { driftPolicyOf, isAsApplied, type Resource } from '../../engine/index.ts';
import type { Attempt } from '../context.ts';

/** Whether the child still asks for what was last applied, so that any difference is someone else's doing. */
export function isUnchanged({ state, target }: Attempt): boolean {
  return state.record.applied?.digest === target.digest;
}

/** Whether a difference is drift that is to be reported, and left alone. */
export function reportsOnly(attempt: Attempt): boolean {
  return driftPolicyOf(attempt.state.child, attempt.track) === 'Report' && isUnchanged(attempt);
}

export function isVerified({ context, state, target, account }: Attempt, resource: Resource): boolean {
  const { applied, valuesVerified, replicasChecked } = state.record;
  // Asked in any case, since that starts the watch.
  const acceptsReplicas = () => !context.autoscalers.lacks(resource.id) || replicasChecked;
  return isAsApplied(
    { child: state.child, target, account, applied, valuesVerified, acceptsReplicas },
    resource,
  );
}
