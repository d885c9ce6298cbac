// Where a sync stands, for readers that have no plan. The order is the plan's, and the states are those of the report.
import type { HookStatus } from '../../../../api/v1alpha1/hooks.ts';
import type { SyncPhase, TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { count, printable, shortSha, truncate } from '../../../../internal/text.ts';
import { DONE, ifOpen, type Step } from '../../model/steps.ts';
import type { Stage } from '../../plan/hooks/sequence.ts';
import { shownHealth, type StatusReport } from './conditions.ts';

const notBegun = ({ name }: { name: string }): SyncPhase => ({ name, state: 'Not begun' });

function fromStep(name: string, step: Step | undefined): SyncPhase {
  if (!step) return notBegun({ name });
  if (step.state === 'done') return { name, state: 'Done' };
  const state = step.state === 'failed' ? 'Failed' : 'Running';
  return { name, state, detail: step.listed ?? step.parts?.[0] ?? step.message };
}

function fromHooks(name: string, hooks: HookStatus[]): SyncPhase {
  for (const state of ['Failed', 'Running'] as const) {
    const hook = hooks.find((one) => one.state === state);
    if (hook) return { name, state, detail: [hook.name, hook.message].filter(Boolean).join(': ') };
  }
  const done = hooks.filter(({ state }) => state === 'Succeeded').length;
  if (done === hooks.length) return { name, state: 'Done' };
  return done > 0
    ? { name, state: 'Running', detail: `${done} of ${hooks.length} succeeded` }
    : notBegun({ name });
}

function fromStages({ steps, order }: StatusReport): SyncPhase[] {
  if (!order) return [fromStep('Apply', steps.children)];
  const { stages, wait } = order;
  const open = [wait && steps.order, steps.children, steps.resources].flatMap((step) => ifOpen(step) ?? []);
  const cause = open.find(({ state }) => state === 'failed') ?? open[0];
  const isOpen = (stage: Stage) =>
    'hooks' in stage
      ? stage.hooks.some(({ state }) => state !== 'Succeeded')
      : !stage.isApplied || stage.wave === wait?.wave;
  // An object of an unknown kind is in no wave.
  const current = stages.find(isOpen) ?? stages.findLast((stage) => 'wave' in stage);
  const position = current ? stages.indexOf(current) : 0;
  return stages.map((stage, index) => {
    if ('hooks' in stage) return fromHooks(stage.name, stage.hooks);
    if (index > position && wait) return notBegun(stage);
    return fromStep(stage.name, ((stage === current || isOpen(stage)) && cause) || DONE);
  });
}

/** What keeps the whole revision from being applied. */
function holdsOn({ pendingSync }: TrackStatus, { steps }: StatusReport): SyncPhase[] {
  const hold = ifOpen(steps.hold);
  if (hold?.reason === 'DependencyCycle') return [fromStep('Dependencies', hold)];
  if (hold?.reason === 'DependencyNotReady')
    return [{ name: 'Dependencies', state: 'Blocked', detail: hold.message }];
  if (hold?.reason === 'AwaitingPromotion')
    return [{ name: 'Promotion', state: 'Blocked', detail: hold.message }];
  if (!pendingSync) return [];
  const { waitsFor: name, revision, summary } = pendingSync;
  return hold?.reason === 'ValidationFailed'
    ? [fromStep(name, hold)]
    : [{ name, state: 'Waiting', detail: `${shortSha(revision)}: ${summary}` }];
}

export function withPhases(status: TrackStatus, report: StatusReport): TrackStatus {
  const { steps, order } = report;
  const holds = holdsOn(status, report);
  const afterOrder = (name: string, step: Step | undefined) => fromStep(name, order?.wait ? undefined : step);
  const health = shownHealth(report);
  const isApplying = ifOpen(steps.children) ?? ifOpen(steps.resources);
  const rest: SyncPhase[] = [
    ...fromStages(report),
    afterOrder('Health', isApplying && ifOpen(health)?.reason === 'WaitingForHealth' ? steps.health : health),
    status.pendingPrune
      ? { name: 'Prune', state: 'Waiting', detail: `${count(status.pendingPrune.count, 'object')} held` }
      : afterOrder('Prune', steps.prune),
  ];
  // A plan that runs delete hooks reports nothing of files that have parsed.
  const parse = steps.parse ?? (order && DONE);
  // Behind a gate, the report is about the revision in force.
  const phases = [
    fromStep('Fetch', steps.fetch),
    ...(parse ? [fromStep('Render', parse), ...holds] : [...holds, notBegun({ name: 'Render' })]),
    ...(holds.length > 0 ? rest.map(notBegun) : rest),
  ];
  return {
    ...status,
    phases: phases.map(({ detail, ...phase }) =>
      detail ? { ...phase, detail: truncate(printable(detail), 300) } : phase,
    ),
  };
}
