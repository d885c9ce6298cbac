// Turns a track's cloud identity into sops's files and environment.
import { cloudHost } from '../../cloud/hosts.ts';
import { Fault } from '../notices.ts';
import type { AskCloud, Decryption } from '../types.ts';
import { type Credential, NO_METADATA_SERVICE, SERVICES } from './credentials.ts';
import type { KeyType, MasterKey } from './file.ts';

const KEYS = {
  AWS: { type: 'kms', inSecret: 'sops.aws-kms' },
  Azure: { type: 'azure_kv', inSecret: 'sops.azure-kv' },
  GCP: { type: 'gcp_kms', inSecret: 'sops.gcp-kms' },
} as const;

export interface CloudKeys {
  /** Equal only for the same identity. */
  key?: string;
  credential?: [KeyType, Credential];
  /** Why there is none. Another key may still open the file. */
  failure?: string;
}

/** Empty where the identity has nothing to do with the file's keys. */
export async function cloudKeysFor(
  { cloud, data }: Decryption,
  keysOfFile: () => MasterKey[],
  askCloud: AskCloud = () => Promise.resolve({ failure: 'this render has no cloud identity' }),
): Promise<CloudKeys> {
  if (!cloud || KEYS[cloud.provider].inSecret in data) return {};
  const { type } = KEYS[cloud.provider];
  const urls = keysOfFile().flatMap((key) => (key.type === type ? SERVICES[type](key.fields) : []));
  if (urls[0] === undefined) return {};
  if (!urls.every((url) => cloudHost(cloud.provider, 'keys', url)))
    throw new Fault(
      `its SOPS metadata names a key service that is no host of ${cloud.provider}, and so gets no token`,
    );
  const login = await askCloud(urls[0]);
  if ('failure' in login) return login;
  const { key, files = {} } = login;
  const env: Credential['env'] = (inFolder) => ({
    ...login.env,
    ...Object.fromEntries(Object.keys(files).map((name) => [name, inFolder(name)])),
    ...NO_METADATA_SERVICE[type],
  });
  return { key, credential: [type, { files, env, urlsOf: SERVICES[type] }] };
}
