// Derives a track's whole status from one report, so that its conditions cannot contradict each other.
import {
  type Condition,
  type ConditionType,
  stamped,
  STEP_REASONS,
} from '../../../../api/v1alpha1/conditions.ts';
import type { Promotion } from '../../../../api/v1alpha1/promotion.ts';
import type { TrackInput, TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import type { Commit } from '../../../../internal/sources/remote.ts';
import { asSentences, printable, truncate } from '../../../../internal/text.ts';
import type { Remark } from '../../model/declared/declare.ts';
import { leftBehindNotes } from '../../model/fleet/placement.ts';
import { failingHealthOf } from '../../model/health.ts';
import { checkedHistoryOf, hasUncheckedHistory } from '../../model/migration.ts';
import { isReady, type Track } from '../../model/model.ts';
import type { Observation } from '../../model/promotion/evidence.ts';
import { requestOf } from '../../model/requests.ts';
import { failedRendersWith, type RenderFailure } from '../../model/revisions/failed-renders.ts';
import {
  asHistoryHasIt,
  type Attempt,
  historyWith,
  type Recipe,
  withPruneApprover,
} from '../../model/revisions/history.ts';
import { recipesFor } from '../../model/revisions/recipe.ts';
import { ifOpen, type OpenStep, type Step } from '../../model/steps.ts';
import type { Order } from '../../plan/hooks/order.ts';

const MOST_PER_STEP = 1200;

/** In the order of a sync. A step that was not reached is missing. */
const STEPS = [
  'hold',
  'fetch',
  'parse',
  'order',
  'children',
  'resources',
  'health',
  'prune',
  'drift',
] as const;
export type Steps = Partial<Record<(typeof STEPS)[number], Step>>;

/** What `status.evidence` and `status.follow` need to know. */
export interface Running extends Pick<Observation, 'isReturn' | 'isAncestor'> {
  commit: Commit;
  inputs: TrackInput[] | undefined;
  fingerprint: string;
  promotion: Promotion | undefined;
  /** How the resources are at this instant, where `health` goes on with what was known. */
  liveHealth: () => Exclude<Observation['health'], 'Failed'>;
}

export interface StatusReport {
  steps: Steps;
  /** With or without `spec.wait`. `steps.health` is the part of it that Ready waits for. */
  health?: Step | undefined;
  /** The plan's hooks and waves, where a plan was made. */
  order?: Pick<Order, 'stages' | 'wait'>;
  /** Objects are still being applied, so a failure is not yet the last word. */
  busy?: boolean;
  /** Ready's message when all is done. */
  summary?: string;
  /** Added to Ready's message in any case. */
  notes?: string[];
  /** Objects that are not applied, by cause. `ignoredFiles` lists them too. */
  remarks?: Record<'unknownKinds' | 'outOfScope' | 'conflicts', Remark[]>;
  /** The commit, once its children are written. */
  applied?: Commit | undefined;
  /** For the history, once it is applied or has failed. */
  attempt?: Attempt | undefined;
  /** The revision that the plan was for, where it has begun. */
  running?: Running | undefined;
  /** The newest change, if it does not render. */
  renderFailure?: RenderFailure | undefined;
  /** Those that the attempt and the fields refer to. */
  recipes?: Recipe[];
  /** Fields that are not given keep their values. */
  fields?: Omit<TrackStatus, 'conditions' | 'observedGeneration' | 'revision' | 'history'>;
}

type Draft = Parameters<typeof stamped>[1];

/** A step's message as the status holds it. */
export const tidy = (message: string) => truncate(printable(message), MOST_PER_STEP);

function stepCondition(type: keyof typeof STEP_REASONS, step: Step | undefined): Draft {
  const { done, failed } = STEP_REASONS[type];
  if (step?.state === 'done') return { type, status: 'True', reason: done, message: '' };
  const message = tidy(step?.message ?? '');
  // A prune that waits for another track has not been tried.
  return (step?.state === 'failed' && step.reason !== 'PruneWaiting') || step?.reason === failed
    ? { type, status: 'False', reason: failed, message }
    : { type, status: 'Unknown', reason: 'StatusUnknown', message };
}

/** What Ready waits for goes first, but for pods that are failing while it still waits. */
export function shownHealth({ steps, health }: Pick<StatusReport, 'steps' | 'health'>): Step | undefined {
  const awaited = ifOpen(steps.health);
  const isWorse = awaited?.state === 'waiting' && ifOpen(health)?.reason === 'PodsFailing';
  return isWorse ? health : (awaited ?? health);
}

function healthCondition(report: Pick<StatusReport, 'steps' | 'health'>): Draft {
  const step = shownHealth(report);
  if (!step) return { type: 'Healthy', status: 'Unknown', reason: 'StatusUnknown', message: '' };
  if (step.state === 'done') return { type: 'Healthy', status: 'True', reason: 'Healthy', message: '' };
  const isOpen = step.reason === 'WaitingForHealth' && step !== report.steps.health;
  return {
    type: 'Healthy',
    status: isOpen ? 'Unknown' : 'False',
    reason: step.reason,
    message: tidy(step.message),
  };
}

/** For a Ready track whose status is otherwise to stay. Undefined unless a failure has begun or ended. */
export function withHealthAlone(track: Track, health: Step | undefined, now: Date): TrackStatus | undefined {
  const { spec, status } = track;
  if (!isReady(track) || spec.wait || hasUncheckedHistory(track)) return undefined;
  const healthy = stamped(status, healthCondition({ steps: {}, health }), now);
  const next = {
    ...status,
    conditions: status.conditions?.map((old) => (old.type === 'Healthy' ? healthy : old)),
  };
  return (failingHealthOf(status) ?? failingHealthOf(next)) && next;
}

/**
 * What to act on comes first, and then what is under way. Drift is left alone on request, so it follows both. Last is a
 * prune that waits, since it waits for the others.
 */
function openStepsInOrder(steps: Steps): OpenStep[] {
  const rankOf = (name: keyof Steps, { state }: OpenStep) =>
    name === 'drift' ? 2 : state === 'failed' ? 0 : name === 'prune' ? 3 : 1;
  return STEPS.flatMap((name) => {
    const step = ifOpen(steps[name]);
    return step ? { step, rank: rankOf(name, step) } : [];
  })
    .sort((a, b) => a.rank - b.rank)
    .map(({ step }) => step);
}

export function overallConditions({ steps, busy, summary = '', notes = [] }: StatusReport): Draft[] {
  const ordered = openStepsInOrder(steps);
  const [first] = ordered;
  const reason = first?.reason ?? 'Synced';
  const parts = first ? ordered.map(({ message }) => message) : [summary];
  const message = asSentences([...parts, ...notes].map(tidy));

  const stalled = first?.state === 'failed' && !busy;
  const flag = (type: ConditionType, on: boolean): Draft =>
    on ? { type, status: 'True', reason, message } : { type, status: 'False', reason, message: '' };
  return [
    { type: 'Ready', status: first ? 'False' : 'True', reason, message },
    flag(
      'Reconciling',
      first !== undefined &&
        !stalled &&
        (first.state !== 'paused' || ordered.some(({ state }) => state === 'waiting')),
    ),
    flag('Stalled', stalled),
  ];
}

/** How the revision itself has fared. A prune, drift and the next fetch are no part of that. */
export function outcomeOf(report: StatusReport): {
  outcome: 'Healthy' | 'Progressing' | 'Failed';
  message?: string;
} {
  const { parse, order, children, resources, health } = report.steps;
  const { busy } = report;
  const [first] = openStepsInOrder({
    parse,
    order,
    children,
    resources,
    health: ifOpen(health) ?? report.health,
  });
  if (first?.state !== 'failed' || busy) return { outcome: first ? 'Progressing' : 'Healthy' };
  return {
    outcome: 'Failed',
    message: truncate(
      printable(first.reason === 'HookFailed' ? (first.parts?.[0] ?? first.message) : first.message),
      400,
    ),
  };
}

export function statusFor(track: Track, given: StatusReport, now: Date): TrackStatus {
  const { meta, status } = track;
  const report = { ...given, notes: [...(given.notes ?? []), ...leftBehindNotes(track)] };
  const { steps } = report;
  const conditions: Condition[] = [
    ...overallConditions(report),
    healthCondition(report),
    stepCondition('FilesFetched', steps.fetch),
    stepCondition('FilesParsed', steps.parse),
    stepCondition('ChildrenUpToDate', steps.children),
    stepCondition('ChildrenGarbageCollected', steps.prune),
  ].map((draft) => stamped(status, draft, now));
  const known = checkedHistoryOf(track);
  const history = report.attempt ? historyWith(known ?? [], report.attempt, now) : known;
  const details = [
    ...openStepsInOrder(steps).flatMap(({ parts, message }) => parts ?? message),
    ...report.notes,
  ].map(tidy);
  const isPruneApproved = status.pendingPrune && report.fields?.approvedPrune;
  const next = {
    ...status,
    ...report.fields,
    observedGeneration: meta.generation,
    revision: report.applied?.sha ?? status.revision,
    history: isPruneApproved ? withPruneApprover(history, requestOf(track, 'approvePrune').user) : history,
    failedRenders: report.renderFailure
      ? failedRendersWith(status, report.renderFailure, now)
      : status.failedRenders,
    awaitedObject: ifOpen(steps.fetch)?.awaitedObject,
    lastHealthyRevision: history?.find(({ outcome }) => outcome === 'Healthy')?.revision,
    conditions,
    details: details.length > 0 ? details : undefined,
  };
  return {
    ...next,
    latestChange: asHistoryHasIt(next.latestChange, history),
    recipes: recipesFor(track, next, report.recipes ?? []),
  };
}
