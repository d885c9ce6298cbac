// The annotation by which a person takes a follower past the evidence. It names an entry of an upstream's evidence by its
// id, for which the right to approve is enough, or else any commit.
import { TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { Promotable, Promotion } from '../../../../api/v1alpha1/promotion.ts';
import type { Track } from '../../model/model.ts';
import { currentOf, stateIdOf } from '../../model/promotion/current.ts';
import {
  barePromotable,
  idOfPromotable,
  narrowedTo,
  withInputsOf,
} from '../../model/promotion/promotable.ts';
import { repositoryIdOf, type Tracks, upstreamKeysOf } from '../../model/promotion/upstreams.ts';
import { byUser, requestOf } from '../../model/requests.ts';
import { isExactRevision } from '../../model/revisions/pin.ts';
import { evidenceOf } from './candidates.ts';

/** A request may wait for a window. After this it is more likely to be left over, as in a backup. */
const LIFETIME_MS = 7 * 24 * 3_600_000;

const REQUEST = /^(\S+) ([\da-f]{16}) (\d{4}-\d\d-\d\dT[\d:.]{8,12}Z)$/;
const ID = /^[\da-f]{16}$/;

/** @param target An entry of the evidence, or an exact revision. */
export function promoteValue(track: Track, target: Promotable | string, now: number): string {
  const name = typeof target === 'string' ? target : idOfPromotable(target);
  return [name, stateIdOf(track), new Date(now).toISOString()].join(' ');
}

/** An input that the target does not name stays as the track has it. */
export function promotedByHand(
  track: Track,
  target: Promotable | string,
  at: number,
  user?: string,
): Promotion {
  const takenAt = new Date(at).toISOString();
  const bare = typeof target === 'string' ? { revision: target } : barePromotable(target);
  const basis = `${byUser('promoted', user)}, past the evidence`;
  return withInputsOf({ ...bare, takenAt, source: repositoryIdOf(track), basis }, currentOf(track) ?? {});
}

function promoteRequestOf(track: Track) {
  const { value = '', user } = requestOf(track, 'promote');
  const [, name = '', from, time = ''] = REQUEST.exec(value) ?? [];
  const at = Date.parse(time);
  return (ID.test(name) || isExactRevision(name)) && at > 0 ? { name, from, at, user } : undefined;
}

/** Whoever may not read the upstream knows the entry as the follower's status shows it. */
function entryWithId(id: string, track: Track, tracks: Tracks): Promotable | undefined {
  const upstreams = upstreamKeysOf(track, tracks).flatMap((key) => tracks.get(key) ?? []);
  return upstreams
    .filter((upstream) => repositoryIdOf(upstream) === repositoryIdOf(track))
    .flatMap(evidenceOf)
    .find((entry) => [entry, narrowedTo(entry, track.status.inputs)].map(idOfPromotable).includes(id));
}

/** What a person has promoted, until it has begun. */
export function requestedPromotionOf(track: Track, tracks: Tracks, now: number): Promotion | undefined {
  const request = promoteRequestOf(track);
  if (request?.from !== stateIdOf(track) || Math.abs(now - request.at) > LIFETIME_MS) return undefined;
  const target = ID.test(request.name) ? entryWithId(request.name, track, tracks) : request.name;
  return target ? promotedByHand(track, target, request.at, request.user) : undefined;
}

export const requestProblemOf = (track: Track) =>
  requestOf(track, 'promote').value && !promoteRequestOf(track)
    ? `Ignoring the annotation ${TrackAnnotation.promote}, which cannot be read: use gittrack promote`
    : undefined;
