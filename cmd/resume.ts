import { titleOf } from '../controllers/core/model/model.ts';
import { connect, type ClusterFlags } from './shared/cluster.ts';
import { print } from './shared/terminal.ts';
import { getTrack, patchTrack } from './shared/tracks.ts';

export async function run(name: string, flags: ClusterFlags): Promise<number> {
  const cluster = connect(flags);
  const track = await getTrack(cluster, name);
  if (track.spec.suspend) {
    await patchTrack(cluster, track, { spec: { suspend: null } });
    print([`Resumed ${titleOf(track)}.`]);
  } else print([`${titleOf(track)} is not suspended.`]);
  return 0;
}
