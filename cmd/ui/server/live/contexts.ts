import { IN_CLUSTER } from '../../../../api/v1alpha1/installation.ts';
import type { Track } from '../../../../controllers/engine/index.ts';
import { loadKubeconfig } from '../../../../internal/kube/connection/kubeconfig.ts';
import type { Catalog } from '../../../../internal/kube/discovery.ts';
import { remembered } from '../../../../internal/remember.ts';
import { AS_AGENT, type ClusterFlags, connect, type KubeContext } from '../../../shared/access/cluster.ts';
import { NoAccess } from '../../../shared/access/contexts.ts';
import { accessToTarget, reachedCluster } from '../../../shared/access/targets.ts';
import type { FetchFlags } from '../../../shared/rendering.ts';
import { localPreviewer } from '../../previews/local.ts';
import type { Previewer } from '../../previews/preview.ts';
import type { Action } from '../../protocol/requests.ts';
import { CachedLists } from './cached-lists.ts';
import { Obstructed } from './obstacles.ts';
import { Watches, type WatchSource } from './watches.ts';

/** One user's access to a cluster that the dashboard was started with, or to one that a track there runs in. */
export interface Context extends KubeContext {
  name: string;
  watches: WatchSource;
  preview: Previewer;
  /** The same user's access to the cluster of a track with `spec.cluster`. It is only for reading. */
  target: (track: Track) => Promise<Context>;
  /** No address of the page leads into a target, and no screen waits for one. */
  isTarget?: true;
  /** Notes an action that has been taken, where the user's own name would otherwise be lost. */
  record?: (track: Track, action: Action, done: string) => void;
  /** As it was last read, so that a new screen need not wait for it. */
  catalog?: Catalog;
}

export const inTarget = (
  { namespace, preview }: Context,
  access: Pick<Context, 'name' | 'client' | 'watches'>,
): Context => ({
  ...access,
  namespace,
  flags: {},
  preview,
  target: () => Promise.reject(new NoAccess('a target sends no track on')),
  isTarget: true,
});

/** For the owner of the kubeconfig. */
export function openContext(flags: ClusterFlags & FetchFlags): Context & { close(): void } {
  const cluster = connect(flags);
  const closed = new AbortController();
  const stops = [() => closed.abort()];
  function watchesOn({ client }: KubeContext): WatchSource {
    const [watches, lists] = [new Watches(client), new CachedLists(client.connection, AS_AGENT)];
    stops.push(() => {
      watches.stop();
      client.connection.close();
    });
    return {
      outage: () => watches.outage(),
      open: (type, filter) => ({ watch: watches.of(type, filter, () => lists) }),
    };
  }
  const targets = new Map<KubeContext, Context>();
  const context = {
    ...cluster,
    name: loadKubeconfig(flags).context ?? IN_CLUSTER,
    watches: watchesOn(cluster),
    preview: localPreviewer(cluster, flags),
    async target(track: Track): Promise<Context> {
      const [found, { name }] = [await accessToTarget(cluster, track, closed.signal), reachedCluster(track)];
      return remembered(targets, found, () =>
        inTarget(context, { name, client: found.client, watches: watchesOn(found) }),
      );
    },
    close: () => stops.forEach((stop) => stop()),
  };
  return context;
}

export function contextNamed(contexts: Context[], name: string): Context {
  const context = contexts.find((other) => other.name === name);
  if (context) return context;
  throw new Obstructed({
    kind: 'not-found',
    message: `The dashboard was not started with the context ${name}. Name it with --context.`,
  });
}
