// The way from a cluster's Secret to that cluster.
import { Label } from '../../../api/v1alpha1/keys.ts';
import { cloudIdentity } from '../../../api/v1alpha1/spec/logins.ts';
import type { Expiring, ManagedCluster } from '../../../internal/cloud/types.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import {
  type LoadedKubeconfig,
  loadUntrustedKubeconfig,
} from '../../../internal/kube/connection/kubeconfig.ts';
import { secretTextsOf } from '../../../internal/kube/data.ts';
import { keyOf, type Meta, readMeta } from '../../../internal/kube/meta.ts';
import { objectPath } from '../../../internal/kube/objects.ts';
import type { AllowList } from '../../../internal/sources/allowed.ts';
import { endpointOf } from '../../../internal/sources/endpoint.ts';
import { kubeconfigKeyOf } from '../model/fleet/registry.ts';
import type { CloudIdentity } from '../model/spec/host-logins.ts';

export interface ClusterLogins {
  forCluster(identity: CloudIdentity, cluster: ManagedCluster): Promise<Expiring<string>>;
}

/** Whoever may write a Secret can have a token of any account in its namespace anyway. So it can name only those. */
function cloudIdentityIn(data: Record<string, string | undefined>, { namespace = '' }: Meta, title: string) {
  const provider = cloudIdentity.shape.provider.safeParse(data.provider?.trim()).data;
  const name = data.serviceAccountName?.trim();
  if (!provider) throw new Error(`The ${title} has an unknown provider: write AWS, Azure or GCP.`);
  if (!name)
    throw new Error(
      `The ${title} has a provider, and no serviceAccountName: name the account that the cloud trusts.`,
    );
  return { provider, account: { namespace, name } };
}

/**
 * For `new Connection`. It throws a sentence that names the cause, and no credential.
 * @param logins Asked only where the Secret has the key `provider`.
 */
export function kubeconfigIn(secret: JsonObject, logins: ClusterLogins): LoadedKubeconfig {
  const meta = readMeta(secret);
  const title = `Secret ${keyOf(meta)}`;
  const key = kubeconfigKeyOf(meta);
  if (!key) throw new Error(`The ${title} registers no cluster: give it the label ${Label.cluster}.`);
  const data = secretTextsOf(secret);
  const text = data[key];
  if (!text) throw new Error(`The ${title} has no key ${key}: put the kubeconfig there.`);
  const loaded = loadUntrustedKubeconfig(text, `in the ${title}`);
  if (data.provider === undefined) return loaded;
  const identity = cloudIdentityIn(data, meta, title);
  // Either would let someone other than the cloud's own server read the token.
  const unsafe = (['proxy-url', 'insecure-skip-tls-verify'] as const).find((field) => loaded.cluster[field]);
  if (unsafe)
    throw new Error(`The ${title} has a provider, so its kubeconfig may not have ${unsafe}: remove that.`);
  const cluster = { server: loaded.server.href, name: data.clusterName?.trim() };
  return { ...loaded, cloudToken: () => logins.forCluster(identity, cluster) };
}

/** A proxy counts only if the Secret names it. One from the environment is the operator's choice. */
export function requireAllowedCluster({ server, proxy, cluster }: LoadedKubeconfig, allows: AllowList): void {
  for (const url of [server, cluster['proxy-url'] && proxy])
    if (url && !allows(endpointOf(new URL(url.href.replace(/^socks\w*:/, 'http:')))))
      throw new Error(`--allowed-clusters does not allow ${url.host}: ask whoever runs the controller`);
}

/** A cluster is known by the UID of kube-system, which cannot be deleted, and not by its address. */
export async function clusterIdOf(client: Client): Promise<string> {
  return readMeta(await client.send({ method: 'GET', path: objectPath(NAMESPACES, { name: 'kube-system' }) }))
    .uid;
}
