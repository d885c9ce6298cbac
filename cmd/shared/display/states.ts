// How the states of a track and a resource look on a terminal.
import type { PendingSync } from '../../../api/v1alpha1/revisions.ts';
import type { PendingPrune } from '../../../api/v1alpha1/track-status.ts';
import { LISTED, type Readiness, type SyncState } from '../../../controllers/engine/index.ts';
import { wrap } from './layout.ts';
import { type Line, type Style, styled } from './terminal.ts';

export const readinessStyle = ({ ready, stalled }: Readiness): Style =>
  ready === 'True' ? 'green' : stalled ? 'red' : 'yellow';

export const SYNC_STYLES: Record<SyncState, Style> = {
  InSync: 'green',
  Pending: 'yellow',
  Deleting: 'yellow',
  Held: 'red',
  Drifted: 'yellow',
  Failed: 'red',
};

export function heldObjects({ count, objects }: PendingPrune): Line[] {
  const more =
    // A shorter list is whole, and stands for more where it has the objects of another cluster.
    count > objects.length && objects.length >= LISTED
      ? [`  and ${count - objects.length} more, which \`gittrack diff\` lists`]
      : [];
  return [...objects.flatMap((object) => wrap(styled('red', '  - '), styled('red', object))), ...more];
}

/** The status lists only the first changes, and its summary counts all. */
export function listedChanges({ summary, changes, deletions = 0 }: PendingSync): string[] {
  const total = (summary.match(/\d+/g) ?? []).reduce((sum, digits) => sum + Number(digits), 0);
  const more = total - changes.length;
  const ofThem = deletions > changes.length ? `, with ${deletions - changes.length} to delete` : '';
  return more > 0 ? [...changes, `and ${more} more${ofThem}`] : changes;
}

export function pendingChanges(pending: PendingSync): Line[] {
  return listedChanges(pending).flatMap((change, index) =>
    wrap('  - ', styled(index < (pending.deletions ?? 0) ? 'red' : undefined, change)),
  );
}
