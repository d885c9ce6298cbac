// The whole order of a sync, as data. The reconciler and `gittrack diff` both read this one plan.
import { ChildAnnotation } from '../../../api/v1alpha1/keys.ts';
import { jsonEqual } from '../../../internal/json.ts';
import { controllerOf } from '../../../internal/kube/meta.ts';
import { wasLastWrittenBy } from '../model/claims.ts';
import { deleteRequestOf } from '../model/hooks.ts';
import { contentsOf } from '../model/lifetime/descendants.ts';
import { type Child, hasApplied, isEarlier, ownerOf } from '../model/model.ts';
import { type SourceFields, sourceIdOf } from '../model/revisions/provenance.ts';
import { wentBackFor } from '../model/revisions/went-back.ts';
import type { OpenStep } from '../model/steps.ts';
import { outOfTurn } from './awaited-objects.ts';
import { handOverBarrier, replacementBarrier } from './barriers.ts';
import { type ChildComparison, compareChildren } from './children.ts';
import { waitForDependencies } from './dependencies.ts';
import { orderDeletion } from './hooks/delete-order.ts';
import { type Order, type OrderInput, orderSync } from './hooks/order.ts';
import { inReverseWaves } from './hooks/waves.ts';
import { type Barrier, type Operation, phase, type Phase } from './operations.ts';
import { awaitedInnerTracks } from './other-tracks.ts';
import { withOwnInputsFirst } from './own-inputs-first.ts';
import { pendingInputsOf } from './pending-inputs.ts';
import { applyBrake, type Brake, isEarly, sizeOf } from './prune/brake.ts';
import { clusterChangeOf } from './prune/cluster-inputs.ts';
import { doubtAboutDeletion, doubtAboutFiles } from './prune/doubts.ts';
import type { ClusterChange, PruneInput } from './prune/input.ts';
import type { Neighbour } from './prune/neighbours.ts';
import { type Move, planPrune, type PrunePlan } from './prune/prune.ts';

export interface PlanInput extends Omit<
  OrderInput,
  'children' | 'clusterChange' | 'isApplied' | 'sourceId' | 'isUpgrade'
> {
  source: SourceFields;
}

export interface SyncPlan {
  /** In order. None is empty. */
  phases: Phase[];
  /** Why the revision may not be applied yet, by `spec.dependsOn`. */
  dependencyWait: OpenStep | undefined;
  children: ChildComparison;
  /** The hooks and waves. */
  order: Omit<Order, 'phases'>;
  prune: PrunePlan;
  /** What the prune waits for besides an approval. */
  pruneBarrier: Barrier | undefined;
  brake: Brake;
  clusterChange: ClusterChange;
  /** For the status, so that what is added before the brake can decide does not dilute it. */
  sizeBeforeDoubt: number | undefined;
  /** The inner tracks that the prune waits for. */
  awaitedTracks: Neighbour[];
  /** For the status. */
  pendingInputs?: string[] | undefined;
}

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
    (child) => !isEarlier(input.track) && !doubtAboutFiles(child, input) && !doubtAboutDeletion(child, input),
  );
  return [
    ...claims,
    ...withdrawn.map(removal(ChildAnnotation.claimPrefix + input.track.meta.uid)),
    ...(deletesMore ? [] : awaited.map(removal(ChildAnnotation.awaitedBy))),
  ];
}

function restorations(
  { track, declared, inventory, children: { restored } }: PruneInput,
  { kept }: PrunePlan,
  { steps }: Order,
): Operation[] {
  const isFree = ({ meta }: Child) => !controllerOf(meta) && !meta.deletionTimestamp;
  const due = new Set(steps.flatMap(({ write }) => (write && 'child' in write ? write.child : [])));
  const ofHooks = [...declared.hookIds]
    .flatMap((id) => inventory.childrenWithId(id))
    .filter((child) => !due.has(child));
  const returned = [
    ...kept.filter((child) => !ownerOf(child) && wasLastWrittenBy(child, track)),
    ...ofHooks.filter(
      (child) => isFree(child) && child.meta.annotations?.[ChildAnnotation.takenFrom] !== track.meta.uid,
    ),
  ];
  return [
    ...restored.map((child): Operation => ({ action: 'restore', child })),
    ...returned.map((child): Operation => ({ action: 'take back', child })),
  ];
}

/** A Namespace or CRD is protected by the children of its content, so those stay until it has been released. */
function unmanageOperations({ toUnmanage, inDoubt }: PrunePlan, { inventory }: PlanInput): Operation[] {
  const needed = new Set([...toUnmanage, ...inDoubt].flatMap(({ child }) => contentsOf(child, inventory)));
  return toUnmanage
    .filter(({ child }) => !needed.has(child))
    .map((unmanaged) => ({ action: 'release', ...unmanaged }));
}

