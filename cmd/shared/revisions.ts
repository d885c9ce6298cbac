import type { RecordedRevision } from '../../api/v1alpha1/revisions.ts';
import { type Recorded, staysBehind, type Track } from '../../controllers/engine/model/model.ts';
import { isSameChange } from '../../controllers/engine/model/revisions/fingerprint.ts';
import { lastGoodIn } from '../../controllers/engine/model/revisions/history.ts';
import { asRecorded, RECIPE_LOST } from '../../controllers/engine/model/revisions/recipe.ts';
import { compareWithCluster } from '../diff/compare.ts';
import type { Report } from '../diff/findings.ts';
import { showChanges } from '../diff/show.ts';
import type { KubeContext } from './cluster.ts';
import { tell } from './layout.ts';
import type { FetchFlags } from './rendering.ts';

/** The newest healthy revision that declares something else than the track has now. */
export function revisionBefore(track: Track): RecordedRevision | undefined {
  const { history = [], latestChange } = track.status;
  // A revision whose hooks are still running has no entry yet.
  const current = latestChange?.state === 'Progressing' && !staysBehind(track) ? latestChange : history[0];
  return lastGoodIn(history.filter(({ fingerprint }) => !isSameChange(fingerprint, current?.fingerprint)));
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

/** Prints that. Returns its errors. */
export async function showRevision(...args: Parameters<typeof compareRevision>): Promise<string[]> {
  const { revision, changes, errors, notes } = await compareRevision(...args);
  showChanges(changes, revision, errors.length);
  for (const error of errors) tell('error', error);
  for (const note of notes) tell('note', note);
  return errors;
}
