import { createHash } from 'node:crypto';
import { ECRClient, GetAuthorizationTokenCommand } from '@aws-sdk/client-ecr';
import { AssumeRoleWithWebIdentityCommand, STSClient } from '@aws-sdk/client-sts';
import { fromEnv } from '@aws-sdk/credential-provider-env';
import { fromHttp } from '@aws-sdk/credential-provider-http';
import { fromIni } from '@aws-sdk/credential-provider-ini';
import { fromTokenFile } from '@aws-sdk/credential-provider-web-identity';
import { SignatureV4 } from '@smithy/signature-v4';
import * as z from 'zod';
import { SourceError } from '../sources/errors.ts';
import { send } from '../sources/http/http-request.ts';
import { type CloudHost, requireHost } from './hosts.ts';
import { annotationOf, inSeconds, refusal, TIMEOUT_MS, unreachable } from './requests.ts';
import { Tokens } from './tokens.ts';
import type { Account, Expiring, Provider, Subject } from './types.ts';

// The SDK would ask the node's metadata service for a region, and that service's identity is nobody's to use.
process.env.AWS_EC2_METADATA_DISABLED = 'true';
// A profile's credential_source ignores that switch.
process.env.AWS_EC2_METADATA_SERVICE_ENDPOINT = 'no address';
// It would print a warning about Node 20 into the log, or a diff.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

interface Keys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string | undefined;
}

interface SdkRequest {
  protocol: string;
  hostname: string;
  port?: number | undefined;
  path: string;
  query?: Record<string, string | string[] | null> | undefined;
  headers: Record<string, string>;
  body?: string | Uint8Array | undefined;
}

const queryOf = ({ query = {} }: Pick<SdkRequest, 'query'>) =>
  Object.entries(query)
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`)
    .join('&');

/** The SDK's own knows neither the proxy nor the system's certificates. */
const requestHandler = {
  async handle(request: SdkRequest) {
    const { protocol, hostname, port, path, headers, body } = request;
    const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}?${queryOf(request)}`);
    // Buffer.from(body) would call a method of the SDK's own array that prints a warning.
    const bytes = typeof body === 'string' ? Buffer.from(body) : body && Buffer.copyBytesFrom(body);
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const reply = await send({ url, headers, signal, body: bytes }).catch((error: unknown) =>
      Promise.reject(unreachable(url.host, error, signal)),
    );
    return { response: { statusCode: reply.statusCode, headers: reply.headers, body: reply } };
  },
};

/** The polls try again by themselves. */
const settingsFor = (region: string) =>
  ({ region, requestHandler, maxAttempts: 1, defaultsMode: 'standard' }) as const;

const sdkError = z.object({ name: z.string(), $metadata: z.object({ httpStatusCode: z.number() }) });

function explain(service: string, advice: string) {
  return (error: unknown): never => {
    if (error instanceof SourceError) throw error;
    const { name, $metadata } = sdkError.safeParse(error).data ?? {};
    throw $metadata
      ? refusal(service, $metadata.httpStatusCode, name, advice)
      : new SourceError(`${service} gave no credentials; ${advice}`);
  };
}

async function assumeRole(account: Account, region: string): Promise<Keys & { expiration?: Date }> {
  const role = annotationOf(
    account,
    'eks.amazonaws.com/role-arn',
    /^arn:aws[\w-]*:iam::\d{12}:role\/[!-~]{1,576}$/,
    'arn:aws:iam::ACCOUNT:role/NAME',
  );
  const command = new AssumeRoleWithWebIdentityCommand({
    RoleArn: role,
    RoleSessionName: `gittrack.${account.namespace}.${account.name}`.slice(0, 64),
    WebIdentityToken: await account.token('sts.amazonaws.com'),
  });
  // The call is not signed. Without this, the SDK might look for other credentials.
  const credentials = () => Promise.reject(new Error('no credentials'));
  const { Credentials: given } = await new STSClient({ ...settingsFor(region), credentials })
    .send(command)
    .catch(explain('AWS STS', `check that the role ${role} trusts this cluster and account`));
  if (!given?.AccessKeyId || !given.SecretAccessKey) throw new SourceError('AWS STS gave no credentials');
  return {
    accessKeyId: given.AccessKeyId,
    secretAccessKey: given.SecretAccessKey,
    sessionToken: given.SessionToken,
    expiration: given.Expiration,
  };
}

/** The order is that of the `aws` program, which would end at the metadata service. */
function personsKeys(region: string) {
  const { AWS_ACCESS_KEY_ID, AWS_WEB_IDENTITY_TOKEN_FILE } = process.env;
  const init = {
    clientConfig: { requestHandler },
    parentClientConfig: settingsFor(region),
    ignoreCache: true,
  };
  const read = AWS_ACCESS_KEY_ID
    ? fromEnv()
    : AWS_WEB_IDENTITY_TOKEN_FILE
      ? fromTokenFile(init)
      : fromIni(init);
  return read().catch(explain('your profile', 'run aws sso login or aws configure, or set AWS_PROFILE'));
}

