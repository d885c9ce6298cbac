// A track may wait for its spec or an input from a track that, by a wave or a dependency, waits for it in turn.
// That one object then goes ahead of its place in the order.
import { keyOf } from '../../../internal/kube/meta.ts';
import { describe, isTrack } from '../model/identity.ts';
import { innerTrackKeys } from '../model/lifetime/descendants.ts';
import { dependencyKeys, resourceName, type Track } from '../model/model.ts';
import { type Barrier, isWrite, type Operation, phase, type Phase } from './operations.ts';
import { holderOf } from './other-tracks.ts';
import type { Brake } from './prune/brake.ts';
import type { PruneInput } from './prune/input.ts';

/** The barriers that another track can keep closed. */
const KEPT_BY_TRACKS: Barrier['until'][] = [
  'dependencies',
  'healthy',
  'accepted',
  'answered',
  'inner tracks',
];

/** The keys of all tracks that what is in this wave waits for, directly or through others. */
function tracksAheadOf(wave: number, { track, declared, children, inventory }: PruneInput): Set<string> {
  const inner = [...declared.objects.values()].filter((one) => one.wave < wave && isTrack(one.identity));
  const holders = children.obstacles.flatMap(({ desired, child }) =>
    desired.wave < wave ? (holderOf(child, inventory)?.key ?? []) : [],
  );
  const keys = new Set([
    ...dependencyKeys(track),
    ...inner.map(({ identity }) => keyOf(identity)),
    ...holders,
  ]);
  const awaitedBy = (other: Track) => [
    ...dependencyKeys(other),
    ...(other.status.awaitedObject ? [other.status.awaitedObject.track] : []),
    ...innerTrackKeys(other, inventory),
  ];
  for (const key of keys) {
    const other = key === track.key ? undefined : inventory.tracks.get(key);
    for (const next of other ? awaitedBy(other) : []) keys.add(next);
  }
  return keys;
}

/** Of the phases that wait, the operations that the tracks which they wait for are waiting for themselves. */
export function outOfTurn(phases: Phase[], input: PruneInput, brake: Brake, mayPrune: boolean): Phase[] {
  const { track, declared, inventory } = input;
  const held = phases.filter(({ barrier }) => barrier && KEPT_BY_TRACKS.includes(barrier.until));
  if (held.length === 0 || declared.errors.length > 0) return [];
  const waiting = [...inventory.tracks.values()].filter(
    ({ status }) => status.awaitedObject?.track === track.key,
  );
  const isAwaited = (operation: Operation) => {
    const name = isWrite(operation) ? describe(operation.desired.identity) : resourceName(operation.child);
    const waiters = waiting.filter(({ status }) => status.awaitedObject?.object === name);
    if (waiters.length === 0) return false;
    const ahead = tracksAheadOf(isWrite(operation) ? operation.desired.wave : Infinity, input);
    return waiters.some(({ key }) => ahead.has(key));
  };
  // Only the wait is waived. What needs an approval still does.
  const isHarmless = brake.state === 'held' ? !brake.danger : mayPrune;
  return held
    .filter(({ name }) => waiting.length > 0 && (name === 'apply' || (name === 'prune' && isHarmless)))
    .map(({ name, operations }) => phase(name, operations.filter(isAwaited)))
    .filter(({ operations }) => operations.length > 0);
}
