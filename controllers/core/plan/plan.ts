// The whole order of a sync, as data. The reconciler and `gittrack diff` both read this one plan.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { wasLastWrittenBy } from '../model/claims.ts';
import { ownerOf, type Child, type Track } from '../model/model.ts';
import { applyBrake, isEarly, sizeOf, type Brake } from '../prune/brake.ts';
import { contentsOf } from '../prune/descendants.ts';
import { doubtAboutDeletion, doubtAboutFiles } from '../prune/doubts.ts';
import type { PruneInput } from '../prune/input.ts';
import type { Neighbour } from '../prune/neighbours.ts';
import { planPrune, type Move, type PrunePlan } from '../prune/prune.ts';
import { hasApplied } from '../status/conditions.ts';
import type { OpenStep } from '../status/steps.ts';
import {
  handOverBarrier,
  replacementBarrier,
  waveBarrier,
  type Barrier,
  type BarrierInput,
} from './barriers.ts';
import { compareChildren, type ChildComparison } from './children.ts';
import { waitForDependencies } from './dependencies.ts';
import type { Operation } from './operations.ts';
import { awaitedInnerTracks } from './other-tracks.ts';

export interface PlanInput extends Omit<BarrierInput, 'children'> {
  /** Whether what the track awaits has made no progress for a while. A brief wait then no longer counts as one. */
  hasWaitedLong: boolean;
}

export interface Phase {
  name: 'claim' | 'hand over' | 'restore' | 'apply' | 'empty inner tracks' | 'release' | 'prune';
  operations: Operation[];
  /** Undefined when the phase may start. */
  barrier: Barrier | undefined;
}

export interface SyncPlan {
  /** In order. None is empty. */
  phases: Phase[];
  /** Why the revision may not be applied yet, by `spec.dependsOn`. */
  gate: OpenStep | undefined;
  children: ChildComparison;
  prune: PrunePlan;
  /** What the prune waits for besides an approval. */
  pruneBarrier: Barrier | undefined;
  brake: Brake;
  /** For the status, so that what is added before the brake can decide does not dilute it. */
  sizeBeforeDoubt: number | undefined;
  /** The inner tracks that the prune waits for. */
  awaitedTracks: Neighbour[];
}

const phase = (name: Phase['name'], operations: Operation[], barrier?: Barrier): Phase => ({
  name,
  operations,
  barrier,
});

function handOvers(moves: Move[], how: { isTaken: boolean; isAwaited: boolean }): Operation[] {
  return moves.flatMap(({ child, newOwner: { uid, title } }) =>
    uid === undefined ? [] : { action: 'hand over' as const, child, to: uid, title, ...how },
  );
}

/** A claim, and the protection that it may carry, stays while there is any doubt that Git has dropped the object. */
function claimChanges(input: PruneInput, deletesMore: boolean): Operation[] {
  const { claims, unclaimed, awaited } = input.children;
  const removal =
    (annotation: string) =>
    (child: Child): Operation => ({ action: 'claim', child, annotation, value: null });
  const withdrawn = unclaimed.filter(
    (child) => !doubtAboutFiles(child, input) && !doubtAboutDeletion(child, input),
  );
  return [
    ...claims,
    ...withdrawn.map(removal(ChildAnnotation.claimPrefix + input.track.meta.uid)),
    ...(deletesMore ? [] : awaited.map(removal(ChildAnnotation.awaitedBy))),
  ];
}

function restorations(track: Track, { restored }: ChildComparison, { kept }: PrunePlan): Operation[] {
  const returned = kept.filter((child) => !ownerOf(child) && wasLastWrittenBy(child, track));
  return [
    ...restored.map((child): Operation => ({ action: 'restore', child })),
    ...returned.map((child): Operation => ({ action: 'take back', child })),
  ];
}

function waves({ hasWaitedLong }: PlanInput, children: ChildComparison) {
  const numbers = new Set(children.writes.map(({ desired }) => desired.wave));
  return [...numbers]
    .sort((a, b) => a - b)
    .map((wave) => ({
      writes: children.writes.filter(({ desired }) => desired.wave === wave),
      barrier: hasWaitedLong ? undefined : waveBarrier(wave, children),
    }));
}

