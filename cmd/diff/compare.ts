import { titleOf, type Track } from '../../controllers/core/model/model.ts';
import type { Scope } from '../../controllers/core/model/scope.ts';
import { liveReader } from '../../controllers/gittrack/index.ts';
import { readCatalog } from '../../internal/kube/discovery.ts';
import type { Cluster } from '../shared/cluster.ts';
import { type FetchFlags, withRenderEnvironment } from '../shared/rendering.ts';
import { changesOf } from './changes.ts';
import { filesOf } from './files.ts';
import { readInventory, scopeFor } from './surroundings.ts';

export interface CompareFlags extends FetchFlags {
  path?: string;
  ignoreResource?: string[];
  clustergittrackMode?: Scope['clusterGitTracks'];
}

/** What a sync of the track would change. `diff`, `approve` and `rollback` all show this. */
export async function compareWithCluster(cluster: Cluster, track: Track, flags: CompareFlags) {
  const { client } = cluster;
  if (track.invalid) throw new Error(`${titleOf(track)} is not valid: ${track.invalid}`);
  const [catalog, inventory] = await Promise.all([readCatalog(client), readInventory(cluster, track)]);
  const scope = scopeFor(track, inventory, flags);
  return withRenderEnvironment(
    { cluster: { client, catalog, inventory, scope }, referenced: liveReader(client) },
    flags,
    async (environment) => {
      const files = await filesOf(environment, track, flags.path);
      return changesOf({ client, track, catalog, inventory, scope, files });
    },
  );
}
