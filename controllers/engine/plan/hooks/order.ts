// The order of a sync's writes: PreSync hooks, then each wave with its Sync hooks, then PostSync hooks.
import type { HookPhase, HookRun } from '../../../../api/v1alpha1/hooks.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { memoized } from '../../../../internal/remember.ts';
import type { Manifest } from '../../../../internal/render/types.ts';
import { wasLastWrittenBy } from '../../model/claims.ts';
import type { Declared } from '../../model/declared/declare.ts';
import type { Desired, DesiredHook } from '../../model/declared/desired.ts';
import { timingOf, type Trigger } from '../../model/hooks.ts';
import { CRD, describe, groupKind, NAMESPACE } from '../../model/identity.ts';
import { answerOf, type Child, isRefused, type Track } from '../../model/model.ts';
import { type BarrierInput, filesWithErrors, rankBarrier } from '../barriers.ts';
import type { Write } from '../children.ts';
import { barrier, phase, type Phase } from '../operations.ts';
import { cleanUpsOfEarlierRuns, hookChildrenOf } from './clean-up.ts';
import { isRunning } from './result.ts';
import { runFor, type RunInput } from './run.ts';
import { inPhase, Sequence, type Stage, type Wait, waitForEarlierRun } from './sequence.ts';
import { hasBegun, hasSucceeded, type HookStep, stepsOf } from './steps.ts';
import { waitForObjects, waitForWavesBelow } from './waves.ts';

export interface OrderInput extends BarrierInput, RunInput {
  hasWaitedLong: boolean;
}

export interface Order {
  phases: Phase[];
  stages: Stage[];
  /** The first thing that holds something up. */
  wait: Wait | undefined;
  steps: HookStep[];
  /** What the status must record before any of the phases starts. */
  fields: Pick<TrackStatus, 'hookRun' | 'deleteHooks' | 'deleteRun' | 'followsHealth'>;
}

/** Hooks live in namespaces, and Helm installs a chart's CRDs before any hook. */
const comesFirst = ({ action, desired: { identity, manifest } }: Write) =>
  manifest.isChartCrd ?? (action === 'create' && [NAMESPACE, CRD].includes(groupKind(identity)));

function addWrites(sequence: Sequence, writes: Write[], { children, hasWaitedLong }: OrderInput): void {
  for (const group of groupBy(writes, ({ desired }) => String(desired.rank)).sort(
    ([a], [b]) => a.desired.rank - b.desired.rank,
  ))
    sequence.add('apply', group, hasWaitedLong ? undefined : rankBarrier(group[0].desired, children));
}

/** What cannot be read may be a hook, or belong to an earlier wave. */
export function waitForFiles(input: OrderInput): Wait | undefined {
  const first = input.declared.unknownKinds.flatMap(({ identity, wave }) =>
    identity && wave === -Infinity ? describe(identity) : [],
  );
  const closed = barrier('accepted', first, 'not applied') ?? filesWithErrors(input);
  return closed && { barrier: closed };
}

function addWaves(sequence: Sequence, writes: Write[], hooks: HookStep[], input: OrderInput): void {
  const wavesOf = (some: { desired: Desired }[]) => new Set(some.map(({ desired }) => desired.wave));
  const withWork = wavesOf([...writes, ...hooks.filter((step) => !hasSucceeded(step))]);
  const withObjects = new Set(Array.from(input.declared.objects.values(), ({ wave }) => wave));
  for (const wave of [...new Set([...withObjects, ...wavesOf(hooks)])].sort((a, b) => a - b)) {
    const isOwn = ({ desired }: { desired: Desired }) => desired.wave === wave;
    if (withWork.has(wave)) sequence.require(() => waitForWavesBelow(wave, `Wave ${wave}`, input));
    if (withObjects.has(wave)) sequence.beginWave(withObjects.size > 1 ? `Wave ${wave}` : 'Apply', wave);
    addWrites(sequence, writes.filter(isOwn), input);
    sequence.runHooks(hooks.filter(isOwn));
  }
  sequence.cleanUp(hooks);
}

/** As Helm does only under `--wait`. A chart's pods may need its hook to turn ready. */
const awaitsHealth = ({ hook }: DesiredHook, { spec }: Track) => !hook.isHelm || spec.wait === true;

