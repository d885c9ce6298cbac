import { compareTreeWithCluster, compareWithCluster } from '../../diff/compare.ts';
import type { KubeContext } from '../../shared/access/cluster.ts';
import { awake, compareRevision } from '../../shared/changes/revisions.ts';
import type { FetchFlags } from '../../shared/rendering.ts';
import { asSubject, type Previewer, previewOf, recordOf } from './preview.ts';

/** Fetches and renders on this machine, with the user's own access. */
export const localPreviewer =
  (cluster: KubeContext, flags: FetchFlags): Previewer =>
  async (track, subject) => {
    // It finds the cluster to which a track is sent.
    if ('pin' in subject) {
      const asked = subject.of === 'pending' ? track : awake(track);
      return previewOf(await compareRevision(cluster, asked, recordOf(track, subject), subject.of, flags));
    }
    const compare = subject.of === 'tree' ? compareTreeWithCluster : compareWithCluster;
    return previewOf(await compare(cluster, await asSubject(cluster, track, subject), flags));
  };
