import { IN_CLUSTER } from '../../../../api/v1alpha1/installation.ts';
import type { Track } from '../../../../controllers/engine/index.ts';
import { loadKubeconfig } from '../../../../internal/kube/connection/kubeconfig.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { AS_AGENT, type KubeContext, type ClusterFlags, connect } from '../../../shared/cluster.ts';
import type { FetchFlags } from '../../../shared/rendering.ts';
import { localPreviewer } from '../../previews/local.ts';
import type { Previewer } from '../../previews/preview.ts';
import type { Action } from '../../protocol/requests.ts';
import { CachedLists } from './cached-lists.ts';
import { Obstructed } from './obstacles.ts';
import { Watches, type WatchSource } from './watches.ts';

/** One user's access to a cluster that the dashboard was started with. It reaches no other. */
export interface Context extends KubeContext {
  name: string;
  watches: WatchSource;
  preview: Previewer;
  /** Notes an action that has been taken, where the user's own name would otherwise be lost. */
  record?: (track: Track, action: Action, done: string) => void;
  /** As it was last read, so that a new screen need not wait for it. */
  catalog?: Catalog;
}

/** For the owner of the kubeconfig. */
export function openContext(flags: ClusterFlags & FetchFlags): Context & { close(): void } {
  const cluster = connect(flags);
  const { connection } = cluster.client;
  const [watches, lists] = [new Watches(cluster.client), new CachedLists(connection, AS_AGENT)];
  return {
    ...cluster,
    name: loadKubeconfig(flags).context ?? IN_CLUSTER,
    watches: {
      outage: () => watches.outage(),
      open: (type, filter) => ({ watch: watches.of(type, filter, () => lists) }),
    },
    preview: localPreviewer(cluster, flags),
    close() {
      watches.stop();
      connection.close();
    },
  };
}

export function contextNamed(contexts: Context[], name: string): Context {
  const context = contexts.find((other) => other.name === name);
  if (context) return context;
  throw new Obstructed({
    kind: 'not-found',
    message: `The dashboard was not started with the context ${name}. Name it with --context.`,
  });
}
