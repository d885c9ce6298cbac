// What the three subcommands read from the hub.
import { FleetAnnotation } from '../../api/v1alpha1/keys.ts';
import { readTrack, type Track } from '../../controllers/engine/index.ts';
import { ifForbidden } from '../../internal/kube/errors.ts';
import type { Meta } from '../../internal/kube/meta.ts';
import { connect, type KubeContext } from '../shared/cluster.ts';
import { listKind } from '../shared/tracks.ts';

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

/** Undefined for a Secret that `cluster add` has not made. The name is checked, since `remove` deletes by it. */
export function registrationOf({ annotations }: Meta): { id: string; account: string } | undefined {
  const [, id, account] =
    /^([^/]+)\/(gittrack-hub-[\da-f]{10})$/.exec(annotations?.[FleetAnnotation.registration] ?? '') ?? [];
  return id && account ? { id, account } : undefined;
}
