// What a follower has, and what a hub tells it to take.
import * as z from 'zod';

import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import {
  followDecision,
  type FollowDecision,
  type Promotable,
  type Promotion,
} from '../../../../api/v1alpha1/promotion.ts';
import { displayUrl, repositoryKey } from '../../../../internal/sources/git/url.ts';
import { appliedCommit, isFollower, type Track } from '../model.ts';
import { isExactRevision } from '../revisions/pin.ts';
import { followedBy } from '../spec/origin.ts';
import { agree, idOfPromotable, promotableInputs, unlessEmpty } from './promotable.ts';
import { repositoryIdOf } from './upstreams.ts';

const LONGEST_ANNOTATION = 64 * 1024;

/** What the track stays at with no evidence. One that is new to following stays at what it has applied. */
export function currentOf(track: Track): Promotion | undefined {
  const { follow, revision, tag, inputs, resolved } = track.status;
  const source = repositoryIdOf(track);
  if (follow?.current) return follow.current.source === source ? follow.current : undefined;
  const own = resolved?.references.find((reference) => reference.revision === revision);
  const isElsewhere = own && repositoryKey(own.name) !== repositoryKey(displayUrl(followedBy(track).url));
  if (!revision || isElsewhere) return undefined;
  const { subject, appliedAt = new Date(0).toISOString() } = appliedCommit(track) ?? {};
  const had = unlessEmpty(promotableInputs(inputs));
  return { revision, tag, subject, committedAt: own?.time, inputs: had, takenAt: appliedAt, source };
}

/** A request or a hub's offer holds only while the track has what it had, so that one which is late moves nothing. */
export const stateIdOf = (track: Track) => idOfPromotable(currentOf(track) ?? { revision: '' });

function parsed(text: string): FollowDecision | undefined {
  try {
    return text.length > LONGEST_ANNOTATION ? undefined : followDecision.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

/** The API server would refuse a status with any other time. */
const isTime = (text: string) => z.iso.datetime().safeParse(text).success;

const isSound = ({ revision, takenAt, committedAt = takenAt }: Promotable) =>
  isExactRevision(revision) && isTime(takenAt) && isTime(committedAt);

/** What a hub has decided for the track. */
export function toldDecisionOf(track: Track): FollowDecision | undefined {
  const told = parsed(track.meta.annotations?.[TrackAnnotation.followDecision] ?? '');
  const { offer, waiting } = told ?? {};
  const isValid = [offer, waiting?.next].every((one) => !one || isSound(one));
  if (!told || !isValid || (waiting?.until && !isTime(waiting.until))) return undefined;
  const current = currentOf(track);
  const isLate = told.from !== undefined && told.from !== stateIdOf(track);
  return isLate && !(offer && current && agree(offer, current)) ? { waiting } : told;
}

/** The follower at what it may have, for those who go by its status alone. Any other track stays as it is. */
export function asPromoted(track: Track): Track {
  if (!isFollower(track) || track.recorded || track.promotion) return track;
  const { offered } = track.status.follow ?? {};
  return { ...track, promotion: offered?.source === repositoryIdOf(track) ? offered : currentOf(track) };
}
