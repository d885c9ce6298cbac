import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would load every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import type { Cluster } from '@kubernetes/client-node/dist/config_types.js';
import { load, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { messageOf } from '../../text.ts';
import { execPlugin, type ExecPlugin } from './exec-plugin.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

export interface LoadedKubeconfig {
  config: KubeConfig;
  cluster: Cluster;
  /** The context's namespace, or in a pod the pod's. */
  namespace: string;
  tokenFile: string | undefined;
  exec: ExecPlugin | undefined;
}

const extension = z.object({ name: z.string(), extension: z.unknown().optional() });
const clusterExtras = z.object({ extensions: z.array(extension).nullish() });
const userExtras = z.object({ tokenFile: z.string().nullish(), exec: execPlugin.nullish() });
const extras = z.object({
  clusters: z.array(z.object({ name: z.string(), cluster: clusterExtras })).nullish(),
  users: z.array(z.object({ name: z.string(), user: userExtras.nullish() })).nullish(),
});

/** What the library drops or mishandles, in order of precedence. */
type Extras = z.infer<typeof extras>;

function whyUnreadable(error: unknown): string {
  // js-yaml's message quotes the file, and so its credentials.
  if (error instanceof YAMLException) return `bad YAML at line ${error.mark.line + 1}`;
  if (!(error instanceof z.ZodError)) return messageOf(error);
  return error.issues.map(({ path }) => `${path.join('.') || 'the file'} is not valid`).join(', ');
}

function readFile(file: string): { part: KubeConfig; more: Extras } {
  const part = new KubeConfig();
  try {
    const content: unknown = load(readFileSync(file, 'utf8'));
    // kubectl takes an empty file, and the library does not.
    if (!content) return { part, more: {} };
    const more = extras.parse(content);
    part.loadFromFile(file);
    for (const { user } of more.users ?? []) {
      if (user?.tokenFile) user.tokenFile = resolve(dirname(file), user.tokenFile);
      if (user?.exec?.command.includes('/')) user.exec.command = resolve(dirname(file), user.exec.command);
    }
    return { part, more };
  } catch (error) {
    throw new Error(
      `Cannot read the kubeconfig ${file} (${whyUnreadable(error)}): fix it, or name another with --kubeconfig.`,
      { cause: error },
    );
  }
}

/** As in kubectl, the first file that sets a thing wins. */
function loadFiles(config: KubeConfig, files: string[]): Extras {
  const read = files.map(readFile);
  for (const { part } of read) {
    config.clusters.push(...part.clusters);
    config.users.push(...part.users.map((user) => ({ ...user, exec: undefined })));
    config.contexts.push(...part.contexts);
    config.currentContext ||= part.currentContext;
  }
  return {
    clusters: read.flatMap(({ more }) => more.clusters ?? []),
    users: read.flatMap(({ more }) => more.users ?? []),
  };
}

function loadInCluster(config: KubeConfig, host: string): Extras {
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${process.env.KUBERNETES_SERVICE_PORT ?? 443}`;
  const namespace = readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim();
  config.loadFromOptions({
    clusters: [{ name: 'pod', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false }],
    users: [{ name: 'pod' }],
    contexts: [{ name: 'pod', cluster: 'pod', user: 'pod', namespace }],
    currentContext: 'pod',
  });
  return { users: [{ name: 'pod', user: { tokenFile: `${SERVICE_ACCOUNT}/token` } }] };
}

function loadFirstSource(config: KubeConfig, flag: string | undefined): Extras {
  if (flag) return loadFiles(config, [flag]);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  if (!KUBECONFIG && KUBERNETES_SERVICE_HOST && existsSync(`${SERVICE_ACCOUNT}/token`)) {
    return loadInCluster(config, KUBERNETES_SERVICE_HOST);
  }
  const candidates = KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return loadFiles(config, files);
  throw new Error(
    `No kubeconfig found at ${candidates.join(' or ')}: pass --kubeconfig, set KUBECONFIG, or run in a pod with a service account.`,
  );
}

/** From the flag, else KUBECONFIG, else the pod's account, else ~/.kube/config. Never a guessed localhost. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): LoadedKubeconfig {
  const config = new KubeConfig();
  const { clusters, users } = loadFirstSource(config, kubeconfig);
  if (context) config.setCurrentContext(context);
  const current = config.getContextObject(config.currentContext);
  const cluster = config.getCurrentCluster();
  if (!current || !cluster) {
    const what = config.currentContext
      ? `no usable context "${config.currentContext}"`
      : 'no current context';
    throw new Error(`The kubeconfig has ${what}: choose one with \`kubectl config use-context\`.`);
  }
  const user = users?.find(({ name }) => name === current.user)?.user;
  const clusterConfig = clusters
    ?.find(({ name }) => name === current.cluster)
    ?.cluster.extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension;
  return {
    config,
    cluster,
    namespace: current.namespace ?? 'default',
    tokenFile: user?.tokenFile || undefined,
    exec: user?.exec ? { ...user.exec, clusterConfig } : undefined,
  };
}
