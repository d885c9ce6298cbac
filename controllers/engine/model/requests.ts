// What a person asks of a track through an annotation, and who that is. The policy gittrack-approval proves the name.
import {
  ACTED_BY,
  actedBySuffix,
  FleetAnnotation,
  FORCED_BY,
  TrackAnnotation,
} from '../../../api/v1alpha1/keys.ts';
import { digest, printable, truncate } from '../../../internal/text.ts';
import type { Track } from './model.ts';

/** What a hub has recorded on a track in its target, and the account that it did so with. */
export function relayedTo({ meta }: Track): { record: URLSearchParams; account: string | undefined } {
  const text = meta.annotations?.[FleetAnnotation.relayed] ?? '';
  return { record: new URLSearchParams(text.replace(ACTED_BY, '')), account: ACTED_BY.exec(text)?.[1] };
}

/** Stands in that record for a request as it was made on the hub. */
export const requestMark = (text: string) => text && digest(text).slice(0, 10);

/** A target can prove only the hub's account, so the name that the hub gives never stands alone. */
function userIn(
  track: Track,
  action: keyof typeof TrackAnnotation,
  text: string | undefined,
  suffix: RegExp,
) {
  if (text === undefined) return undefined;
  const user = suffix.exec(text)?.[1];
  const { record, account } = relayedTo(track);
  const person = record.get(`${action}.for`);
  const shown = (name: string) => truncate(printable(name), 100);
  const isRelayed =
    person && (user ? user === account : record.get(action) === requestMark(text + actedBySuffix(person)));
  return isRelayed && account ? `${shown(person)} through ${shown(account)}` : user && shown(user);
}

export function requestOf(
  track: Track,
  action: 'approveSync' | 'approvePrune' | 'pin' | 'promote' | 'changedBy',
): { value: string | undefined; user: string | undefined } {
  const text = track.meta.annotations?.[TrackAnnotation[action]];
  return { value: text?.replace(ACTED_BY, ''), user: userIn(track, action, text, ACTED_BY) };
}

/** Who made the spec what it is now, if they have said so. */
export function changerOf(track: Track): string | undefined {
  const { value, user } = requestOf(track, 'changedBy');
  return value === String(track.meta.generation) ? user : undefined;
}

/** Who made the sync request, if it overrides the windows. */
export const forcerIn = (track: Track, request: string | undefined) =>
  userIn(track, 'reconcileRequestedAt', request, FORCED_BY);

/** For the history: `approved by ada`, or the bare word where the request names nobody. */
export const byUser = (done: string, user: string | undefined) => (user ? `${done} by ${user}` : done);
