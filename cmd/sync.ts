import { conditionOf } from '../api/v1alpha1/conditions.ts';
import { TrackAnnotation } from '../api/v1alpha1/keys.ts';
import { readinessOf, titleOf, type Track } from '../controllers/engine/index.ts';
import { afterReason } from '../internal/text.ts';
import { type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { forceSync, requestSync, whyNoSync } from './shared/changes/actions.ts';
import { paragraph, tell } from './shared/display/layout.ts';
import { print, styled } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';
import { progress, statesOf } from './shared/reading/waiting.ts';

interface SyncFlags extends ClusterFlags {
  wait?: boolean;
  force?: boolean;
  timeout: number;
}

const SILENCE_MS = 5000;
const UNANSWERED =
  'the request has no answer yet: the fetch is slow, or no controller is running for this track';

const requestOf = ({ meta }: Track) => meta.annotations?.[TrackAnnotation.reconcileRequestedAt];

function refuseIfHalted(track: Track): void {
  const reason = whyNoSync(track);
  if (reason) throw new Error(reason);
}

/** A failed fetch is tried again before it stalls the track, but the one that was asked for has failed. */
function hasFailed({ status }: Track): boolean {
  return (
    status.pendingSync !== undefined ||
    status.pinnedTo !== undefined ||
    conditionOf(status, 'Stalled')?.status === 'True' ||
    conditionOf(status, 'FilesFetched')?.status === 'False'
  );
}

/** Returns Ready's message. */
async function waitForAnswer(cluster: KubeContext, requested: Track, timeoutMs: number): Promise<string> {
  // A request that replaces ours gets a fetch that began later still, so its answer is as good.
  const requests = new Set([requestOf(requested)]);
  let warnAt = performance.now() + SILENCE_MS;
  let state = UNANSWERED;
  for await (const seen of statesOf(cluster, requested, timeoutMs)) {
    if (!seen) throw new Error(`${titleOf(requested)} was deleted`);
    refuseIfHalted(seen);
    const track = requestOf(seen) === undefined ? await requestSync(cluster, seen) : seen;
    requests.add(requestOf(track));

    const { status, meta } = track;
    if (requests.has(status.lastHandledReconcileAt) && status.observedGeneration === meta.generation) {
      const { ready, reason, message } = readinessOf(track);
      if (ready === 'True') return message;
      state = afterReason(reason, message);
      if (hasFailed(track)) throw new Error(state);
      warnAt = Infinity;
      progress.show(status.objectsInSync ?? 0, status.objectsDiscovered ?? 0, message);
      continue;
    }
    if (performance.now() > warnAt) {
      warnAt = Infinity;
      progress.clear();
      tell('note', UNANSWERED);
    }
    progress.show(0, 0, 'Waiting for the fetch');
  }
  throw new Error(`timed out after ${timeoutMs / 1000}s: ${state}`);
}

export async function run(name: string, flags: SyncFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  refuseIfHalted(track);
  const requested = await (flags.force ? forceSync : requestSync)(cluster, track);
  if (flags.force && !track.spec.windows?.length)
    tell('note', '--force overrides only spec.windows, and the track has none');
  if (flags.wait) {
    const message = await waitForAnswer(cluster, requested, flags.timeout).finally(() => progress.clear());
    print(paragraph(styled('green', `${titleOf(track)} is Ready: ${message}`)));
  } else print([`Asked ${titleOf(track)} to fetch now.`]);
  return 0;
}
