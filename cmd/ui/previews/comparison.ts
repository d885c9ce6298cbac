// The report of `gittrack diff`, for the page.
import { describe, isTrack, shareable } from '../../../controllers/engine/index.ts';
import { type JsonObject, objectAt } from '../../../internal/json.ts';
import type { Report } from '../../diff/findings.ts';
import { unifiedDiff } from '../../diff/output/unified.ts';
import { notesOn, sourceOf, tallyOf } from '../../diff/output/words.ts';
import type { Comparison } from '../protocol/plans.ts';

/** Every manifest and live object reaches the page through this, which hides what came from a Secret. */
export function diffLines(change: Parameters<typeof unifiedDiff>[0]): string[] {
  const safe = (object: JsonObject | undefined) =>
    object && isTrack(change.identity) ? objectAt(shareable(object)) : object;
  // The first two lines name the sides, which the page does in its own way.
  return unifiedDiff({ ...change, before: safe(change.before), after: safe(change.after) }).slice(2);
}

export function comparisonOf(report: Report): Comparison {
  const { revision, errors, notes, notCompared, tracks } = report;
  const tally = tallyOf(report);
  const source = sourceOf(revision);
  const same =
    errors.length > 0 ? `The comparison with ${source} has errors.` : `No difference from ${source}.`;
  return {
    summary: tally.length > 0 ? `With ${source}: ${tally.join(', ')}.` : same,
    changes: report.changes.map((change) => ({
      action: change.action,
      object: describe(change.identity),
      track: tracks.length > 1 ? change.track : undefined,
      file: change.file,
      notes: notesOn(change, report.outlook?.wait !== undefined),
      lines: diffLines(change),
    })),
    errors,
    notes: [
      ...notes,
      ...notCompared
        .filter(({ reason }) => !notes.includes(reason))
        .map(({ track, reason }) => `${track} is not compared: ${reason}`),
    ],
  };
}
