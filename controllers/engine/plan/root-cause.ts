// Why a track holds up those that depend on it. Mere progress leaves the words alone, so it costs them no status write.
import { conditionOf, type ConditionType } from '../../../api/v1alpha1/conditions.ts';
import { truncate } from '../../../internal/text.ts';
import type { Inventory } from '../model/inventory.ts';
import { answerOf, resourceName, type Child, type Track } from '../model/model.ts';

export interface RootCause {
  /** In words that follow "is blocked:". */
  text: string;
  needsPerson: boolean;
}

/** What a reason of Ready comes to, and the condition that has the details. */
const STUCK = new Map<string | undefined, [string, ConditionType?]>([
  ['InvalidSpec', ['the spec is invalid', 'Ready']],
  ['DependencyCycle', ['spec.dependsOn forms a cycle']],
  ['CannotFollow', ['spec.follow cannot be met']],
  ['ErrorFetchingFiles', ['the fetch failed', 'FilesFetched']],
  ['ErrorParsingFiles', ['the files have errors', 'FilesParsed']],
  ['ErrorUpdatingChildren', ['objects cannot be applied', 'ChildrenUpToDate']],
  ['ErrorDeletingChildren', ['a deletion was refused']],
  ['ClusterUnreachable', ['its cluster cannot be reached']],
  ['ClusterRefused', ['its cluster does not take it', 'Ready']],
  ['HookFailed', ['a hook failed', 'Ready']],
  ['HookTimeout', ['a hook does not end', 'Ready']],
  ['ReadyToDelete', ['the track is about to be deleted']],
  ['AwaitingApproval', ['a change waits for approval']],
  ['ValidationFailed', ['the cluster refuses a change', 'Ready']],
  ['RolledBack', ['a change was rolled back', 'Ready']],
  ['Pinned', ['the track is pinned to an earlier revision']],
  ['PruneHeld', ['a prune is held until it is approved']],
  ['PruneBlocked', ['a prune is blocked']],
]);

const isDrifted = (child: Child) => answerOf(child)?.reason === 'DriftDetected';

function whyNotInSync(children: Child[]): string | undefined {
  const failing = children.filter((child) => answerOf(child)?.status === 'False');
  const child = failing.find((other) => !isDrifted(other)) ?? failing[0];
  if (!child) return undefined;
  const { reason, message = '' } = answerOf(child) ?? {};
  if (reason === 'JobFailed') return `${resourceName(child)} failed`;
  if (isDrifted(child)) return `${resourceName(child)} has drifted`;
  return `${resourceName(child)} is not applied: ${truncate(message, 250)}`;
}

/** The cause within the track itself, whatever it depends on. */
export function causeIn(track: Track, inventory: Inventory): RootCause {
  const { key, meta, spec, status } = track;
  const stuck = (what: string) => ({ text: `${what} (track ${key})`, needsPerson: true });
  const underWay = (what: string) => ({ ...stuck(what), needsPerson: false });
  const syncing = { text: `the track ${key} is still syncing`, needsPerson: false };
  if (spec.suspend) return { text: `the track ${key} is suspended`, needsPerson: true };
  if (status.observedGeneration !== meta.generation)
    return { text: `no controller has seen the spec of the track ${key} yet`, needsPerson: false };

  const { reason } = conditionOf(status, 'Ready') ?? {};
  const [what, type] = STUCK.get(reason) ?? [];
  if (what) {
    // Until the track has stalled, the details still grow.
    const details =
      type && conditionOf(status, 'Stalled')?.status === 'True' && conditionOf(status, type)?.message;
    return stuck(details ? `${what}: ${truncate(details, 250)}` : what);
  }

  const children = inventory.childrenOwnedBy(meta.uid).toSorted((a, b) => (a.key < b.key ? -1 : 1));
  const inState = (state: string) =>
    children.filter((child) => (child.status.health?.state ?? 'Progressing') === state).map(resourceName);
  const lagging = inState('Progressing');
  const notHealthy = lagging.length === 1 ? `${lagging.join()} is not healthy` : 'resources are not healthy';
  switch (reason) {
    case 'ObjectsNotInSync':
      return stuck(whyNotInSync(children) ?? 'objects are not in sync');
    case 'Unhealthy':
      return stuck(`${inState('Failed')[0] ?? 'a resource'} failed`);
    case 'HealthTimeout':
      return stuck(`${notHealthy} after ${spec.timeout}`);
    case 'WaitingForHealth':
      return underWay(`${notHealthy} yet`);
    case 'AwaitingPromotion':
      return underWay('nothing has been promoted yet');
    case 'OutsideWindow':
      return underWay('a change waits for a window');
    case 'WaitingForTrack':
      return underWay('a commit waits for another track');
    case 'RunningHooks':
      return underWay('hooks are still running');
    case 'DeletionPending':
      return underWay('pruned resources are not gone yet');
    case 'PruneWaiting':
      return status.pendingPrune ? stuck('a prune waits, and can be approved') : syncing;
    default:
      return syncing;
  }
}
