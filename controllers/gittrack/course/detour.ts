// A pass that goes on with an earlier revision, while the newest waits or has failed.
import { digest, shortSha } from '../../../internal/text.ts';
import { hasGate, inForceOf } from '../../core/gates/admit.ts';
import type { Child } from '../../core/model/model.ts';
import { phase } from '../../core/plan/operations.ts';
import { isSameChange } from '../../core/revisions/fingerprint.ts';
import { pinValue } from '../../core/revisions/rollback.ts';
import type { StatusReport } from '../../core/status/conditions.ts';
import { onDetour } from '../../core/status/course-report.ts';
import { type OpenStep, parseStep } from '../../core/status/steps.ts';
import { asArguments } from '../../core/views/readiness.ts';
import { advance } from '../advance.ts';
import { executePhase } from '../execute/execute.ts';
import type { PassResult, Reading } from '../source/reader.ts';
import { type TrackContext, TrackState } from '../state.ts';
import { type Course, whyUnusable } from './course.ts';

export async function takeDetour(
  context: TrackContext,
  state: TrackState,
  { detour, claims = [] }: Extract<Course, { is: 'detour' }>,
  newest: Reading,
): Promise<PassResult> {
  const { track, failures } = state;
  const change = newest.prepared;
  const operations = claims.filter((claim) => failures.isDue(claim));
  if (change && operations.length > 0)
    await executePhase(context, state, phase('claim', operations), change.commit, () => Promise.resolve());

  const { to, role } = detour;
  const reading = to && (await state.earlier.read(track, to, role));
  if (reading && !reading.prepared && reading.instead.isCatchingUp)
    return { ...reading.instead, report: undefined };
  const prepared = reading?.prepared;
  const obstacle = reading && whyUnusable(reading);

  const accepted = track.status.acceptedSync;
  const isReturning =
    role === 'rollback' && hasGate(track) && to && (!accepted || pinValue(accepted) !== pinValue(to));
  const acceptedSync =
    isReturning && prepared && !obstacle
      ? {
          ...to,
          id: digest(`${accepted?.id ?? ''}/${prepared.fingerprint}`),
          fingerprint: prepared.fingerprint,
        }
      : accepted;
  const amend = (report: StatusReport | undefined, step = detour.step) =>
    onDetour(
      state.track,
      report ?? { steps: {} },
      { ...detour, step, fields: { ...detour.fields, acceptedSync } },
      {
        change,
        steps: change
          ? { fetch: change.fetch, parse: parseStep(change.declared) }
          : (newest.instead.report?.steps ?? {}),
        recipes: [change?.recipe, prepared?.recipe].filter((recipe) => recipe !== undefined),
      },
    );
  const delays = change ? [] : (newest.instead.delays ?? []);

  // A ConfigMap or Secret that it is rendered from may have changed, and that has passed no gate.
  const hasPassed =
    !hasGate(track) || isSameChange((acceptedSync ?? inForceOf(track))?.fingerprint, prepared?.fingerprint);
  if (prepared && !obstacle && hasPassed) {
    const fetchFailed = !change && newest.isUnverified;
    const result = await advance(
      context,
      state,
      fetchFailed ? { ...prepared, fetch: newest.instead.report?.steps.fetch ?? prepared.fetch } : prepared,
      amend,
    );
    return { ...result, delays: [...delays, ...(result.delays ?? [])] };
  }

  // Each child that still says the same has its drift reverted.
  if (prepared) context.declarations.addEarlier(track, prepared.declared.objects);
  const step: OpenStep | undefined =
    role === 'rollback' && to && obstacle && detour.step
      ? {
          ...detour.step,
          state: 'failed',
          message: `Cannot return to ${shortSha(to.revision)}, so nothing is changed: ${obstacle}. To go on with the newest, run: gittrack resume ${asArguments(track)}`,
        }
      : detour.step;
  const token = change ? change.token : newest.instead.report?.fields?.lastHandledReconcileAt;
  return {
    report: amend({ steps: {}, fields: token === undefined ? {} : { lastHandledReconcileAt: token } }, step),
    delays: [
      ...delays,
      ...(reading?.prepared
        ? [reading.prepared.reader.renderings.retryMs()]
        : (reading?.instead.delays ?? [])),
    ],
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
