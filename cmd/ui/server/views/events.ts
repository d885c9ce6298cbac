import { type JsonObject, numberAt, stringAt } from '../../../../internal/json.ts';
import { redact } from '../../../../internal/redact.ts';
import type { Events } from '../../protocol/views.ts';
import type { Listing } from '../live/session.ts';

const MOST_EVENTS = 100;

/** The events of a cluster-scoped object are kept here. */
export const eventNamespaceOf = ({ namespace }: { namespace?: string | undefined }) => namespace ?? 'default';

/** Writers of the newer events API leave the older fields empty. */
const timeOf = (event: JsonObject) =>
  stringAt(event, 'series', 'lastObservedTime') ??
  stringAt(event, 'lastTimestamp') ??
  stringAt(event, 'eventTime') ??
  stringAt(event, 'metadata', 'creationTimestamp') ??
  '';

/** The newest first. */
export function eventsAbout(
  listing: Pick<Listing, 'items' | 'obstacle'>,
  uids: Set<string | undefined>,
  hidden: string[],
): Events {
  const rows = listing
    .items()
    .filter(({ object }) => uids.has(stringAt(object, 'involvedObject', 'uid') ?? ''))
    .sort(
      (a, b) =>
        timeOf(b.object).localeCompare(timeOf(a.object)) ||
        Number(b.meta.resourceVersion) - Number(a.meta.resourceVersion),
    )
    .slice(0, MOST_EVENTS)
    .map(({ meta, object: event }) => ({
      key: meta.name,
      time: timeOf(event),
      isWarning: event.type === 'Warning',
      reason: stringAt(event, 'reason') ?? '',
      object: ['kind', 'name'].map((field) => stringAt(event, 'involvedObject', field)).join(' '),
      message: redact(stringAt(event, 'message') ?? '', hidden),
      count: numberAt(event, 'series', 'count') ?? numberAt(event, 'count') ?? 1,
    }));
  return { obstacle: listing.obstacle, rows };
}
