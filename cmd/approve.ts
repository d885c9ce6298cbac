import { TrackAnnotation } from '../api/v1alpha1/keys.ts';
import { titleOf } from '../controllers/core/model/model.ts';
import { count } from '../internal/text.ts';
import { connect, type ClusterFlags } from './shared/cluster.ts';
import { paragraph, tell } from './shared/layout.ts';
import { heldObjects } from './shared/states.ts';
import { confirm, print } from './shared/terminal.ts';
import { getTrack, patchTrack, reread } from './shared/tracks.ts';

interface ApproveFlags extends ClusterFlags {
  yes?: boolean;
}

export async function run(name: string, flags: ApproveFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  const shown = track.status.pendingPrune;
  if (!shown) {
    print([`${titleOf(track)} holds no prune.`]);
    return 0;
  }

  const objects = count(shown.count, 'object');
  print([
    ...paragraph(`${titleOf(track)} holds the deletion of ${objects}, because ${shown.reason}:`),
    ...heldObjects(shown),
  ]);
  if (!flags.yes && !(await confirm(`Delete ${objects}?`))) throw new Error('nothing was approved');

  // This check is only for the message. The id names the set that was shown, so it can release no other.
  if ((await reread(cluster, track))?.status.pendingPrune?.id !== shown.id)
    throw new Error('the held prune has changed since it was shown, so nothing was approved: look again');
  const annotations = { [TrackAnnotation.approvePrune]: shown.id };
  const approved = await patchTrack(cluster, track, { metadata: { annotations } });
  print([`Approved the deletion of ${objects} (${shown.id}).`]);
  if (approved.spec.suspend)
    tell('note', 'the track is suspended, so nothing is deleted until it is resumed');
  return 0;
}
