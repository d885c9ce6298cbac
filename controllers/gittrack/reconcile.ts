import { messageOf } from '../../internal/text.ts';
import { answerOf, isReady } from '../core/model/model.ts';
import { againAfter, type Outcome } from '../shared/work-loop.ts';
import { announceChange, announceObstacles } from './status/announce.ts';
import { assess } from '../core/status/report.ts';
import { waitForDependencies } from '../core/plan/dependencies.ts';
import { judgeDropped } from './source/neighbours.ts';
import { execute, retryDelays, tasksFor } from './execute/execute.ts';
import { finalize } from './execute/finalize.ts';
import { whileGated } from './gated.ts';
import { healthTimeLeft } from './status/health-wait.ts';
import { plan, type Plan } from '../core/plan/children.ts';
import { deployKeyProblem } from './source/remote.ts';
import { declaredAt, latestFetch, type Read } from './source/renderings.ts';
import type { Result, TrackContext, TrackState } from './state.ts';
import { hasApplied, type Step } from '../core/status/conditions.ts';
import { writeStatus } from './status/write-status.ts';

/** A fetch that answers sooner than this is not worth a status of its own. */
const SLOW_FETCH_MS = 1000;
const UNREADABLE_RETRY_MS = 2000;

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
  const { step: fetch, snapshot, token } = fetched;
  if (!snapshot) return { report: { steps: { fetch }, fields: { lastHandledReconcileAt: token } } };

  const { sha } = snapshot.commit;
  const gate = hasApplied(track, sha)
    ? undefined
    : waitForDependencies(track, sha, context.caches.inventory.tracks);
  if (gate) return whileGated(context, state, { snapshot, fetch, token }, gate);

  if (!isReady(track) || track.status.revision !== sha) state.changeBegan ??= performance.now();
  const declared = await declaredAt(context, state, snapshot).catch(messageOf);
  if (typeof declared === 'string') return unreadableClone(state, declared);
  context.declarations.publish(track, declared.objects);
  // A child handed over meanwhile may be declared by a newer commit than this, and would look dropped.
  if (state.needsFetch) return { delays: [0] };
  return apply(context, state, { snapshot, declared, fetch, token });
}

async function apply(context: TrackContext, state: TrackState, read: Read): Promise<Result> {
  const { commit } = read.snapshot;
  const planNow = () => plan(state.track, read.declared.objects, context.caches.inventory);
  const healthMs = healthTimeLeft(state, commit.sha);

  const before = planNow();
  state.contested = before.obstacles.length + before.writes.length > 0;
  announceObstacles(context, state, before);
  const verdict = await judgeDropped(context, state, read, before);
  const reportOn = (plan: Plan) =>
    assess({ ...read, track: state.track, plan, verdict, failures: state.failures, overdue: healthMs === 0 });

  const tasks = tasksFor(context, state, before, verdict, commit);
  if (tasks.length > 0) {
    // Intent comes first: Ready must be off before anything changes, and a hold or an approval must outlive a crash.
    await writeStatus(context, state, reportOn(before));
    const reportProgress = async () => {
      const now = planNow();
      // With no write left it could say Ready, which only the report that carries the revision may.
      if (now.writes.length > 0) await writeStatus(context, state, reportOn(now));
    };
    const tally = await execute(context, state, tasks, commit.sha, reportProgress);
    announceChange(context, state.track, commit.sha, tally);
  }

  const after = tasks.length > 0 ? planNow() : before;
  state.unanswered = new Set(
    after.settled.filter(({ child }) => !answerOf(child)).map(({ child }) => child.key),
  );
  const { rendering, errors } = read.declared;
  const applied = rendering.manifests.length === 0 && errors.length > 0 ? undefined : commit;
  return { report: { ...reportOn(after), applied }, delays: [...retryDelays(state), healthMs || undefined] };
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
