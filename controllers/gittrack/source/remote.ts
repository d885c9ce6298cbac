import { stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { find } from '../../../internal/kube/objects.ts';
import type { Remote } from '../../../internal/sources/remote.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Origin } from '../../core/model/origin.ts';

export const SECRETS = { apiVersion: 'v1', plural: 'secrets', namespaced: true };

/** Reads the credentials anew, so that a rotated Secret is used at once. */
export async function readRemote(client: Client, { type, url, deployKey: ref }: Origin): Promise<Remote> {
  if (!ref) return { type, url };
  const name = `the Secret ${ref.namespace}/${ref.name}`;
  const secret = await find(client, SECRETS, ref).catch((error: unknown) => {
    throw new Error(`cannot read ${name}: ${messageOf(error)}`);
  });
  if (!secret) throw new Error(`${name} does not exist: create it, or correct spec.deployKey`);

  const text = (key: string) =>
    Buffer.from(stringAt(secret, 'data', key) ?? '', 'base64').toString() || undefined;
  const value = text(ref.key);
  if (!value)
    throw new Error(`${name} has nothing under the key "${ref.key}": add it, or correct spec.deployKey.key`);
  return {
    type,
    url,
    caCertificate: text('ca.crt'),
    credentials:
      ref.type === 'SSH'
        ? { type: 'SSH', privateKey: value, knownHosts: text('known_hosts') }
        : { type: 'HTTPBasicAuth', userPassword: value },
  };
}
