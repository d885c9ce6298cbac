// A pass that goes on with an earlier revision, while the newest waits or has failed.
import type { AcceptedSync } from '../../../api/v1alpha1/revisions.ts';
import { shortSha } from '../../../internal/text.ts';
import { acceptedByRollback, hasGate, isInForce } from '../../engine/plan/revision/admit.ts';
import { asArguments, type Child, type Track } from '../../engine/model/model.ts';
import { phase } from '../../engine/plan/operations.ts';
import { lostInput } from '../../engine/plan/prune/cluster-inputs.ts';
import type { Detour } from '../../engine/plan/revision/earlier-revision.ts';
import { onlyOwnInputsChanged } from '../../engine/plan/revision/own-inputs.ts';
import { pinValue } from '../../engine/model/revisions/pin.ts';
import type { StatusReport } from '../../engine/report/status/conditions.ts';
import { onDetour } from '../../engine/report/status/choice-report.ts';
import { parseStep } from '../../engine/model/steps.ts';
import { advance, planOf } from '../advance.ts';
import { executePhase } from '../execute/execute.ts';
import { whyUnusable } from '../source/earlier-revision.ts';
import type { PassResult, Prepared, Reading } from '../source/reader.ts';
import type { TrackContext, TrackState } from '../state.ts';
import type { Course } from './choose.ts';

type DetourCourse = Extract<Course, { is: 'detour' }>;

export async function takeDetour(
  context: TrackContext,
  state: TrackState,
  course: DetourCourse,
  newest: Reading,
): Promise<PassResult> {
  const claims = course.claims?.filter((claim) => state.failures.isDue(claim)) ?? [];
  if (newest.prepared && claims.length > 0)
    await executePhase(context, state, phase('claim', claims), newest.prepared, () => Promise.resolve());

  const { to, role } = course.detour;
  const reading = to && (await state.earlier.read(state.track, to, role));
  if (reading && !reading.prepared && reading.instead.isCatchingUp)
    return { ...reading.instead, report: undefined };
  const result = await goOnWith(context, state, course, reading, newest);
  return { ...result, delays: [...(result.delays ?? []), ...(newest.prepared ? [] : retriesOf(newest))] };
}

const retriesOf = (reading: Reading) =>
  reading.prepared ? [reading.prepared.reader.renderings.retryMs()] : (reading.instead.delays ?? []);

/** Executes the earlier revision if it can be had whole and has passed the gates. Otherwise only the status is written. */
async function goOnWith(
  context: TrackContext,
  state: TrackState,
  { detour, notes = [] }: DetourCourse,
  reading: Reading | undefined,
  newest: Reading,
): Promise<PassResult> {
  const { track } = state;
  const prepared = reading?.prepared;
  const obstacle =
    (reading && whyUnusable(reading)) ??
    (prepared && lostInput({ ...track, ...prepared.asRecorded }, prepared.source, context.caches.inventory));
  const amendFor = (way: Detour, note?: string) => (report: StatusReport | undefined) =>
    onDetour(state.track, report ?? { steps: {} }, way, summaryOfNewest(newest, prepared), [...notes, note]);

  const passed = prepared && !obstacle ? passageOf(context, state, detour, prepared) : undefined;
  if (prepared && passed) {
    // Nothing is pruned while the newest revision is refused.
    const refusal = !newest.prepared && newest.isRefused ? newest.instead.report?.steps.fetch : undefined;
    const amend = amendFor({ ...detour, fields: { ...detour.fields, ...passed } });
    const pending = detour.role === 'in force' ? newest.prepared?.declared : undefined;
    return advance(context, state, { ...prepared, fetch: refusal ?? prepared.fetch, pending }, amend);
  }

  // Each child that still says the same has its drift reverted.
  if (prepared) context.declarations.addEarlier(track, prepared.declared.objects);
  const token = newest.prepared
    ? newest.prepared.token
    : newest.instead.report?.fields?.lastHandledReconcileAt;
  const report = { steps: {}, fields: token === undefined ? {} : { lastHandledReconcileAt: token } };
  const amend = obstacle
    ? amendFor(blocked(track, detour, obstacle))
    : amendFor(
        detour,
        detour.role === 'rollback' && !detour.fields?.pendingSync ? INPUT_NOT_PASSED : undefined,
      );
  return { report: amend(report), delays: reading && retriesOf(reading) };
}

const INPUT_NOT_PASSED =
  'Nothing more is applied or pruned, because an input of this revision has changed, and that has passed no gate';

/** What the status is to record as accepted. Undefined where the revision now comes to something that has passed no gate. */
function passageOf(
  context: TrackContext,
  state: TrackState,
  { to, role }: Detour,
  prepared: Prepared,
): { acceptedSync: AcceptedSync | undefined } | undefined {
  const { track } = state;
  const { acceptedSync } = track.status;
  const plan = () => planOf(context, state, prepared);
  // The history does not show a later revision whose hooks have begun, and the old ones must not run after those.
  const isFromHistory = role === 'in force' && !acceptedSync;
  if (isFromHistory && plan().order.fields.hookRun?.id !== track.status.hookRun?.id) return undefined;
  if (!hasGate(track)) return { acceptedSync: undefined };
  const returned =
    role === 'rollback' && to ? { acceptedSync: acceptedByRollback(track, to, prepared) } : undefined;
  const hasArrived = acceptedSync && to && pinValue(acceptedSync) === pinValue(to);
  if (returned && !hasArrived) return returned;
  if (isInForce(track, prepared, plan)) return { acceptedSync };
  return onlyOwnInputsChanged({ ...track, ...prepared.asRecorded }, prepared) ? returned : undefined;
}

/** A held change keeps its message, since it is the way out. */
function blocked(track: Track, detour: Detour, obstacle: string): Detour {
  const { to, step, fields } = detour;
  if (!to || !step || fields?.pendingSync) return detour;
  const message = `Cannot return to ${shortSha(to.revision)}, so nothing is changed: ${obstacle}. To go on with the newest, run: gittrack resume ${asArguments(track)}`;
  return { ...detour, step: { ...step, state: 'failed', message } };
}

function summaryOfNewest(newest: Reading, earlier: Prepared | undefined) {
  const change = newest.prepared;
  return {
    change,
    steps: change
      ? { fetch: change.fetch, parse: parseStep(change.declared) }
      : (newest.instead.report?.steps ?? {}),
    recipes: [change?.recipe, earlier?.recipe].filter((recipe) => recipe !== undefined),
  };
}

/** A child holds no Secret's values. While the newest revision is held up, only the last one has those that it stands for. */
export async function recallSecrets(
  { caches, declarations }: TrackContext,
  { track, earlier }: TrackState,
): Promise<void> {
  const lacksValues = (child: Child) =>
    child.spec.valuesRevision && !child.spec.hook && !declarations.behind(child);
  const applied = track.status.history?.find(({ revision }) => revision === track.status.revision);
  if (!applied || earlier.isInUse || !caches.inventory.childrenOwnedBy(track.meta.uid).some(lacksValues))
    return;
  const { prepared } = await earlier.read(track, applied, 'in force');
  if (prepared) declarations.addEarlier(track, prepared.declared.objects);
}
