// Adds to a report why the track is at the revision that it is: its newest, or an earlier one.
import type { AcceptedSync } from '../../../../api/v1alpha1/revisions.ts';
import type { Track } from '../../model/model.ts';
import { type Detour, NO_DETOUR } from '../../plan/revision/earlier-revision.ts';
import { type Change, latestChangeWith, type Recipe } from '../../model/revisions/history.ts';
import { outcomeOf, type StatusReport, type Steps } from './conditions.ts';
import { ifOpen } from '../../model/steps.ts';
import type { SourceFields } from '../../model/revisions/provenance.ts';

type Newest = Change & { source: SourceFields };

/** It is recorded even while the revision waits, since a commit on top of it would no longer show that. */
const wentBackOf = (change: Newest | undefined) =>
  change?.source.wentBack && { wentBack: change.source.wentBack };

/** For the newest revision. */
export function goingAhead(
  track: Track,
  report: StatusReport,
  change: Newest,
  acceptedSync: AcceptedSync | undefined,
  notes: string[] = [],
): StatusReport {
  const state = report.steps.hold ? 'Pending' : outcomeOf(report).outcome;
  const latestChange = report.fields?.deleteRun
    ? track.status.latestChange
    : latestChangeWith(track.status.latestChange, change, state);
  return {
    ...report,
    notes: [...notes, ...(report.notes ?? [])],
    attempt: report.attempt && { ...report.attempt, note: acceptedSync?.note },
    recipes: [change.recipe],
    fields: { ...wentBackOf(change), ...report.fields, ...NO_DETOUR, acceptedSync, latestChange },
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
  newest: { steps: Steps; change?: Newest | undefined; recipes: Recipe[] },
  notes: (string | undefined)[],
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
      hold: (fields?.deleteRun ? undefined : step) ?? steps.hold,
      fetch: ifOpen(newest.steps.fetch) ?? steps.fetch ?? newest.steps.fetch,
      parse: ifOpen(newest.steps.parse) ?? steps.parse ?? newest.steps.parse,
    },
    notes: [detour.remark, ...notes, ...(report.notes ?? [])].filter((text) => text !== undefined),
    attempt: attempt && { ...attempt, note },
    recipes: newest.recipes,
    fields: { ...fields, ...detour.fields, ...wentBackOf(newest.change), latestChange },
  };
}
