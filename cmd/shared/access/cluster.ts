// How every subcommand reaches the cluster.
import type { Track } from '../../../controllers/engine/index.ts';
import { Client } from '../../../internal/kube/client.ts';
import { Connection } from '../../../internal/kube/connection/connection.ts';
import { VERSION } from '../../program.ts';

/** Not the controller's manager, which would take a person's writes for its own. */
export const AS_CLI = { fieldManager: 'gittrack-cli' };
export const AS_AGENT = { userAgent: `gittrack-cli/${VERSION}` };

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

/** A context of the kubeconfig. */
export interface KubeContext {
  client: Client;
  /** From -n, or else the context's. */
  namespace: string;
  flags: ClusterFlags;
  /** Whoever asks owns this process's kubeconfig. A server that acts for others leaves it unset. */
  ownsKubeconfig?: true;
  /** Such a server's own way to the cluster that a track runs in. */
  target?: (track: Track) => Promise<KubeContext>;
}

/** Reads the kubeconfig, and sends nothing yet. */
export function connect(flags: ClusterFlags): KubeContext {
  const connection = new Connection({ kubeconfig: flags.kubeconfig, context: flags.context });
  const client = new Client(connection, AS_AGENT);
  return { client, namespace: flags.namespace || connection.namespace, flags, ownsKubeconfig: true };
}
