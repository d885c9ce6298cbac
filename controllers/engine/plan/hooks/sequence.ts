// Phases in a row, in which the first thing that is not done holds up all that follows.
import type { HookPhase, HookStatus } from '../../../../api/v1alpha1/hooks.ts';
import { firstFew } from '../../../../internal/text.ts';
import { deleteRequestOf, runsToEnd } from '../../model/hooks.ts';
import { describe } from '../../model/identity.ts';
import { answerOf, asArguments, type Child, ownerOf, resourceName, type Track } from '../../model/model.ts';
import { inParts, listOf, type OpenStep } from '../../model/steps.ts';
import { barrier, type Barrier, type Operation, phase, type Phase } from '../operations.ts';
import type { PruneInput } from '../prune/input.ts';
import { cleanUpsAfter } from './clean-up.ts';
import { groupsOf, hasSucceeded, type HookStep } from './steps.ts';

/** What a sync waits for. The status tells it, and the phases behind it take it as their barrier. */
export interface Wait {
  barrier: Barrier;
  /** Unset where another part of the status tells the cause. */
  step?: OpenStep | undefined;
  /** What the status says once spec.timeout has passed. */
  overdue?: OpenStep | undefined;
  /** Whether the sync has failed, which is what SyncFail hooks are for. */
  isFailure?: boolean;
  /** It is for another track's children, whose events do not wake this one by themselves. */
  isElsewhere?: boolean;
  /** The lowest wave that is not healthy. */
  wave?: number;
}

/** A part of the order that people know by name. Unlike a phase, it stays in the plan once it is done. */
export type Stage = { name: string } & ({ hooks: HookStatus[] } | { wave: number; isApplied: boolean });

const titleOfStep = ({ status, desired }: HookStep) =>
  `the ${status.phase} hook ${describe(desired.identity)}`;

function waitForHooks(track: Track, group: HookStep[]): Wait | undefined {
  const open = group.filter((step) => !hasSucceeded(step));
  const closed = barrier('hooks', open.map(titleOfStep), 'not done');
  if (!closed) return undefined;
  const faults = open.flatMap((step) => {
    const { state, message = '' } = step.status;
    if (step.problem) return `${titleOfStep(step)} cannot start: ${step.problem}`;
    return state === 'Failed'
      ? `${titleOfStep(step)} ${message.startsWith('failed') ? '' : 'failed: '}${message}`
      : [];
  });
  if (faults.length > 0) {
    const retry = deleteRequestOf(track)
      ? []
      : [`Push a fix, or retry with: gittrack sync ${asArguments(track)}`];
    const words = inParts(`Stopped, because ${listOf(faults)}`, ...retry);
    const isFailure = faults.length > open.filter(({ isOwnedElsewhere }) => isOwnedElsewhere).length;
    return { barrier: closed, step: { state: 'failed', reason: 'HookFailed', ...words }, isFailure };
  }
  const details = open.map((step) => {
    const detail = step.child && (answerOf(step.child)?.message || step.child.status.health?.message);
    return titleOfStep(step) + (detail ? ` (${detail})` : '');
  });
  return {
    barrier: closed,
    step: { state: 'waiting', reason: 'RunningHooks', message: `Waiting for ${listOf(details)}` },
    overdue: {
      state: 'failed',
      reason: 'HookTimeout',
      message: `Still waiting after ${track.spec.timeout} for ${listOf(details)}`,
    },
  };
}

/** No hook is stopped for a newer commit: half a migration is worse than a late one. */
export function waitForEarlierRun(track: Track, running: Child[]): Wait | undefined {
  const names = running.map(resourceName);
  const closed = barrier('hooks', names, 'still running for an earlier change');
  const advice = `If it will never end, delete ${firstFew(names)}`;
  return (
    closed && {
      barrier: closed,
      isElsewhere: running.some((child) => ownerOf(child)?.uid !== track.meta.uid),
      step: {
        state: 'waiting',
        reason: 'RunningHooks',
        ...inParts(`Waiting, because ${closed.reason}`, advice),
      },
      overdue: {
        state: 'failed',
        reason: 'HookTimeout',
        ...inParts(`Still waiting after ${track.spec.timeout}, because ${closed.reason}`, advice),
      },
    }
  );
}

export class Sequence {
  readonly phases: Phase[] = [];
  readonly stages: Stage[] = [];
  /** The first thing that is not done. */
  wait: Wait | undefined;

  constructor(private readonly input: PruneInput) {}

  /** @param own What the phase waits for even when nothing before it does. */
  add(name: Phase['name'], operations: Operation[], own?: Barrier): void {
    this.phases.push(phase(name, operations, this.wait?.barrier ?? own));
  }

  /** Names the writes that follow. */
  beginWave(name: string, wave: number): void {
    const { writes, obstacles, notInSync } = this.input.children;
    const open = notInSync.filter(({ child }) => answerOf(child)?.reason !== 'DriftDetected');
    const isApplied = ![...writes, ...obstacles, ...open].some(({ desired }) => desired.wave === wave);
    this.stages.push({ name, wave, isApplied });
  }

  /** The function is called only while nothing else is awaited. */
  require(waitFor: () => Wait | undefined): void {
    this.wait ??= waitFor();
  }

  /**
   * Starts the hooks group by group, and waits for each.
   * @param before What a group waits for besides those before it.
   */
  runHooks(steps: HookStep[], before?: (group: HookStep[]) => Wait | undefined): void {
    const hooks = steps.map(({ status }) => status);
    if (hooks[0]) this.stages.push({ name: `${hooks[0].phase} hooks`, hooks });
    for (const group of groupsOf(steps)) {
      this.require(() => before?.(group));
      // Within a wave, a Job needs its ServiceAccount and ConfigMap first.
      const isUnmade = ({ desired, child }: HookStep) =>
        !runsToEnd(desired.identity) && !(child && answerOf(child));
      const needed = group.filter((step) => !hasSucceeded(step) && isUnmade(step)).map(titleOfStep);
      const writes = (isLast: boolean) =>
        group.flatMap(({ write, desired }) => (write && runsToEnd(desired.identity) === isLast ? write : []));
      this.add('hook', writes(false));
      this.add('hook', writes(true), barrier('answered', needed, 'being applied', true));
      this.require(() => waitForHooks(this.input.track, group));
    }
  }

  /** The same for all hooks of one phase, with what their policies then delete. */
  runPhase(steps: HookStep[]): void {
    this.runHooks(steps);
    this.cleanUp(steps);
  }

  /** A result is final, so this waits for nothing else. */
  cleanUp(steps: HookStep[]): void {
    this.phases.push(phase('clean up', cleanUpsAfter(steps, steps.every(hasSucceeded), this.input)));
  }
}

export const inPhase = (steps: HookStep[], name: HookPhase) =>
  steps.filter(({ status }) => status.phase === name);
