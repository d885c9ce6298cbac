// What a plan does to the objects that Git dropped.
import { type Child, fileOf, resourceName, titleOf } from '../../../controllers/engine/model/model.ts';
import type { SyncPlan } from '../../../controllers/engine/plan/plan.ts';
import { allDeletedBy } from '../../../controllers/engine/plan/prune/prune.ts';
import { count, firstFew } from '../../../internal/text.ts';
import { inParallel } from '../../shared/cluster.ts';
import { type Change, type Findings, hiddenIn } from '../findings.ts';
import type { Counterpart } from './counterpart.ts';

/** A prune that waits only for writes and rollouts that are expected to work is no hold. */
function holdIn({ brake, pruneBarrier, prune }: SyncPlan): string | undefined {
  const what = `the deletion of ${count(allDeletedBy(prune.toDelete).length, 'object')}`;
  if (pruneBarrier && !pruneBarrier.brief && !['healthy', 'hooks'].includes(pruneBarrier.until))
    return `${what} would wait for a fix or an approval, because ${pruneBarrier.reason}`;
  return brake.state === 'held' && brake.danger
    ? `${what} would wait for approval, because ${brake.danger}`
    : undefined;
}

export async function changesToDropped(
  plan: SyncPlan,
  counterpart: Counterpart,
  found: Findings,
): Promise<void> {
  const { toHandOver, toUnmanage, toDelete, kept, inDoubt } = plan.prune;
  const add = (child: Child, change: Omit<Change, 'identity' | 'file'>) => {
    if (child.identity)
      found.changes.push({
        identity: child.identity,
        file: fileOf(child),
        hidden: hiddenIn(child),
        ...change,
      });
  };
  const arriving = new Set(plan.children.obstacles.map(({ child }) => child));
  for (const { child, newOwner } of [...toHandOver, ...toDelete.flatMap(({ moves }) => moves)])
    if (!arriving.has(child)) add(child, { action: 'hand over', note: `to ${newOwner.title}` });
  for (const child of [
    ...toUnmanage.map(({ child }) => child),
    ...toDelete.flatMap(({ protectedDescendants }) => protectedDescendants),
  ])
    add(child, { action: 'release', note: 'it stays, and is no longer managed' });

  const hold = holdIn(plan);
  const takenWith = new Map(
    toDelete.flatMap((deletion) => allDeletedBy([deletion]).map((child) => [child, deletion.child] as const)),
  );
  for (const { child } of toDelete) takenWith.set(child, child);
  const sides = await inParallel([...takenWith.keys()], (child) => counterpart.lastStateOf(child));
  [...takenWith].forEach(([child, parent], index) => {
    const note = parent === child ? undefined : `it goes with ${resourceName(parent)}`;
    add(child, { action: hold ? 'hold' : 'prune', note, ...sides[index] });
  });

  if (hold) found.notes.push(hold);
  else if (plan.pruneBarrier?.until === 'healthy') found.notes.push('nothing is pruned until all is healthy');
  else if (plan.pruneBarrier?.until === 'hooks')
    found.notes.push('nothing is pruned until the hooks have succeeded');
  const unread = plan.awaitedTracks.filter(({ planned, rendering }) => planned && !rendering);
  if (unread.length > 0)
    found.notes.push(
      `what ${firstFew(unread.map(({ track }) => titleOf(track)))} declares cannot be read here: those objects would be handed over, and not deleted`,
    );
  if (kept.length > 0)
    found.notes.push(
      `keeping ${count(kept.length, 'object')} that Git no longer declares: ${firstFew(kept.map(resourceName))}`,
    );
  for (const doubt of new Set(inDoubt.map(({ doubt }) => doubt))) {
    const names = inDoubt.filter((entry) => entry.doubt === doubt).map(({ child }) => resourceName(child));
    found.errors.push(`not deleting ${firstFew(names)}, because ${doubt}`);
  }
}
