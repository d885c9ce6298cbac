import {
  type Child,
  hiddenValuesOf,
  isTrack,
  leafOf,
  type LiveHealth,
  type Track,
} from '../../../../controllers/engine/index.ts';
import { healthOf } from '../../../../internal/health/health.ts';
import { type JsonObject, stringAt } from '../../../../internal/json.ts';
import { redact } from '../../../../internal/redact.ts';
import type { Owned, ResourceRow } from '../../protocol/views.ts';
import type { Context } from '../live/contexts.ts';
import type { ResourceState } from './live-resources.ts';
import { summaryOf, trackIn } from './tracks.ts';
import type { Descendant, Workloads } from './workloads.ts';

/** What is made from a manifest may quote what a Secret has put into it. */
export function healthBelow(child: Child, object: JsonObject): LiveHealth {
  const { state, message } = healthOf(object);
  return { state, message: message && redact(message, hiddenValuesOf(child)) };
}

export function rowOf(
  context: Context,
  track: Track,
  resource: ResourceState,
  workloads: Workloads,
): ResourceRow {
  const { child, live, sync } = resource;
  const owned = ({ meta, object, below }: Descendant): Owned => ({
    kind: stringAt(object, 'kind') ?? '',
    name: meta.name,
    health: healthBelow(child, object),
    owned: below.map(owned),
  });
  const isInner = !context.isTarget && live && child.identity && isTrack(child.identity);
  return {
    ...leafOf(track, resource, sync),
    child: { namespace: child.meta.namespace, name: child.meta.name },
    inner: isInner ? summaryOf(context, trackIn({ object: live })) : undefined,
    owned: workloads.below(live).map(owned),
  };
}
