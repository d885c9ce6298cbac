// `follow.maxConcurrent`. The order follows from the statuses alone, so the members need no lock: one whose start is
// not yet seen still stands first in line.
import { conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import type { AwaitedPromotion, Promotable } from '../../../../api/v1alpha1/promotion.ts';
import { canonicalJson } from '../../../../internal/json.ts';
import { memoized } from '../../../../internal/remember.ts';
import { count, firstFew } from '../../../../internal/text.ts';
import type { Track } from '../../model/model.ts';
import { currentOf } from '../../model/promotion/current.ts';
import { agree } from '../../model/promotion/promotable.ts';
import { repositoryIdOf, type Tracks } from '../../model/promotion/upstreams.ts';
import { pinOf } from '../../model/revisions/pin.ts';
import { specProblem } from '../../model/spec/spec-problems.ts';
import { isUnreachable } from './obstacles.ts';

const followTextOf = memoized(({ spec }: Track) => canonicalJson(spec.follow ?? null));

export const isInGroupOf = (track: Track, other: Track) =>
  track.spec.follow?.maxConcurrent !== undefined &&
  track.meta.namespace === other.meta.namespace &&
  followTextOf(track) === followTextOf(other);

const hasFailed = ({ status }: Track) =>
  status.follow?.state === 'Failed' ||
  status.rollback !== undefined ||
  status.pendingSync?.waitsFor === 'Validation';

/** This ends by itself or times out, unless a person has paused it. Any other wait may need the next revision. */
const isRollingOut = ({ status }: Track) =>
  status.revision === status.follow?.current?.revision &&
  conditionOf(status, 'Healthy')?.reason === 'WaitingForHealth';

const standsAside = (track: Track) =>
  track.spec.suspend === true || pinOf(track) !== undefined || specProblem(track) !== undefined;

/** Whoever is furthest behind goes first, or frequent commits would starve the last. */
function inLine(members: Track[]): Track[] {
  return members
    .map((one) => ({ one, since: Date.parse(currentOf(one)?.takenAt ?? '') || 0 }))
    .sort((a, b) => a.since - b.since || (a.one.key < b.one.key ? -1 : 1))
    .map(({ one }) => one);
}

const namesOf = (members: Track[]) =>
  firstFew(members.map((one) => one.key + (isUnreachable(one) ? ' (unreachable)' : '')));

/**
 * Why the track may not begin with the offer yet, in words that follow the revision.
 * @param wantsMore Whether the evidence has something new for a member.
 */
export function waitForTurn(
  track: Track,
  offer: Promotable,
  tracks: Tracks,
  wantsMore: (member: Track) => boolean,
): AwaitedPromotion | undefined {
  const most = track.spec.follow?.maxConcurrent;
  if (most === undefined) return undefined;
  const others = [...tracks.values()].filter(
    (other) =>
      other.key !== track.key &&
      isInGroupOf(track, other) &&
      !other.meta.deletionTimestamp &&
      repositoryIdOf(other) === repositoryIdOf(track),
  );
  const hasOffer = (member: Track) => {
    const current = currentOf(member);
    return current !== undefined && agree(current, offer);
  };
  // Those that have failed get the next revision first, since it may be the fix.
  const stoppers = hasFailed(track)
    ? others.filter((one) => hasFailed(one) && hasOffer(one))
    : others.filter((one) => hasFailed(one) || (pinOf(one) && hasOffer(one)));
  if (stoppers[0]) {
    const message = `is stopped, because ${namesOf(stoppers)} failed or was rolled back`;
    return { waitsFor: 'Fix', track: stoppers[0].key, message };
  }
  const isChanging = (one: Track) => one.status.follow?.state === 'Progressing';
  const line = others.filter((one) => isChanging(one) && !standsAside(one));
  // Only the head of the line decides anything, and to ask a member costs as much as its own decision does.
  const enough = Math.max(most, line.length + 1);
  const rest = [track, ...others].filter((one) => !isChanging(one) && hasFailed(one) === hasFailed(track));
  for (const one of inLine(rest)) {
    if (line.length === enough) break;
    if (one === track || (!standsAside(one) && wantsMore(one))) line.push(one);
  }
  if (isChanging(track)) {
    // It has its place already, which frequent commits must not let it keep for ever.
    const isAwaited = line.length >= most && !line.every(isChanging);
    const message =
      'waits until this rollout has ended and others have had their turn, or for `gittrack promote`';
    return isAwaited && isRollingOut(track) ? { waitsFor: 'Turn', message } : undefined;
  }
  const ahead = line.slice(0, most);
  if (ahead.includes(track)) return undefined;
  const message = `waits for its turn, as ${count(most, 'track')} may change at once: ${namesOf(ahead)}`;
  return { waitsFor: 'Turn', track: ahead[0]?.key, message };
}
