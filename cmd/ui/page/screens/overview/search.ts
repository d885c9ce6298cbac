import { wordsOf } from '../../../../../internal/text.ts';
import type { TrackSummary } from '../../../protocol/views.ts';
import { trackLabel } from '../../app/addresses.ts';

/** All that is shown of a track, for the search. */
export const trackTexts = (track: TrackSummary) => [
  trackLabel(track.ref),
  track.cluster?.name,
  track.cluster?.application,
  track.displayState,
  track.reason,
  wordsOf(track.reason),
  track.cause,
  track.revision,
  track.subject,
  track.chart,
  track.blockedBy?.key,
  ...track.decisions.flatMap(({ title, text }) => [title, text]),
];
