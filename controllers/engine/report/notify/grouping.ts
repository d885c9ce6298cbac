// Makes one message of all that has one cause.
import type { NotifyEvent } from '../../../../api/v1alpha1/receivers.ts';
import { parseDuration } from '../../../../internal/duration.ts';
import { groupBy } from '../../../../internal/group-by.ts';
import type { Track } from '../../model/model.ts';
import type { Notice } from './notices.ts';

/** What a poll may take beyond its interval to find a failure firm: three attempts that time out. */
const POLL_SLACK_MS = 120_000;
const FORGET_MS = 24 * 3_600_000;

export interface NoticeGroup {
  notices: [Notice, ...Notice[]];
  /** Root tracks and dependents that suffer from it. */
  affected: Track[];
}

export const isGoodNews = ({ event }: Notice) =>
  ['Approval', 'Promotion', 'Recovery', 'Success'].includes(event);

/** Whether the other notice of the same track says it all, or has put it out of date. */
function isCoveredBy(notice: Notice, other: Notice, isLater: boolean): boolean {
  if (notice.event === 'Success' && other.event === 'Recovery') return true;
  if (notice.event === other.event) return isLater && notice.sharedCause === other.sharedCause;
  return isLater && notice.event === 'Recovery' && (other.event === 'Failure' || other.event === 'Rollback');
}

/**
 * The messages for one channel.
 * @param all In the order in which they came.
 * @param hears Whether the channel is told of this event of this track.
 */
export function groupNotices(
  all: Notice[],
  hears: (track: Track, event: NotifyEvent) => boolean,
): NoticeGroup[] {
  const heard = all.filter(({ track, event }) => hears(track, event));
  const current = groupBy(heard, ({ track }) => track.meta.uid).flatMap((ofTrack) =>
    ofTrack.filter((notice, at) => !ofTrack.some((other, index) => isCoveredBy(notice, other, index > at))),
  );
  const isEcho = ({ behind }: Notice) => behind?.every(({ track, event }) => hears(track, event)) ?? false;
  const echoes = current.filter(isEcho);
  return groupBy(
    current.filter((notice) => !isEcho(notice)),
    ({ event, sharedCause }) => `${event} ${sharedCause}`,
  )
    .sort(([a], [b]) => Number(isGoodNews(a)) - Number(isGoodNews(b)))
    .map((notices) => {
      const keys = new Set(notices.flatMap((notice) => (isGoodNews(notice) ? [] : notice.track.key)));
      const affected = echoes.filter(({ behind }) => behind?.some(({ track }) => keys.has(track.key)));
      return { notices, affected: affected.map(({ track }) => track) };
    });
}

/** Each track finds a server down, or up again, only at its next poll. The first to do so speaks for the others. */
export class Outages {
  readonly #told = new Map<
    string,
    { event: NotifyEvent; at: number; causes: Set<string>; uids: Set<string> }
  >();

  /** Records the group, and returns whether the channel has yet to be told of it. */
  admit(channel: string, { notices }: NoticeGroup, now: number): boolean {
    const [{ server, event, sharedCause }] = notices;
    if (server === undefined) return true;
    for (const [key, { at }] of this.#told) if (now - at > FORGET_MS) this.#told.delete(key);
    const key = `${channel} ${server}`;
    const last = this.#told.get(key);
    const isSameRound =
      last?.event === event &&
      notices.every(({ track: { meta, spec } }) => {
        const pollMs = (parseDuration(spec.interval) ?? 0) * 1.1 + POLL_SLACK_MS;
        return now - last.at < pollMs && !last.uids.has(meta.uid);
      });
    const round = isSameRound ? last : { event, at: now, causes: new Set<string>(), uids: new Set<string>() };
    const isNews = !round.causes.has(sharedCause);
    round.causes.add(sharedCause);
    for (const { track } of notices) round.uids.add(track.meta.uid);
    this.#told.set(key, round);
    return isNews;
  }
}
