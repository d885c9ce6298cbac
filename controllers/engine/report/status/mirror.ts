// The status of a hub's track: a copy of the one in its target, and over that what only the hub knows.
import { conditionOf, stamped, timestamp } from '../../../../api/v1alpha1/conditions.ts';
import { FORCED_BY, TrackAnnotation } from '../../../../api/v1alpha1/keys.ts';
import type { TrackStatus } from '../../../../api/v1alpha1/track-status.ts';
import { jsonEqual } from '../../../../internal/json.ts';
import { leftBehindNotes } from '../../model/fleet/placement.ts';
import { asArguments, type Track } from '../../model/model.ts';
import { pinOf } from '../../model/revisions/pin.ts';
import { inParts, type OpenStep } from '../../model/steps.ts';
import type { TargetView } from '../../plan/fleet/ownership.ts';
import { overallConditions, tidy } from './conditions.ts';
import { withUnresolvedFailures } from './unresolved.ts';

/** An API server's restart makes a status stale at once, but is no failure to tell anyone of. */
export const OUTAGE_PATIENCE_MS = 30_000;

const nameOf = ({ spec, status }: Track) => spec.cluster?.secretName ?? status.cluster?.name ?? '';

/** The status with the hub's own word in Ready, Reconciling and Stalled. */
export function withHubStep(track: Track, status: TrackStatus, step: OpenStep, now: Date): TrackStatus {
  const notes = leftBehindNotes({ ...track, status });
  const own = overallConditions({ steps: { hold: step }, notes }).map((draft) =>
    stamped(track.status, draft, now),
  );
  const others = (status.conditions ?? []).filter(({ type }) => !own.some((one) => one.type === type));
  const next = {
    ...status,
    observedGeneration: track.meta.generation,
    conditions: [...own, ...others],
    details: [...(step.parts ?? [step.message]), ...notes].map(tidy),
  };
  return step.state === 'failed' ? withUnresolvedFailures(next) : next;
}

/** For a track of which the cluster has no status, or none that is ours. */
export function emptyStatus(track: Track, id: string | undefined, server?: string): TrackStatus {
  const { leftBehind, unresolvedFailures, cluster } = track.status;
  return {
    leftBehind,
    unresolvedFailures,
    cluster: { name: nameOf(track), id, server, isDeleting: cluster?.isDeleting },
  };
}

/** What the track has stored, unless that is about another cluster. */
export const storedStatus = (track: Track) =>
  track.status.cluster?.name === nameOf(track) ? track.status : emptyStatus(track, undefined);

/** Keeps what was last seen, says how old that is, and lets none of it pass for healthy. */
export function staleStatus(
  track: Track,
  target: Extract<TargetView, { message: string }> | { state: 'stopped'; since: Date; lease: string },
  now: Date,
): TrackStatus {
  const [name, stored] = [nameOf(track), storedStatus(track)];
  const { mirroredAt, staleSince: known } = stored.cluster ?? {};
  const isUnreachable = target.state === 'unreachable';
  const lastContact = target.state === 'stopped' ? target.since : isUnreachable && target.lastContact;
  const staleSince = known ?? (lastContact ? timestamp(lastContact) : (mirroredAt ?? timestamp(now)));
  const cause =
    target.state === 'stopped'
      ? `gittrack has stopped in the cluster ${name}: start it there, or delete the Lease ${target.lease} if it uses another`
      : `Cannot reach the cluster ${name}: ${target.message.replace(/\.$/, '')}`;
  const isBrief =
    isUnreachable && target.isTransient && now.getTime() - Date.parse(staleSince) < OUTAGE_PATIENCE_MS;
  const follows = track.meta.deletionTimestamp
    ? `The delete waits for it. To give up, and leave the track there, run: gittrack delete ${asArguments(track)} --keep`
    : `Nothing is deleted${mirroredAt ? `, and the rest of this status is as of ${staleSince}` : ''}`;
  const step: OpenStep = {
    state: isBrief ? 'waiting' : 'failed',
    reason: 'ClusterUnreachable',
    ...inParts(cause, follows),
  };
  const unknown = { type: 'Healthy', status: 'Unknown', reason: 'ClusterUnreachable', message: '' } as const;
  const conditions = stored.conditions?.map((old) =>
    old.type === 'Healthy' ? stamped(stored, unknown, now) : old,
  );
  return withHubStep(
    track,
    { ...stored, conditions, cluster: { ...stored.cluster, name, staleSince } },
    step,
    now,
  );
}

/** The answers to requests, as those were worded on the hub. */
function answersIn(track: Track, { meta, status }: Track): TrackStatus {
  const request = track.meta.annotations?.[TrackAnnotation.reconcileRequestedAt];
  const { lastHandledReconcileAt: handled, deleteRun } = status;
  const isAnswered = request?.replace(FORCED_BY, '') === handled?.replace(FORCED_BY, '');
  return {
    lastHandledReconcileAt: isAnswered ? request : handled,
    deleteRun: deleteRun && { ...deleteRun, request: deleteRun.request.replace(meta.uid, track.meta.uid) },
    // These name other tracks and objects of the target, which tracks here would take for their own neighbours.
    awaitedObject: undefined,
    pendingInputs: undefined,
    deleteData: undefined,
  };
}

function notesOn(track: Track, remote: Track): string[] {
  const isHeldThere = (remote.spec.suspend && !track.spec.suspend) || (pinOf(remote) && !pinOf(track));
  const held = `That was done in the cluster ${nameOf(track)}, so resume it there`;
  return [...(isHeldThere ? [held] : []), ...leftBehindNotes(track)];
}

export interface MirrorInput {
  track: Track;
  clusterId: string;
  /** It lets a person's command tell which of their contexts is likely to lead there. */
  server?: string;
  /** Ours, and as it is after what the hub could send. */
  remote: Track | undefined;
  /** Why the target does not have what the hub's track says. */
  step: OpenStep | undefined;
  now: Date;
}

export function mirroredStatus({ track, clusterId, server, remote, step, now }: MirrorInput): TrackStatus {
  const { meta, status: stored } = track;
  if (!remote || !conditionOf(remote.status, 'Ready')) {
    const message = `Waiting for gittrack in the cluster ${nameOf(track)} to begin. Check that it runs there`;
    const waiting = step ?? { state: 'waiting', reason: 'Progressing', message };
    return withHubStep(track, emptyStatus(track, clusterId, server), waiting, now);
  }
  // Each side counts its own generations. All that carries over is whether the status is about the present spec.
  const isCurrent = remote.status.observedGeneration === remote.meta.generation;
  const earlier = Math.min(stored.observedGeneration ?? 0, meta.generation - 1);
  const notes = step ? [] : notesOn(track, remote);
  const details = [...(remote.status.details ?? []), ...notes];
  const cluster = { name: nameOf(track), id: clusterId, server, isDeleting: stored.cluster?.isDeleting };
  const copy: TrackStatus = {
    ...remote.status,
    ...answersIn(track, remote),
    observedGeneration: isCurrent ? meta.generation : earlier,
    conditions: remote.status.conditions?.map((old) =>
      old.type === 'Ready' ? { ...old, message: [old.message, ...notes].join('. ') } : old,
    ),
    details: details.length > 0 ? details : undefined,
    leftBehind: stored.leftBehind,
    cluster: { ...cluster, mirroredAt: stored.cluster?.mirroredAt },
  };
  const next = step ? withHubStep(track, copy, step, now) : copy;
  return jsonEqual(next, stored) ? stored : { ...next, cluster: { ...cluster, mirroredAt: timestamp(now) } };
}
