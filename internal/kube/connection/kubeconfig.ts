// Finds the kubeconfig, and the cluster and user that its context names. The library's loader is not used: it drops
// fields, and fails on a broken entry that nobody asked for.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { parseProxy, proxyForCluster } from '../../net/proxies.ts';
import { decodeText } from '../../render/manifests/documents.ts';
import { parseDocuments } from '../../render/manifests/yaml.ts';
import { Fault } from '../../render/notices.ts';
import { messageOf } from '../../text.ts';
import {
  clusterFault,
  clusterSchema,
  contextSchema,
  fileSchema,
  userFault,
  userSchema,
  type ClusterEntry,
  type User,
} from './schema.ts';

const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

export interface KubeconfigChoice {
  kubeconfig?: string | undefined;
  context?: string | undefined;
}

/** One context, checked, with every path made absolute. */
export interface LoadedKubeconfig {
  context: string | undefined;
  server: URL;
  proxy: URL | undefined;
  cluster: ClusterEntry;
  user: User;
  /** The context's namespace, or in a pod the pod's. */
  namespace: string;
  /** Takes the place of the user's credentials. `expires` is in milliseconds since the epoch. */
  cloudToken?: () => Promise<{ value: string; expires: number }>;
}

type File = z.infer<typeof fileSchema> & { path: string };

interface Entry<T> {
  value: T;
  /** For a path in it. */
  absolute: (path: string | undefined) => string | undefined;
  /** The error for something that is wrong with it. */
  refuse: (fault: string) => Error;
}

/** It names the fields and never their values, which may be credentials. */
const invalidFields = ({ issues }: z.ZodError) =>
  issues.map(({ path }) => `${path.join('.') || 'its content'} is not valid`).join(', ');

/** @param title Follows the words "the kubeconfig". */
function parseFile(title: string, read: () => string, remedy: string): File {
  try {
    const documents = [...parseDocuments(read())];
    const first = documents.find((document) => document instanceof Fault || document.value !== null);
    if (first instanceof Fault) throw new Error(`bad YAML at line ${first.place.line ?? 1}`);
    return { ...fileSchema.parse(first?.value ?? {}), path: title };
  } catch (error) {
    const cause = error instanceof z.ZodError ? invalidFields(error) : messageOf(error);
    throw new Error(`Cannot read the kubeconfig ${title} (${cause}): ${remedy}.`, { cause: error });
  }
}

const readFile = (path: string) =>
  parseFile(path, () => decodeText(readFileSync(path)).text, 'fix it, or name another with --kubeconfig');

/** As in kubectl, the first file that has the name wins, with its whole entry. */
function findEntry<T>(
  files: File[],
  kind: 'cluster' | 'user' | 'context',
  name: string,
  schema: z.ZodType<T>,
): Entry<T> | undefined {
  const named = z.looseObject({ name: z.literal(name) });
  for (const file of files) {
    const [entry, twin] = file[`${kind}s`].flatMap((candidate) => named.safeParse(candidate).data ?? []);
    if (!entry) continue;
    const refuse = (fault: string) =>
      new Error(`The ${kind} "${name}" in the kubeconfig ${file.path} ${fault}.`);
    if (twin) throw refuse('is there twice: remove one');
    const parsed = schema.safeParse(entry[kind] ?? {});
    if (!parsed.success) throw refuse(`cannot be read (${invalidFields(parsed.error)}): fix it`);
    return { value: parsed.data, absolute: (path) => path && resolve(dirname(file.path), path), refuse };
  }
  return undefined;
}

function readCluster({
  value,
  absolute,
  refuse,
}: Entry<ClusterEntry>): Pick<LoadedKubeconfig, 'server' | 'proxy' | 'cluster'> {
  // For kubectl, a bare host:port means plain HTTP.
  const written = value.server?.includes('://') ? value.server : `http://${value.server ?? ''}`;
  if (!/^https?:/i.test(written) || !URL.canParse(written))
    throw refuse('has no valid server: write it as https://host:port');
  const server = new URL(written);
  const fault = clusterFault(value, server.protocol === 'https:');
  if (fault) throw refuse(fault);
  const cluster = { ...value, 'certificate-authority': absolute(value['certificate-authority']) };
  try {
    const proxy = value['proxy-url'] ? parseProxy(value['proxy-url'], 'proxy-url') : proxyForCluster(server);
    return { server, proxy, cluster };
  } catch (error) {
    throw refuse(`cannot be reached, because ${messageOf(error)}: fix it`);
  }
}

function readUser({ value, absolute, refuse }: Entry<User>): User {
  const { exec } = value;
  const user = {
    ...value,
    'client-certificate': absolute(value['client-certificate']),
    'client-key': absolute(value['client-key']),
    tokenFile: absolute(value.tokenFile ?? value['token-file']),
    // A bare name is looked for in PATH.
    exec: exec?.command.includes('/') ? { ...exec, command: absolute(exec.command) ?? '' } : exec,
  };
  const fault = userFault(user);
  if (fault) throw refuse(fault);
  return user;
}

