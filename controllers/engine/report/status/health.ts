// A track's health, from that of its resources. It is reported whether or not Ready waits for it.
import type { ChildHealth } from '../../../../api/v1alpha1/child.ts';
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { failingHealthOf, isFailing, isHealthy } from '../../model/health.ts';
import { isTrack } from '../../model/identity.ts';
import { answerOf, type Child, isRefused, resourceName, type Track } from '../../model/model.ts';
import { isSameChange } from '../../model/revisions/fingerprint.ts';
import { DONE, failed, listOf, type Step, waiting } from '../../model/steps.ts';
import type { StatusInput } from './input.ts';
import { stalledStage } from './unresolved.ts';

type LiveHealthOf = StatusInput['liveHealthOf'];

/** It names nothing, because a list would cost a write for each resource that becomes healthy. */
const UNDER_WAY: Step = {
  state: 'waiting',
  reason: 'WaitingForHealth',
  message: 'Not all resources are healthy yet',
};

/** An inner track goes by its own Healthy condition, and has its own timeout. */
export function innerTrackHealth(status: Pick<TrackStatus, 'conditions'>): ChildHealth {
  const [failing, stalled] = [failingHealthOf(status), conditionOf(status, 'Stalled')];
  const message = (failing ?? stalled)?.message ?? '';
  if (failing?.reason === 'PodsFailing') return { state: 'Progressing', reason: 'PodsFailing', message };
  if (isHealthy(status) || stalled?.reason === 'Suspended') return { state: 'Healthy', message: '' };
  return (failing ?? stalledStage(status))
    ? { state: 'Failed', message }
    : { state: 'Progressing', message: '' };
}

interface Checked {
  child: Child;
  health: ChildHealth | undefined;
}

function healthOf(child: Child, liveHealthOf: LiveHealthOf): ChildHealth | undefined {
  const { identity, status } = child;
  const stored = status.health && identity && isTrack(identity) ? undefined : status.health;
  // Only the live health tells that a resource is idle, and not under way.
  const isOpen = stored?.state === 'Progressing' && !isFailing(stored);
  return isOpen ? (liveHealthOf(child) ?? stored) : (stored ?? liveHealthOf(child));
}

/** What the children that have answered say. One loop, since on a large track the time goes to reaching each child. */
function tally(children: Child[], liveHealthOf: LiveHealthOf, isUnderWay = false) {
  const found = { failing: new Array<Checked>(), applied: 0, healthy: 0, unchecked: 0 };
  for (const child of children) {
    const health = healthOf(child, liveHealthOf);
    if (isFailing(health) && answerOf(child)) found.failing.push({ child, health });
    if (isUnderWay || !answerOf(child) || isRefused(child)) continue;
    found.applied++;
    if (health?.state === 'Healthy') found.healthy++;
    else if (!health) found.unchecked++;
  }
  return found;
}

const named = ({ child, health }: Checked) =>
  `${resourceName(child)}: ${health?.message ?? 'not checked yet'}`;

function unhealthyStep(broken: Checked[]): Step | undefined {
  const step = failed('Unhealthy', 'Failed', broken.map(named));
  // Where the cause is shown, the state stands beside it.
  return step && { ...step, parts: [listOf(broken.map(named))] };
}

/** What Ready waits for with `spec.wait`. It goes by the children's statuses, as the plan does. */
export function waitStep({ overdue, track, plan, declared }: StatusInput): Step | undefined {
  // A Job that failed and was removed is not in sync, but still the cause.
  const answered = plan.children.settled
    .filter(({ child }) => answerOf(child))
    .map(({ child }) => ({ child, health: child.status.health }));
  const inSync = answered.filter(({ child }) => answerOf(child)?.status === 'True');
  const lagging = inSync
    .filter(({ health }) => (health?.state ?? 'Progressing') === 'Progressing')
    .sort((a, b) => Number(b.health?.cause !== undefined) - Number(a.health?.cause !== undefined))
    .map(named);
  return (
    unhealthyStep(answered.filter(({ health }) => health?.state === 'Failed')) ??
    (overdue
      ? failed('HealthTimeout', `Not healthy after ${track.spec.timeout}`, lagging)
      : waiting('WaitingForHealth', 'Not healthy yet', lagging)) ??
    (inSync.length === declared.objects.size ? DONE : undefined)
  );
}

