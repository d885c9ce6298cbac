import type { JsonObject } from '../../../internal/json.ts';
import { Client } from '../../../internal/kube/client.ts';
import { isTransient } from '../../../internal/kube/errors.ts';
import { Informer } from '../../../internal/kube/informer.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import type { ResourceType } from '../../../internal/kube/objects.ts';
import { Alarm } from '../../../internal/runtime/time.ts';
import { tell } from '../display/layout.ts';
import { outputClosed } from '../display/terminal.ts';

export interface WatchedChange {
  object: JsonObject;
  isNew: boolean;
  gone: boolean;
}

/** Gives all the objects, and then what has changed since, until nobody reads the output any more. */
export async function* watchObjects(
  client: Client,
  types: ResourceType[],
  namespace: string | undefined,
): AsyncGenerator<WatchedChange[]> {
  const closed = outputClosed();
  const news = new Alarm(closed);
  const changes: WatchedChange[] = [];
  const informers = types.map(
    (type) =>
      new Informer(client, {
        type,
        namespace,
        read: (object) => ({ meta: readMeta(object), object }),
        onChange: (before, after) => {
          const object = (after ?? before)?.object;
          if (object) changes.push({ object, isNew: !before, gone: !after });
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
