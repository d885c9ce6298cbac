// What a person asks of a track through an annotation, and who that is. The policy gittrack-approval proves the name.
import { ACTED_BY, FORCED_BY, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { printable, truncate } from '../../../internal/text.ts';
import type { Track } from './model.ts';

function userIn(text: string | undefined, suffix: RegExp): string | undefined {
  const user = suffix.exec(text ?? '')?.[1];
  return user && truncate(printable(user), 100);
}

export function requestOf(
  { meta }: Track,
  action: 'approveSync' | 'approvePrune' | 'pin' | 'changedBy',
): { value: string | undefined; user: string | undefined } {
  const text = meta.annotations?.[TrackAnnotation[action]];
  return { value: text?.replace(ACTED_BY, ''), user: userIn(text, ACTED_BY) };
}

/** Who made the spec what it is now, if they have said so. */
export function changerOf(track: Track): string | undefined {
  const { value, user } = requestOf(track, 'changedBy');
  return value === String(track.meta.generation) ? user : undefined;
}

/** Who made the sync request, if it overrides the windows. */
export const forcerIn = (request: string | undefined) => userIn(request, FORCED_BY);

/** For the history: `approved by ada`, or the bare word where the request names nobody. */
export const byUser = (done: string, user: string | undefined) => (user ? `${done} by ${user}` : done);
