// Whether a hub may write the track that has the same name in a target, and what a delete on the hub does there.
import { FleetAnnotation, Label } from '../../../../api/v1alpha1/keys.ts';
import { placementOf } from '../../model/fleet/placement.ts';
import { kubectlTarget, type Track } from '../../model/model.ts';
import { contentKeyOf } from '../../model/spec/origin.ts';

const hubOf = ({ meta }: Track) => meta.annotations?.[FleetAnnotation.hub];

/** Why the track there is someone else's, in words that follow "which". */
export function whyNotOurs(track: Track, remote: Track, hubId: string): string | undefined {
  const hub = hubOf(remote);
  // A hub that is restored into a new cluster has a new id, and its tracks remember the old. Once it has written its
  // own, the old hub finds neither, and so stands down.
  if (hub === hubId || (hub !== undefined && hub === placementOf(track)?.hubId)) return undefined;
  if (hub !== undefined)
    return `belongs to another hub (id ${hub}). To take it over, delete it on that hub with --keep, and run there: kubectl annotate ${kubectlTarget(remote)} ${FleetAnnotation.hub}-`;
  if (remote.meta.labels?.[Label.managedBy])
    return 'a track there declares. Give one of the two another name';
  // With another source, it would prune what it has now.
  const isAlike = contentKeyOf(track) === contentKeyOf(remote) && !remote.spec.cluster;
  return isAlike
    ? undefined
    : 'was not sent by a hub, and declares other objects. To take it over, give both the same source and folder';
}

export type TargetView =
  | { state: 'connecting' }
  /** The Secret is gone, or has lost its label. */
  | { state: 'unregistered'; message: string }
  /** `lastContact` is unset where this process has never reached it. */
  | { state: 'unreachable'; message: string; isTransient: boolean; lastContact: Date | undefined }
  | { state: 'connected'; id: string; hubId: string; remote: Track | undefined };

export interface RemoteDeletionInput {
  track: Track;
  /** What the delete asked for, as far as this process has seen. */
  deletion: 'orphan' | 'cascade' | 'unknown';
  /** The track goes only because its Namespace or one of gittrack's CRDs does. */
  isSweptAlong: boolean;
  /** Undefined where the spec names no cluster. */
  target: TargetView | undefined;
}

export type RemoteDeletion =
  { next: 'leave'; because: string } | { next: 'wait' | 'done' } | { next: 'delete'; remote: Track };

/** The first rule that applies decides. Every doubt leaves the track there. */
export function decideRemoteDeletion({
  track,
  deletion,
  isSweptAlong,
  target,
}: RemoteDeletionInput): RemoteDeletion {
  const leave = (because: string) => ({ next: 'leave', because }) as const;
  if (deletion === 'orphan') return leave('this was an orphan delete');
  if (deletion === 'unknown' && !track.status.cluster?.isDeleting)
    return leave('the controller was not watching, so this may have been an orphan delete');
  if (isSweptAlong) return leave("the track went with its Namespace or with gittrack's CRDs");
  if (!target) return leave('the spec names no cluster');
  if (target.state === 'unregistered') return leave('the cluster is not registered');
  if (target.state !== 'connected') return { next: 'wait' };
  const { id, hubId, remote } = target;
  if (id !== placementOf(track)?.clusterId) return leave('the Secret now leads to another cluster');
  if (!remote) return { next: 'done' };
  if (hubOf(remote) !== hubId || remote.meta.annotations?.[FleetAnnotation.hubTrack] !== track.meta.uid)
    return leave('the track there is not the one that was sent from here');
  return remote.meta.deletionTimestamp ? { next: 'wait' } : { next: 'delete', remote };
}
