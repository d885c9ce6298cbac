import { TrackAnnotation } from '../api/v1alpha1/keys.ts';
import { hasGate } from '../controllers/core/gates/admit.ts';
import { resourceName, titleOf, type Track } from '../controllers/core/model/model.ts';
import { describeDrift } from '../controllers/core/resource/drift.ts';
import { pinOf, standingRollback } from '../controllers/core/revisions/rollback.ts';
import { count, messageOf, shortSha } from '../internal/text.ts';
import { type Cluster, type ClusterFlags, connect } from './shared/cluster.ts';
import { paragraph, tell, wrap } from './shared/layout.ts';
import { syncsOf } from './shared/resources.ts';
import { confirm, print } from './shared/terminal.ts';
import { childrenOf, getTrack, patchTrack } from './shared/tracks.ts';

interface ResumeFlags extends ClusterFlags {
  yes?: boolean;
}

const LOOK_MS = 30_000;

/** The right to patch the track is enough to resume it, so nothing that goes wrong here stops that. */
async function listDrift(cluster: Cluster, track: Track): Promise<string[]> {
  const client = cluster.client.with({ signal: AbortSignal.timeout(LOOK_MS) });
  try {
    const syncs = await syncsOf(client, track, await childrenOf({ ...cluster, client }, track));
    const unchecked = syncs.filter(({ isUnchecked }) => isUnchecked).length;
    if (unchecked > 0) tell('warning', `${count(unchecked, 'resource')} could not be read to look for drift`);
    return syncs.flatMap(({ child, drift }) =>
      drift ? `${resourceName(child)}: ${describeDrift(drift)}` : [],
    );
  } catch (error) {
    tell('warning', `cannot tell what resuming will undo: ${messageOf(error)}`);
    return [];
  }
}

export async function run(name: string, flags: ResumeFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const [pin, rollback] = [pinOf(track), standingRollback(track)];
  if (!track.spec.suspend && !pin && !rollback) {
    print(paragraph(`${titleOf(track)} is not suspended, pinned or rolled back.`));
    return 0;
  }

  const drift = track.spec.suspend ? await listDrift(cluster, track) : [];
  const reverts = track.spec.driftPolicy !== 'Report';
  if (drift.length > 0) {
    const what = `the drift of ${count(drift.length, 'resource')}`;
    const head = reverts
      ? `Resuming will undo ${what}:`
      : `As driftPolicy is Report, resuming leaves ${what}:`;
    print([...paragraph(head), ...drift.flatMap((line) => wrap('  - ', line))]);
    const mayAsk = reverts && !flags.yes && process.stdin.isTTY && process.stdout.isTTY;
    if (mayAsk && !(await confirm('Go ahead?'))) throw new Error('the track stays suspended');
  }
  // Someone who has suspended a track that rolled itself back has not asked for the failed revision.
  const retried = track.spec.suspend ? undefined : rollback;
  const annotations = { [TrackAnnotation.pin]: pin && null, [TrackAnnotation.endRollback]: retried?.id };
  await patchTrack(cluster, track, { metadata: { annotations }, spec: { suspend: null } });
  if (pin) print(paragraph(`Ended the pin to ${shortSha(pin.revision)}.`));
  if (retried) print(paragraph(`Trying ${shortSha(retried.failed.revision)} again.`));
  print(paragraph(`Resumed ${titleOf(track)}.`));
  if ((pin ?? retried) && hasGate(track))
    tell('note', "the newest revision must pass the track's gates again");
  return 0;
}
