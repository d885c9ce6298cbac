// What the command line and the dashboard say of one resource of a track.
import type { HookPhase } from '../../../../api/v1alpha1/hooks.ts';
import { ChildAnnotation } from '../../../../api/v1alpha1/keys.ts';
import { healthOf } from '../../../../internal/health/health.ts';
import type { JsonObject } from '../../../../internal/json.ts';
import { redact } from '../../../../internal/redact.ts';
import { memoized } from '../../../../internal/remember.ts';
import { decodeDataOrEmpty } from '../../model/child-data.ts';
import { hiddenValuesOf } from '../../model/hidden-fields.ts';
import { waveIn } from '../../model/hooks.ts';
import type { Identity } from '../../model/identity.ts';
import { answerOf, type Child, fileOf, resourceName, type Track } from '../../model/model.ts';
import { isJob } from '../../model/resource/resource.ts';
import { healthCheckOf } from '../../model/spec/overrides.ts';
import type { Sync } from './readiness.ts';

export interface LiveResource {
  child: Child;
  /** Undefined when it is missing, or cannot be read. */
  live?: JsonObject | undefined;
  /** Why it cannot be read. */
  unreadable?: string;
  /** Whether its kind has a status subresource. */
  hasStatus?: boolean | undefined;
}

export interface LiveHealth {
  state: 'Healthy' | 'Progressing' | 'Failed' | 'Missing' | 'Unknown';
  message: string;
}

export interface Leaf extends Identity {
  file: string | undefined;
  /** The phase in which it last ran. */
  hook: HookPhase | undefined;
  wave: number | undefined;
  sync: Sync;
  health: LiveHealth;
}

function liveHealth(track: Track, { child, live, unreadable, hasStatus }: LiveResource): LiveHealth {
  if (unreadable) return { state: 'Unknown', message: unreadable };
  // A Job that ended may have been removed since, and its child keeps the result.
  const ended = isJob(child.identity) || child.spec.hook ? child.status.health : undefined;
  const { state, message } = live
    ? healthOf(live, { check: healthCheckOf(track, child.identity, child.status.healthCheck), hasStatus })
    : (ended ?? ({ state: 'Missing', message: '' } as const));
  // The controller has read the pods.
  const cause = live && state !== 'Healthy' && answerOf(child) ? child.status.health?.cause : undefined;
  const text = [message, cause].filter(Boolean).join(', ');
  return { state, message: text && redact(text, hiddenValuesOf(child)) };
}

/** The dashboard asks about each of thousands of children at every change. */
const waveOf = memoized(({ spec }: Child) => waveIn(decodeDataOrEmpty(spec.data)));

export function leafOf(track: Track, resource: LiveResource, sync: Sync): Leaf {
  const { child } = resource;
  const { kind, name } = child.spec;
  const isHeld = track.status.pendingPrune?.objects.includes(resourceName(child));
  return {
    ...(child.identity ?? { group: '', kind, namespace: child.meta.namespace, name }),
    file: fileOf(child),
    hook: child.spec.hook?.phase,
    wave: waveOf(child) || undefined,
    sync: isHeld ? { state: 'Held', message: '' } : sync,
    health: liveHealth(track, resource),
  };
}

/** The applied revision at which the child last changed. The track's history may no longer have it. */
export function commitOf(child: Child, track: Track | undefined) {
  const revision = child.meta.annotations?.[ChildAnnotation.revision];
  const entry = track?.status.history?.find((other) => other.revision === revision);
  return revision === undefined ? undefined : { revision, subject: entry?.subject, author: entry?.author };
}
