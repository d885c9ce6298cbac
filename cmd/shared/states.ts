// How a track and a resource are doing, in the words that every subcommand uses.
import { conditionOf, type Condition } from '../../api/v1alpha1/conditions.ts';
import { ChildAnnotation, FENCE_FINALIZER } from '../../api/v1alpha1/keys.ts';
import type { PendingPrune } from '../../api/v1alpha1/track.ts';
import { approveCommand } from '../../controllers/core/prune/brake.ts';
import { answerOf, type Child, type Track } from '../../controllers/core/model/model.ts';
import { styled, type Line, type Style } from './terminal.ts';
import { asArguments } from './tracks.ts';

interface Readiness {
  ready: Condition['status'];
  reason: string;
  message: string;
  style: Style;
}

/** Who must act before a deleted track can go. */
export function deletionWaitsFor({ meta: { finalizers = [] } }: Track): string {
  const holders = new Map([
    [FENCE_FINALIZER, 'the gittrack controller, which must be running, to let go of the track'],
    ['orphan', "Kubernetes' garbage collector to detach the resources"],
    ['foregroundDeletion', "Kubernetes' garbage collector to delete the resources"],
  ]);
  return finalizers.map((name) => holders.get(name) ?? `the finalizer ${name}`).join(', and for ');
}

/** The controller's advice is for someone who has only kubectl. */
function withOwnCommand(track: Track, message: string): string {
  const pending = track.status.pendingPrune;
  return pending
    ? message.replace(approveCommand(track, pending), `gittrack approve ${asArguments(track)}`)
    : message;
}

/** Ready as it holds now. A condition about an older spec says nothing. */
export function readinessOf(track: Track): Readiness {
  const { meta, status } = track;
  const open = (reason: string, message: string) =>
    ({ ready: 'Unknown', reason, message, style: 'yellow' }) as const;
  if (meta.deletionTimestamp) return open('Deleting', `Waiting for ${deletionWaitsFor(track)}`);
  const ready = conditionOf(status, 'Ready');
  if (!ready || status.observedGeneration !== meta.generation)
    return open('Pending', 'No controller has seen this spec yet');
  const stalled = conditionOf(status, 'Stalled')?.status === 'True';
  return {
    ready: ready.status,
    reason: ready.reason ?? '',
    message: withOwnCommand(track, ready.message ?? ''),
    style: ready.status === 'True' ? 'green' : stalled ? 'red' : 'yellow',
  };
}

export const SYNC_STYLES = {
  InSync: 'green',
  Pending: 'yellow',
  Deleting: 'yellow',
  Held: 'red',
  Drifted: 'yellow',
  Failed: 'red',
} as const;

export function syncOf(child: Child): { state: keyof typeof SYNC_STYLES; message: string } {
  const { status, reason, message = '' } = answerOf(child) ?? {};
  if (child.meta.deletionTimestamp) return { state: 'Deleting', message };
  if (status === 'False') return { state: reason === 'DriftDetected' ? 'Drifted' : 'Failed', message };
  return { state: status === 'True' ? 'InSync' : 'Pending', message };
}

export const fileOf = ({ meta }: Child) => meta.annotations?.[ChildAnnotation.file];

export function heldObjects({ count, objects }: PendingPrune): Line[] {
  const more =
    count > objects.length ? [`  and ${count - objects.length} more, which \`gittrack diff\` lists`] : [];
  return [...objects.map((object) => styled('red', `  - ${object}`)), ...more];
}