function failingStep({ spec }: Track, failing: Checked[], hasOwnTimer: boolean): Step | undefined {
  const withReason = (reason: ChildHealth['reason']) =>
    failing.filter(({ health }) => health?.reason === reason);
  const [broken, crashing] = [withReason(undefined), withReason('PodsFailing')];
  const overdue = hasOwnTimer ? [] : withReason('HealthTimeout');
  if (broken.length > 0) return unhealthyStep([...broken, ...overdue, ...crashing]);
  return overdue.length > 0
    ? failed('HealthTimeout', `Not healthy after ${spec.timeout}`, [...overdue, ...crashing].map(named))
    : waiting('PodsFailing', 'Pods are failing', crashing.map(named));
}

/** The failure that the status shows, as a step. */
function storedFailure({ status }: Track): Step | undefined {
  const { reason, message = '' } = failingHealthOf(status) ?? {};
  if (reason === 'PodsFailing') return { state: 'waiting', reason, message };
  return reason === 'Unhealthy' || reason === 'HealthTimeout'
    ? { state: 'failed', reason, message }
    : undefined;
}

/** @param isKnown Whether the status is about the same objects. */
function healthStep(
  track: Track,
  { failing, applied, healthy, unchecked }: ReturnType<typeof tally>,
  { total, isKnown, hasOwnTimer }: { total: number; isKnown: boolean; hasOwnTimer: boolean },
): Step {
  const failure = failingStep(track, failing, hasOwnTimer);
  if (failure) return failure;
  if (applied < total) return UNDER_WAY;
  if (healthy === applied) return DONE;
  // Pods come and go, as when an autoscaler adds one. That is no news until it is stuck.
  if (isKnown && isHealthy(track.status)) return DONE;
  const isRestart = isKnown && unchecked > 0;
  return (isRestart ? storedFailure(track) : undefined) ?? UNDER_WAY;
}

/** Of the objects that the revision declares. */
export function revisionHealth({ track, plan, declared, fingerprint, liveHealthOf }: StatusInput): Step {
  const { settled, notInSync } = plan.children;
  // Until every child has answered, only those that fail have anything to tell.
  const isUnderWay =
    settled.length < declared.objects.size || notInSync.some(({ child }) => !answerOf(child));
  const children = settled.map(({ child }) => child);
  return healthStep(track, tally(children, liveHealthOf, isUnderWay), {
    total: declared.objects.size,
    isKnown: isSameChange(track.status.history?.[0]?.fingerprint, fingerprint),
    hasOwnTimer: track.spec.wait ?? false,
  });
}

/** Of what the track has, for when no revision can be read. Nothing is checked while it is suspended. */
export function ownedHealth(track: Track, owned: Child[], liveHealthOf: LiveHealthOf): Step | undefined {
  const children = owned.filter(({ meta, spec }) => !spec.hook && !meta.deletionTimestamp);
  if (track.spec.suspend || children.length === 0) return undefined;
  const rules = { total: children.length, isKnown: true, hasOwnTimer: false };
  const found = tally(children, liveHealthOf);
  found.failing.sort((a, b) => a.child.key.localeCompare(b.child.key));
  return healthStep(track, found, rules);
}

/** The revisions that last changed the resources whose pods are failing. */
export const withFailingPods = ({ plan }: StatusInput) =>
  plan.children.settled
    .filter(({ child }) => child.status.health?.reason === 'PodsFailing' && answerOf(child))
    .flatMap(({ child }) => child.meta.annotations?.[ChildAnnotation.revision] ?? []);

/** Evidence is about now: neither a restart nor pods that come and go pass for healthy. */
export function healthAtThisInstant({ plan, liveHealthOf }: StatusInput) {
  const all = plan.children.settled.map(({ child }) => child).filter(answerOf);
  // What a child's status says may be from before a restart.
  if (!all.every(liveHealthOf)) return 'Unchecked';
  return all.every((child) => healthOf(child, liveHealthOf)?.state === 'Healthy') ? 'Healthy' : 'Progressing';
}
