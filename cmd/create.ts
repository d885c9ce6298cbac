import { readFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { API_VERSION } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import { readTrack, titleOf } from '../controllers/core/model/model.ts';
import { redact } from '../controllers/core/resource/redact.ts';
import { asArguments } from '../controllers/core/views/readiness.ts';
import { SECRETS } from '../controllers/gittrack/index.ts';
import type { JsonObject } from '../internal/json.ts';
import { hasCode, isOutcomeUnknown } from '../internal/kube/errors.ts';
import { keyOf, readMeta } from '../internal/kube/meta.ts';
import { create, remove } from '../internal/kube/objects.ts';
import { parseEndpoint, type Endpoint } from '../internal/sources/git/transport/endpoint.ts';
import { messageOf } from '../internal/text.ts';
import { CONTROLLER_NAMESPACE } from './program.ts';
import { AS_CLI, connect, type Cluster, type ClusterFlags } from './shared/cluster.ts';
import { tell } from './shared/layout.ts';
import { printObjects, type Format } from './shared/output.ts';
import { print, styled } from './shared/terminal.ts';
import { addressOf, explainMissingKind, type TrackAddress } from './shared/tracks.ts';

interface CreateFlags extends ClusterFlags {
  repository: string;
  reference: string;
  path?: string;
  defaultNamespace?: string;
  sshKeyFile?: string;
  knownHostsFile?: string;
  tokenStdin?: boolean;
  username: string;
  export?: boolean;
  output?: Format;
}

interface Credentials {
  type: 'SSH' | 'HTTPBasicAuth';
  key: string;
  values: Record<string, string>;
}

function readFlagFile(flag: string, file: string): Promise<string> {
  // The value is left out: it may be a key that was pasted in place of its file's name.
  return readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read the file of ${flag}: ${messageOf(error).replace(/,.*/s, '')}`);
  });
}

async function sshCredentials(
  { sshKeyFile, knownHostsFile }: CreateFlags,
  { host, port }: Endpoint,
): Promise<Credentials> {
  if (!sshKeyFile) throw new Error('an SSH repository needs --ssh-key-file');
  const privateKey = await readFlagFile('--ssh-key-file', sshKeyFile);
  if (!privateKey.includes('PRIVATE KEY-----'))
    throw new Error(`${sshKeyFile} holds no private key: give the file without .pub`);
  const values: Credentials['values'] = { privatekey: privateKey };
  if (knownHostsFile) values.known_hosts = await readFlagFile('--known-hosts-file', knownHostsFile);
  else {
    tell(
      'warning',
      `the fetch fails unless the controller's --ssh-known-hosts lists ${host}. To give its key here, check the output of \`ssh-keyscan -p ${port} ${host}\` and pass it with --known-hosts-file`,
    );
  }
  return { type: 'SSH', key: 'privatekey', values };
}

async function tokenCredentials({ username }: CreateFlags): Promise<Credentials> {
  if (username.includes(':')) throw new Error('--username cannot hold a colon');
  if (process.stdin.isTTY) throw new Error('pipe the token in, since the terminal would show it');
  const token = (await text(process.stdin)).trim();
  if (!token || token.includes('\n')) throw new Error('standard input must hold the token, on one line');
  return { type: 'HTTPBasicAuth', key: 'credentials', values: { credentials: `${username}:${token}` } };
}

async function readCredentials(flags: CreateFlags): Promise<Credentials | undefined> {
  const endpoint = parseEndpoint(flags.repository);
  const isSsh = endpoint.scheme === 'ssh';
  if (endpoint.password || (!isSsh && endpoint.user))
    throw new Error(
      'the URL holds credentials, which anyone who can read the track would see: use --token-stdin or --ssh-key-file',
    );
  if (isSsh && flags.tokenStdin) throw new Error('--token-stdin is for an https:// repository');
  if (isSsh) return sshCredentials(flags, endpoint);
  if (flags.sshKeyFile ?? flags.knownHostsFile)
    throw new Error(
      '--ssh-key-file and --known-hosts-file are for an SSH repository, such as git@host:org/repo',
    );
  return flags.tokenStdin ? tokenCredentials(flags) : undefined;
}

function manifestsOf(
  { kind, name, namespace }: TrackAddress,
  flags: CreateFlags,
  credentials: Credentials | undefined,
) {
  const secretName = `${name}-git`;
  const secretNamespace = kind === 'ClusterGitTrack' ? flags.namespace || CONTROLLER_NAMESPACE : undefined;
  const data = Object.entries(credentials?.values ?? {}).map(
    ([key, value]) => [key, Buffer.from(value).toString('base64')] as const,
  );
  return {
    secret: credentials && {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: secretName, namespace: secretNamespace ?? namespace },
      data: Object.fromEntries(data),
    },
    track: {
      apiVersion: API_VERSION,
      kind,
      metadata: { name, namespace },
      spec: {
        repository: flags.repository.trim(),
        reference: flags.reference,
        subPath: flags.path,
        defaultNamespace: flags.defaultNamespace,
        deployKey: credentials && {
          secretName,
          secretNamespace,
          key: credentials.key,
          type: credentials.type,
        },
      },
    },
  };
}

type Manifests = ReturnType<typeof manifestsOf>;

function createTrack({ client }: Cluster, track: Manifests['track'], dryRun: boolean): Promise<JsonObject> {
  return create(client, KINDS[track.kind], track, { ...AS_CLI, dryRun }).catch((error: unknown) => {
    if (hasCode(error, 409)) throw new Error(`${track.kind} ${keyOf(track.metadata)} exists already`);
    if (messageOf(error).startsWith('namespaces ')) throw error;
    return explainMissingKind(error);
  });
}

/** The Secret comes first, so that the first fetch finds it. It is never left behind, and never overwrites one. */
async function createWithSecret(
  cluster: Cluster,
  track: Manifests['track'],
  secret: NonNullable<Manifests['secret']>,
) {
  const title = `Secret ${keyOf(secret.metadata)}`;
  await createTrack(cluster, track, true);
  const stored = await create(cluster.client, SECRETS, secret, AS_CLI).catch((error: unknown) => {
    const cause = hasCode(error, 409)
      ? 'it exists already. Delete it if nothing uses it, or choose another name'
      : redact(messageOf(error), secret);
    throw new Error(`cannot create the ${title}: ${cause}`);
  });
  const created = await createTrack(cluster, track, false).catch(async (error: unknown) => {
    if (!isOutcomeUnknown(error)) await remove(cluster.client, SECRETS, readMeta(stored), 'Background');
    throw error;
  });
  print([`Created ${title}.`]);
  return created;
}

export async function run(name: string, flags: CreateFlags): Promise<number> {
  if (flags.output && !flags.export) throw new Error('-o goes with --export');
  const cluster = flags.export ? undefined : connect(flags);
  const address = addressOf(name, cluster?.namespace ?? flags.namespace);
  if (flags.defaultNamespace && address.kind === 'GitTrack')
    throw new Error('--default-namespace is for cluster/NAME: a GitTrack manages its own namespace');
  const { track, secret } = manifestsOf(address, flags, await readCredentials(flags));
  if (!cluster) {
    printObjects(secret ? [secret, track] : [track], flags.output ?? 'yaml');
    return 0;
  }
  const created = readTrack(
    await (secret ? createWithSecret(cluster, track, secret) : createTrack(cluster, track, false)),
  );
  print([
    `Created ${titleOf(created)}.`,
    ['To wait for it: ', styled('cyan', `gittrack sync ${asArguments(created)} --wait`)],
  ]);
  return 0;
}
