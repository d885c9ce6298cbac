// The entries of a kubeconfig, with every field of its reference that bears on a connection.
import * as z from 'zod';

/** As in Go, null and an empty string mean that a field is not set. */
const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const flag = z
  .boolean()
  .nullish()
  .transform((value) => value ?? false);
const listOf = <T extends z.ZodType>(item: T) =>
  z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
/** Go skips line breaks in base64. */
const base64 = text.transform((value) => value?.replace(/[\r\n]/g, '')).pipe(z.base64().optional());

export const clusterSchema = z.object({
  server: text,
  'tls-server-name': text,
  'insecure-skip-tls-verify': flag,
  'certificate-authority': text,
  'certificate-authority-data': base64,
  'proxy-url': text,
  /** We never ask for compression, so this only goes on to a plugin. */
  'disable-compression': flag,
  extensions: listOf(z.object({ name: text, extension: z.unknown().optional() })),
});
export type ClusterEntry = z.infer<typeof clusterSchema>;

const execSchema = z.object({
  apiVersion: text.transform((value) => value ?? 'client.authentication.k8s.io/v1beta1'),
  command: z.string().min(1),
  args: listOf(z.string()),
  env: listOf(z.object({ name: z.string().min(1), value: text })),
  installHint: text,
  provideClusterInfo: flag,
  interactiveMode: text.pipe(z.enum(['Never', 'IfAvailable', 'Always']).optional()),
});
export type ExecPlugin = z.infer<typeof execSchema>;

export const userSchema = z.object({
  'client-certificate': text,
  'client-certificate-data': base64,
  'client-key': text,
  'client-key-data': base64,
  token: text,
  tokenFile: text,
  /** How @kubernetes/client-node spells `tokenFile`. */
  'token-file': text,
  username: text,
  password: text,
  as: text,
  'as-uid': text,
  'as-groups': listOf(z.string()),
  'as-user-extra': z.record(z.string(), listOf(z.string())).nullish(),
  'auth-provider': z.object({ name: z.string(), config: z.record(z.string(), text).nullish() }).nullish(),
  exec: execSchema.nullish(),
});
export type User = z.infer<typeof userSchema>;

export const contextSchema = z.object({ cluster: text, user: text, namespace: text });

/** The entries stay unchecked until one is chosen, so that a broken one stops only those who use it. */
export const fileSchema = z.object({
  apiVersion: text.pipe(z.literal('v1').optional()),
  kind: text.pipe(z.literal('Config').optional()),
  'current-context': text,
  clusters: listOf(z.unknown()),
  users: listOf(z.unknown()),
  contexts: listOf(z.unknown()),
});

/** The first pair of fields of which one would have to be ignored. kubectl refuses these too. */
function clash<T>(entry: T, pairs: [keyof T & string, keyof T & string][]): string | undefined {
  const pair = pairs.find(([a, b]) => entry[a] && entry[b]);
  return pair && `sets both ${pair[0]} and ${pair[1]}: remove one`;
}

export function clusterFault(cluster: ClusterEntry, usesTls: boolean): string | undefined {
  const twoAuthorities = clash(cluster, [['certificate-authority', 'certificate-authority-data']]);
  if (twoAuthorities || !usesTls) return twoAuthorities;
  return clash(cluster, [
    ['insecure-skip-tls-verify', 'certificate-authority'],
    ['insecure-skip-tls-verify', 'certificate-authority-data'],
  ]);
}

export function userFault(user: User): string | undefined {
  const hasCertificate = Boolean(user['client-certificate'] ?? user['client-certificate-data']);
  const hasKey = Boolean(user['client-key'] ?? user['client-key-data']);
  if (hasCertificate !== hasKey)
    return 'has only one of a client certificate and its key: set both, or neither';
  if (user.password && !user.username) return 'has a password and no username: set both, or neither';
  const details = [...user['as-groups'], ...Object.keys(user['as-user-extra'] ?? {})];
  if (!user.as && (user['as-uid'] || details.length > 0))
    return 'sets as-uid, as-groups or as-user-extra without as: name the user to impersonate';
  return clash(user, [
    ['client-certificate', 'client-certificate-data'],
    ['client-key', 'client-key-data'],
    ['token', 'username'],
    ['tokenFile', 'username'],
    ['exec', 'auth-provider'],
  ]);
}