function addPostSync(sequence: Sequence, steps: HookStep[], running: Child[], input: OrderInput): void {
  const { track } = input;
  const isLate = ({ desired }: HookStep) => awaitsHealth(desired, track);
  const sorted = steps.toSorted(
    (a, b) => a.desired.wave - b.desired.wave || Number(isLate(a)) - Number(isLate(b)),
  );
  const [first, firstLate] = [sorted, sorted.filter(isLate)].map((some) =>
    some.some(hasBegun) ? undefined : some[0],
  );
  const isPending = steps.some(({ status }) => status.state === 'Pending');
  sequence.runHooks(sorted, (group) => {
    if (!isPending) return undefined;
    const objects = group.some((step) => step === firstLate)
      ? waitForWavesBelow(Infinity, 'PostSync', input)
      : first && waitForObjects(input);
    return objects ?? waitForEarlierRun(track, running);
  });
  sequence.cleanUp(steps);
}

function dueSteps(input: OrderInput, run: HookRun | undefined): HookStep[] {
  // An old migration must not meet a newer database, so a rollback runs only the hooks that are meant for it.
  const isDue = ({ phase, event = run?.event === 'Rollback' ? undefined : run?.event }: Trigger) =>
    !phase.endsWith('Delete') &&
    (event === run?.event || (phase === 'PostSync' && run?.finishesInstall === true));
  return run && input.declared.errors.length === 0
    ? stepsOf({ ...input, isRetry: input.isRetry && !run.finished }, run, input.declared.hooks, isDue)
    : [];
}

const hasSeveralWaves = memoized(({ objects, hooks, unknownKinds }: Declared): boolean => {
  const syncHooks = hooks.filter(({ hook }) => hook.triggers.some(({ phase }) => phase === 'Sync'));
  const waves = new Set([...syncHooks, ...unknownKinds].map(({ wave = 0 }) => wave).filter(Number.isFinite));
  for (const { wave } of objects.values()) waves.add(wave);
  return waves.size > 1;
});

/** Whether a hook or a wave is among what cannot be applied. It may be the track's first. */
function hasUnusableOrder({ rendering, errors, unknownKinds }: Declared): boolean {
  const isMeantAsOrder = (manifest: Manifest) => ['hook', 'invalid'].includes(timingOf(manifest).is);
  return (
    unknownKinds.some(({ wave }) => wave === -Infinity) ||
    rendering.problems.some(({ hasOrder }) => hasOrder) ||
    (errors.length > 0 && rendering.manifests.some(isMeantAsOrder))
  );
}

const isMigration = ({ spec }: Child) => /^(Pre)?Sync$/.test(spec.hook?.phase ?? '');

/** Those that still run for the tracks which this one gets objects from, as after the rename of a folder. */
function migrationsOfPreviousOwners({ track, inventory, children }: OrderInput): Child[] {
  const arriving = [...children.writes, ...children.obstacles].flatMap((one) =>
    'child' in one && !wasLastWrittenBy(one.child, track) ? one.child : [],
  );
  // The children of a suspended track record no result.
  return [...inventory.tracks.values()]
    .filter((other) => !other.spec.suspend && arriving.some((child) => wasLastWrittenBy(child, other)))
    .flatMap(({ meta }) => inventory.childrenOwnedBy(meta.uid))
    .filter((child) => isMigration(child) && isRunning(child));
}

export const countHooks = ({ hooks }: Declared, ...phases: HookPhase[]) =>
  hooks.filter(({ hook }) => hook.triggers.some(({ phase }) => phases.includes(phase))).length;

