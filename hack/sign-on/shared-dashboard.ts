// `gittrack ui --serve` as it is installed: its shipped account and role, replicas, a proxy and a provider.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';

import { CONTROLLER_NAMESPACE } from '../../api/v1alpha1/installation.ts';
import { stringAt } from '../../internal/json.ts';
import type { ControlPlane } from '../control-plane/index.ts';
import { startDashboard } from '../processes/dashboard-process.ts';
import { reservePort } from '../processes/ports.ts';
import { CERTIFICATE, startTlsProxy } from './https.ts';
import { CLIENT, type People, startProvider } from './provider.ts';

const ACCOUNT = 'gittrack-dashboard';
export const DASHBOARD_USER = `system:serviceaccount:${CONTROLLER_NAMESPACE}:${ACCOUNT}`;

export async function previewToken(
  { client }: ControlPlane,
  namespace: string,
  account: string,
): Promise<string> {
  const spec = { audiences: ['gittrack-previews'], expirationSeconds: 86_400 };
  const request = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
  return stringAt(await client.request('POST', request, { body: { spec } }), 'status', 'token') ?? '';
}

/** Gives RBAC's name for a user or group a ClusterRole, in one namespace or in all. */
export function bind(
  { client }: ControlPlane,
  kind: 'User' | 'Group',
  name: string,
  role: string,
  namespace?: string,
) {
  const apiGroup = 'rbac.authorization.k8s.io';
  return client.create({
    apiVersion: `${apiGroup}/v1`,
    kind: namespace ? 'RoleBinding' : 'ClusterRoleBinding',
    metadata: { namespace, generateName: 'sign-on-' },
    roleRef: { apiGroup, kind: 'ClusterRole', name: role },
    subjects: [{ apiGroup, kind, name }],
  });
}

/** @param controllers Their --preview-bind-address. They may start later. */
export async function startSharedDashboard(
  plane: ControlPlane,
  people: People,
  controllers: string[],
  count = 2,
) {
  const files = ['default/namespace.yaml', 'dashboard/rbac.yaml', 'rbac/users.yaml'];
  await plane.kubectl(['apply', ...files.flatMap((file) => ['-f', `config/${file}`])]);
  const ports = await Promise.all(Array.from({ length: count }, async () => (await reservePort()).number));
  const proxy = await startTlsProxy(ports);
  const provider = await startProvider(people, `${proxy.origin}/auth/callback`);

  const folder = mkdtempSync(path.join(plane.dir, 'dashboard-'));
  const fileWith = (text: string) => {
    const file = path.join(folder, randomUUID());
    writeFileSync(file, text, { mode: 0o600 });
    return file;
  };
  const env = {
    KUBECONFIG: plane.writeKubeconfig({
      token: await plane.serviceAccountToken(CONTROLLER_NAMESPACE, ACCOUNT),
    }),
    NODE_EXTRA_CA_CERTS: fileWith(CERTIFICATE.cert),
  };
  const cookieKey = randomUUID();
  const flags = [
    '--serve',
    `--external-url=${proxy.origin}`,
    `--oidc-issuer=${provider.origin}`,
    `--oidc-client-id=${CLIENT.id}`,
    `--oidc-client-secret-file=${fileWith(CLIENT.secret)}`,
    `--cookie-key-file=${fileWith(cookieKey)}`,
    `--controller-token-file=${fileWith(await previewToken(plane, CONTROLLER_NAMESPACE, ACCOUNT))}`,
    ...controllers.map((address) => `--controller-address=${address}`),
  ];
  const replicas = await Promise.all(
    ports.map((port) => startDashboard(env, [...flags, `--bind-address=127.0.0.1:${port}`])),
  );
  const lines: string[] = [];
  for (const { stdout } of replicas.map(({ child }) => child))
    if (stdout) createInterface(stdout).on('line', (line) => lines.push(line));

  return {
    origin: proxy.origin,
    cookieKey,
    pids: replicas.map(({ child }) => child.pid ?? 0),
    /** The log of all replicas. */
    lines,
    async stop() {
      await Promise.all(replicas.map((replica) => replica.stop()));
      proxy.stop();
      provider.stop();
    },
  };
}
