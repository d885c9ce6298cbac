import { KINDS, type TrackKind } from '../../api/v1alpha1/kinds.ts';
import { readTrack, type Track } from '../../controllers/engine/model/model.ts';
import type { JsonObject } from '../../internal/json.ts';
import { isTransient } from '../../internal/kube/errors.ts';
import { Informer } from '../../internal/kube/informer.ts';
import { readMeta } from '../../internal/kube/meta.ts';
import { Alarm } from '../../internal/runtime/time.ts';
import type { KubeContext } from './cluster.ts';
import { tell } from './layout.ts';
import { outputClosed } from './terminal.ts';

export interface Change {
  track: Track;
  object: JsonObject;
  gone: boolean;
}

/** Gives all the tracks, and then what has changed since, until nobody reads the output any more. */
export async function* watchTracks(
  { client }: KubeContext,
  kinds: TrackKind[],
  namespace: string | undefined,
): AsyncGenerator<Change[]> {
  const closed = outputClosed();
  const news = new Alarm(closed);
  const changes: Change[] = [];
  const informers = kinds.map(
    (kind) =>
      new Informer(client, {
        type: KINDS[kind],
        namespace,
        read: (object) => ({ meta: readMeta(object), object }),
        onChange: (before, after) => {
          const object = (after ?? before)?.object;
          if (object) changes.push({ track: readTrack(object), object, gone: !after });
          news.ring();
        },
        onState: () => news.ring(),
      }),
  );
  try {
    for (const informer of informers) void informer.run();
    for (let failing = false; !closed.aborted;) {
      const failure = informers.find((informer) => informer.failure)?.failure;
      if (failure && !isTransient(failure)) throw failure;
      if (failure && !failing) tell('warning', `${failure.message}: trying again`);
      failing = failure !== undefined;
      if (changes.length > 0 && informers.every(({ synced }) => synced)) yield changes.splice(0);
      await news.wait(Infinity);
    }
  } finally {
    for (const informer of informers) informer.stop();
  }
}
