import { parseDuration } from '../../../../internal/duration.ts';
import type { Track } from '../../model/model.ts';
import { hookPhaseOf } from '../operations.ts';
import type { SyncPlan } from '../plan.ts';

/** A refusal often ends in a moment, as when a role comes just after the object that needs it. */
const PATIENCE_MS = 5000;

/** How long a failure must last. A hand-over begins as a conflict, and SyncFail hooks get their turn. */
export function rollbackPatienceMs({ spec }: Track, { children, order, phases }: SyncPlan): number {
  const isMoving = children.obstacles.some(({ cause }) => cause === 'owned');
  const hasHooksLeft =
    order.steps.some(({ status }) => status.phase === 'SyncFail' && status.state === 'Running') ||
    phases.some(({ operations }) => operations.some((operation) => hookPhaseOf(operation) === 'SyncFail'));
  return Math.max(PATIENCE_MS, ((isMoving || hasHooksLeft) && parseDuration(spec.timeout)) || 0);
}
