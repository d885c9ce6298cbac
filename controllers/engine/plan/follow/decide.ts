// Which revision a follower may have. It reads only specs and statuses, so a hub decides in the same way for a track in
// another cluster, and tells it.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type {
  AwaitedPromotion,
  FollowDecision,
  Promotable,
  Promotion,
} from '../../../../api/v1alpha1/promotion.ts';
import { firstFew } from '../../../../internal/text.ts';
import { isFollower, type Track } from '../../model/model.ts';
import { currentOf, stateIdOf, toldDecisionOf } from '../../model/promotion/current.ts';
import { agree, barePromotable, describePromotable, narrowedTo } from '../../model/promotion/promotable.ts';
import {
  repositoryIdOf,
  soakMsOf,
  soaksAskedOf,
  type Tracks,
  upstreamKeysOf,
} from '../../model/promotion/upstreams.ts';
import { requestedPromotionOf } from './by-hand.ts';
import { entriesFrom, evidenceOf, newestProved } from './candidates.ts';
import { lacksImage, objectionTo } from './objections.ts';
import { obstacleFor } from './obstacles.ts';
import { waitForTurn } from './turns.ts';
import { type Upstream, waitForEvidence } from './waiting.ts';

function upstreamsFor(track: Track, keys: string[], tracks: Tracks, has: Promotable | undefined): Upstream[] {
  return keys.map((key) => {
    const upstream = tracks.get(key);
    const all = upstream && repositoryIdOf(upstream) === repositoryIdOf(track) ? evidenceOf(upstream) : [];
    const ahead = entriesFrom(all, has).map((entry) => ({
      entry,
      why: upstream && objectionTo(entry, track, upstream),
    }));
    const refused = ahead.flatMap(({ entry, why }) =>
      why && !(has && agree(entry, has)) ? { entry, why } : [],
    );
    return { key, all, entries: ahead.flatMap(({ entry, why }) => (why ? [] : entry)), refused };
  });
}

function provedFor(track: Track, keys: string[], tracks: Tracks) {
  const current = currentOf(track);
  const lists = upstreamsFor(track, keys, tracks, current).map(({ entries }) => entries);
  const proved = newestProved(lists, soakMsOf(track));
  return { proved, isNew: proved !== undefined && !(current && agree(proved, current)) };
}

function named(track: Track, wait: AwaitedPromotion, revision: Promotable): AwaitedPromotion {
  const next = narrowedTo(revision, track.status.inputs);
  return { ...wait, next, message: `${describePromotable(next, currentOf(track))} ${wait.message}` };
}

function whileWaiting(track: Track, keys: string[], tracks: Tracks, has: Promotable | undefined) {
  const upstreams = upstreamsFor(track, keys, tracks, has);
  const wait = waitForEvidence(upstreams, has, soakMsOf(track));
  if (wait?.next) return named(track, wait, wait.next);
  const silent = upstreams.find(({ all }) => all.length === 0);
  const lagging = silent ?? upstreams.find(({ entries }) => entries.length === 0);
  if (!lagging) return undefined;
  const why = silent ? 'has recorded no evidence yet' : 'has nothing newer that this track could take';
  const message = `Nothing is promoted, because ${lagging.key} ${why}`;
  return { waitsFor: 'Upstream', track: lagging.key, message } satisfies AwaitedPromotion;
}

function byEvidence(track: Track, tracks: Tracks): FollowDecision {
  const keys = upstreamKeysOf(track, tracks);
  const obstacle = obstacleFor(track, keys, tracks);
  if (obstacle?.waitsFor === 'Spec') return { waiting: obstacle };
  if (obstacle) {
    // A person may want to promote it all the same.
    const current = currentOf(track);
    const [first] = upstreamsFor(track, keys, tracks, current).flatMap(({ entries }) => entries);
    const next = first && !(current && agree(first, current)) ? barePromotable(first) : undefined;
    return { waiting: { ...obstacle, next: next && narrowedTo(next, track.status.inputs) } };
  }
  const { proved, isNew } = provedFor(track, keys, tracks);
  if (!proved) return { waiting: whileWaiting(track, keys, tracks, currentOf(track)) };
  const turn = isNew && waitForTurn(track, proved, tracks, (member) => provedFor(member, keys, tracks).isNew);
  if (turn) return { waiting: named(track, turn, proved) };
  const { soak } = track.spec.follow ?? {};
  const basis = `healthy in ${firstFew(keys)}${soak ? ` for ${soak}` : ''}`;
  return {
    offer: { ...proved, source: repositoryIdOf(track), basis },
    waiting: whileWaiting(track, keys, tracks, proved),
  };
}

/** The revision that a track with spec.follow may have, and why it takes nothing newer. */
export function decideFollow(track: Track, tracks: Tracks, now: number): FollowDecision {
  const requested = requestedPromotionOf(track, tracks, now);
  if (!requested) return byEvidence(track, tracks);
  // The evidence may have come, or gone further, while the request waited at a gate.
  const asIfBegun = { ...track, status: { ...track.status, follow: { current: requested } } };
  const { offer, waiting } = byEvidence(asIfBegun, tracks);
  // A bare commit has no known place among the upstream's, until it has been fetched.
  const isOvertaken = offer && !agree(offer, requested);
  return { offer: isOvertaken && requested.committedAt ? offer : requested, waiting };
}

/** What a hub puts on the track in its target. It overrides spec.follow there, and covers a request to promote. */
export function followAnnotationsFor(
  track: Track,
  { tracks, followers }: Record<'tracks' | 'followers', Tracks>,
  now: number,
): Record<string, string> {
  const soaks = soaksAskedOf(track, followers).join();
  const decision =
    track.spec.follow && JSON.stringify({ ...decideFollow(track, tracks, now), from: stateIdOf(track) });
  return {
    ...(soaks && { [TrackAnnotation.soaks]: soaks }),
    ...(decision && { [TrackAnnotation.followDecision]: decision }),
  };
}

const UNREADABLE: AwaitedPromotion = {
  waitsFor: 'Spec',
  message: `Nothing is promoted, because the annotation ${TrackAnnotation.followDecision} cannot be read`,
};

export interface Following {
  /** What counts as its newest revision. It is unset until there has been one. */
  promotion: Promotion | undefined;
  waiting: AwaitedPromotion | undefined;
}

/** Undefined for a track that follows its reference by itself. */
export function followingOf(track: Track, tracks: Tracks, now: number): Following | undefined {
  if (!isFollower(track)) return undefined;
  const { offer, waiting } =
    track.meta.annotations?.[TrackAnnotation.followDecision] === undefined
      ? decideFollow(track, tracks, now)
      : (toldDecisionOf(track) ?? { waiting: UNREADABLE });
  if (offer?.source === repositoryIdOf(track)) return { promotion: offer, waiting };
  const current = currentOf(track);
  return { promotion: current && !lacksImage(track, current) ? current : undefined, waiting };
}
