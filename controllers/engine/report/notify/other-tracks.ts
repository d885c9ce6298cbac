// Trouble that spreads: from an inner track to its root, and from a track to those that depend on it.
import type { NotifyEvent } from '../../../../api/v1alpha1/receivers.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { failingHealthOf, isFailing } from '../../model/health.ts';
import { isTrack } from '../../model/identity.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { Child, Track } from '../../model/model.ts';
import { rootBlockerOf, waitsForDependency } from '../../plan/dependencies.ts';
import { innerTrackHealth } from '../status/health.ts';
import { stalledStage } from '../status/unresolved.ts';
import { heldPruneOf, type Notice } from './notices.ts';

type Behind = NonNullable<Notice['behind']>;

/** The event by which the track has told of the trouble that it is in. */
function troubleOf(track: Track): NotifyEvent | undefined {
  const { status } = track;
  if (stalledStage(status) ?? failingHealthOf(status)) return 'Failure';
  if (status.rollback ?? status.pinnedTo) return 'Rollback';
  return (status.pendingSync ?? heldPruneOf(track)) ? 'Hold' : undefined;
}

/** The tracks at the end of the chain. Undefined where something has gone wrong that no track tells of. */
function sourcesOf(track: Track | undefined, inventory: Inventory, seen: Track[]): Behind | undefined {
  if (!track || seen.includes(track)) return undefined;
  if (waitsForDependency(track)) {
    const root = inventory.tracks.get(rootBlockerOf(track, inventory)?.rootKey ?? '');
    return sourcesOf(root, inventory, [...seen, track]);
  }
  const event = troubleOf(track);
  return event && (innerSourcesOf(track, inventory, seen) ?? [{ track, event }]);
}

const innerTrackIn = ({ tracks }: Inventory, { identity }: Child) =>
  identity && isTrack(identity) ? tracks.get(keyOf(identity)) : undefined;

/** The children by which the track's health fails, if nothing else does. */
function unhealthyChildren({ meta, status }: Track, inventory: Inventory): Child[] {
  const stage = stalledStage(status);
  if (stage ? stage !== 'Health' : !failingHealthOf(status)) return [];
  const children = inventory.childrenOwnedBy(meta.uid);
  const inState = (state: string) => children.filter((child) => child.status.health?.state === state);
  if (stage) return inState('Failed').length > 0 ? inState('Failed') : inState('Progressing');
  return children.filter((child) => {
    const inner = innerTrackIn(inventory, child);
    return isFailing(inner ? innerTrackHealth(inner.status) : child.status.health);
  });
}

function innerSourcesOf(root: Track, inventory: Inventory, seen: Track[]): Behind | undefined {
  const sources: Behind = [];
  for (const child of unhealthyChildren(root, inventory)) {
    const found = sourcesOf(innerTrackIn(inventory, child), inventory, [...seen, root]);
    if (!found) return undefined;
    sources.push(...found);
  }
  return sources.length > 0 ? sources : undefined;
}

/** Marks the failure of a root track that is only that of its inner tracks. */
export function withInnerCause(notice: Notice, inventory: Inventory): Notice {
  return notice.event === 'Failure'
    ? { ...notice, behind: innerSourcesOf(notice.track, inventory, []) }
    : notice;
}

/**
 * A notice for each track that waits for a dependency which needs a person.
 * @param news The keys of the tracks that have just got into trouble, or have just got a change that waits.
 */
export function blockedNotices(news: ReadonlySet<string>, inventory: Inventory): Notice[] {
  return [...inventory.tracks.values()].filter(waitsForDependency).flatMap((track) => {
    const blocker = rootBlockerOf(track, inventory);
    if (!blocker?.cause.needsPerson || !(news.has(track.key) || news.has(blocker.rootKey))) return [];
    return {
      event: 'Hold',
      track,
      reason: 'DependencyNotReady',
      cause: blocker.cause.text,
      commit: track.status.latestChange,
      sharedCause: `DependencyNotReady${blocker.rootKey}`,
      behind: sourcesOf(track, inventory, []),
    };
  });
}
