import { isFollower, isReady, type SeenCommit, staysBehind, type Track } from '../model.ts';
import { followedBy } from '../spec/origin.ts';
import { resolvedBefore, resolvedReference } from './resolved.ts';

/** Where the status has the track's own branch or tag. Undefined for a range, and where a person has changed it since. */
function tipOf(track: Track): (SeenCommit & { source: string }) | undefined {
  const origin = followedBy(track);
  const own = resolvedReference(origin, { sha: '' });
  const { revision, time, version } = (own && resolvedBefore(track, own)) ?? {};
  if (!revision || !time || version || isFollower(track) || staysBehind(track)) return undefined;
  return { source: `${origin.url} ${origin.reference}`, sha: revision, time: Date.parse(time) };
}

/**
 * A restart forgets the commits that tracks had yet to record, but the first in line has recorded each. Only the statuses
 * from before the first fetch serve: later, another track may simply have fetched sooner.
 */
export class RecordedTips {
  /** The time of each commit, by URL and reference. */
  readonly #times = new Map<string, Map<string, number>>();

  constructor(tracks: Iterable<Track>) {
    for (const track of tracks) {
      const tip = isReady(track) && !track.spec.suspend && tipOf(track);
      if (tip)
        this.#times.set(
          tip.source,
          (this.#times.get(tip.source) ?? new Map<string, number>()).set(tip.sha, tip.time),
        );
    }
  }

  /** The newest commit that the track's reference had reached, if the track's own status lacks it. */
  aheadOf(track: Track): SeenCommit | undefined {
    const own = tipOf(track);
    if (!own || track.status.wentBack) return undefined;
    return [...(this.#times.get(own.source) ?? [])]
      .map(([sha, time]) => ({ sha, time }))
      .filter(({ sha, time }) => sha !== own.sha && time >= own.time)
      .sort((a, b) => b.time - a.time)[0];
  }
}
