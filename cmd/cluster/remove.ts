import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import {
  CloudLogins,
  clusterIdOf,
  kubeconfigIn,
  kubeconfigKeyOf,
  titleOf,
} from '../../controllers/engine/index.ts';
import type { JsonObject } from '../../internal/json.ts';
import { SECRETS } from '../../internal/kube/built-in.ts';
import { keyOf, readMeta } from '../../internal/kube/meta.ts';
import { find, remove } from '../../internal/kube/objects.ts';
import { count, firstFew, messageOf } from '../../internal/text.ts';
import type { KubeContext } from '../shared/access/cluster.ts';
import { findContext } from '../shared/access/contexts.ts';
import { clusterKeyOf, registrationOf } from '../shared/access/targets.ts';
import { paragraph, tell } from '../shared/display/layout.ts';
import { print } from '../shared/display/terminal.ts';
import { removeAccount } from './account.ts';
import { connectToHub, type HubFlags, tracksFor } from './hub.ts';

/** With the user's own access. A cluster that is gone must not keep its Secret from going. */
async function revoke(hub: KubeContext, secret: JsonObject): Promise<void> {
  const meta = readMeta(secret);
  const { id, account } = registrationOf(meta) ?? {};
  if (!account) return tell('note', 'its login is not from `gittrack cluster add`, and stays valid');
  try {
    const { client } = await findContext(hub.flags, {
      name: meta.name,
      server: kubeconfigIn(secret, CloudLogins.ofPerson()).server.origin,
      isAt: async (candidate) => (await clusterIdOf(candidate)) === id,
    });
    await removeAccount(client, { name: account, namespace: hub.namespace });
    print(paragraph(`Removed the hub's account from ${meta.name}.`));
  } catch (error) {
    tell(
      'warning',
      `the hub's account stays in ${meta.name}: ${messageOf(error)}. If the cluster still exists, run there: kubectl delete serviceaccount ${account} -n ${CONTROLLER_NAMESPACE}`,
    );
  }
}

export async function run(name: string, flags: HubFlags): Promise<number> {
  const hub = connectToHub(flags);
  const place = { namespace: hub.namespace, name };
  const secret = await find(hub.client, SECRETS, place);
  if (!secret) {
    print(paragraph(`No cluster ${name} is registered in the namespace ${place.namespace}.`));
    return 0;
  }
  if (!kubeconfigKeyOf(readMeta(secret)))
    throw new Error(`the Secret ${keyOf(place)} registers no cluster, so it stays`);
  if (readMeta(secret).ownerReferences?.length)
    throw new Error(
      `the Secret ${keyOf(place)} is managed by a track or by Cluster API, which would put it back: remove it there`,
    );
  const tracks = (await tracksFor(hub, place.namespace)).filter(
    (track) => clusterKeyOf(track) === keyOf(place),
  );
  await remove(hub.client, SECRETS, readMeta(secret), 'Background');
  print(paragraph(`Removed ${name} from the hub. Its tracks and workloads go on.`));
  await revoke(hub, secret);
  if (tracks.length > 0)
    tell(
      'note',
      `the hub still has ${count(tracks.length, 'track')} for it (${firstFew(tracks.map(titleOf))}). To forget one, run \`gittrack delete NAME --keep\`. A generator holds the prune of its own`,
    );
  return 0;
}