export function orderSync(input: OrderInput): Order {
  const { track, declared, children } = input;
  const run = runFor(input);
  const steps = dueSteps(input, run);
  const isUnreadable = declared.errors.length > 0;
  const followsHealth =
    hasSeveralWaves(declared) ||
    declared.hooks.some(
      ({ hook }) => !hook.isHelm && hook.triggers.some(({ phase }) => phase === 'PostSync'),
    ) ||
    (isUnreadable && track.status.followsHealth);
  const deleteHooks =
    countHooks(declared, 'PreDelete', 'PostDelete') || (isUnreadable ? track.status.deleteHooks : undefined);
  const sequence = new Sequence(input);
  const fields = { followsHealth: followsHealth || undefined, deleteHooks, deleteRun: undefined };

  const current = new Set(steps.map(({ child }) => child));
  const running = hookChildrenOf(input).filter((child) => !current.has(child) && isRunning(child));
  if (!run && !followsHealth && declared.hooks.length + running.length === 0 && !hasUnusableOrder(declared)) {
    sequence.beginWave('Apply', declared.objects.values().next().value?.wave ?? 0);
    addWrites(sequence, children.writes, input);
    return {
      phases: sequence.phases,
      stages: sequence.stages,
      wait: undefined,
      steps,
      fields: { ...fields, hookRun: undefined },
    };
  }

  const isOpen = (name: HookPhase) => inPhase(steps, name).some((step) => !hasSucceeded(step));
  const first = isOpen('PreSync') ? children.writes.filter(comesFirst) : [];
  // An object that a hook has added to stays so until the hook's phase is over.
  const lent = new Set(
    steps.flatMap(({ desired, child, status }) =>
      desired.object && child && isOpen(status.phase) ? desired.id : [],
    ),
  );
  const writes = children.writes.filter(({ desired }) => !lent.has(desired.id));
  const rest = { ...input, children: { ...children, writes } };
  const hasWork = children.writes.length > 0 || (['PreSync', 'Sync', 'PostSync'] as const).some(isOpen);
  if (hasWork) sequence.require(() => waitForFiles(input));
  // A check after the last sync must not keep out the fix for what it found. It still keeps out the next hooks.
  const mustEnd =
    isOpen('PreSync') || isOpen('Sync')
      ? [...running, ...migrationsOfPreviousOwners(input)]
      : running.filter(isMigration);
  if (hasWork || children.dropped.some(({ spec }) => !spec.hook))
    sequence.require(() => waitForEarlierRun(track, mustEnd));
  sequence.add('apply', first);
  if (isOpen('PreSync')) sequence.require(() => waitForFirst(input));
  sequence.runPhase(inPhase(steps, 'PreSync'));
  addWaves(
    sequence,
    writes.filter((write) => !first.includes(write)),
    inPhase(steps, 'Sync'),
    rest,
  );
  addPostSync(sequence, inPhase(steps, 'PostSync'), running, rest);

  const { wait } = sequence;
  const isRefusal = children.settled.some(
    ({ child }) => isRefused(child) && answerOf(child)?.status === 'False',
  );
  const afterFailure = new Sequence(input);
  const onFailure = inPhase(steps, 'SyncFail');
  const hasFailed = wait?.isFailure ?? (isRefusal && !run?.finished);
  if (hasFailed || onFailure.some(hasBegun)) afterFailure.runPhase(onFailure);

  const isAccepted =
    children.writes.length === 0 &&
    children.settled.every(({ child }) => answerOf(child) && !isRefused(child));
  const hookRun =
    run && !isUnreadable
      ? {
          ...run,
          hooks: run.finished ? run.hooks : steps.map(({ status }) => status),
          finished: run.finished || (!wait && isAccepted),
        }
      : run;
  const phases = [
    ...sequence.phases,
    ...afterFailure.phases,
    phase('clean up', cleanUpsOfEarlierRuns(steps, input)),
  ];
  return {
    phases,
    stages: [...sequence.stages, ...afterFailure.stages],
    wait,
    steps,
    fields: { ...fields, hookRun },
  };
}

function waitForFirst({ children: { writes, settled }, hasWaitedLong }: OrderInput): Wait | undefined {
  // A chart's CRDs can take a busy server many seconds each, and a hook that runs before them is not tried again.
  const silent = settled.filter(
    ({ child, desired }) =>
      desired.rank === 0 && !answerOf(child) && (!hasWaitedLong || desired.manifest.isChartCrd),
  );
  const closed = barrier(
    'answered',
    [...writes.filter(comesFirst), ...silent].map(({ desired }) => describe(desired.identity)),
    'being applied',
    !hasWaitedLong || silent.length === 0,
  );
  return closed && { barrier: closed };
}