/** A Namespace or CRD is protected by the children of its content, so those stay until it has been released. */
function releases({ toRelease, inDoubt }: PrunePlan, { inventory }: PlanInput): Operation[] {
  const needed = new Set([...toRelease, ...inDoubt].flatMap(({ child }) => contentsOf(child, inventory)));
  return toRelease
    .filter(({ child }) => !needed.has(child))
    .map((release) => ({ action: 'release', ...release }));
}

/** Whether the prune may start, and what the status is to offer for approval. */
function gatePrune(input: PlanInput & BarrierInput, prune: PrunePlan) {
  const { pendingPrune } = input.track.status;
  const waiting = prune.toDelete.length > 0 ? replacementBarrier(input, prune) : undefined;
  const isOffered = waiting && (!waiting.brief || input.hasWaitedLong || isEarly(pendingPrune?.id));
  // Until the inner tracks have said what they want, a hold would list objects that are only moving.
  const isTooSoon = waiting?.until === 'inner tracks' && !isOffered && !pendingPrune;
  const brake: Brake = isTooSoon
    ? { state: 'free' }
    : applyBrake(input, prune, isOffered ? waiting.reason : undefined);
  const isWaived = brake.state === 'approved' && brake.early;
  return {
    brake,
    pruneBarrier: (isWaived ? undefined : waiting) ?? handOverBarrier(prune),
    sizeBeforeDoubt: isTooSoon || prune.inDoubt.length > 0 ? sizeOf(input, prune) : undefined,
  };
}

export function planSync(given: PlanInput): SyncPlan {
  const { track, revision, declared, inventory } = given;
  const children = compareChildren(track, declared.objects, inventory);
  const input = { ...given, children };
  const prune = planPrune(input);
  const { brake, pruneBarrier, sizeBeforeDoubt } = gatePrune(input, prune);
  const approval: Barrier | undefined =
    brake.state === 'held' ? { until: 'approved', reason: brake.pending.reason, brief: false } : undefined;

  const gate = hasApplied(track, revision) ? undefined : waitForDependencies(track, revision, inventory);
  const dependencies: Barrier | undefined = gate && {
    until: 'dependencies',
    reason: gate.message,
    brief: false,
  };
  const deletesMore = prune.toDelete.length + prune.inDoubt.length + prune.undecided.length > 0;
  const fromInnerTracks = prune.toDelete.flatMap(({ moves }) => moves);
  const deletions = prune.toDelete.map((deletion): Operation => ({
    action: 'prune',
    child: deletion.child,
    deletion,
  }));

  const phases = [
    // These two lose nothing, and an object that moves to a dependency keeps that one from being Ready until they are done.
    phase('claim', claimChanges(input, deletesMore)),
    phase('hand over', handOvers(prune.toHandOver, { isTaken: false, isAwaited: deletesMore })),
    phase('restore', restorations(track, children, prune), dependencies),
    ...waves(given, children).map(({ writes, barrier }) => phase('apply', writes, dependencies ?? barrier)),
    phase(
      'empty inner tracks',
      handOvers(fromInnerTracks, { isTaken: true, isAwaited: false }),
      dependencies,
    ),
    phase('release', releases(prune, given), dependencies),
    phase('prune', deletions, dependencies ?? pruneBarrier ?? approval),
  ].filter(({ operations }) => operations.length > 0);
  const awaitedTracks = awaitedInnerTracks(input, prune);
  return { phases, gate, children, prune, pruneBarrier, brake, sizeBeforeDoubt, awaitedTracks };
}

/** The first phase that may start and has something due. An operation that waits for its retry holds up no other. */
export function nextPhase({ phases }: SyncPlan, isDue: (operation: Operation) => boolean): Phase | undefined {
  return phases
    .filter(({ barrier }) => !barrier)
    .map((phase) => ({ ...phase, operations: phase.operations.filter(isDue) }))
    .find(({ operations }) => operations.length > 0);
}
