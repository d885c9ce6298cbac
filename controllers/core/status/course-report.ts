// Adds to a report why the track is at the revision that it is: its newest, or an earlier one.
import type { AcceptedSync, LatestChange, RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import type { TrackStatus } from '../../../api/v1alpha1/track-status.ts';
import type { Track } from '../model/model.ts';
import { type Change, latestChangeWith } from '../revisions/history.ts';
import type { Recipe } from '../revisions/recipe.ts';
import { outcomeOf, type StatusReport, type Steps } from './conditions.ts';
import { ifOpen, type OpenStep } from './steps.ts';

/** The track goes on with an earlier revision. */
export interface Detour {
  to: RecordedRevision | undefined;
  role: 'rollback' | 'in force';
  /** Why. It is unset where the newest revision's fetch or files say that. */
  step?: OpenStep | undefined;
  /** How far the newest change has got. */
  state?: LatestChange['state'];
  /** For the history. */
  note?: string;
  fields?: Pick<TrackStatus, 'pendingSync' | 'rollback' | 'pinnedTo' | 'acceptedSync'>;
}

export const NO_DETOUR = { pendingSync: undefined, rollback: undefined, pinnedTo: undefined };

/** For the newest revision. */
export function goingAhead(
  track: Track,
  report: StatusReport,
  change: Change,
  acceptedSync: AcceptedSync | undefined,
  notes: string[],
): StatusReport {
  const state = report.steps.gate ? 'Pending' : outcomeOf(report).outcome;
  const latestChange = report.fields?.deleteRun
    ? track.status.latestChange
    : latestChangeWith(track.status.latestChange, change, state);
  return {
    ...report,
    notes: [...notes, ...(report.notes ?? [])],
    attempt: report.attempt && { ...report.attempt, note: acceptedSync?.note },
    recipes: [change.recipe],
    fields: { ...report.fields, ...NO_DETOUR, acceptedSync, latestChange },
  };
}

/**
 * @param report On the earlier revision.
 * @param newest As far as that has been read. Its fetch and its files' errors are what a person must know of.
 */
export function onDetour(
  track: Track,
  report: StatusReport,
  detour: Detour,
  newest: { steps: Steps; change?: Change | undefined; recipes: Recipe[] },
): StatusReport {
  const { steps, fields, attempt } = report;
  const { step, state, note } = detour;
  const latestChange =
    newest.change && state
      ? latestChangeWith(track.status.latestChange, newest.change, state)
      : track.status.latestChange;
  return {
    ...report,
    steps: {
      ...steps,
      gate: (fields?.deleteRun ? undefined : step) ?? steps.gate,
      fetch: ifOpen(newest.steps.fetch) ?? steps.fetch ?? newest.steps.fetch,
      parse: ifOpen(newest.steps.parse) ?? steps.parse ?? newest.steps.parse,
    },
    attempt: attempt && { ...attempt, note },
    recipes: newest.recipes,
    fields: { ...fields, ...detour.fields, latestChange },
  };
}
