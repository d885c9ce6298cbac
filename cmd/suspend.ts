import { titleOf } from '../controllers/engine/index.ts';
import { type ClusterFlags, connect } from './shared/access/cluster.ts';
import { suspend } from './shared/changes/actions.ts';
import { paragraph } from './shared/display/layout.ts';
import { print } from './shared/display/terminal.ts';
import { getTrack } from './shared/reading/tracks.ts';

export async function run(name: string, flags: ClusterFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  if (track.spec.suspend) print([`${titleOf(track)} is suspended already.`]);
  else {
    await suspend(cluster, track);
    print(paragraph(`Suspended ${titleOf(track)}: nothing is fetched, applied, pruned or reverted.`));
  }
  return 0;
}