function loadContext(files: File[], chosen: string | undefined): LoadedKubeconfig {
  const name = chosen || files.map((file) => file['current-context']).find(Boolean);
  const context = name && findEntry(files, 'context', name, contextSchema);
  if (!context) {
    const what = name ? `no usable context "${name}"` : 'no current context';
    throw new Error(`The kubeconfig has ${what}: choose one with \`kubectl config use-context\`.`);
  }
  const { cluster: clusterName = '', user: userName = '', namespace = 'default' } = context.value;
  const missing = (kind: string, entryName: string) =>
    context.refuse(
      `names ${entryName ? `the ${kind} "${entryName}", which does not exist` : `no ${kind}`}: set one with \`kubectl config set-context\``,
    );
  const clusterEntry = findEntry(files, 'cluster', clusterName, clusterSchema);
  if (!clusterEntry) throw missing('cluster', clusterName);
  const cluster = readCluster(clusterEntry);
  const user = findEntry(files, 'user', userName, userSchema);
  if (!user && userName && cluster.server.protocol === 'https:') throw missing('user', userName);
  return { ...cluster, context: name, namespace, user: user ? readUser(user) : userSchema.parse({}) };
}

/**
 * For a kubeconfig that someone else has written. Whatever would run a program or read a file here is refused: it could
 * send this process's own token to any server.
 * @param title Such as `in the Secret shop/eu-1`.
 */
export function loadUntrustedKubeconfig(text: string, title: string): LoadedKubeconfig {
  const loaded = loadContext([parseFile(title, () => text, 'fix it')], undefined);
  const { cluster, user, server } = loaded;
  const refuse = (fault: string) => new Error(`The kubeconfig ${title} ${fault}.`);
  const program = (['exec', 'auth-provider'] as const).find((field) => user[field]);
  if (program)
    throw refuse(
      `has ${program}, and may run no program: use a token, a client certificate or a cloud identity`,
    );
  const file = cluster['certificate-authority']
    ? 'certificate-authority'
    : (['client-certificate', 'client-key', 'tokenFile'] as const).find((field) => user[field]);
  if (file)
    throw refuse(`has ${file}, and may read no file: use ${file === 'tokenFile' ? 'token' : `${file}-data`}`);
  if (server.protocol !== 'https:') throw refuse('has a server without TLS: write it as https://host:port');
  return loaded;
}

function loadInCluster(host: string): LoadedKubeconfig {
  const server = `https://${host.includes(':') ? `[${host}]` : host}:${process.env.KUBERNETES_SERVICE_PORT ?? 443}`;
  return {
    context: undefined,
    server: new URL(server),
    // A pod's HTTPS_PROXY is there for Git, and a proxy outside the cluster cannot reach a Service.
    proxy: undefined,
    cluster: clusterSchema.parse({ server, 'certificate-authority': `${SERVICE_ACCOUNT}/ca.crt` }),
    user: userSchema.parse({ tokenFile: `${SERVICE_ACCOUNT}/token` }),
    namespace: readFileSync(`${SERVICE_ACCOUNT}/namespace`, 'utf8').trim(),
  };
}

function defaultPaths(): string[] {
  const { KUBECONFIG } = process.env;
  return KUBECONFIG ? KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
}

/** Every context that can be used, in the order of the files. */
export function loadAllContexts({ kubeconfig }: KubeconfigChoice): LoadedKubeconfig[] {
  const files = (kubeconfig ? [kubeconfig] : defaultPaths().filter((file) => existsSync(file))).map(readFile);
  const named = z.looseObject({ name: z.string().min(1) });
  const names = files.flatMap(({ contexts }) =>
    contexts.flatMap((entry) => named.safeParse(entry).data?.name ?? []),
  );
  return [...new Set(names)].flatMap((name) => {
    try {
      return loadContext(files, name);
    } catch {
      // A broken entry stops only those who ask for it.
      return [];
    }
  });
}

/** From the flag, else KUBECONFIG, else the pod's account, else ~/.kube/config. Never a guessed localhost. */
export function loadKubeconfig({ kubeconfig, context }: KubeconfigChoice): LoadedKubeconfig {
  if (kubeconfig) return loadContext([readFile(kubeconfig)], context);
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  if (!KUBECONFIG && !context && KUBERNETES_SERVICE_HOST && existsSync(`${SERVICE_ACCOUNT}/token`))
    return loadInCluster(KUBERNETES_SERVICE_HOST);
  const candidates = defaultPaths();
  const files = candidates.filter((file) => existsSync(file));
  if (files.length > 0) return loadContext(files.map(readFile), context);
  throw new Error(
    `No kubeconfig found at ${candidates.join(' or ')}: pass --kubeconfig, set KUBECONFIG, or run in a pod with a service account.`,
  );
}
