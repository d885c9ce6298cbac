// Executes the revision that was chosen, and reports why it is that one.
import {
  appliedCommit,
  type Child,
  keyOfWanted,
  parseStep,
  phase,
  reportOnEarlier,
  reportOnHalt,
  reportOnNewest,
  type StatusReport,
  type StayingBehind,
} from '../../engine/index.ts';
import { advance } from '../advance.ts';
import { executePhase } from '../execute/execute.ts';
import type { PassResult, Prepared, Reading } from '../source/reader.ts';
import { type TrackContext, TrackState } from '../state.ts';
import { type Chosen, NEWEST } from './choose.ts';
import { carryHold } from './renames.ts';

export async function followChoice(
  context: TrackContext,
  state: TrackState,
  { choice, readings }: Chosen,
): Promise<PassResult> {
  if (choice.state === 'renamed') return carryHold(state, choice.hold);
  if (choice.state === 'invalid' || choice.state === 'suspended') {
    state.stopFollowing();
    return { report: reportOnHalt(state.track, choice) };
  }
  const newest = readings.get(NEWEST) ?? { instead: {} };
  if ('earlierRevision' in choice) {
    const earlier = choice.earlierRevision && readings.get(keyOfWanted(choice.earlierRevision));
    return advanceEarlier(context, state, choice, earlier?.prepared, newest);
  }
  if (!newest.prepared) return newest.instead;
  if (choice.state === 'undecided') return { isCatchingUp: true };
  const { prepared } = newest;
  return advance(
    context,
    state,
    prepared,
    (report) => report && reportOnNewest(state.track, report, choice, prepared),
  );
}

async function advanceEarlier(
  context: TrackContext,
  state: TrackState,
  choice: StayingBehind,
  earlier: Prepared | undefined,
  newest: Reading,
): Promise<PassResult> {
  const { prepared: change } = newest;
  const claims = choice.claims?.filter((claim) => state.failures.isDue(claim)) ?? [];
  if (change && claims.length > 0)
    await executePhase(context, state, phase('claim', claims), change, () => Promise.resolve());
  if (choice.earlierRevision?.is === 'fetching') return { isCatchingUp: true };

  const unread = newest.prepared ? undefined : newest;
  const { steps = {}, fields } = unread?.instead.report ?? {};
  const amend = (report: StatusReport | undefined) =>
    reportOnEarlier(state.track, report ?? { steps: {} }, choice, {
      change,
      steps: change ? { fetch: change.fetch, parse: parseStep(change.declared) } : steps,
      recipes: [change?.recipe, earlier?.recipe].filter((recipe) => recipe !== undefined),
    });
  if (earlier && choice.earlierRevision?.is === 'ready') {
    // Nothing is pruned while the newest revision is refused.
    const fetch = (unread?.isRefused ? steps.fetch : undefined) ?? earlier.fetch;
    const pending = choice.earlierRevision.role === 'in force' ? change?.declared : undefined;
    return advance(context, state, { ...earlier, fetch, pending }, amend);
  }

  // Each child that still says the same has its drift reverted.
  if (earlier) context.declarations.addEarlier(state.track, earlier.declared.objects);
  const token = change ? change.token : fields?.lastHandledReconcileAt;
  return {
    report: amend({ steps: {}, fields: token === undefined ? {} : { lastHandledReconcileAt: token } }),
  };
}

/** A child holds no Secret's values. While the newest revision is held up, only the last one has those that it stands for. */
export async function recallSecrets(
  { caches, declarations }: TrackContext,
  { track, earlier }: TrackState,
): Promise<void> {
  const lacksValues = (child: Child) =>
    child.spec.valuesRevision && !child.spec.hook && !declarations.behind(child);
  const applied = appliedCommit(track);
  if (!applied || earlier.isInUse || !caches.inventory.childrenOwnedBy(track.meta.uid).some(lacksValues))
    return;
  const { prepared } = await earlier.read(track, applied, 'in force');
  if (prepared) declarations.addEarlier(track, prepared.declared.objects);
}
