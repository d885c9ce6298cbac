// One pass over a track: fetch, render, plan, execute one phase, and report.
import { PUSH_SUFFIX } from '../../api/v1alpha1/keys.ts';
import { messageOf } from '../../internal/text.ts';
import type { Track } from '../core/model/model.ts';
import { specProblem } from '../core/model/spec-problems.ts';
import type { Operation } from '../core/plan/operations.ts';
import { nextPhase, planSync, type SyncPlan } from '../core/plan/plan.ts';
import type { Neighbourhood } from '../core/prune/neighbours.ts';
import type { StatusReport } from '../core/status/conditions.ts';
import type { StatusInput } from '../core/status/input.ts';
import { reportOn } from '../core/status/report.ts';
import type { Step } from '../core/status/steps.ts';
import { againAfter, type Outcome } from '../shared/work-loop.ts';
import { executePhase } from './execute/execute.ts';
import { finalize } from './execute/finalize.ts';
import type { TrackContext, TrackState } from './state.ts';

/** A fetch that answers sooner than this is not worth a status of its own. */
const SLOW_FETCH_MS = 1000;
const UNREADABLE_RETRY_MS = 2000;

/** With no report, the status stays as it is. */
interface PassResult {
  report?: StatusReport | undefined;
  delays?: (number | undefined)[];
  /** A fetch or a write of the newest commit is still to come. */
  isCatchingUp?: boolean;
}

/** A commit that has been fetched and rendered, with all that its plan needs besides the caches. */
interface Prepared extends Pick<StatusInput, 'commit' | 'source' | 'declared' | 'fetch' | 'token'> {
  neighbourhood: Neighbourhood;
}

export async function reconcile(context: TrackContext, state: TrackState): Promise<Outcome> {
  if (state.track.meta.deletionTimestamp) {
    state.stopFollowing();
    return finalize(context, state);
  }
  context.resumptions.beginPass(state.track);
  const { report, delays = [], isCatchingUp } = await sync(context, state);
  const statusDelay = await state.status.write(report);
  if (!isCatchingUp) context.resumptions.caughtUp(state.track);
  const fenceDelay = await state.handle.fence.liftWhenDue(state.track);
  return againAfter([...delays, statusDelay, fenceDelay]);
}

async function sync(context: TrackContext, state: TrackState): Promise<PassResult> {
  const { track, fetches, renderings, neighbours } = state;
  const halt = whyHalted(track);
  if (halt) {
    state.stopFollowing();
    return { report: { steps: { gate: halt } } };
  }

  const fetched = fetches.follow(track);
  if (fetched.state === 'pending') return { ...whileFetching(track, fetched.forMs), isCatchingUp: true };
  const { token, askedAt } = fetched;
  const snapshot = fetched.snapshot ?? renderings.lastSnapshotOf(track) ?? fetched.lastVerified;
  if (snapshot) state.announcer.workingOn(snapshot.commit.sha);
  const rendered = snapshot && (await renderings.render(track, snapshot, askedAt).catch(messageOf));
  if (typeof rendered === 'string') return unreadableClone(state, rendered);
  const { revision, unavailable } = rendered ?? {};
  let fetch = fetched.step;
  if (unavailable && fetch.state === 'done') {
    if (unavailable.state === 'pending')
      return { ...whileFetching(track, performance.now() - askedAt), isCatchingUp: true };
    fetch = { state: unavailable.state, reason: 'ErrorFetchingFiles', message: unavailable.message };
  }
  if (!revision)
    return {
      report: { steps: { fetch }, fields: { lastHandledReconcileAt: token } },
      delays: [renderings.retryMs()],
    };

  const {
    snapshot: { commit },
    source,
    declared,
  } = revision;
  const neighbourhood = await neighbours.read(track, revision, askedAt);
  // A child handed over meanwhile may be declared by a newer commit than this, and would look dropped.
  if (fetches.mayBeBehind) return { delays: [0], isCatchingUp: true };
  return advance(context, state, { commit, source, declared, fetch, token, neighbourhood });
}

