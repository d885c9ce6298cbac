// Tells with no request whether a resource is still as it was last applied: for the child reconciler, and for a diff.
import type { Applied } from '../../../../api/v1alpha1/child.ts';
import { numberAt } from '../../../../internal/json.ts';
import { isOwnedBy } from '../../../../internal/kube/meta.ts';
import type { Child } from '../model.ts';
import type { Resource } from './resource.ts';
import { isIgnored, isUnowned, listsHiddenFields, type Target, valuesPair } from './target.ts';

/** What a resource is checked against. */
export interface Expected {
  child: Child;
  target: Target;
  account: string | undefined;
  applied: Applied | undefined;
  /** A Secret's live and declared values, as digests, when the server last agreed that they match. */
  valuesVerified?: string | undefined;
  /** Whether replicas other than the declared ones are right, as an autoscaler's are. Asked only where they differ. */
  acceptsReplicas: () => boolean;
}

function valuesMatch({ target, valuesVerified }: Expected, resource: Resource): boolean {
  const pair = valuesPair(target, resource);
  if (!pair || target.lacksValues || pair === valuesVerified) return true;
  const [live, declared] = pair.split('/');
  return live === declared;
}

/** Replicas that were left to an autoscaler count again once it is gone, even if it went while we were down. */
function replicasMatch({ target, acceptsReplicas }: Expected, { replicas }: Resource): boolean {
  const declared = numberAt(target.object, 'spec', 'replicas');
  if (declared === undefined || declared === replicas || isIgnored(target, '/spec/replicas')) return true;
  return acceptsReplicas();
}

/** Whether the resource has a reference to its child if it should, and none otherwise. */
export function isLinked(child: Child, target: Target, resource: Resource): boolean {
  return isOwnedBy(resource.meta, child.meta.uid) !== isUnowned(target, resource);
}

export function isAsApplied(expected: Expected, resource: Resource): boolean {
  const { child, target, account, applied } = expected;
  if (applied?.digest !== target.digest || applied.uid !== resource.meta.uid || applied.account !== account)
    return false;
  if (resource.meta.deletionTimestamp || !isLinked(child, target, resource)) return false;
  if (!listsHiddenFields(target, resource.meta)) return false;
  return (
    target.strategy === 'never' ||
    (applied.fingerprint === resource.fingerprint &&
      valuesMatch(expected, resource) &&
      replicasMatch(expected, resource))
  );
}
