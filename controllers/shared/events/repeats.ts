import type { Sink } from './events.ts';

const QUIET_MS = 60_000;

/**
 * A transient fault, such as a webhook that hangs, hits all of a track's objects alike. The first tells of it, and for
 * a minute the others are passed on as no news.
 */
export function withoutRepeats(sink: Sink): Sink {
  const recent = new Set<string>();
  return (event) => {
    if (!('failure' in event) || !event.failure.isNews || !event.failure.transient || !event.track)
      return sink(event);
    const key = `${event.track.meta.uid}/${event.failure.message}`;
    if (recent.has(key)) return sink({ ...event, failure: { ...event.failure, isNews: false } });
    recent.add(key);
    setTimeout(() => recent.delete(key), QUIET_MS).unref();
    sink(event);
  };
}
