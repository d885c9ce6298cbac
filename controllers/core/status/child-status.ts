import type { ChildStatus } from '../../../api/v1alpha1/child.ts';
import { stamped } from '../../../api/v1alpha1/conditions.ts';
import type { Health } from '../../../internal/health/health.ts';
import { printable, truncate } from '../../../internal/text.ts';
import type { Child } from '../model/model.ts';
import type { Problem } from '../resource/problem.ts';

/** What one pass over a child came to. */
export type SyncOutcome =
  | { state: 'in sync'; health: Health; wrote: boolean }
  | { state: 'problem'; problem: Problem; retryMs?: number | undefined }
  /** Nothing to say yet: the condition stays as it is. */
  | { state: 'silent'; retryMs?: number | undefined };

export interface ChildStatusInput extends Pick<ChildStatus, 'applied' | 'lastDrift'> {
  child: Child;
  outcome: SyncOutcome;
  /** Health changes often, so it is written only for a track that waits for it. */
  withHealth: boolean;
  /** How its Job ended. */
  result: Health | undefined;
}

export function childStatusFor(input: ChildStatusInput, now: Date): ChildStatus {
  const { child, outcome, withHealth, applied, lastDrift, result } = input;
  if (outcome.state === 'silent') {
    // A prune goes by this, so it is recorded while the track is suspended too.
    const stored = child.status.applied;
    return stored && applied?.protected
      ? { ...child.status, applied: { ...stored, protected: true } }
      : child.status;
  }
  const problem = outcome.state === 'problem' ? outcome.problem : undefined;
  const condition = {
    type: 'ObjectInSync',
    status: !problem ? 'True' : problem.nature === 'waiting' ? 'Unknown' : 'False',
    reason: problem?.reason ?? 'ChildAppliedSuccess',
    message: truncate(printable(problem?.message ?? ''), 1024),
  } as const;
  const health = result ?? (outcome.state === 'in sync' && withHealth ? outcome.health : undefined);
  return {
    observedGeneration: child.meta.generation,
    conditions: [stamped(child.status, condition, now)],
    applied,
    health: health && { state: health.state, message: health.message },
    lastDrift,
  };
}
