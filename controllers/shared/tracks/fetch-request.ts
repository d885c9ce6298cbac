import { AS_US, PUSH_SUFFIX, TrackAnnotation } from '../../../api/v1alpha1/keys.ts';
import { KINDS } from '../../../api/v1alpha1/kinds.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { patch } from '../../../internal/kube/objects.ts';
import type { Log } from '../../../internal/runtime/log.ts';
import { messageOf } from '../../../internal/text.ts';
import { type Track, trackName } from '../../engine/index.ts';

/** Asks the process that polls for the track to fetch. Requests with the same `id` count as one. */
export async function requestFetch(
  { client, log }: { client: Client; log: Log },
  track: Track,
  id: string,
): Promise<void> {
  const { name, namespace, annotations } = track.meta;
  const token = id + PUSH_SUFFIX;
  if (annotations?.[TrackAnnotation.reconcileRequestedAt] === token) return;
  const change = { metadata: { annotations: { [TrackAnnotation.reconcileRequestedAt]: token } } };
  await patch(client, KINDS[track.kind], { name, namespace }, change, AS_US).catch((error: unknown) =>
    log.warn(`Cannot pass a push on, so the next poll will find it: ${messageOf(error)}`, {
      track: trackName(track),
    }),
  );
}
