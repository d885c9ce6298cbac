import { CONTROLLER_NAMESPACE } from '../api/v1alpha1/installation.ts';
import { API_VERSION } from '../api/v1alpha1/keys.ts';
import { KINDS } from '../api/v1alpha1/kinds.ts';
import { asArguments, readTrack, redactRefusal, titleOf } from '../controllers/engine/index.ts';
import { type JsonObject, mapValues } from '../internal/json.ts';
import { SECRETS } from '../internal/kube/built-in.ts';
import { hasCode, isOutcomeUnknown } from '../internal/kube/errors.ts';
import { keyOf, readMeta } from '../internal/kube/meta.ts';
import { create, remove } from '../internal/kube/objects.ts';
import { parseObject } from '../internal/render/manifests/yaml.ts';
import { messageOf } from '../internal/text.ts';
import {
  type CredentialFlags,
  type Credentials,
  readCredentials,
  readFlagFile,
} from './create/credentials.ts';
import { AS_CLI, type ClusterFlags, connect, type KubeContext } from './shared/access/cluster.ts';
import { type Format, printObjects } from './shared/display/output.ts';
import { print, styled } from './shared/display/terminal.ts';
import { addressOf, explainMissingKind, type TrackAddress } from './shared/reading/tracks.ts';

interface CreateFlags extends ClusterFlags, CredentialFlags {
  reference?: string;
  path?: string;
  chartVersion?: string;
  values?: string;
  releaseName?: string;
  defaultNamespace?: string;
  createNamespace?: boolean;
  export?: boolean;
  output?: Format;
}

async function readValues(file: string): Promise<JsonObject> {
  const text = await readFlagFile('--values', file);
  try {
    return parseObject(text);
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error)}`, { cause: error });
  }
}

function manifestsOf(
  { kind, name, namespace }: TrackAddress,
  flags: CreateFlags,
  credentials: Credentials | undefined,
  values: JsonObject | undefined,
) {
  const secretName = `${name}-${flags.chart ? 'login' : 'git'}`;
  const secretNamespace = kind === 'ClusterGitTrack' ? flags.namespace || CONTROLLER_NAMESPACE : undefined;
  const { chart, chartVersion: version, releaseName, defaultNamespace, createNamespace } = flags;
  const repository = flags.repository.trim();
  const inSecret = credentials && { secretName, secretNamespace };
  const source = chart
    ? { helm: { chart: { repository, name: chart, version, ...inSecret }, releaseName, values } }
    : {
        repository,
        reference: flags.reference ?? (/^oci:/i.test(repository) ? 'latest' : 'main'),
        subPath: flags.path,
        helm: (releaseName ?? values) && { releaseName, values },
        deployKey: credentials && { ...inSecret, key: credentials.key, type: credentials.type },
      };
  return {
    secret: credentials && {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: { name: secretName, namespace: secretNamespace ?? namespace },
      data: mapValues(credentials.values, (value) => Buffer.from(value).toString('base64')),
    },
    track: {
      apiVersion: API_VERSION,
      kind,
      metadata: { name, namespace },
      spec: { ...source, defaultNamespace, createNamespace },
    },
  };
}

type Manifests = ReturnType<typeof manifestsOf>;

function createTrack(
  { client }: KubeContext,
  track: Manifests['track'],
  dryRun: boolean,
): Promise<JsonObject> {
  return create(client, KINDS[track.kind], track, { ...AS_CLI, dryRun }).catch((error: unknown) => {
    if (hasCode(error, 409)) throw new Error(`${track.kind} ${keyOf(track.metadata)} exists already`);
    if (messageOf(error).startsWith('namespaces ')) throw error;
    return explainMissingKind(error);
  });
}

/** The Secret comes first, so that the first fetch finds it. It is never left behind, and never overwrites one. */
async function createWithSecret(
  cluster: KubeContext,
  track: Manifests['track'],
  secret: NonNullable<Manifests['secret']>,
) {
  const title = `Secret ${keyOf(secret.metadata)}`;
  await createTrack(cluster, track, true);
  const stored = await create(cluster.client, SECRETS, secret, AS_CLI).catch((error: unknown) => {
    const cause = hasCode(error, 409)
      ? 'it exists already. Delete it if nothing uses it, or choose another name'
      : redactRefusal(messageOf(error), secret);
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
  if (flags.createNamespace && address.kind === 'GitTrack')
    throw new Error('--create-namespace is for cluster/NAME: a GitTrack lives in its namespace');
  if (flags.chartVersion && !flags.chart) throw new Error('--chart-version goes with --chart');
  const values = flags.values ? await readValues(flags.values) : undefined;
  const { track, secret } = manifestsOf(address, flags, await readCredentials(flags), values);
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
