import type { ChildHealth, ChildStatus } from '../../../../api/v1alpha1/child.ts';
import { stamped } from '../../../../api/v1alpha1/conditions.ts';
import type { Health } from '../../../../internal/health/health.ts';
import { redact } from '../../../../internal/redact.ts';
import { printable, truncate } from '../../../../internal/text.ts';
import { isFailing } from '../../model/health.ts';
import { hiddenValuesOf } from '../../model/hidden-fields.ts';
import { mountedByOldPods } from '../../model/lifetime/mounts.ts';
import type { Child } from '../../model/model.ts';
import type { Problem } from '../../model/resource/problem.ts';
import { specDigest } from '../../model/resource/target.ts';

/** What one pass over a child came to. */
export type SyncOutcome =
  | { state: 'in sync'; health: ChildHealth; wrote: boolean }
  | { state: 'problem'; problem: Problem; health?: ChildHealth; retryMs?: number | undefined }
  /** Nothing to say yet: the condition stays as it is. */
  | { state: 'silent'; retryMs?: number | undefined };

export interface ChildStatusInput extends Pick<
  ChildStatus,
  'applied' | 'data' | 'healthCheck' | 'lastDrift'
> {
  child: Child;
  outcome: SyncOutcome;
  /** Health changes often, so it is written only for a track that waits for it. Any other gets failures alone. */
  withHealth: boolean;
  isRollingOut: boolean | undefined;
  /** How its Job ended. */
  result: Health | undefined;
}

/**
 * Where nobody waits for health, a failure stands as first seen until the resource works, or the manifest or the
 * resource is another. A pod that crashes again and again is thus one failure, and one write.
 */
function healthToRecord({
  child,
  outcome,
  withHealth,
  applied,
  result,
}: ChildStatusInput): ChildHealth | undefined {
  const live = outcome.state === 'silent' ? undefined : outcome.health;
  // A hook's last result says nothing of a run that has not begun.
  if (child.spec.hook && applied?.digest !== specDigest(child.spec)) return undefined;
  const { health, applied: before } = child.status;
  const stored = before?.uid === applied?.uid && before?.digest === applied?.digest ? health : undefined;
  // These may have the cause, which goes with the Job's pods.
  if (result?.state === 'Failed')
    return [stored, live].find((one) => one?.state === 'Failed' && one.cause !== undefined) ?? result;
  if (result) return result;
  if (withHealth) return outcome.state === 'in sync' || isFailing(live) ? live : undefined;
  const isSame =
    stored?.state === 'Failed' || (stored?.reason === live?.reason && stored?.cause === live?.cause);
  const hasNewCause = isFailing(live) && live?.cause !== undefined && live.cause !== stored?.cause;
  if (isFailing(stored) && isSame && !hasNewCause && live?.state !== 'Healthy') return stored;
  return isFailing(live) ? live : undefined;
}

/** The failure that the step from one status to the next records. As the status holds it, no restart repeats it. */
export function newFailure(before: ChildStatus, { health, applied }: ChildStatus): ChildHealth | undefined {
  const isKnown = isFailing(before.health) && before.applied?.uid === applied?.uid;
  return isFailing(health) && !isKnown ? health : undefined;
}

/** A resource's controller, and its pods, may quote its spec. */
export function withoutHiddenValues(child: Child, health: ChildHealth): ChildHealth {
  const hidden = health.message ? hiddenValuesOf(child) : [];
  const { message, cause } = health;
  return { ...health, message: redact(message, hidden), cause: cause && redact(cause, hidden) };
}

export function childStatusFor(input: ChildStatusInput, now: Date): ChildStatus {
  const { child, outcome, applied, data, healthCheck, lastDrift } = input;
  if (outcome.state === 'silent') {
    // A prune goes by these, so they are recorded while the track is suspended too.
    const stored = child.status.applied;
    return {
      ...child.status,
      applied: stored && applied?.protected ? { ...stored, protected: true } : stored,
      data,
      healthCheck,
    };
  }
  const problem = outcome.state === 'problem' ? outcome.problem : undefined;
  const condition = {
    type: 'ObjectInSync',
    status: !problem ? 'True' : problem.nature === 'waiting' ? 'Unknown' : 'False',
    reason: problem?.reason ?? 'ChildAppliedSuccess',
    message: truncate(printable(problem?.message ?? ''), 1024),
  } as const;
  const health = healthToRecord(input);
  // Once the rollout of a manifest has ended, no later one brings the old pods back.
  const hasOldPods = mountedByOldPods(child).length > 0 && (input.isRollingOut ?? true);
  return {
    observedGeneration: child.meta.generation,
    conditions: [stamped(child.status, condition, now)],
    applied,
    data,
    hasOldPods: hasOldPods || undefined,
    health: health && withoutHiddenValues(child, health),
    healthCheck,
    lastDrift,
  };
}
