import type { RecordedRevision } from '../../api/v1alpha1/revisions.ts';
import type { Recorded, Track } from '../../controllers/core/model/model.ts';
import { asRecorded, RECIPE_LOST } from '../../controllers/core/revisions/recipe.ts';
import { compareWithCluster } from '../diff/compare.ts';
import { showChanges } from '../diff/show.ts';
import type { Cluster } from './cluster.ts';
import { tell } from './layout.ts';
import type { FetchFlags } from './rendering.ts';

/** Prints what a revision that the status records would change. Returns its errors. */
export async function showRevision(
  cluster: Cluster,
  track: Track,
  record: RecordedRevision,
  role: Recorded['role'],
  flags: FetchFlags,
): Promise<string[]> {
  const recorded = asRecorded(track, record, role);
  if (!recorded) throw new Error(RECIPE_LOST);
  const { revision, changes, errors, notes } = await compareWithCluster(cluster, recorded, flags);
  showChanges(changes, revision, errors.length);
  for (const error of errors) tell('error', error);
  for (const note of notes) tell('note', note);
  return errors;
}
