// Has the controller attach a track's data, so that the garbage collector deletes it with the track.

import type { DataObject } from '../../api/v1alpha1/child.ts';
import { TrackAnnotation } from '../../api/v1alpha1/keys.ts';
import { cascadeOf, dataId, dataIn, titleOf, type Track } from '../../controllers/engine/index.ts';
import { firstFew } from '../../internal/text.ts';
import { readInventory } from '../diff/surroundings.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { annotate } from '../shared/changes/actions.ts';
import { statesOf } from '../shared/reading/waiting.ts';

/** @param confirmed What the person has seen. The delete hooks may have removed some of it since. */
export async function requestDataDeletion(
  cluster: KubeContext,
  track: Track,
  confirmed: DataObject[],
  timeoutMs: number,
): Promise<void> {
  const refusal = (why: string) => new Error(`${why}. The track is not deleted: run this again`);
  const children = cascadeOf(track, await readInventory(cluster, track));
  const unseen = dataIn(children).filter(({ uid }) => !confirmed.some((other) => other.uid === uid));
  if (unseen.length > 0) throw refusal(`the list did not have ${firstFew(unseen.map(({ name }) => name))}`);

  const setRequest = (value: string | null) =>
    annotate(cluster, track, { [TrackAnnotation.deleteData]: value });
  const request = `${dataId(track, children)}/${new Date().toISOString()}`;
  await setRequest(request);
  for await (const seen of statesOf(cluster, track, timeoutMs)) {
    if (!seen) throw new Error(`${titleOf(track)} was deleted by someone else`);
    const answer = seen.status.deleteData;
    if (answer?.request !== request) continue;
    if (answer.failure) throw refusal(answer.failure);
    return;
  }
  await setRequest(null);
  throw refusal(
    `timed out after ${timeoutMs / 1000}s: only a running controller can attach the data for its deletion`,
  );
}
