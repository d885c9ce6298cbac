// What a track does with a commit that it may not apply yet, because of its dependencies.
import { claimsOn, isReady } from '../core/model/model.ts';
import { announceChange } from './status/announce.ts';
import { assess } from '../core/status/report.ts';
import { judgeDropped } from './source/neighbours.ts';
import { execute, retryDelays, tasksFor } from './execute/execute.ts';
import { plan } from '../core/plan/children.ts';
import { declaredAt, type Read } from './source/renderings.ts';
import type { Result, TrackContext, TrackState } from './state.ts';
import type { Report, Step } from '../core/status/conditions.ts';

const isAllDone = ({ steps }: Report) =>
  Object.values<Step | undefined>(steps).every((step) => !step || step.state === 'done');

export async function whileGated(
  context: TrackContext,
  state: TrackState,
  fetched: Omit<Read, 'declared'>,
  gate: Step,
): Promise<Result> {
  const { inventory } = context.caches;
  const { track } = state;
  const { snapshot, fetch, token } = fetched;
  const report = { steps: { gate, fetch }, fields: { lastHandledReconcileAt: token } };
  const mayStayReady =
    gate.state === 'waiting' && isReady(track) && token === track.status.lastHandledReconcileAt;
  const isClaimed = inventory.childrenConcerning(track).some((child) => claimsOn(child).length > 0);
  if (!mayStayReady && !isClaimed) return { report };

  const read = { ...fetched, declared: await declaredAt(context, state, snapshot) };
  const planned = plan(track, read.declared.objects, inventory);
  const verdict = await judgeDropped(context, state, read, planned);
  // A commit that asks nothing of the track leaves it Ready. Its revision waits, which keeps its dependents waiting.
  const facts = { ...read, track, plan: planned, verdict, failures: state.failures, overdue: false };
  if (mayStayReady && isAllDone(assess(facts))) return {};

  // An object that moved to a dependency keeps that one from being Ready until this track lets go of it.
  const tasks = tasksFor(context, state, planned, verdict, snapshot.commit).filter(
    ({ action }) => action === 'hand over',
  );
  const { sha } = snapshot.commit;
  announceChange(context, track, sha, await execute(context, state, tasks, sha));
  return { report, delays: retryDelays(state).filter(Boolean) };
}