const sessions = new Tokens<Keys>();

function keysOf(subject: Subject, region: string): Promise<Expiring<Keys>> {
  return sessions.get(subject, region, async () => {
    const { accessKeyId, secretAccessKey, sessionToken, expiration } = await (subject.type === 'account'
      ? assumeRole(subject.account, region)
      : subject.type === 'person'
        ? personsKeys(region)
        : fromHttp({ timeout: TIMEOUT_MS, maxRetries: 0 })().catch(
            explain('the agent of EKS Pod Identity', "check the association of the controller's account"),
          ));
    return {
      value: { accessKeyId, secretAccessKey, sessionToken },
      expires: expiration?.getTime() ?? inSeconds(300),
    };
  });
}

const registryLogins = new Tokens<string>();

function registryLogin(subject: Subject, region: string): Promise<Expiring<string>> {
  return registryLogins.get(subject, region, async () => {
    const keys = await keysOf(subject, region);
    const { authorizationData: [given] = [] } = await new ECRClient({
      ...settingsFor(region),
      credentials: { ...keys.value },
    })
      .send(new GetAuthorizationTokenCommand())
      .catch(explain('ECR', 'allow the action ecr:GetAuthorizationToken'));
    if (!given?.authorizationToken) throw new SourceError('ECR gave no token');
    return {
      value: Buffer.from(given.authorizationToken, 'base64').toString(),
      // It ends with the session that has asked for it, whatever it says.
      expires: keys.expires,
    };
  });
}

async function signerFor(subject: Subject, service: string, region: string) {
  const keys = await keysOf(subject, region);
  const credentials = { ...keys.value };
  const { config } = new STSClient({ ...settingsFor(region), credentials });
  return { keys, config, signer: new SignatureV4({ service, region, credentials, sha256: config.sha256 }) };
}

/** CodeCommit takes a signature of the path as the password. It lasts 15 minutes, and costs no request. */
async function gitLogin(subject: Subject, { url, region }: CloudHost): Promise<string> {
  const { keys, signer } = await signerFor(subject, 'codecommit', region);
  const signingDate = new Date();
  const time = signingDate.toISOString().replace(/[-:]|\..*/g, '');
  const request = `GIT\n${url.pathname.replace(/\/+$/, '')}\n\nhost:${url.hostname}\n\nhost\n`;
  const text = [
    'AWS4-HMAC-SHA256',
    time,
    `${time.slice(0, 8)}/${region}/codecommit/aws4_request`,
    createHash('sha256').update(request).digest('hex'),
  ].join('\n');
  const user = [keys.value.accessKeyId, keys.value.sessionToken].filter(Boolean).join('%');
  return `${user}:${time}Z${await signer.sign(text, { signingDate })}`;
}

export const provider: Provider = {
  async sourceLogin(subject, host) {
    const userPassword =
      host.service === 'git'
        ? await gitLogin(subject, host)
        : (await registryLogin(subject, host.region)).value;
    return { type: 'HTTPBasicAuth', userPassword };
  },

  async keyServiceLogin(subject, { region }) {
    const { value } = await keysOf(subject, region);
    return {
      env: {
        AWS_ACCESS_KEY_ID: value.accessKeyId,
        AWS_SECRET_ACCESS_KEY: value.secretAccessKey,
        AWS_SESSION_TOKEN: value.sessionToken,
        // The SDK follows these, so sops must too.
        AWS_USE_FIPS_ENDPOINT: process.env.AWS_USE_FIPS_ENDPOINT,
        AWS_USE_DUALSTACK_ENDPOINT: process.env.AWS_USE_DUALSTACK_ENDPOINT,
      },
    };
  },

  /** A signed question to STS about the caller, which only the cluster of that name can put. */
  async clusterToken(subject, cluster) {
    const { region } = requireHost('AWS', 'cluster', cluster.server);
    const name = /^(?:arn:.*:cluster\/)?(\w[\w-]{0,99})$/.exec(cluster.name ?? '')?.[1];
    if (!name) throw new SourceError("a token for EKS needs the cluster's name or ARN");
    const { keys, config, signer } = await signerFor(subject, 'sts', region);
    const { host } = config.endpointProvider({ Region: region }).url;
    const signed = await signer.presign(
      {
        method: 'GET',
        protocol: 'https:',
        hostname: host,
        path: '/',
        query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
        headers: { host, 'x-k8s-aws-id': name },
      },
      { expiresIn: 60 },
    );
    return {
      value: `k8s-aws-v1.${Buffer.from(`https://${host}/?${queryOf(signed)}`).toString('base64url')}`,
      // EKS takes it for 15 minutes, whatever it says.
      expires: Math.min(inSeconds(14 * 60), keys.expires),
    };
  },
};
