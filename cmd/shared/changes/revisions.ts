import type { HistoryEntry, RecordedRevision } from '../../../api/v1alpha1/revisions.ts';
import {
  asRecorded,
  isReplaced,
  isSameChange,
  lastGoodIn,
  lastSyncedIn,
  pinValue,
  RECIPE_LOST,
  type Recorded,
  runLength,
  staysBehind,
  type Track,
} from '../../../controllers/engine/index.ts';
import { messageOf, shortSha } from '../../../internal/text.ts';
import { compareWithCluster } from '../../diff/compare.ts';
import type { Report } from '../../diff/findings.ts';
import { showChanges } from '../../diff/show.ts';
import type { KubeContext } from '../access/cluster.ts';
import { NoAccess } from '../access/contexts.ts';
import { tell } from '../display/layout.ts';
import type { FetchFlags } from '../rendering.ts';
import { ACTION_NOTES, refuseRollback } from './actions.ts';

/** The entries before the track first had its present revision. One that it has returned to has later ones below it. */
function olderIn(history: HistoryEntry[]): HistoryEntry[] {
  const [top] = history;
  if (!top) return [];
  const length = runLength(history, top.fingerprint);
  const hasReturned = history[length]?.outcome === 'RolledBack';
  const first = history.findLastIndex((entry) => pinValue(entry) === pinValue(top));
  if (first >= length || !hasReturned) return history.slice(first + 1);
  // The history drops commits that changed nothing. Where it has none of that change, all that it has came later.
  const same = history.findLastIndex(({ fingerprint }) => isSameChange(fingerprint, top.fingerprint));
  return same < length ? [] : history.slice(same + 1);
}

/** The newest healthy revision that is older than what the track has now, and declares something else. */
export function revisionBefore(track: Track): HistoryEntry | undefined {
  const { history = [], latestChange } = track.status;
  // A revision whose hooks are still running has no entry yet.
  const current = latestChange?.state === 'Progressing' && !staysBehind(track) ? latestChange : history[0];
  const isOther = ({ fingerprint }: Partial<HistoryEntry>) =>
    !isSameChange(fingerprint, current?.fingerprint);
  const older = (history[0] && isOther(history[0]) ? history : olderIn(history)).filter(isOther);
  // Some tracks are never healthy, as with a claim that waits for its first pod.
  return lastGoodIn(older) ?? lastSyncedIn(older);
}

/** What to know of a revision before the track returns to it. */
function warningsAbout({ status: { history = [] } }: Track, target: RecordedRevision): string[] {
  const entry = history.find((other) => pinValue(other) === pinValue(target));
  const run = history.filter(
    (other) => other === entry || isSameChange(other.fingerprint, entry?.fingerprint),
  );
  const { outcome, message } = run[0] ?? {};
  const short = shortSha(target.revision);
  if (outcome !== 'Failed' && outcome !== 'RolledBack')
    return outcome === 'Superseded' ? [`${short} was replaced before it became healthy`] : [];
  return [
    message
      ? `${short} failed when the track last had it: ${message}`
      : `the track was rolled back from ${short}`,
  ];
}

/** The track as it is once its suspension has ended. */
export const awake = (track: Track): Track => ({ ...track, spec: { ...track.spec, suspend: undefined } });

/** What a revision that the status records would change. */
export async function compareRevision(
  cluster: KubeContext,
  track: Track,
  record: RecordedRevision,
  role: Recorded['role'],
  flags: FetchFlags,
): Promise<Report> {
  const recorded = asRecorded(track, record, role);
  if (!recorded) throw new Error(RECIPE_LOST);
  return compareWithCluster(cluster, recorded, flags);
}

/** The controller may still hold a revision that it has applied, so its source need not be in reach. */
export async function previewRollback<Compared extends Pick<Report, 'errors'>>(
  track: Track,
  target: RecordedRevision,
  compare: () => Promise<Compared>,
): Promise<{ report?: Compared; warnings: string[] }> {
  const warnings = warningsAbout(track, target);
  try {
    const report = await compare();
    return { report, warnings: [...warnings, ...(report.errors.length > 0 ? [ACTION_NOTES.errors] : [])] };
  } catch (error) {
    const wasApplied = track.status.history?.some((entry) => pinValue(entry) === pinValue(target));
    const isLost = isReplaced(error) || !asRecorded(track, target, 'rollback');
    // The target fetches for itself, so the user's lack of access to it tells nothing of the revision.
    if (isLost || !(wasApplied || error instanceof NoAccess)) return refuseRollback(track, target, error);
    const whyNot = `cannot show the diff: ${messageOf(error)}. The controller returns to this revision if it still holds it or can fetch it, and otherwise changes nothing`;
    return { warnings: [...warnings, whyNot] };
  }
}

export function showRevision({ revision, changes, errors, notes }: Report): void {
  showChanges(changes, revision, errors.length);
  for (const error of errors) tell('error', error);
  for (const note of notes) tell('note', note);
}
