import { loadKubeconfig } from '../../../../internal/kube/connection/kubeconfig.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { AS_AGENT, type KubeContext, type ClusterFlags, connect } from '../../../shared/cluster.ts';
import { CachedLists } from './cached-lists.ts';
import { Obstructed } from './obstacles.ts';
import { Watches } from './watches.ts';

/** A kube context that the dashboard was started with. It reaches no other. */
export interface Context extends KubeContext {
  name: string;
  watches: Watches;
  /** As it was last read, so that a new screen need not wait for it. */
  catalog?: Catalog;
}

export function openContext(flags: ClusterFlags): Context {
  const cluster = connect(flags);
  const name = loadKubeconfig(flags).context ?? 'in-cluster';
  return { ...cluster, name, watches: new Watches(new CachedLists(cluster.client.connection, AS_AGENT)) };
}

export function closeContext({ watches, client }: Context): void {
  watches.stop();
  client.connection.close();
}

export function contextNamed(contexts: Context[], name: string): Context {
  const context = contexts.find((other) => other.name === name);
  if (context) return context;
  throw new Obstructed({
    kind: 'not-found',
    message: `The dashboard was not started with the context ${name}. Name it with --context.`,
  });
}
