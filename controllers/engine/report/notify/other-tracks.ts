// Trouble that spreads: from an inner track to its root, and from a track to those that depend on it.
import type { NotifyEvent } from '../../../../api/v1alpha1/receivers.ts';
import { keyOf } from '../../../../internal/kube/meta.ts';
import { isTrack } from '../../model/identity.ts';
import type { Inventory } from '../../model/inventory.ts';
import type { Track } from '../../model/model.ts';
import { waitsForDependency, rootBlockerOf } from '../../plan/dependencies.ts';
import { stalledStage } from '../status/unresolved.ts';
import { heldPruneOf, type Notice } from './notices.ts';

type Behind = NonNullable<Notice['behind']>;

/** The event by which the track has told of the trouble that it is in. */
function troubleOf(track: Track): NotifyEvent | undefined {
  const { status } = track;
  if (stalledStage(status)) return 'Failure';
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

function innerSourcesOf(root: Track, inventory: Inventory, seen: Track[]): Behind | undefined {
  if (stalledStage(root.status) !== 'Health') return undefined;
  const children = inventory.childrenOwnedBy(root.meta.uid);
  const [failed, lagging] = ['Failed', 'Progressing'].map((state) =>
    children.filter(({ status }) => status.health?.state === state),
  );
  const sources: Behind = [];
  for (const { identity } of (failed?.length ? failed : lagging) ?? []) {
    const inner = identity && isTrack(identity) ? inventory.tracks.get(keyOf(identity)) : undefined;
    const found = sourcesOf(inner, inventory, [...seen, root]);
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
