// Tells from the caches alone whether a resource is still as it was last applied.
import type { Applied } from '../../../api/v1alpha1/child.ts';
import { numberAt, objectAt } from '../../../internal/json.ts';
import { isOwnedBy } from '../../../internal/kube/meta.ts';
import { secretDigest, type Resource } from '../../core/resource/resource.ts';
import type { Attempt } from '../state.ts';
import { isIgnored, type Target } from '../../core/resource/target.ts';

/** Whether the resource must carry no reference of ours. An annotation that Git has dropped is about to go. */
export function isProtected(
  target: Pick<Target, 'protected' | 'strategy'>,
  resource: Resource | undefined,
): boolean {
  const mark = resource?.pruneMark;
  return target.protected || mark === 'theirs' || (mark === 'ours' && target.strategy === 'never');
}

/** Whether the child still asks for what was last applied, so that any difference is someone else's doing. */
export function isUnchanged({ state, target }: Attempt): boolean {
  return state.applied?.digest === target.digest;
}

export function valuesPair({ object }: Target, { valuesDigest }: Resource): string | undefined {
  return valuesDigest && `${valuesDigest}/${secretDigest(objectAt(object, 'data'))}`;
}

function valuesMatch({ state, target }: Attempt, resource: Resource): boolean {
  const pair = valuesPair(target, resource);
  if (!pair || target.lacksValues || pair === state.valuesVerified) return true;
  const [live, declared] = pair.split('/');
  return live === declared;
}

/** Replicas that were left to an autoscaler count again once it is gone, even if it went while we were down. */
function replicasMatch({ context, state, target }: Attempt, { id, replicas }: Resource): boolean {
  const declared = numberAt(target.object, 'spec', 'replicas');
  if (declared === undefined || declared === replicas || isIgnored(target, '/spec/replicas')) return true;
  // Asked in any case, since that starts the watch.
  return !context.autoscalers.lacks(id) || state.replicasChecked;
}

export function isLinked({ state, target }: Attempt, resource: Resource): boolean {
  return isOwnedBy(resource.meta, state.child.meta.uid) !== isProtected(target, resource);
}

export function isVerified(attempt: Attempt, resource: Resource): boolean {
  const { applied } = attempt.state;
  if (!isUnchanged(attempt) || applied?.uid !== resource.meta.uid || applied.account !== attempt.account)
    return false;
  if (resource.meta.deletionTimestamp || !isLinked(attempt, resource)) return false;
  return (
    attempt.target.strategy === 'never' ||
    (applied.fingerprint === resource.fingerprint &&
      valuesMatch(attempt, resource) &&
      replicasMatch(attempt, resource))
  );
}

export function recordOf({ target, account }: Attempt, resource: Resource): Applied {
  const { meta, fingerprint } = resource;
  return {
    digest: target.digest,
    account,
    uid: meta.uid,
    fingerprint,
    protected: isProtected(target, resource) || undefined,
  };
}
