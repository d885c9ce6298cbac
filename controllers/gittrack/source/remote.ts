import type { Remote } from '../../../internal/sources/git/types.ts';
import { stringAt } from '../../../internal/json.ts';
import type { Client } from '../../../internal/kube/client.ts';
import { find } from '../../../internal/kube/objects.ts';
import { messageOf } from '../../../internal/text.ts';
import type { Track } from '../../core/model/model.ts';

export const SECRETS = { apiVersion: 'v1', plural: 'secrets', namespaced: true };

/** What to fetch, and where the credentials are. Tracks with equal origins share a poll. */
export interface Origin {
  url: string;
  reference: string;
  secret?: { namespace: string; name: string; key: string; type: 'SSH' | 'HTTPBasicAuth' };
}

/** What is wrong with the track's deployKey, beyond what the CRD can check. */
export function deployKeyProblem({ meta, spec: { deployKey = {} } }: Track): string | undefined {
  const { secretName, secretNamespace, key } = deployKey;
  if (!secretName !== !key) return 'spec.deployKey needs both secretName and key, or neither';
  if (!secretName) return undefined;
  if (!meta.namespace) return secretNamespace ? undefined : 'spec.deployKey.secretNamespace is required';
  return secretNamespace && secretNamespace !== meta.namespace
    ? `a GitTrack can only use a Secret of its own namespace: remove spec.deployKey.secretNamespace (${secretNamespace})`
    : undefined;
}

export function originOfTrack({ meta, spec: { repository: url, reference, deployKey = {} } }: Track): Origin {
  const { secretName: name, secretNamespace, key, type } = deployKey;
  if (!name || !key) return { url, reference };
  return {
    url,
    reference,
    secret: { namespace: meta.namespace ?? secretNamespace ?? '', name, key, type: type || 'SSH' },
  };
}

/** Reads the credentials anew, so that a rotated Secret is used at once. */
export async function readRemote(client: Client, { url, secret: ref }: Origin): Promise<Remote> {
  if (!ref) return { url };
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
    url,
    caCertificate: text('ca.crt'),
    credentials:
      ref.type === 'SSH'
        ? { type: 'SSH', privateKey: value, knownHosts: text('known_hosts') }
        : { type: 'HTTPBasicAuth', userPassword: value },
  };
}
