// What the three subcommands read from the hub.
import { readTrack, type Track } from '../../controllers/engine/index.ts';
import { ifForbidden } from '../../internal/kube/errors.ts';
import { connect, type KubeContext } from '../shared/access/cluster.ts';
import { listKind } from '../shared/reading/tracks.ts';

export interface HubFlags {
  kubeconfig?: string;
  hubContext?: string;
  namespace?: string;
}

export const connectToHub = ({ kubeconfig, hubContext, namespace }: HubFlags) =>
  connect({ kubeconfig, context: hubContext, namespace });

/** Those that may name a Secret of the namespace, as far as the user may list them. */
export async function tracksFor(hub: KubeContext, namespace: string | undefined): Promise<Track[]> {
  const lists = await Promise.all([
    listKind(hub, 'ClusterGitTrack').catch(ifForbidden([])),
    listKind(hub, 'GitTrack', namespace),
  ]);
  return lists.flat().map(readTrack);
}
