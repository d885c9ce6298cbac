// What a hook's child says about its present run.
import type { HookStatus } from '../../../../api/v1alpha1/hooks.ts';
import { runsToEnd } from '../../model/hooks.ts';
import { answerOf, type Child } from '../../model/model.ts';
import { specDigest } from '../../model/resource/target.ts';

const hasMade = ({ spec, status }: Child) => status.applied?.digest === specDigest(spec);

/** Undefined until it has ended. */
export function resultOf(
  child: Child,
  waitsForHealth = true,
): Pick<HookStatus, 'state' | 'message'> | undefined {
  const { health } = child.status;
  if (!hasMade(child) || answerOf(child)?.status !== 'True') return undefined;
  if (!waitsForHealth || health?.state === 'Healthy') return { state: 'Succeeded' };
  return health?.state === 'Failed' ? { state: 'Failed', message: health.message } : undefined;
}

/** Whether the child is of a Job or Pod that is running, or may start at any moment. */
export function isRunning(child: Child): boolean {
  const hasBegun = hasMade(child) || !answerOf(child);
  return runsToEnd(child.identity) && !child.meta.deletionTimestamp && hasBegun && !resultOf(child);
}
