// What the kubeconfig's user presents to the server now.
import { readFile } from 'node:fs/promises';
import type { OutgoingHttpHeaders } from 'node:http';
import { authorizationIn, basicAuthorization } from '../../net/route.ts';
import type { ClientCertificate } from '../../net/trust.ts';
import { messageOf } from '../../text.ts';
import { runExecPlugin } from './exec-plugin.ts';
import type { LoadedKubeconfig } from './kubeconfig.ts';
import type { User } from './schema.ts';

/** How often token and certificate files are read again. The kubelet rotates a token long before it expires. */
const FILE_LIFETIME_MS = 60_000;

export interface Credentials extends ClientCertificate {
  authorization?: string | undefined;
  lifetimeMs: number;
}

/** The text of a field that may be a file, or base64 under the same name with `-data`. */
export async function readPem(
  field: string,
  file: string | undefined,
  data: string | undefined,
): Promise<string | undefined> {
  if (!file) return data && Buffer.from(data, 'base64').toString();
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read the kubeconfig's ${field}: ${messageOf(error)}`);
  });
}

/** As in kubectl, the file wins, and `token` stands in while it cannot be read. */
async function tokenOf({ token, tokenFile }: User): Promise<string | undefined> {
  if (!tokenFile) return token;
  try {
    const text = (await readFile(tokenFile, 'utf8')).trim();
    if (text === '') throw new Error(`${tokenFile} is empty`);
    return text;
  } catch (error) {
    if (token) return token;
    throw new Error(`cannot read the kubeconfig's tokenFile: ${messageOf(error)}`, { cause: error });
  }
}

async function authorizationFromProvider({
  name,
  config,
}: NonNullable<User['auth-provider']>): Promise<string> {
  // An issuer may accept a refresh token only once. To spend it, and not save the next, would sign kubectl out.
  const authProvider = { name, config: { ...config, 'refresh-token': undefined } };
  // Few users have a provider, so it is loaded late. The package's index would load every generated API class.
  const { KubeConfig } = await import('@kubernetes/client-node/dist/config.js');
  const library = new KubeConfig();
  library.loadFromClusterAndUser(
    { name: 'cluster', server: 'https://unused.invalid', skipTLSVerify: false },
    { name: 'user', authProvider },
  );
  const headers: OutgoingHttpHeaders = {};
  // Its errors can quote a token.
  await library.applyToHTTPSOptions({ headers }).catch(() => undefined);
  if (typeof headers.Authorization === 'string') return headers.Authorization;
  throw new Error(
    name === 'oidc'
      ? 'the id-token of the auth-provider oidc is missing or has expired: run any kubectl command to renew it, or use an exec plugin'
      : `the auth-provider ${name} gives no token: replace it with an exec plugin`,
  );
}

function bearer(token: string): string {
  const trimmed = token.trim();
  if (/[^\x20-\x7e]/.test(trimmed))
    throw new Error('the token holds a line break or another character that no token has');
  return `Bearer ${trimmed}`;
}

async function authorizationOf(user: User): Promise<string | undefined> {
  const token = await tokenOf(user);
  if (token) return bearer(token);
  if (user.username) return basicAuthorization(`${user.username}:${user.password ?? ''}`);
  return user['auth-provider'] ? authorizationFromProvider(user['auth-provider']) : undefined;
}

/** kubectl sends no user's credentials in the clear. With `insecure-skip-tls-verify`, the library always has. */
export function sendsCredentials({ server, cluster }: LoadedKubeconfig): boolean {
  return server.protocol === 'https:' || cluster['insecure-skip-tls-verify'];
}

export async function readCredentials(loaded: LoadedKubeconfig, signal: AbortSignal): Promise<Credentials> {
  const { user, cluster, server } = loaded;
  const fromUrl = { authorization: authorizationIn(server), lifetimeMs: FILE_LIFETIME_MS };
  if (!sendsCredentials(loaded)) return fromUrl;
  if (loaded.cloudToken) {
    const { value, expires } = await loaded.cloudToken();
    return { authorization: bearer(value), lifetimeMs: Math.min(expires - Date.now(), FILE_LIFETIME_MS) };
  }
  const authorization = await authorizationOf(user);
  const cert = await readPem(
    'client-certificate',
    user['client-certificate'],
    user['client-certificate-data'],
  );
  const key = await readPem('client-key', user['client-key'], user['client-key-data']);
  // As in kubectl, a plugin runs only for a user who has no other credentials.
  if (authorization || cert || !user.exec)
    return { ...fromUrl, authorization: authorization ?? fromUrl.authorization, cert, key };

  const answer = await runExecPlugin(user.exec, cluster, signal);
  return {
    authorization: answer.token ? bearer(answer.token) : fromUrl.authorization,
    cert: answer.clientCertificateData,
    key: answer.clientKeyData,
    // An answer with no expiry holds until the server refuses it.
    lifetimeMs: (Date.parse(answer.expirationTimestamp ?? '') || Infinity) - Date.now(),
  };
}

export function impersonationHeaders(user: User): OutgoingHttpHeaders {
  if (!user.as) return {};
  // Node writes a header as Latin-1, and the server reads it as UTF-8.
  const encode = (value: string) => Buffer.from(value).toString('latin1');
  const escape = (key: string) => encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
  const fields: [string, string[]][] = [
    ['User', [user.as]],
    ['Uid', user['as-uid'] ? [user['as-uid']] : []],
    ['Group', user['as-groups']],
    ...Object.entries(user['as-user-extra'] ?? {}).map(([key, values]): [string, string[]] => [
      `Extra-${escape(key)}`,
      values,
    ]),
  ];
  return Object.fromEntries(fields.map(([name, values]) => [`Impersonate-${name}`, values.map(encode)]));
}