/** Whether the prune may start, and what the status is to offer for approval. */
function holdPrune(input: OrderInput, prune: PrunePlan, { wait }: Order) {
  const { pendingPrune } = input.track.status;
  const waiting = prune.toDelete.length > 0 ? replacementBarrier(input, prune, wait?.barrier) : undefined;
  const isOffered = waiting && (!waiting.brief || input.hasWaitedLong || isEarly(pendingPrune?.id));
  // Until the inner tracks have said what they want, a hold would list objects that are only moving.
  const isTooSoon = waiting?.until === 'inner tracks' && !isOffered && !pendingPrune;
  const brake: Brake = isTooSoon
    ? { state: 'free' }
    : applyBrake(input, prune, isOffered ? waiting.reason : undefined);
  const isWaived = brake.state === 'approved' && brake.early;
  return {
    brake,
    pruneBarrier: (isWaived ? undefined : waiting) ?? handOverBarrier(input, prune),
    sizeBeforeDoubt:
      isTooSoon || prune.inDoubt.length + prune.undecided.length > 0 ? sizeOf(input, prune) : undefined,
  };
}

/** Nothing is applied or pruned while the delete hooks run. */
function planDeletion(input: OrderInput, request: string): SyncPlan {
  const { phases, ...order } = orderDeletion(input, request);
  return {
    phases: phases.filter(({ operations }) => operations.length > 0),
    dependencyWait: undefined,
    children: input.children,
    order,
    prune: planPrune({ ...input, children: { ...input.children, dropped: [] } }),
    pruneBarrier: undefined,
    brake: { state: 'free' },
    clusterChange: input.clusterChange,
    sizeBeforeDoubt: undefined,
    awaitedTracks: [],
  };
}

export function planSync(given: PlanInput): SyncPlan {
  const { track, revision, declared, inventory, source } = given;
  const children = compareChildren(track, declared, inventory);
  const isApplied = hasApplied(track, revision) && jsonEqual(track.status.inputs, source.inputs);
  const clusterChange = clusterChangeOf({ ...given, children }, source.clusterVersions);
  const input = {
    ...given,
    children,
    clusterChange,
    isApplied,
    wentBack: wentBackFor(track, revision, source),
    sourceId: sourceIdOf(track, declared.rendering, source),
    isUpgrade: source.release?.isUpgrade ?? false,
  };
  const deleteRequest = deleteRequestOf(track);
  if (deleteRequest) return planDeletion(input, deleteRequest);

  const order = orderSync(input);
  const prune = planPrune(input);
  const { brake, pruneBarrier, sizeBeforeDoubt } = holdPrune(input, prune, order);
  const approval: Barrier | undefined =
    brake.state === 'held' ? { until: 'approved', reason: brake.pending.reason, brief: false } : undefined;

  const dependencyWait =
    isApplied || track.recorded?.role === 'rollback'
      ? undefined
      : waitForDependencies(track, revision, inventory);
  const dependencies: Barrier | undefined = dependencyWait && {
    until: 'dependencies',
    reason: dependencyWait.message,
    brief: false,
  };
  const deletesMore = prune.toDelete.length + prune.inDoubt.length + prune.undecided.length > 0;
  const fromInnerTracks = prune.toDelete.flatMap(({ moves }) => moves);
  const deletions = prune.toDelete.map((deletion) => ({
    action: 'prune' as const,
    child: deletion.child,
    deletion,
  }));

  const phases = [
    // These two lose nothing, and an object that moves to a dependency keeps that one from being Ready until they are done.
    phase('claim', claimChanges(input, deletesMore)),
    phase('hand over', handOvers(prune.toHandOver, { isTaken: false, isAwaited: deletesMore })),
    phase('restore', restorations(input, prune, order), dependencies),
    ...order.phases.map((ordered) => ({ ...ordered, barrier: dependencies ?? ordered.barrier })),
    phase(
      'empty inner tracks',
      handOvers(fromInnerTracks, { isTaken: true, isAwaited: false }),
      dependencies,
    ),
    phase('release', unmanageOperations(prune, given), dependencies),
    ...inReverseWaves('prune', deletions, children.deleting, dependencies ?? pruneBarrier ?? approval),
  ].filter(({ operations }) => operations.length > 0);
  phases.push(...outOfTurn(phases, input, brake, !pruneBarrier));
  const awaitedTracks = awaitedInnerTracks(input, prune);
  return {
    phases: dependencyWait ? phases : withOwnInputsFirst(phases, input),
    dependencyWait,
    children,
    order,
    prune,
    pruneBarrier,
    brake,
    clusterChange,
    sizeBeforeDoubt,
    awaitedTracks,
    pendingInputs: pendingInputsOf(track, children, inventory),
  };
}

/** The first phase that may start and has something due. An operation that waits for its retry holds up no other. */
export function nextPhase({ phases }: SyncPlan, isDue: (operation: Operation) => boolean): Phase | undefined {
  return phases
    .filter(({ barrier }) => !barrier)
    .map((phase) => ({ ...phase, operations: phase.operations.filter(isDue) }))
    .find(({ operations }) => operations.length > 0);
}
