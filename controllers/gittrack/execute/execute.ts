// Carries out a plan and a verdict. One child's failure is recorded, and holds up no other.
import { FENCE_FINALIZER } from '../../../api/v1alpha1/keys.ts';
import { abridge, hasCode, isTransient, isStale } from '../../../internal/kube/errors.ts';
import type { Commit } from '../../../internal/sources/git/types.ts';
import { secondsSince, sleep } from '../../../internal/runtime/time.ts';
import { messageOf } from '../../../internal/text.ts';
import { logFailure, nextFailure, waitMs, type Failure } from '../../shared/failure.ts';
import { OwnerChanged } from '../../shared/fence.ts';
import { describe } from '../../core/model/identity.ts';
import { answerOf, ownerOf, resourceName, trackName, type Child } from '../../core/model/model.ts';
import { deleteChild, handOver, setClaim, writeChild } from './child-writes.ts';
import { waveOf, type Desired } from '../../core/plan/desired.ts';
import type { Plan, Write } from '../../core/plan/children.ts';
import type { Verdict } from '../../core/prune/prune.ts';
import { requireRight } from './rights.ts';
import { rerenderDelay } from '../source/renderings.ts';
import { isStillCurrent, type TrackContext, type TrackState } from '../state.ts';
import { PROGRESS_MS } from '../status/write-status.ts';

/** A wave that answers nothing for this long no longer holds up the next. */
const WAVE_PATIENCE_MS = 5000;
const WAVE_POLL_MS = 10;

export type Action = Write['action'] | 'claim' | 'hand over' | 'release' | 'prune';
export type Tally = Partial<Record<Action, number>>;

export interface Task {
  action: Action;
  /** The key in the track's failures. */
  key: string;
  /** What the request is based on. When this changes, an earlier failure no longer delays it. */
  input: string;
  object: string;
  wave?: number;
  send: () => Promise<void>;
}

const DONE_MESSAGES: Partial<Record<Action, string>> = {
  adopt: 'Took over the child',
  'hand over': 'Handed over to another track',
  release: 'No longer managed, and kept because pruning is disabled for it',
  prune: 'Pruned',
};

const EVENT_REASONS = {
  create: 'CreateFailed',
  update: 'UpdateFailed',
  adopt: 'UpdateFailed',
  claim: 'UpdateFailed',
  'hand over': 'CleanupFailed',
  release: 'CleanupFailed',
  prune: 'CleanupFailed',
} as const;

/** The requests that are due now. It forgets the failures of those that are no longer wanted. */
export function tasksFor(
  context: TrackContext,
  state: TrackState,
  plan: Plan,
  verdict: Verdict,
  commit: Commit,
): Task[] {
  const { track } = state;
  const onChild = (action: Action, child: Child, send: Task['send']): Task => {
    const input = `${action}/${child.meta.resourceVersion}`;
    return { action, key: child.key, input, object: resourceName(child), send };
  };
  const writing = (write: Write): Task => ({
    action: write.action,
    key: write.desired.id,
    input:
      write.action === 'create'
        ? write.desired.spec.data
        : write.child.meta.resourceVersion + write.desired.spec.data,
    object: describe(write.desired.identity),
    wave: waveOf(write.desired),
    send: async () => {
      if (write.action === 'adopt') await requireRight(context, track, 'patch', write.desired.identity);
      const sent = writeChild(context, track, write, commit.sha);
      await (write.action === 'update' ? sent : state.fence.attach(sent));
      context.metrics.observeDeploy(track, commit.time);
    },
  });
  const removing = (action: 'release' | 'prune') => (child: Child) =>
    onChild(action, child, async () => {
      // One that was handed over, and never adopted, has not shown yet that this track may have it.
      if (!ownerOf(child) && child.identity) await requireRight(context, track, 'delete', child.identity);
      await deleteChild(context, child, action === 'prune' ? 'Foreground' : 'Orphan');
    });
  const doomed = verdict.brake.state === 'held' ? [] : verdict.doomed;
  const tasks = [
    ...plan.writes.map(writing),
    ...plan.claims.map(({ child, wanted }) =>
      onChild('claim', child, () => setClaim(context, track, child, wanted)),
    ),
    ...verdict.handOver.map(({ child, heir }) =>
      onChild('hand over', child, () => handOver(context, track, child, heir)),
    ),
    ...verdict.released.map(removing('release')),
    ...doomed.map(removing('prune')),
  ];
  const keys = new Set(tasks.map(({ key }) => key));
  for (const key of state.failures.keys()) if (!keys.has(key)) state.failures.delete(key);
  return tasks.filter(({ key, input }) => waitMs(state.failures.get(key), input) === 0);
}

/** When the failed tasks, and files with problems, are worth another pass. */
export function retryDelays(state: TrackState): (number | undefined)[] {
  return [
    ...[...state.failures.values()].map((failure) => waitMs(failure, failure.input)),
    rerenderDelay(state),
  ];
}

