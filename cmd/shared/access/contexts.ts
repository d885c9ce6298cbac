// Finds the context of the user's kubeconfig that leads to a given cluster.
import { groupBy } from '../../../internal/group-by.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { loadAllContexts, type LoadedKubeconfig } from '../../../internal/kube/connection/kubeconfig.ts';
import { count, firstFew, messageOf } from '../../../internal/text.ts';
import { type ClusterFlags, connect, type KubeContext } from './cluster.ts';

/** It begins once the login is at hand, since that may wait for a person. */
const ANSWER_MS = 10_000;

export interface WantedCluster {
  /** As the hub knows it. These two only say which contexts are likely. */
  name: string;
  server: string | undefined;
  /** This alone decides. */
  isAt: (client: Client) => Promise<boolean>;
  /** Ends the search. */
  signal?: AbortSignal | undefined;
}

export class NoAccess extends Error {}

/** `eu-1` is in `gke_shop_europe_eu-1` and `eu-1-admin@eu-1`, and not in `eu-10`. */
function isLikely({ context = '', server }: LoadedKubeconfig, wanted: Omit<WantedCluster, 'isAt'>): boolean {
  const name = wanted.name.replace(/-kubeconfig$/, '');
  return (
    server.origin === wanted.server ||
    context === `kind-${name}` ||
    context.split(/[/:@_]/).includes(name) ||
    context === wanted.name
  );
}

/** A login program may open a browser or ask for a key, so only that of a likely context is run. */
export function searchOrder(contexts: LoadedKubeconfig[], wanted: Omit<WantedCluster, 'isAt'>) {
  const some = (likely: boolean, runsProgram: boolean) =>
    contexts.filter((one) => isLikely(one, wanted) === likely && Boolean(one.user.exec) === runsProgram);
  return {
    rounds: [some(true, false), ...some(true, true).map((one) => [one]), some(false, false)],
    untried: some(false, true),
  };
}

/** Servers are asked side by side, so that a dead one holds up no other. Of one server's contexts, the first wins. */
async function firstAmong(
  contexts: LoadedKubeconfig[],
  { kubeconfig, namespace }: ClusterFlags,
  { isAt, signal }: WantedCluster,
  onFailure: (context: LoadedKubeconfig, error: unknown) => void,
): Promise<KubeContext | undefined> {
  const done = new AbortController();
  const over = AbortSignal.any([done.signal, ...(signal ? [signal] : [])]);
  const opened: KubeContext[] = [];
  async function ask(ofOneServer: LoadedKubeconfig[]): Promise<KubeContext> {
    let deadline: AbortSignal | undefined;
    for (const loaded of ofOneServer) {
      if (over.aborted) break;
      try {
        const candidate = connect({ kubeconfig, namespace, context: loaded.context });
        opened.push(candidate);
        await candidate.client.connection.access();
        deadline ??= AbortSignal.timeout(ANSWER_MS);
        if (await isAt(candidate.client.with({ signal: AbortSignal.any([over, deadline]) })))
          return candidate;
      } catch (error) {
        onFailure(loaded, deadline?.aborted ? `no answer in ${ANSWER_MS / 1000}s` : error);
      }
    }
    throw new NoAccess();
  }
  const found = await Promise.any(groupBy(contexts, ({ server }) => server.href).map(ask)).catch(
    () => undefined,
  );
  done.abort();
  for (const other of opened) if (other !== found) other.client.connection.close();
  return found;
}

/** Rejects with NoAccess, which says what was tried. */
export async function findContext(flags: ClusterFlags, wanted: WantedCluster): Promise<KubeContext> {
  const { rounds, untried } = searchOrder(loadAllContexts(flags), wanted);
  const failures: string[] = [];
  for (const round of rounds) {
    const found = await firstAmong(round, flags, wanted, (loaded, error) => {
      if (isLikely(loaded, wanted)) failures.push(`${loaded.context ?? ''}: ${messageOf(error)}`);
    });
    if (found) return found;
  }
  const details = [
    failures.length > 0 ? ` (${firstFew(failures, 2, '; ')})` : '',
    untried.length > 0
      ? `. Not tried, since that would run a login program: ${count(untried.length, 'other context')}. If one of those leads there, name it ${wanted.name}`
      : '',
  ];
  throw new NoAccess(
    `no context of your kubeconfig gives you access to the cluster ${wanted.name}${details.join('')}`,
  );
}
