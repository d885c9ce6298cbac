import { at, isObject, type JsonObject, stringAt, tryParseJson } from '../json.ts';
import { jitter } from '../runtime/time.ts';
import type { Client } from './client.ts';
import { ApiError } from './errors.ts';
import { acceptMetadata, collectionPath, type ResourceType, type Selection } from './objects.ts';

/** The server sends a bookmark every minute, so a longer silence means a dead connection. */
const SILENCE_MS = 75_000;
const WATCH_SECONDS = 600;

export interface WatchOptions extends Selection {
  resourceVersion: string;
  silenceMs?: number | undefined;
  onOpen?: () => void;
}

/** Passes on events until the server ends the watch or it falls silent. An ERROR event rejects. */
export async function watch(
  client: Client,
  type: ResourceType,
  {
    namespace,
    labelSelector,
    fieldSelector,
    metadataOnly,
    signal,
    resourceVersion,
    silenceMs = SILENCE_MS,
    onOpen,
  }: WatchOptions,
  onEvent: (type: string, object: JsonObject) => void,
): Promise<void> {
  const timeoutSeconds = String(Math.round(jitter(WATCH_SECONDS)));
  const response = await client.open({
    method: 'GET',
    path: collectionPath(type, namespace),
    query: {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion,
      labelSelector,
      fieldSelector,
      timeoutSeconds,
    },
    headers: metadataOnly ? acceptMetadata('PartialObjectMetadata') : undefined,
    signal,
  });
  onOpen?.();

  const handleLine = (line: string) => {
    const event = tryParseJson(line);
    const [type = '', object] = [stringAt(event, 'type'), at(event, 'object')];
    if (!isObject(object)) throw new ApiError('the API server sent a watch event that is not JSON', 0);
    if (type === 'ERROR') throw ApiError.from(object, 500);
    onEvent(type, object);
  };

  await new Promise<void>((resolve, reject) => {
    const silence = setTimeout(() => response.destroy(), silenceMs);
    let partial = '';
    response.setEncoding('utf8');
    response.on('data', (chunk: string) => {
      if (response.destroyed) return;
      silence.refresh();
      const lines = chunk.split('\n');
      lines[0] = partial + (lines[0] ?? '');
      partial = lines.pop() ?? '';
      try {
        if (partial.length > client.mostBytes)
          throw new ApiError('the API server sent a watch event that is too large', 0);
        for (const line of lines) if (line) handleLine(line);
      } catch (error) {
        reject(error instanceof Error ? error : new Error(String(error)));
        response.destroy();
      }
    });
    // A cut connection is an ordinary end: the caller resumes from the last event.
    response.on('error', () => undefined);
    response.on('close', () => {
      clearTimeout(silence);
      resolve();
    });
  });
}
