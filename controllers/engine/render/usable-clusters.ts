// Which registered clusters a generator may see: those that admission would let its account name in a track.
import { SECRETS } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { readMeta } from '../../../internal/kube/meta.ts';
import { isAllowed, listAll } from '../../../internal/kube/objects.ts';
import { inParallel } from '../../../internal/parallel.ts';
import type { NamedCluster } from '../../../internal/render/types.ts';
import { messageOf } from '../../../internal/text.ts';
import { type ClusterQuery, clustersAmong } from '../model/fleet/selection.ts';
import type { Principal } from '../model/principal.ts';
import { Unavailable } from './supplier.ts';

/** No value of a Secret is asked for. One selector cannot take both our label and Cluster API's, so there is none. */
export const registeredIn = (namespace: string | undefined) => ({ namespace, metadataOnly: true });

/** A track with no account was written by an administrator of its place, who may use them all. */
export async function usableAmong(
  client: Client,
  principal: Principal,
  namespace: string,
  names: string[],
): Promise<string[]> {
  if (principal.account === undefined) return names;
  const may = (verb: string, name: string | undefined) =>
    isAllowed(principal.clientFrom(client), { verb, group: '', resource: SECRETS.plural, namespace, name });
  const mayUse = async (name?: string) => (await may('use', name)) || may('get', name);
  if (await mayUse()) return names;
  const answers = await inParallel(names, (name) => mayUse(name));
  return names.filter((_, index) => answers[index]);
}

/** Asks the cluster now. */
export async function readUsableClusters(
  client: Client,
  principal: Principal,
  query: ClusterQuery,
): Promise<NamedCluster[]> {
  const { namespace } = query;
  try {
    const selected = clustersAmong(
      (await listAll(client, SECRETS, registeredIn(namespace))).map(readMeta),
      query,
    );
    const usable = await usableAmong(
      client,
      principal,
      namespace,
      selected.map(({ name }) => name),
    );
    return selected.filter(({ name }) => usable.includes(name));
  } catch (error) {
    throw new Unavailable(`cannot list the clusters in ${namespace}: ${messageOf(error)}`);
  }
}
