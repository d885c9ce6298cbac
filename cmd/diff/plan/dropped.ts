// What a plan does to the objects that Git dropped.
import {
  allDeletedBy,
  type Departure,
  departuresIn,
  fileOf,
  resourceName,
  type SyncPlan,
  titleOf,
} from '../../../controllers/engine/index.ts';
import { inParallel } from '../../../internal/parallel.ts';
import { count, firstFew } from '../../../internal/text.ts';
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
  const { kept, inDoubt } = plan.prune;
  const hold = holdIn(plan);
  const changeBy = async (departure: Departure): Promise<Omit<Change, 'identity' | 'file'>> => {
    if (departure.action === 'hand over')
      return { action: 'hand over', note: `to ${departure.newOwner.title}` };
    if (departure.action === 'release')
      return { action: 'release', note: 'it stays, and is no longer managed' };
    const note = departure.takenBy && `it goes with ${resourceName(departure.takenBy)}`;
    return { action: hold ? 'hold' : 'prune', note, ...(await counterpart.lastStateOf(departure.child)) };
  };
  // What comes to this track from an inner one is among its arrivals.
  const arriving = new Set(plan.children.obstacles.map(({ child }) => child));
  const changes = await inParallel(departuresIn(plan.prune), async (departure) => {
    const { child, action } = departure;
    if (!child.identity || (action === 'hand over' && arriving.has(child))) return [];
    return {
      identity: child.identity,
      file: fileOf(child),
      hidden: hiddenIn(child),
      ...(await changeBy(departure)),
    };
  });
  found.changes.push(...changes.flat());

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
