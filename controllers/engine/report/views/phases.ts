// Where a sync stands. It reads what the controller has recorded, and decides nothing.
import { conditionOf, type ConditionType } from '../../../../api/v1alpha1/conditions.ts';
import type { HookPhase } from '../../../../api/v1alpha1/hooks.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import { count, shortSha } from '../../../../internal/text.ts';
import { describe } from '../../model/identity.ts';
import type { Track } from '../../model/model.ts';
import { readinessOf } from './readiness.ts';
import type { Leaf } from './resource.ts';
import { withoutState } from './display-state.ts';
import { shownHooks } from './track.ts';

export interface SyncPhase {
  name: string;
  state: 'Done' | 'Running' | 'Waiting' | 'Blocked' | 'Failed' | 'Not begun';
  detail: string;
}

function fromCondition(track: Track, name: string, type: ConditionType, done = ''): SyncPhase {
  const { status, message = '' } = conditionOf(track.status, type) ?? {};
  if (status === 'True') return { name, state: 'Done', detail: done };
  return {
    name,
    state: status === 'False' ? 'Failed' : message ? 'Running' : 'Not begun',
    detail: withoutState(message),
  };
}

/** The controller asks about dependencies before it reports on the files. */
function dependencies(track: Track): SyncPhase[] {
  const { reason, message } = readinessOf(track);
  if (reason !== 'DependencyNotReady' && reason !== 'DependencyCycle') return [];
  return [
    { name: 'Dependencies', state: reason === 'DependencyCycle' ? 'Failed' : 'Blocked', detail: message },
  ];
}

function gate(track: Track): SyncPhase[] {
  const { reason, message } = readinessOf(track);
  if (!track.status.pendingSync) return [];
  const { waitsFor: name, revision, summary } = track.status.pendingSync;
  const detail = `${shortSha(revision)}: ${name === 'Validation' ? message : summary}`;
  return [{ name, state: reason === 'ValidationFailed' ? 'Failed' : 'Waiting', detail }];
}

function hooks(track: Track, phase: HookPhase): SyncPhase[] {
  const own = shownHooks(track).filter((hook) => hook.phase === phase);
  if (own.length === 0) return [];
  const name = `${phase} hooks`;
  const open = own.find(({ state }) => state === 'Failed') ?? own.find(({ state }) => state === 'Running');
  if (open) {
    const detail = [open.name, open.message].filter(Boolean).join(': ');
    return [{ name, state: open.state === 'Failed' ? 'Failed' : 'Running', detail }];
  }
  const done = own.filter(({ state }) => state === 'Succeeded').length;
  const state = done === own.length ? 'Done' : done > 0 ? 'Running' : 'Not begun';
  return [{ name, state, detail: `${done} of ${own.length} succeeded` }];
}

/** @param needsHealth Whether a later wave waits for these to be healthy. */
function applying(name: string, leaves: Leaf[], needsHealth: boolean): SyncPhase {
  const inHealth = (...states: string[]) =>
    needsHealth ? leaves.find(({ health }) => states.includes(health.state)) : undefined;
  const refused = leaves.find(({ sync }) => sync.state === 'Failed');
  if (refused) return { name, state: 'Failed', detail: `${describe(refused)}: ${refused.sync.message}` };
  const applied = leaves.filter(({ sync }) => sync.state !== 'Pending').length;
  const detail = `${applied} of ${leaves.length} applied`;
  if (applied < leaves.length) return { name, state: 'Running', detail };
  const unhealthy = inHealth('Failed') ?? inHealth('Progressing');
  if (!unhealthy) return { name, state: 'Done', detail };
  const state = unhealthy.health.state === 'Failed' ? 'Failed' : 'Running';
  return { name, state, detail: `${describe(unhealthy)}: ${unhealthy.health.message}` };
}

/** The cluster knows the wave only of an object that has a child. */
function waves(track: Track, leaves: Leaf[]): SyncPhase[] {
  const { objectsDiscovered = 0, objectsApplied = 0, objectsIgnored = 0 } = track.status;
  const written = fromCondition(track, 'Apply', 'ChildrenUpToDate');
  const declared = leaves.filter(({ hook, sync }) => !hook && !['Held', 'Deleting'].includes(sync.state));
  const groups = groupBy(declared, ({ wave = 0 }) => String(wave)).sort(
    ([a], [b]) => (a.wave ?? 0) - (b.wave ?? 0),
  );
  const unwritten = objectsDiscovered - objectsApplied - objectsIgnored;
  if (groups.length === 0) return [written];
  if (groups.length === 1 && !(track.status.followsHealth && unwritten > 0)) {
    const applied = applying('Apply', declared, false);
    return [written.state === 'Done' || applied.state === 'Failed' ? applied : written];
  }
  const isOver = written.state === 'Done';
  const phases = groups.map((group) => applying(`Wave ${group[0].wave ?? 0}`, group, !isOver));
  if (isOver) return phases;
  if (written.state === 'Failed') return [...phases, written];
  // The children of a later wave are in sync with the commit before.
  const current = phases.findIndex(({ state }) => state !== 'Done');
  const later = (name: string, detail = ''): SyncPhase => ({ name, state: 'Not begun', detail });
  if (current < 0) return [...phases, written];
  return [
    ...phases.map((phase, index) => (index > current ? later(phase.name) : phase)),
    ...(unwritten > 0 ? [later('Later waves', count(unwritten, 'object'))] : []),
  ];
}

function health(track: Track): SyncPhase[] {
  if (!track.spec.wait) return [];
  const phase = fromCondition(track, 'Health', 'Healthy');
  const isWaiting = conditionOf(track.status, 'Healthy')?.reason === 'WaitingForHealth';
  return [isWaiting ? { ...phase, state: 'Running' } : phase];
}

function prune(track: Track): SyncPhase {
  const { pendingPrune } = track.status;
  return pendingPrune
    ? { name: 'Prune', state: 'Waiting', detail: `${count(pendingPrune.count, 'object')} held` }
    : fromCondition(track, 'Prune', 'ChildrenGarbageCollected');
}

/** In the order in which they run. */
export function phasesOf(track: Track, leaves: Leaf[]): SyncPhase[] {
  const { deleteRun, objectsDiscovered = 0 } = track.status;
  if (deleteRun) return [...hooks(track, 'PreDelete'), ...hooks(track, 'PostDelete')];
  const [blocked, closed, first] = [dependencies(track), gate(track), hooks(track, 'PreSync')];
  const rest = [
    ...waves(track, leaves),
    ...hooks(track, 'Sync'),
    ...health(track),
    ...hooks(track, 'PostSync'),
  ];
  const notBegun = (phase: SyncPhase): SyncPhase => ({ ...phase, state: 'Not begun', detail: '' });
  // Behind a gate, the status is about the revision in force.
  const isHeld = blocked.length + closed.length > 0;
  const waitsForHook = first.some(({ state }) => state !== 'Done');
  return [
    fromCondition(track, 'Fetch', 'FilesFetched', track.spec.reference),
    ...blocked,
    fromCondition(track, 'Render', 'FilesParsed', count(objectsDiscovered, 'object')),
    ...closed,
    ...(isHeld ? first.map(notBegun) : first),
    ...(isHeld || waitsForHook ? [...rest, prune(track)].map(notBegun) : [...rest, prune(track)]),
    ...hooks(track, 'SyncFail'),
  ];
}