function recordFailure(
  { log, events, metrics }: TrackContext,
  state: TrackState,
  task: Task,
  error: unknown,
): Failure {
  const noNamespace = task.action === 'create' && hasCode(error, 404);
  const terminating =
    hasCode(error, 403) && error.causes.some(({ reason }) => reason === 'NamespaceTerminating');
  const message = noNamespace
    ? `${error.message}: create the namespace, or declare it`
    : abridge(messageOf(error));
  const transient = !noNamespace && (isStale(error) || isTransient(error) || terminating);
  const failure = nextFailure(state.failures.get(task.key), { input: task.input, message, transient });
  state.failures.set(task.key, failure);
  if (!isStale(error) || noNamespace) metrics.reconcileErrors.inc({ controller: 'gittrack-controller' });
  const what = `Cannot ${task.action} the child`;
  logFailure(log, failure, what, { track: trackName(state.track), object: task.object, action: task.action });
  if (failure.isNews)
    events.record(
      state.track,
      'Warning',
      EVENT_REASONS[task.action],
      `${what} of ${task.object}: ${message}`,
    );
  return failure;
}

/** Returns whether these tasks may go ahead. A refused fence is the failure of them all, and is told once. */
async function raiseFence(context: TrackContext, state: TrackState, attaching: Task[]): Promise<boolean> {
  const [first] = attaching;
  if (!first) return false;
  try {
    state.track = { ...state.track, meta: await state.fence.raise(state.track) };
    return true;
  } catch (error) {
    if (error instanceof OwnerChanged || isTransient(error)) throw error;
    const failure = recordFailure(
      context,
      state,
      first,
      new Error(`cannot put the finalizer ${FENCE_FINALIZER} on the track: ${messageOf(error)}`),
    );
    for (const { key, input } of attaching) state.failures.set(key, { ...failure, input });
    return false;
  }
}

/** Waits until the children of these objects have answered, well or badly. */
async function awaitAnswers(context: TrackContext, { track }: TrackState, objects: Desired[]): Promise<void> {
  const isSilent = ({ id }: Desired) =>
    context.caches.inventory
      .childrenWithId(id)
      .some((child) => ownerOf(child)?.uid === track.meta.uid && !answerOf(child));
  let silent = objects.filter(isSilent);
  for (let progressAt = performance.now(); silent.length > 0 && isStillCurrent(context, track);) {
    if (performance.now() - progressAt > WAVE_PATIENCE_MS) return;
    // A long list is looked at less often, so that waiting costs the same for each object.
    await sleep(WAVE_POLL_MS + silent.length / 10, context.stopping);
    const still = silent.filter(isSilent);
    if (still.length < silent.length) progressAt = performance.now();
    silent = still;
  }
}

/** Wraps `report`, so that it runs once in a while, and never twice at once. */
function nowAndThen(report: () => Promise<unknown>): () => Promise<void> {
  let dueAt = performance.now() + PROGRESS_MS;
  return async () => {
    if (performance.now() < dueAt) return;
    dueAt = Infinity;
    // The status at the end of the pass meets a permanent fault, and tells of it.
    await report().catch(() => undefined);
    dueAt = performance.now() + PROGRESS_MS;
  };
}

/** Sends the tasks, and resolves only when no request is in flight. */
export async function execute(
  context: TrackContext,
  state: TrackState,
  tasks: Task[],
  revision: string,
  reportProgress: () => Promise<unknown> = () => Promise.resolve(),
): Promise<Tally> {
  const tally: Tally = {};
  const progress = nowAndThen(reportProgress);
  const runAll = (batch: Task[], mayGoOn: () => boolean = () => true) =>
    context.writeSlots.each(batch, async (task) => {
      await context.rightOfWay.give();
      if (!mayGoOn() || !isStillCurrent(context, state.track)) return;
      await runOne(task);
      if (task.wave !== undefined) await progress();
    });
  const runOne = async (task: Task) => {
    const began = performance.now();
    try {
      await task.send();
    } catch (error) {
      recordFailure(context, state, task, error);
      return;
    }
    state.failures.delete(task.key);
    tally[task.action] = (tally[task.action] ?? 0) + 1;
    const message = DONE_MESSAGES[task.action];
    const fields = { track: trackName(state.track), object: task.object, action: task.action, revision };
    context.log[message ? 'info' : 'debug'](message ?? 'Wrote the child', {
      ...fields,
      duration: secondsSince(began),
    });
  };
  const having = (...actions: Action[]) => tasks.filter(({ action }) => actions.includes(action));

  const fenced = await raiseFence(context, state, having('create', 'adopt'));
  const objects = [...(state.last?.declared.objects.values() ?? [])];
  const writes = fenced ? having('create', 'adopt', 'update') : having('update');
  for (const wave of [...new Set(writes.map((task) => task.wave ?? 0))].sort((a, b) => a - b)) {
    await awaitAnswers(
      context,
      state,
      objects.filter((desired) => waveOf(desired) < wave),
    );
    await runAll(writes.filter((task) => task.wave === wave));
  }
  await runAll(having('claim'));

  const removals = having('hand over', 'release', 'prune');
  // The cache may not show yet that the track was suspended, given another path, or deleted.
  if (removals.length > 0) await state.fence.confirm(state.track);
  await runAll(removals, () => !state.needsFetch);
  if (!isStillCurrent(context, state.track)) throw new OwnerChanged();
  return tally;
}
