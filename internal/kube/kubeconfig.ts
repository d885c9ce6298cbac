import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
// The package's index would load every generated API class.
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { load, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { messageOf } from '../text.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

export interface LoadedKubeconfig {
  config: KubeConfig;
  server: string;
  /** The context's namespace, or in a pod the pod's. */
  namespace: string;
  /** The library ignores a user's `tokenFile`. */
  tokenFile: string | undefined;
}

const tokenFiles = z.object({
  users: z.array(
    z.object({ name: z.string(), user: z.object({ tokenFile: z.string().optional() }).nullish() }),
  ),
});

/** As in kubectl, the first file that sets a thing wins. */
function loadFiles(config: KubeConfig, files: string[]): Map<string, string> {
  const tokens = new Map<string, string>();
  for (const file of files) {
    const part = new KubeConfig();
    try {
      part.loadFromFile(file);
    } catch (error) {
      // js-yaml's message quotes the file, and so its credentials.
      const cause =
        error instanceof YAMLException ? `bad YAML at line ${error.mark.line + 1}` : messageOf(error);
      throw new Error(
        `Cannot read the kubeconfig ${file} (${cause}): fix it, or name another with --kubeconfig.`,
        {
          cause: error,
        },
      );
    }
    for (const { name, user } of tokenFiles.safeParse(load(readFileSync(file, 'utf8'))).data?.users ?? []) {
      if (user?.tokenFile && !config.getUser(name)) tokens.set(name, resolve(dirname(file), user.tokenFile));
    }
    config.clusters.push(...part.clusters);
    config.users.push(...part.users);
    config.contexts.push(...part.contexts);
    config.currentContext ||= part.currentContext;
  }
  return tokens;
}

function loadInCluster(config: KubeConfig, host: string): Map<string, string> {
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${process.env.KUBERNETES_SERVICE_PORT ?? 443}`;
  const namespace = readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim();
  config.loadFromOptions({
    clusters: [{ name: 'pod', server, caFile: `${SERVICE_ACCOUNT}/ca.crt`, skipTLSVerify: false }],
    users: [{ name: 'pod' }],
    contexts: [{ name: 'pod', cluster: 'pod', user: 'pod', namespace }],
    currentContext: 'pod',
  });
  return new Map([['pod', `${SERVICE_ACCOUNT}/token`]]);
}

function loadFirstSource(config: KubeConfig, flag: string | undefined): Map<string, string> {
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
  const tokens = loadFirstSource(config, kubeconfig);
  if (context) config.setCurrentContext(context);
  const current = config.getContextObject(config.currentContext);
  const cluster = config.getCurrentCluster();
  if (!current || !cluster) {
    const what = config.currentContext
      ? `no usable context "${config.currentContext}"`
      : 'no current context';
    throw new Error(`The kubeconfig has ${what}: choose one with \`kubectl config use-context\`.`);
  }
  return {
    config,
    server: cluster.server,
    namespace: current.namespace ?? 'default',
    tokenFile: tokens.get(current.user),
  };
}
