// What a plan does to each child that leaves its track, also in later passes. Previews and summaries list these.
import type { Child } from '../../model/model.ts';
import { allDeletedBy, type Move, type PrunePlan } from './prune.ts';

export type Departure =
  | ({ action: 'hand over' } & Move)
  | { action: 'release'; child: Child }
  /** `takenBy` is the dropped child that takes this one along. */
  | { action: 'delete'; child: Child; takenBy: Child | undefined };

export function departuresIn({ toHandOver, toUnmanage, toDelete }: PrunePlan): Departure[] {
  const takers = new Map<Child, Child | undefined>(
    toDelete.flatMap((deletion) => allDeletedBy([deletion]).map((child) => [child, deletion.child] as const)),
  );
  for (const { child } of toDelete) takers.set(child, undefined);
  const moves = [...toHandOver, ...toDelete.flatMap(({ moves }) => moves)];
  const unmanaged = [
    ...toUnmanage.map(({ child }) => child),
    ...toDelete.flatMap((one) => one.protectedDescendants),
  ];
  return [
    ...moves.map((move): Departure => ({ action: 'hand over', ...move })),
    ...unmanaged.map((child): Departure => ({ action: 'release', child })),
    ...[...takers].map(([child, takenBy]): Departure => ({ action: 'delete', child, takenBy })),
  ];
}
