// How a track and a resource are doing, in the words that every subcommand uses.
import { type Condition, conditionOf } from '../../../../api/v1alpha1/conditions.ts';
import { CLUSTER_FINALIZER, FENCE_FINALIZER } from '../../../../api/v1alpha1/keys.ts';
import { answerOf, asArguments, type Child, type Track } from '../../model/model.ts';
import { approveCommand } from '../../plan/prune/brake.ts';
import { approvePruneCommand } from './approvals.ts';

export interface Readiness {
  ready: Condition['status'];
  reason: string;
  message: string;
  /** The parts of the message, with the cause first. Of a Ready track, only its notes. */
  details: string[];
  stalled: boolean;
}

/** Who must act before a deleted track can go. */
export function deletionWaitsFor(track: Track): string {
  const { finalizers = [] } = track.meta;
  const { name = '', staleSince } = track.status.cluster ?? {};
  const remote = staleSince
    ? `the cluster ${name}, which cannot be reached. To give up, and leave the track there, run: gittrack delete ${asArguments(track)} --keep`
    : `the gittrack controller, which must be running, to settle the track in the cluster ${name}`;
  const holders = new Map([
    [CLUSTER_FINALIZER, remote],
    [FENCE_FINALIZER, 'the gittrack controller, which must be running, to let go of the track'],
    ['orphan', "Kubernetes' garbage collector to detach the resources"],
    ['foregroundDeletion', "Kubernetes' garbage collector to delete the resources"],
  ]);
  return finalizers.map((name) => holders.get(name) ?? `the finalizer ${name}`).join(', and for ');
}

/** The controller's advice is for someone who has only kubectl. */
function withOwnCommand(track: Track, message: string): string {
  const pending = track.status.pendingPrune;
  return pending ? message.replace(approveCommand(track, pending), approvePruneCommand(track)) : message;
}

/** Ready as it holds now. A condition about an older spec says nothing. */
export function readinessOf(track: Track): Readiness {
  const { meta, status } = track;
  const open = (reason: string, message: string): Readiness => ({
    ready: 'Unknown',
    reason,
    message,
    details: [message],
    stalled: false,
  });
  if (meta.deletionTimestamp) return open('Deleting', `Waiting for ${deletionWaitsFor(track)}`);
  const ready = conditionOf(status, 'Ready');
  if (!ready || status.observedGeneration !== meta.generation)
    return open('Pending', 'No controller has seen this spec yet');
  const { details = ready.status === 'True' ? [] : [ready.message ?? ''] } = status;
  return {
    ready: ready.status,
    reason: ready.reason ?? '',
    message: withOwnCommand(track, ready.message ?? ''),
    details: details.map((part) => withOwnCommand(track, part)),
    stalled: conditionOf(status, 'Stalled')?.status === 'True',
  };
}

export interface TrackHealth {
  /** `Unknown` while nothing is checked. */
  state: 'Healthy' | 'Progressing' | 'Failed' | 'Unknown';
  reason: string;
  message: string;
}

/** Healthy as it holds now. */
export function trackHealthOf({ meta, status }: Track): TrackHealth {
  const healthy = status.observedGeneration === meta.generation ? conditionOf(status, 'Healthy') : undefined;
  const { reason = '', message = '' } = healthy ?? {};
  if (healthy?.status === 'True') return { state: 'Healthy', reason, message };
  if (reason === 'WaitingForHealth') return { state: 'Progressing', reason, message };
  return { state: healthy?.status === 'False' ? 'Failed' : 'Unknown', reason, message };
}

/** What of the track's health Ready does not tell. */
export function healthBesidesReady(track: Track): TrackHealth | undefined {
  const [health, { ready, reason, message }] = [trackHealthOf(track), readinessOf(track)];
  if (health.state === 'Progressing') return ready === 'True' ? health : undefined;
  const isTold = track.spec.wait && (reason === health.reason || message.includes(health.message));
  return health.state === 'Failed' && !isTold ? health : undefined;
}

export type SyncState = 'InSync' | 'Pending' | 'Deleting' | 'Held' | 'Drifted' | 'Failed';

export interface Sync {
  state: SyncState;
  message: string;
}

export function syncOf(child: Child): Sync {
  const { status, reason, message = '' } = answerOf(child) ?? {};
  if (child.meta.deletionTimestamp) return { state: 'Deleting', message };
  if (status === 'False') return { state: reason === 'DriftDetected' ? 'Drifted' : 'Failed', message };
  return { state: status === 'True' ? 'InSync' : 'Pending', message };
}
