// What a follower has, and what a person or a hub asks it to take.
import * as z from 'zod';

import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import {
  followDecision,
  type FollowDecision,
  type Promotable,
  promoteRequest,
  type Promotion,
} from '../../../../api/v1alpha1/promotion.ts';
import { displayUrl, repositoryKey } from '../../../../internal/sources/git/url.ts';
import { appliedCommit, type Track } from '../model.ts';
import { byUser, requestOf } from '../requests.ts';
import { isExactRevision } from '../revisions/pin.ts';
import { followedBy } from '../spec/origin.ts';
import { barePromotable, idOfPromotable, promotableInputs, unlessEmpty } from './promotable.ts';
import { repositoryIdOf } from './upstreams.ts';

/** A request may wait for a window. After that it is more likely to be left over, as in a backup. */
const REQUEST_LIFETIME_MS = 7 * 24 * 3_600_000;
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

const originIdOf = (track: Track) => idOfPromotable(currentOf(track) ?? { revision: '' });

/** No text in it can pass for the suffix that names a user. */
export const promoteValue = (track: Track, target: Promotable) =>
  JSON.stringify({ ...barePromotable(target), from: originIdOf(track) }).replaceAll('(', '\\u0028');

function parsed<T>(schema: z.ZodType<T>, text: string): T | undefined {
  try {
    return text.length > LONGEST_ANNOTATION ? undefined : schema.safeParse(JSON.parse(text)).data;
  } catch {
    return undefined;
  }
}

/** The API server would refuse a status with any other time. */
const isTime = (text: string) => z.iso.datetime().safeParse(text).success;

const isSound = ({ revision, takenAt, committedAt = takenAt }: Promotable) =>
  isExactRevision(revision) && isTime(takenAt) && isTime(committedAt);

function promoteRequestOf(track: Track) {
  const { value = '', user } = requestOf(track, 'promote');
  const request = value ? parsed(promoteRequest, value) : undefined;
  return request && isSound(request) ? { ...request, user } : undefined;
}

/** What a person has promoted, until it has begun. */
export function requestedPromotionOf(track: Track, now: number): Promotion | undefined {
  const request = promoteRequestOf(track);
  if (request?.from !== originIdOf(track) || now - Date.parse(request.takenAt) > REQUEST_LIFETIME_MS)
    return undefined;
  const basis = `${byUser('promoted', request.user)}, past the evidence`;
  return { ...barePromotable(request), source: repositoryIdOf(track), basis };
}

/** What a hub has decided for the track. */
export function toldDecisionOf({ meta }: Track): FollowDecision | undefined {
  const told = parsed(followDecision, meta.annotations?.[TrackAnnotation.followDecision] ?? '');
  const { offer, waiting } = told ?? {};
  const isValid = [offer, waiting?.next].every((one) => !one || isSound(one));
  return isValid && (!waiting?.until || isTime(waiting.until)) ? told : undefined;
}

/** Why an annotation of these is ignored. */
export function requestProblemOf(track: Track): string | undefined {
  return requestOf(track, 'promote').value && !promoteRequestOf(track)
    ? `Ignoring the annotation ${TrackAnnotation.promote}, which cannot be read: use gittrack promote`
    : undefined;
}
