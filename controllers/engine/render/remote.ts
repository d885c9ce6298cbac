import { renewSoon } from '../../../internal/cloud/tokens.ts';
import { keyOf } from '../../../internal/kube/meta.ts';
import { Unauthorized, Unverified } from '../../../internal/sources/errors.ts';
import { cosignKeysIn, isKeyFile } from '../../../internal/sources/key-files.ts';
import type { Remote, Signers, TrustedKeys } from '../../../internal/sources/remote.ts';
import { messageOf } from '../../../internal/text.ts';
import { apiLoginIn, DOCKER_CONFIG, gitHubAppIn, loginIn } from '../model/spec/logins.ts';
import type { Origin } from '../model/spec/origin.ts';
import { type ClusterReference, referenceKey } from '../model/spec/references.ts';
import type { CloudLogins } from './cloud.ts';
import type { Supplier } from './supplier.ts';

/** The Secret's values as text. It is read anew each time, so that a rotated one is used at once. */
async function readSecret(
  read: Supplier['referenced'],
  reference: ClusterReference,
): Promise<Record<string, string | undefined>> {
  const secret = await read(reference);
  if (!secret)
    throw new Error(
      `the ${referenceKey(reference)} does not exist: create it, or correct ${reference.field}`,
    );
  return secret.data;
}

async function remoteOf(
  read: Supplier['referenced'],
  { type, url, deployKey, login }: Omit<Origin, 'reference'>,
): Promise<Remote> {
  if (login) {
    const data = await readSecret(read, login);
    return {
      type,
      url,
      caCertificate: data['ca.crt'] || undefined,
      ...(type === 'pullRequests'
        ? apiLoginIn(data, referenceKey(login))
        : { credentials: loginIn(data, url, referenceKey(login)) }),
    };
  }
  if (!deployKey) return { type, url };
  const reference = { ...deployKey, kind: 'Secret', field: 'spec.deployKey', optional: false } as const;
  const data = await readSecret(read, reference);
  const [title, value] = [referenceKey(reference), Object.hasOwn(data, deployKey.key) && data[deployKey.key]];
  if (!value)
    throw new Error(
      `the ${title} has nothing under the key "${deployKey.key}": add it, or correct spec.deployKey.key`,
    );
  const remote = { type, url, caCertificate: data['ca.crt'] || undefined };
  if (deployKey.type === 'GitHubApp') return { ...remote, credentials: gitHubAppIn(data, value, title) };
  // A registry takes no SSH key, and may need nothing but the CA.
  if (type === 'artifact' && [DOCKER_CONFIG, 'ca.crt', 'token'].includes(deployKey.key))
    return { ...remote, credentials: loginIn({ [deployKey.key]: value }, url, title) };
  if (deployKey.type === 'SSH' && type !== 'artifact')
    return {
      ...remote,
      credentials: { type: 'SSH', privateKey: value, knownHosts: data.known_hosts || undefined },
    };
  // Flux and Argo CD keep the two apart.
  const isSplit = deployKey.key === 'username' && !value.includes(':') && data.password;
  const userPassword = isSplit ? `${value.trim()}:${data.password ?? ''}` : value;
  return { ...remote, credentials: { type: 'HTTPBasicAuth', userPassword } };
}

const readArchiveLogins = (read: Supplier['referenced'], logins: NonNullable<Origin['archiveLogins']>) =>
  Promise.all(
    logins.map(({ host, login }) =>
      remoteOf(read, { url: `https://${host}`, login }).then(
        ({ credentials, caCertificate }) => ({ host, credentials, caCertificate }),
        (error: unknown) => ({ host, failure: messageOf(error) }),
      ),
    ),
  );

/** The origin with its credentials, as the one principal gets them whom `read` and `cloud` serve. */
export async function readRemote(
  read: Supplier['referenced'],
  cloud: CloudLogins,
  origin: Origin,
): Promise<Remote> {
  const login = origin.cloudIdentity && (await cloud.forSource(origin.cloudIdentity, origin));
  const archiveLogins = origin.archiveLogins?.length
    ? await readArchiveLogins(read, origin.archiveLogins)
    : undefined;
  return { ...(await remoteOf(read, origin)), ...login, archiveLogins, limit: origin.limit };
}

async function readKeys(read: Supplier['referenced'], reference: ClusterReference): Promise<TrustedKeys> {
  const keys = Object.entries(await readSecret(read, reference)).filter(([name]) => isKeyFile(name));
  if (keys.length === 0)
    throw new Error(
      `the ${referenceKey(reference)} has no key whose name ends in .pub, .sshpub or .asc: add one`,
    );
  return Object.fromEntries(keys.map(([name, text = '']) => [name, text]));
}

async function readTrustedRoot(read: Supplier['referenced'], reference: ClusterReference): Promise<string> {
  const root = (await readSecret(read, reference))['trusted_root.json'];
  if (!root) throw new Error(`the ${referenceKey(reference)} has no key trusted_root.json: add it`);
  return root;
}

/** Undefined where the origin needs no signature. */
export async function readSigners(
  read: Supplier['referenced'],
  { verify }: Pick<Origin, 'verify'>,
): Promise<Signers | undefined> {
  if (!verify) return undefined;
  const keys = verify.keys ? await readKeys(read, verify.keys) : {};
  if (verify.onlyForGit) {
    if (cosignKeysIn(keys).length === 0) return undefined;
    // If the key itself turned the check on, revoking it would let in all that is unsigned.
    throw new Unverified(
      'the Secret of spec.verify has a cosign key: set spec.verify.sources to [Git, OCI] to check charts and images with it, or to [Git]',
    );
  }
  const trustedRoot = verify.trustedRoot && (await readTrustedRoot(read, verify.trustedRoot));
  return { keys, identities: verify.identities ?? [], trustedRoot };
}

/** For `catch` on a fetch. A clone may serve several Secrets with the same login, so it knows none of them. */
export function namingSecretOf(
  { login, deployKey }: Origin,
  { identity }: Remote,
): (error: unknown) => never {
  const source = login
    ? `the ${referenceKey(login)}`
    : deployKey
      ? `the Secret ${keyOf(deployKey)} (key ${deployKey.key})`
      : identity?.title;
  return (error) => {
    if (!source || !(error instanceof Error && error.cause instanceof Unauthorized)) throw error;
    if (identity) renewSoon(identity.key);
    throw new Error(`${error.message}. The credentials are from ${source}`, { cause: error });
  };
}
