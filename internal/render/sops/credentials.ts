// Turns the keys of a track's Secret, under the names that Flux gives them, into sops's files and environment.
// sops gets nothing else but the track's cloud identity, so it never falls back on the controller's own.
import * as z from 'zod';
import { type JsonObject, stringAt } from '../../json.ts';
import { truncate } from '../../text.ts';
import { parseObject } from '../manifests/yaml.ts';
import { Fault } from '../notices.ts';
import type { ObjectData } from '../types.ts';
import type { KeyType } from './file.ts';

export interface Credential {
  files: Record<string, string | Uint8Array>;
  /** @param inFolder Gives the path of one of `files`. */
  env: (inFolder: (name: string) => string) => Record<string, string | undefined>;
  /** The services that sops would ask about this key. */
  urlsOf: (key: JsonObject) => string[];
}

type Reader = (secret: ObjectData) => Credential | undefined | Promise<Credential | undefined>;

const ending = ({ data }: ObjectData, suffix: string) =>
  Object.entries(data).filter(([name]) => name.endsWith(suffix));
const invalid = ({ title }: ObjectData, name: string, what: string) =>
  new Fault(`${name} in the ${title} ${what}`);
const field = (key: JsonObject, name: string) => stringAt(key, name) ?? '';

function settingsIn<T>(secret: ObjectData, name: string, schema: z.ZodType<T>, needs: string): T | undefined {
  const text = secret.data[name];
  if (text === undefined) return undefined;
  try {
    return schema.parse(parseObject(text));
  } catch {
    throw invalid(secret, name, `must have ${needs}`);
  }
}

const age: Reader = (secret) => {
  const keys = ending(secret, '.agekey').flatMap(([name, text]) => {
    // A key for a plugin would have sops run a program.
    const found = text.match(/\bAGE-SECRET-KEY-[\w-]+/g);
    if (!found) throw invalid(secret, name, 'holds no line that starts with AGE-SECRET-KEY-');
    return found;
  });
  if (keys.length === 0) return undefined;
  return {
    files: { age: keys.join('\n') },
    env: (inFolder) => ({ SOPS_AGE_KEY_FILE: inFolder('age') }),
    urlsOf: () => [],
  };
};

/** sops reads a `secring.gpg` by itself, so no GnuPG is needed. */
const pgp: Reader = async (secret) => {
  const ring: Uint8Array[] = [];
  for (const [name, armoredKeys] of ending(secret, '.asc')) {
    const { readPrivateKeys } = await import('openpgp');
    const keys = await readPrivateKeys({ armoredKeys }).catch(() => []);
    if (keys.length === 0)
      throw invalid(secret, name, 'is not the output of gpg --export-secret-keys --armor');
    if (!keys.every((key) => key.isDecrypted()))
      throw invalid(secret, name, 'is protected by a passphrase; remove that');
    ring.push(...keys.map((key) => key.write()));
  }
  if (ring.length === 0) return undefined;
  return {
    files: { 'secring.gpg': Buffer.concat(ring) },
    env: (inFolder) => ({ GNUPGHOME: inFolder('') }),
    urlsOf: () => [],
  };
};

/** The services that sops asks about a cloud's key. */
export const SERVICES = {
  kms: (key: JsonObject) => {
    const region = /^arn:aws[\w-]*:kms:([a-z\d-]+):\d+:(?:key|alias)\/[^:]*$/.exec(field(key, 'arn'))?.[1];
    const domain = region?.startsWith('cn-')
      ? 'amazonaws.com.cn'
      : region?.startsWith('eusc-')
        ? 'amazonaws.eu'
        : 'amazonaws.com';
    return ['kms', ...(key.role ? ['sts'] : [])].map((service) =>
      region ? `https://${service}.${region}.${domain}` : '',
    );
  },
  gcp_kms: () => ['https://cloudkms.googleapis.com'],
  azure_kv: (key: JsonObject) => [field(key, 'vault_url')],
};

/**
 * A version of sops that does not know a variable of ours would fall back on the node's identity. Google and Azure have
 * no switch for that, so they get an address that is none.
 */
export const NO_METADATA_SERVICE = {
  kms: { AWS_EC2_METADATA_DISABLED: 'true' },
  // Its gRPC client acts otherwise where it believes in such a service.
  gcp_kms: { GCE_METADATA_HOST: 'no address', SOPS_GCP_KMS_CLIENT_TYPE: 'rest' },
  azure_kv: { MSI_ENDPOINT: 'no address' },
};

