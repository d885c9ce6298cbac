/** etcd and kube-apiserver: the part of a control plane that is slow to start. */
import { randomUUID } from 'node:crypto';
import { cpSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { loopbackCertificate } from '../certificate.ts';
import { type Port, reservePort } from '../processes/ports.ts';
import { temporaryFolder } from '../processes/processes.ts';
import type { Progress } from '../tools/download.ts';
import { toolsFolder } from '../tools/index.ts';
import { KUBERNETES } from '../tools/kubernetes-version.ts';
import { CONTROL_PLANE_TOOLS } from '../tools/releases.ts';
import { AUDIT_POLICY } from './audit.ts';
import { Client } from './client.ts';
import { Component } from './component.ts';

/** Names in the audit log. All three may do anything. */
export const USERS = { admin: 'admin', controller: 'gittrack', collector: 'kube-controller-manager' };

export interface ServerOptions {
  apiServerArgs?: string[];
  /** For each program of the control plane, which gets no other environment. */
  env?: NodeJS.ProcessEnv;
  progress?: Progress;
}

export interface Servers {
  /** The folder of the binaries. */
  tools: string;
  server: string;
  /** The server's certificate as PEM, with its key for a proxy that stands in for it. */
  ca: string;
  key: string;
  tokens: Record<keyof typeof USERS, string>;
  auditFile: string;
  /** The file of the key that signs the tokens of service accounts. */
  signingKey: string;
  etcdUrl: string;
  apiServer: Component;
  /** Copies etcd's data. Returns how to go back to that copy, which restarts etcd and the API server. */
  backUpEtcd(): Promise<() => Promise<void>>;
  stop(): Promise<void>;
}

/** Returns a function that writes a private file into `dir`, and gives its path. */
export function fileWriter(dir: string): (name: string, content: string) => string {
  return (name, content) => {
    writeFileSync(path.join(dir, name), content, { mode: 0o600 });
    return path.join(dir, name);
  };
}

function etcdArgs(dir: string, clientUrl: string, peerPort: Port): string[] {
  return [
    `--data-dir=${path.join(dir, 'etcd')}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=http://127.0.0.1:${peerPort.number}`,
    '--unsafe-no-fsync',
    // A lone member still waits out an election timeout before it leads. The least is five heartbeats, which cost CPU.
    '--heartbeat-interval=100',
    '--election-timeout=500',
  ];
}

export async function startServers(options: ServerOptions = {}): Promise<Servers> {
  const { env, progress } = options;
  const tools = await toolsFolder(CONTROL_PLANE_TOOLS, { progress });
  const ports = await Promise.all([reservePort(), reservePort(), reservePort()]);
  const [apiPort, etcdPort, peerPort] = ports;
  const folder = temporaryFolder('servers');
  const dir = folder.path;
  const write = fileWriter(dir);

  const server = `https://127.0.0.1:${apiPort.number}`;
  const { cert: ca, key } = loopbackCertificate();
  const tokens = { admin: randomUUID(), controller: randomUUID(), collector: randomUUID() };
  const tokenLines = (['admin', 'controller', 'collector'] as const).map(
    (role) => `${tokens[role]},${USERS[role]},${USERS[role]},system:masters\n`,
  );
  const client = new Client({ server, ca, token: tokens.admin });
  const auditFile = write('audit.log', '');
  const signingKey = write('service-account.key', loopbackCertificate().key);
  const etcdUrl = `http://127.0.0.1:${etcdPort.number}`;

  const etcd = new Component(
    path.join(tools, 'etcd'),
    etcdArgs(dir, etcdUrl, peerPort),
    { dir, env },
    async () => (await (await fetch(`${etcdUrl}/health`)).text()).includes('"true"'),
  );
  const apiServerArgs = [
    `--etcd-servers=${etcdUrl}`,
    '--bind-address=127.0.0.1',
    '--advertise-address=127.0.0.1',
    `--secure-port=${apiPort.number}`,
    // The default reconciler refuses to advertise a loopback address.
    '--endpoint-reconciler-type=none',
    `--tls-cert-file=${write('server.crt', ca)}`,
    `--tls-private-key-file=${write('server.key', key)}`,
    `--token-auth-file=${write('tokens.csv', tokenLines.join(''))}`,
    '--authorization-mode=RBAC',
    '--service-account-issuer=https://kubernetes.default.svc',
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    '--service-cluster-ip-range=10.96.0.0/16',
    '--allow-privileged',
    `--audit-policy-file=${write('audit-policy.json', JSON.stringify(AUDIT_POLICY))}`,
    `--audit-log-path=${auditFile}`,
    // In megabytes. A rotation would lose the readers' place.
    '--audit-log-maxsize=1000000',
    // Both need a newer etcd than conda-forge has, and a server refuses a gate that it does not know.
    ...(KUBERNETES.minor >= 32 ? ['--feature-gates=WatchList=false'] : []),
    ...(KUBERNETES.minor >= 34 ? ['--feature-gates=SizeBasedListCostEstimate=false'] : []),
    ...(options.apiServerArgs ?? []),
  ];
  const apiServer = new Component(
    path.join(tools, 'kube-apiserver'),
    apiServerArgs,
    { dir, env },
    async () => {
      await client.request('GET', '/readyz');
      await client.request('GET', '/api/v1/namespaces/default');
    },
  );
  async function backUpEtcd() {
    const [data, backup] = [path.join(dir, 'etcd'), path.join(dir, `backup-${randomUUID()}`)];
    await etcd.stop();
    cpSync(data, backup, { recursive: true });
    await etcd.start();
    return async () => {
      await Promise.all([apiServer.stop(), etcd.stop()]);
      rmSync(data, { recursive: true });
      cpSync(backup, data, { recursive: true });
      await etcd.start();
      await apiServer.start();
    };
  }

  async function stop() {
    client.close();
    await Promise.all([apiServer.stop(), etcd.stop()]);
    for (const port of ports.splice(0)) port.release();
    await folder.remove();
  }

  try {
    await etcd.start();
    await apiServer.start();
    return { tools, server, ca, key, tokens, auditFile, signingKey, etcdUrl, apiServer, backUpEtcd, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
