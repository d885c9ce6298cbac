// Plans one revision, executes one phase of that plan, and reports.
import { setImmediate } from 'node:timers/promises';
import { wallClock } from '../../internal/runtime/clock.ts';
import {
  dependencyKeys,
  isNewRequest,
  nextPhase,
  type Operation,
  planSync,
  reportOn,
  type StatusReport,
  type SyncPlan,
  type Track,
} from '../engine/index.ts';
import { executePhase } from './execute/execute.ts';
import type { PassResult, Prepared } from './source/reader.ts';
import { type TrackContext, TrackState } from './state.ts';

/** Adds what the plan does not know. Undefined leaves the status as it is. */
type Amend = (report: StatusReport | undefined) => StatusReport | undefined;

const trackFor = ({ track }: TrackState, { asRecorded }: Prepared): Track =>
  asRecorded ? { ...track, ...asRecorded } : track;

/** Executes the first phase that may start. A watch event or a delay brings the pass for the next. */
export async function advance(
  context: TrackContext,
  state: TrackState,
  prepared: Prepared,
  amend: Amend,
): Promise<PassResult> {
  const { failures, status, waits } = state;
  const { commit, declared, reader } = prepared;
  const isDue = (operation: Operation) => failures.isDue(operation);
  const planNow = () => {
    const plan = planOf(context, state, prepared);
    failures.keepOnly(plan);
    waits.note(plan);
    return plan;
  };
  state.announcer.workingOn(commit.sha);
  context.polls.kept.keep(
    state.track,
    { revision: commit.sha, recipe: prepared.recipe.id },
    prepared.snapshots,
  );
  let plan = planNow();
  const healthMs = plan.dependencyWait
    ? undefined
    : state.healthTimer.advance(trackFor(state, prepared), prepared);
  const report = (plan: SyncPlan) => amend(reportNow(context, state, prepared, plan, healthMs === 0));
  const hooks = plan.order.steps.map(({ desired }) => desired);
  if (!plan.dependencyWait) context.declarations.publish(state.track, declared.objects, hooks);
  else for (const key of dependencyKeys(state.track)) context.firstRenders.hurry(key);

  const phase = nextPhase(plan, isDue);
  const isApproved = plan.brake.state === 'approved' || state.track.spec.approval === 'Manual';
  // The file may be back by now, and the next poll far off.
  if (state.newest.fetchFirst(phase?.name === 'prune' && isApproved))
    return { delays: [0], isCatchingUp: true };
  if (phase) {
    // Intent comes first: Ready must be off before anything changes, and a hold or an approval must outlive a crash.
    // A claim changes nothing, and goes before the status, by which other tracks tell that it has been made.
    if (phase.name !== 'claim') await status.write(report(plan));
    await executePhase(context, state, phase, prepared, () => status.write(report(planNow())));
    // What went out of turn may be a Secret, whose child holds no values.
    if (plan.dependencyWait) context.declarations.addEarlier(state.track, declared.objects);
    // The children that were written get to send their first requests, which then overlap with the planning.
    await setImmediate();
    plan = planNow();
  }
  const hasMore = nextPhase(plan, isDue) !== undefined;
  if (!hasMore && !plan.phases.some(({ barrier }) => barrier?.brief)) state.announcer.summarize();
  const open = plan.phases.flatMap(({ barrier, operations }) => (barrier ? [] : operations));
  const isHeldUp = plan.dependencyWait !== undefined || plan.order.wait?.barrier.brief === false;
  const awaitsTracks = plan.prune.toHandOver.length + plan.prune.toDelete.length > 0;
  const delays = [
    hasMore || (plan.prune.undecided.length > 0 && !reader.neighbours.isWaiting) ? 0 : undefined,
    ...failures.retryDelays(open),
    waits.patienceLeftMs(),
    healthMs || undefined,
    state.orderTimer.advance(state.track, plan) || undefined,
    reader.neighbours.retryMs(awaitsTracks && plan.brake.state !== 'held'),
  ];
  const outcome = report(plan);
  if (!outcome) context.records.awaitDependencies(state.track);
  return {
    report: outcome,
    delays,
    isHeldUp,
    isCatchingUp: !isHeldUp && !failures.hasTriedAll(plan),
  };
}

/** The plan for the cluster as the caches show it at this instant. */
export function planOf(
  { caches, scope, discovery }: TrackContext,
  state: TrackState,
  prepared: Prepared,
): SyncPlan {
  const track = trackFor(state, prepared);
  return planSync({
    ...prepared,
    track,
    revision: prepared.commit.sha,
    fetchFailed: prepared.fetch.state !== 'done',
    inventory: caches.inventory,
    scope,
    catalog: discovery.catalog,
    now: wallClock().getTime(),
    refusals: state.failures.refusals(),
    hasWaitedLong: state.waits.hasWaitedLong,
    isRetry: isNewRequest(track, prepared.token),
  });
}

function reportNow(
  { liveHealths }: TrackContext,
  state: TrackState,
  prepared: Prepared,
  plan: SyncPlan,
  overdue: boolean,
) {
  const { failures, orderTimer } = state;
  const track = trackFor(state, prepared);
  const hasTriedAll = failures.hasTriedAll(plan);
  const orderOverdue = orderTimer.advance(track, plan) === 0;
  return reportOn({
    ...prepared,
    track,
    plan,
    refusals: failures.refusals(),
    hasTriedAll,
    overdue,
    orderOverdue,
    liveHealthOf: liveHealths.of,
  });
}
