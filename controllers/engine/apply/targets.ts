// The way from a cluster's Secret to that cluster.
import { Label } from '../../../api/v1alpha1/keys.ts';
import type { JsonObject } from '../../../internal/json.ts';
import { NAMESPACES } from '../../../internal/kube/built-in.ts';
import type { Client } from '../../../internal/kube/client.ts';
import {
  type LoadedKubeconfig,
  loadUntrustedKubeconfig,
} from '../../../internal/kube/connection/kubeconfig.ts';
import { secretTextsOf } from '../../../internal/kube/data.ts';
import { keyOf, readMeta } from '../../../internal/kube/meta.ts';
import { objectPath } from '../../../internal/kube/objects.ts';
import { kubeconfigKeyOf } from '../model/fleet/registry.ts';

/** For `new Connection`. It throws a sentence that names the cause, and no credential. */
export function kubeconfigIn(secret: JsonObject): LoadedKubeconfig {
  const meta = readMeta(secret);
  const title = `Secret ${keyOf(meta)}`;
  const key = kubeconfigKeyOf(meta);
  if (!key) throw new Error(`The ${title} registers no cluster: give it the label ${Label.cluster}.`);
  const text = secretTextsOf(secret)[key];
  if (!text) throw new Error(`The ${title} has no key ${key}: put the kubeconfig there.`);
  return loadUntrustedKubeconfig(text, `in the ${title}`);
}

/** A cluster is known by the UID of kube-system, which cannot be deleted, and not by its address. */
export async function clusterIdOf(client: Client): Promise<string> {
  return readMeta(await client.send({ method: 'GET', path: objectPath(NAMESPACES, { name: 'kube-system' }) }))
    .uid;
}
