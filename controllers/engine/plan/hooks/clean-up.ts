// Deletes hooks by their policies. It asks the same protections as a prune does.
import { hookIdOf } from '../../model/hooks.ts';
import { isTrack } from '../../model/identity.ts';
import type { Child } from '../../model/model.ts';
import type { ClusterView } from '../../model/tenants.ts';
import type { Operation } from '../operations.ts';
import { holdsData } from '../../model/lifetime/data.ts';
import { descendantsOf } from '../../model/lifetime/descendants.ts';
import type { PruneInput } from '../prune/input.ts';
import { protectionOf } from '../../model/lifetime/protection.ts';
import { isRunning } from './result.ts';
import type { HookStep } from './steps.ts';

/** Undefined where the resource is to stay. */
export function cleanUpOf(child: Child, view: ClusterView): (Operation & { child: Child }) | undefined {
  if (child.meta.deletionTimestamp || protectionOf(child, view)) return undefined;
  const descendants = descendantsOf(
    child,
    view.inventory,
    (descendant) => protectionOf(descendant, view) !== undefined,
  );
  const deletion = { child, descendants, contents: [], moves: [], protectedDescendants: [] };
  return { action: 'clean up', child, deletion };
}

/** A policy never deletes data, or a track with all its objects. */
const isDisposable = (child: Child) =>
  child.identity !== undefined && !holdsData(child) && !isTrack(child.identity);

/** The children of the track's hooks, of this run or any other. */
export function hookChildrenOf({ track, inventory }: PruneInput): Child[] {
  return inventory.hooksOwnedBy(track.meta.uid);
}

/**
 * What the policies of one phase's hooks call for. A hook that succeeded stays until its whole phase has: a later one,
 * or the retry of a failed one, may need its ServiceAccount.
 * @param isOver Whether the phase has succeeded.
 */
export function cleanUpsAfter(steps: HookStep[], isOver: boolean, input: PruneInput): Operation[] {
  const byPolicy = steps.flatMap(({ child, status: { state }, desired: { hook } }) => {
    const isDue =
      state === 'Failed'
        ? hook.deleteOn.includes('HookFailed')
        : isOver && hook.deleteOn.includes('HookSucceeded');
    return child && isDue ? child : [];
  });
  return byPolicy.filter(isDisposable).flatMap((child) => cleanUpOf(child, input) ?? []);
}

/** With `generateName` no run replaces another, so those of earlier runs go once the next has begun. */
export function cleanUpsOfEarlierRuns(steps: HookStep[], input: PruneInput): Operation[] {
  const current = new Set(steps.map(({ desired }) => desired.id));
  const begun = new Set(
    steps.flatMap(({ child }) => (child?.spec.hook?.generateName ? hookIdOf(child) : [])),
  );
  if (begun.size === 0) return [];
  return hookChildrenOf(input)
    .filter(
      (child) => child.spec.hook?.generateName && begun.has(hookIdOf(child)) && !current.has(child.id ?? ''),
    )
    .filter((child) => isDisposable(child) && !isRunning(child))
    .flatMap((child) => cleanUpOf(child, input) ?? []);
}
