import type { Snapshot } from '../../internal/sources/types.ts';
import { messageOf } from '../../internal/text.ts';
import { isReady } from '../model.ts';
import { againAfter, type Outcome } from '../work-loop.ts';
import { announceChange, announceObstacles } from './announce.ts';
import { assess } from './assess.ts';
import type { Declared } from './declare.ts';
import { waitForDependencies } from './dependencies.ts';
import { execute, tasksFor } from './execute.ts';
import { finalize } from './finalize.ts';
import { healthTimeLeft } from './health-wait.ts';
import { plan as planChildren, type Plan } from './plan.ts';
import { judge } from './prune.ts';
import { deployKeyProblem } from './remote.ts';
import { declaredAt, latestFetch, renderOther } from './source.ts';
import type { TrackContext, TrackState } from './state.ts';
import { hasApplied, type Report, type Step } from './status.ts';
import { findSuccessors } from './successors.ts';
import { writeStatus } from './write-status.ts';

/** A fetch that answers sooner than this is not worth a status of its own. */
const SLOW_FETCH_MS = 1000;
const UNREADABLE_RETRY_MS = 2000;

/** With no report, the status stays as it is. */
interface Result {
  report?: Report;
  delays?: (number | undefined)[];
}

export async function reconcile(context: TrackContext, state: TrackState): Promise<Outcome> {
  if (state.track.meta.deletionTimestamp) {
    context.polls.unsubscribe(state.track.key);
    return finalize(context, state);
  }
  const { report, delays = [] } = await sync(context, state);
  const statusDelay = report && (await writeStatus(context, state, report));
  const fenceDelay = await state.fence.liftWhenDue(state.track);
  return againAfter([...delays, statusDelay, fenceDelay]);
}

async function sync(context: TrackContext, state: TrackState): Promise<Result> {
  const { track } = state;
  const halt = whyHalted(state);
  if (halt) {
    context.polls.unsubscribe(track.key);
    state.request = undefined;
    return { report: { steps: { gate: halt } } };
  }

  const fetched = latestFetch(context, state);
  if (fetched.state === 'pending') return whileFetching(state, fetched.forMs);
  const { step: fetch, snapshot } = fetched;
  const base = { steps: { fetch }, fields: { lastHandledReconcileAt: fetched.token } };
  if (!snapshot) return { report: base };

  const { sha } = snapshot.commit;
  const gate = hasApplied(track, sha)
    ? undefined
    : waitForDependencies(track, sha, context.caches.inventory.tracks);
  if (gate) return { report: { ...base, steps: { gate, fetch } } };

  if (!isReady(track) || track.status.revision !== sha) state.changeBegan ??= performance.now();
  const declared = await declaredAt(context, state, snapshot).catch(messageOf);
  if (typeof declared === 'string') return unreadableClone(state, declared);
  context.declarations.publish(track, declared.objects);
  // A child handed over meanwhile may be declared by a newer commit than this, and would look dropped.
  if (state.needsFetch) return { delays: [0] };
  return apply(context, state, snapshot, declared, base);
}

async function apply(
  context: TrackContext,
  state: TrackState,
  snapshot: Snapshot,
  declared: Declared,
  base: Report,
): Promise<Result> {
  const { caches, scope, discovery } = context;
  const { commit } = snapshot;
  const known = { track: state.track, revision: commit.sha, declared };
  const healthMs = healthTimeLeft(state, commit.sha);
  const plan = planChildren(state.track, declared.objects, caches.inventory);
  state.contested = plan.obstacles.length + plan.writes.length > 0;
  announceObstacles(context, state, plan);

  if (plan.dropped.length === 0) state.others.clear();
  const successors = await findSuccessors(state.track, plan.dropped, caches.inventory, (other) =>
    renderOther(context, state, snapshot, other),
  );
  const fetchFailed = base.steps.fetch?.state !== 'done';
  const verdict = judge({ ...known, plan, successors, fetchFailed, scope, catalog: discovery.catalog });
  const reportOn = (plan: Plan): Report => {
    const report = assess({ ...known, plan, verdict, failures: state.failures, overdue: healthMs === 0 });
    return {
      ...report,
      steps: { ...base.steps, ...report.steps },
      fields: { ...base.fields, ...report.fields },
    };
  };

  const tasks = tasksFor(context, state, plan, verdict, commit);
  let after = plan;
  if (tasks.length > 0) {
    // Intent comes first: Ready must be off before anything changes, and a hold or an approval must outlive a crash.
    await writeStatus(context, state, reportOn(plan));
    announceChange(context, state.track, commit.sha, await execute(context, state, tasks, commit.sha));
    after = planChildren(state.track, declared.objects, caches.inventory);
  }
  const nothingRead = declared.rendering.manifests.length === 0 && declared.errors.length > 0;
  const retries = [...state.failures.values()].map(({ retryAt }) => Math.max(retryAt - performance.now(), 0));
  return {
    report: { ...reportOn(after), applied: nothingRead ? undefined : commit },
    delays: [...retries, healthMs || undefined],
  };
}

function whyHalted({ track }: TrackState): Step | undefined {
  const problem = track.invalid ?? deployKeyProblem(track);
  if (problem) return { state: 'failed', reason: 'InvalidSpec', message: problem };
  const message = 'Suspended: nothing is fetched, applied, pruned or reverted';
  return track.spec.suspend ? { state: 'paused', reason: 'Suspended', message } : undefined;
}

/** A status about the current spec stands until the fetch answers, so that a restart writes nothing. */
function whileFetching({ track }: TrackState, forMs: number): Result {
  if (track.status.observedGeneration === track.meta.generation) return {};
  if (forMs < SLOW_FETCH_MS) return { delays: [SLOW_FETCH_MS - forMs] };
  return {
    report: {
      steps: { fetch: { state: 'waiting', reason: 'Progressing', message: 'Fetching the repository' } },
    },
  };
}

/** The next fetch heals the clone. */
function unreadableClone(state: TrackState, message: string): Result {
  state.request = undefined;
  return {
    report: { steps: { fetch: { state: 'waiting', reason: 'ErrorFetchingFiles', message } } },
    delays: [UNREADABLE_RETRY_MS],
  };
}