const text = z.string().min(1);

const aws: Reader = (secret) => {
  const schema = z.object({
    aws_access_key_id: text,
    aws_secret_access_key: text,
    aws_session_token: z.string().optional(),
  });
  const given = settingsIn(secret, 'sops.aws-kms', schema, 'aws_access_key_id and aws_secret_access_key');
  return (
    given && {
      files: {},
      env: () => ({
        AWS_ACCESS_KEY_ID: given.aws_access_key_id,
        AWS_SECRET_ACCESS_KEY: given.aws_secret_access_key,
        AWS_SESSION_TOKEN: given.aws_session_token,
        ...NO_METADATA_SERVICE.kms,
      }),
      urlsOf: SERVICES.kms,
    }
  );
};

/** Google's other types of credentials read files and URLs, such as the controller's own token. */
const gcp: Reader = (secret) => {
  const schema = z.object({
    type: z.literal('service_account'),
    client_email: text,
    private_key: text,
    private_key_id: z.string().optional(),
    token_uri: text.default('https://oauth2.googleapis.com/token'),
  });
  const given = settingsIn(secret, 'sops.gcp-kms', schema, "a service account's key in JSON");
  return (
    given && {
      files: { 'gcp.json': JSON.stringify(given) },
      env: (inFolder) => ({ GOOGLE_CREDENTIALS: inFolder('gcp.json'), ...NO_METADATA_SERVICE.gcp_kms }),
      urlsOf: () => [...SERVICES.gcp_kms(), given.token_uri],
    }
  );
};

const azure: Reader = (secret) => {
  const schema = z
    .object({
      tenantId: text,
      clientId: text,
      clientSecret: text.optional(),
      clientCertificate: text.optional(),
      clientCertificatePassword: z.string().optional(),
      authorityHost: text.default('https://login.microsoftonline.com'),
    })
    .refine(({ clientSecret, clientCertificate }) => clientSecret ?? clientCertificate);
  const given = settingsIn(
    secret,
    'sops.azure-kv',
    schema,
    'tenantId, clientId, and clientSecret or clientCertificate',
  );
  return (
    given && {
      files: { 'azure.pem': given.clientCertificate ?? '' },
      env: (inFolder) => ({
        AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
        AZURE_TENANT_ID: given.tenantId,
        AZURE_CLIENT_ID: given.clientId,
        AZURE_CLIENT_SECRET: given.clientSecret,
        AZURE_CLIENT_CERTIFICATE_PATH: given.clientCertificate && inFolder('azure.pem'),
        AZURE_CLIENT_CERTIFICATE_PASSWORD: given.clientCertificatePassword,
        AZURE_AUTHORITY_HOST: given.authorityHost,
        ...NO_METADATA_SERVICE.azure_kv,
      }),
      urlsOf: (key) => [...SERVICES.azure_kv(key), given.authorityHost],
    }
  );
};

/** A file names its own Vault. With this key in the Secret, the token goes to no other. */
export const VAULT_ADDRESS = 'sops.vault-address';

const vault: Reader = ({ title, data }) => {
  const token = data['sops.vault-token']?.trim();
  if (!token) return undefined;
  return {
    files: {},
    env: () => ({
      VAULT_TOKEN: token,
      VAULT_DISABLE_REDIRECTS: 'true',
      VAULT_CLIENT_TIMEOUT: '10s',
      VAULT_MAX_RETRIES: '0',
    }),
    urlsOf(key) {
      const address = field(key, 'vault_address').replace(/\/$/, '');
      if (![undefined, address, `${address}/`].includes(data[VAULT_ADDRESS]?.trim()))
        throw new Fault(
          `its key is at ${truncate(address, 200)}, which gets the token of the ${title} only if ${VAULT_ADDRESS} there names it, or VAULT_ADDR for a working tree`,
        );
      return [`${address}/v1/${field(key, 'engine_path')}/decrypt/${field(key, 'key_name')}`];
    },
  };
};

const READERS: Record<KeyType, Reader> = {
  age,
  pgp,
  kms: aws,
  gcp_kms: gcp,
  azure_kv: azure,
  hc_vault: vault,
};

/** What the Secret holds for these types of key. */
export async function credentialsIn(secret: ObjectData, types: KeyType[]): Promise<Map<KeyType, Credential>> {
  const found = new Map<KeyType, Credential>();
  for (const type of types) {
    const credential = await READERS[type](secret);
    if (credential) found.set(type, credential);
  }
  return found;
}
