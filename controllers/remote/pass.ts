import { CLUSTER_FINALIZER, FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../api/v1alpha1/track-status.ts';
import { jsonEqual } from '../../internal/json.ts';
import { wallClock } from '../../internal/runtime/clock.ts';
import { OUTAGE_PATIENCE_MS, staleStatus, type Stored, type Track } from '../engine/index.ts';
import type { Context } from '../shared/context.ts';
import type { Failure } from '../shared/loop/failure.ts';
import type { Handle } from '../shared/loop/handle.ts';
import { againAfter, type Outcome } from '../shared/loop/work-loop.ts';
import type { SecretCopies } from './secret-copies.ts';
import type { Contact, Target } from './target.ts';

/** What one pass over a hub's track works with. */
export interface Pass {
  context: Context;
  handle: Handle<Stored<Track>>;
  /** Undefined where the spec names no cluster. */
  target: Target | undefined;
  copies: SecretCopies;
  /** By the track's key, the last write that its cluster did not take. */
  refusals: Map<string, Failure>;
  /** By the track's key, the last revision for which its root was asked to fetch. */
  askedOfRoot: Map<string, string>;
  /** Whether another track waits until this one has recorded each commit. */
  isAwaited: boolean;
}

/** The hub alone notifies, and does so from the same event as for a track of its own. */
export async function writeStatus({ context, handle }: Pass, status: TrackStatus): Promise<void> {
  const before = handle.current;
  // Each target paces its own records, but together they would flood the hub.
  const isPutOff = context.records.putOff(before, status);
  if (!isPutOff && !jsonEqual(status, before.status)) {
    await handle.writeStatus(status);
    context.emit({ type: 'StatusWritten', track: handle.current, before });
  }
  if (!isPutOff) context.records.settle(before.key);
  context.oldMirrors.forget(before.key);
}

export async function reportStale(
  pass: Pass,
  contact: Extract<Contact, { message: string }>,
): Promise<Outcome> {
  const now = wallClock();
  const status = staleStatus(pass.handle.current, contact, now);
  await writeStatus(pass, status);
  const patienceLeftMs = Date.parse(status.cluster?.staleSince ?? '') + OUTAGE_PATIENCE_MS - now.getTime();
  return againAfter([patienceLeftMs > 0 ? patienceLeftMs : undefined]);
}

/** Sets the finalizer and the annotation together, or with null removes both. */
export async function setPlacement({ handle }: Pass, value: string | null): Promise<void> {
  const { finalizers: before = [], annotations } = handle.current.meta;
  const isPlaced = before.includes(CLUSTER_FINALIZER);
  if (isPlaced === (value !== null) && (annotations?.[FleetAnnotation.placement] ?? null) === value) return;
  const others = before.filter((name) => name !== CLUSTER_FINALIZER);
  const finalizers = value === null ? others : [...others, CLUSTER_FINALIZER];
  await handle.patch({ metadata: { finalizers, annotations: { [FleetAnnotation.placement]: value } } });
}
