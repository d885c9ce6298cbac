// Has the controller run a track's delete hooks, which it can do only while the track is still there.
import { conditionOf } from '../../api/v1alpha1/conditions.ts';
import { TrackAnnotation } from '../../api/v1alpha1/keys.ts';
import { deleteRequestOf, readinessOf, titleOf, type Track } from '../../controllers/engine/index.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { annotate } from '../shared/changes/actions.ts';
import { paragraph } from '../shared/display/layout.ts';
import { print } from '../shared/display/terminal.ts';
import { statesOf } from '../shared/reading/waiting.ts';

const setRequest = (cluster: KubeContext, track: Track, value: string | null) =>
  annotate(cluster, track, { [TrackAnnotation.runDeleteHooks]: value });

const WITHOUT = 'or pass --no-hooks';

export async function runDeleteHooks(cluster: KubeContext, track: Track, timeoutMs: number): Promise<void> {
  if (track.spec.suspend)
    throw new Error(
      `${titleOf(track)} is suspended, so it cannot run its delete hooks: resume it, ${WITHOUT}`,
    );
  // An earlier command may have been interrupted, and no hook that has run may run again.
  const earlier = track.status.deleteRun?.hooks.some(({ state }) => state === 'Failed')
    ? undefined
    : deleteRequestOf(track);
  const request = earlier ?? `${track.meta.uid}/${new Date().toISOString()}`;
  await setRequest(cluster, track, request);

  let state = 'the controller has not answered';
  const told = new Set<string>();
  for await (const seen of statesOf(cluster, track, timeoutMs)) {
    if (!seen) throw new Error(`${titleOf(track)} was deleted by someone else`);
    const run = seen.status.deleteRun?.request === request ? seen.status.deleteRun : undefined;
    const { reason, message, details } = readinessOf(seen);
    for (const { phase, name } of run?.hooks.filter((hook) => hook.state === 'Succeeded') ?? []) {
      const line = `Ran the ${phase} hook ${name}.`;
      if (!told.has(line)) print(paragraph(line));
      told.add(line);
    }
    if (run?.finished) return;
    const cannotRun =
      ['InvalidSpec', 'ErrorParsingFiles'].includes(reason) ||
      (reason === 'ErrorFetchingFiles' && conditionOf(seen.status, 'FilesParsed')?.status !== 'True');
    if (run) state = message;
    if (!cannotRun && !(run && reason === 'HookFailed')) continue;
    // Once objects are gone, to sync again would bring them back.
    const hasRemoved = run?.hooks.some(({ phase, state }) => phase === 'PostDelete' && state !== 'Pending');
    if (!hasRemoved) await setRequest(cluster, track, null);
    throw new Error(`${details[0] ?? message}. The track is not deleted: run this again, ${WITHOUT}`);
  }
  throw new Error(`timed out after ${timeoutMs / 1000}s: ${state}. Run this again to go on, ${WITHOUT}`);
}
