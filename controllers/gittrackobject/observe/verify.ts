// Tells from the caches alone whether a resource is still as it was last applied.
import { numberAt } from '../../../internal/json.ts';
import { isOwnedBy } from '../../../internal/kube/meta.ts';
import {
  driftPolicyOf,
  isIgnored,
  isUnowned,
  listsHiddenFields,
  type Resource,
  valuesPair,
} from '../../engine/index.ts';
import type { Attempt } from '../context.ts';

/** Whether the child still asks for what was last applied, so that any difference is someone else's doing. */
export function isUnchanged({ state, target }: Attempt): boolean {
  return state.record.applied?.digest === target.digest;
}

/** Whether a difference is drift that is to be reported, and left alone. */
export function reportsOnly(attempt: Attempt): boolean {
  return driftPolicyOf(attempt.state.child, attempt.track) === 'Report' && isUnchanged(attempt);
}

function valuesMatch({ state, target }: Attempt, resource: Resource): boolean {
  const pair = valuesPair(target, resource);
  if (!pair || target.lacksValues || pair === state.record.valuesVerified) return true;
  const [live, declared] = pair.split('/');
  return live === declared;
}

/** Replicas that were left to an autoscaler count again once it is gone, even if it went while we were down. */
function replicasMatch({ context, state, target }: Attempt, { id, replicas }: Resource): boolean {
  const declared = numberAt(target.object, 'spec', 'replicas');
  if (declared === undefined || declared === replicas || isIgnored(target, '/spec/replicas')) return true;
  // Asked in any case, since that starts the watch.
  return !context.autoscalers.lacks(id) || state.record.replicasChecked;
}

export function isLinked({ state, target }: Attempt, resource: Resource): boolean {
  return isOwnedBy(resource.meta, state.child.meta.uid) !== isUnowned(target, resource);
}

export function isVerified(attempt: Attempt, resource: Resource): boolean {
  const { applied } = attempt.state.record;
  if (!isUnchanged(attempt) || applied?.uid !== resource.meta.uid || applied.account !== attempt.account)
    return false;
  if (resource.meta.deletionTimestamp || !isLinked(attempt, resource)) return false;
  if (!listsHiddenFields(attempt.target, resource.meta)) return false;
  return (
    attempt.target.strategy === 'never' ||
    (applied.fingerprint === resource.fingerprint &&
      valuesMatch(attempt, resource) &&
      replicasMatch(attempt, resource))
  );
}