/** Executes the first phase that may start. A watch event or a delay brings the pass for the next. */
async function advance(context: TrackContext, state: TrackState, prepared: Prepared): Promise<PassResult> {
  const { failures, status, waits } = state;
  const { commit, declared } = prepared;
  const isDue = (operation: Operation) => failures.isDue(operation);
  let plan = planNow(context, state, prepared);
  const healthMs = plan.gate
    ? undefined
    : state.healthTimer.advance(state.track, commit.sha, prepared.source.inputs);
  const report = (plan: SyncPlan) => reportNow(state, prepared, plan, healthMs === 0);
  const hooks = plan.order.steps.map(({ desired }) => desired);
  if (!plan.gate) context.declarations.publish(state.track, declared.objects, hooks);

  const phase = nextPhase(plan, isDue);
  if (phase) {
    // Intent comes first: Ready must be off before anything changes, and a hold or an approval must outlive a crash.
    // A claim changes nothing, and goes before the status, by which other tracks tell that it has been made.
    if (phase.name !== 'claim') await status.write(report(plan));
    await executePhase(context, state, phase, commit, () =>
      status.write(report(planNow(context, state, prepared))),
    );
    plan = planNow(context, state, prepared);
  }

  const hasMore = nextPhase(plan, isDue) !== undefined;
  if (!hasMore && !plan.phases.some(({ barrier }) => barrier?.brief)) state.announcer.summarize();
  const open = plan.phases.flatMap(({ barrier, operations }) => (barrier ? [] : operations));
  const isHeldUp = plan.order.wait?.barrier.brief === false;
  const awaitsTracks = plan.prune.toHandOver.length + plan.prune.toDelete.length > 0;
  const delays = [
    hasMore || (plan.prune.undecided.length > 0 && !state.neighbours.isWaiting) ? 0 : undefined,
    ...failures.retryDelays(open),
    waits.patienceLeftMs(),
    healthMs || undefined,
    state.orderTimer.advance(state.track, plan) || undefined,
    state.renderings.retryMs(),
    state.neighbours.retryMs(awaitsTracks && plan.brake.state !== 'held'),
  ];
  return {
    report: report(plan),
    delays,
    isCatchingUp: !plan.gate && !isHeldUp && !failures.hasTriedAll(plan),
  };
}

/** The plan for the cluster as the caches show it at this instant. */
function planNow(
  { caches, scope, discovery }: TrackContext,
  state: TrackState,
  prepared: Prepared,
): SyncPlan {
  const { track, failures, waits } = state;
  const plan = planSync({
    ...prepared,
    track,
    revision: prepared.commit.sha,
    fetchFailed: prepared.fetch.state !== 'done',
    inventory: caches.inventory,
    scope,
    catalog: discovery.catalog,
    refusals: failures.refusals(),
    hasWaitedLong: waits.hasWaitedLong,
    isRetry: isRetryRequest(track, prepared.token),
  });
  failures.keepOnly(plan);
  waits.note(plan);
  return plan;
}

function isRetryRequest({ status }: Track, token: string | undefined): boolean {
  return token !== undefined && token !== status.lastHandledReconcileAt && !token.endsWith(PUSH_SUFFIX);
}

function reportNow(
  { track, failures, orderTimer }: TrackState,
  prepared: Prepared,
  plan: SyncPlan,
  overdue: boolean,
) {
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
  });
}

function whyHalted(track: Track): Step | undefined {
  const problem = specProblem(track);
  if (problem) return { state: 'failed', reason: 'InvalidSpec', message: problem };
  const message = 'Suspended: nothing is fetched, applied, pruned or reverted';
  return track.spec.suspend ? { state: 'paused', reason: 'Suspended', message } : undefined;
}

/** A status about the current spec stands until the fetch answers, so that a restart writes nothing. */
function whileFetching({ meta, status }: Track, forMs: number): PassResult {
  if (status.observedGeneration === meta.generation) return {};
  if (forMs < SLOW_FETCH_MS) return { delays: [SLOW_FETCH_MS - forMs] };
  const fetch: Step = { state: 'waiting', reason: 'Progressing', message: 'Fetching the repository' };
  return { report: { steps: { fetch } } };
}

/** The next fetch heals the clone. */
function unreadableClone({ fetches, renderings }: TrackState, message: string): PassResult {
  fetches.askAgain();
  renderings.inputs.refresh();
  return {
    report: { steps: { fetch: { state: 'waiting', reason: 'ErrorFetchingFiles', message } } },
    delays: [UNREADABLE_RETRY_MS],
  };
}
