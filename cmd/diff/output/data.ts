// The report for programs. A field may be added here, but none changed.
import type { Json } from '../../../internal/json.ts';
import { printable } from '../../../internal/text.ts';
import type { Report } from '../findings.ts';
import { unifiedDiff } from './unified.ts';

export function asData(report: Report): Json {
  const { revision, errors, notes, comparison, base, tracks, encryptedFiles } = report;
  const changes = report.changes.map((change) => {
    const { action, identity, file, note, track } = change;
    return { action, ...identity, file, note, diff: unifiedDiff(change).map(printable).join('\n'), track };
  });
  const restarts = report.restarts.map(({ identity, ...rest }) => ({ ...identity, ...rest }));
  const notCompared = report.notCompared.map((entry) => ({ ...entry }));
  return {
    revision,
    changes,
    errors,
    notes,
    comparison,
    base,
    tracks,
    restarts,
    notCompared,
    encryptedFiles,
  };
}
