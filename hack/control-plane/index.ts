/** A real control plane on loopback, for the tests, the demo and the benchmark. It has no kubelet. */
import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { stringAt } from '../../internal/json.ts';
import { loopbackCertificate } from '../certificate.ts';
import { type Port, reservePort } from '../ports.ts';
import { output, temporaryFolder } from '../processes.ts';
import type { Progress } from '../tools/download.ts';
import { toolsFolder } from '../tools/index.ts';
import { KUBERNETES } from '../tools/kubernetes-version.ts';
import { CONTROL_PLANE_TOOLS } from '../tools/releases.ts';
import { AUDIT_POLICY, type AuditEntry, followAudit } from './audit.ts';
import { type Access, Client } from './client.ts';
import { Component } from './component.ts';
import { installCrds } from './crds.ts';

export { type AuditEntry, isWrite } from './audit.ts';
export { ApiError, Client } from './client.ts';

/** Names in the audit log. All three may do anything. */
export const USERS = { admin: 'admin', controller: 'gittrack', collector: 'kube-controller-manager' };

const CONTROLLERS = [
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'clusterrole-aggregation',
  'ttl-after-finished',
];

export interface ControlPlaneOptions {
  /**
   * When config/crds is installed. The collector looks for new kinds only every 30 s, so with
   * `after-collector` it does not know ours at first. The default is `before-collector`.
   */
  crds?: 'before-collector' | 'after-collector' | 'none';
  /** Further controllers of kube-controller-manager, such as `deployment`. */
  controllers?: string[];
  apiServerArgs?: string[];
  controllerManagerArgs?: string[];
  progress?: Progress;
}

export interface ControlPlane {
  /** Holds the logs, and goes on `stop`. */
  dir: string;
  /** The folder of its binaries. */
  tools: string;
  server: string;
  /** The server's certificate as PEM, with its key for a proxy that stands in for it. */
  ca: string;
  key: string;
  /** The admin's client and kubeconfig file. */
  client: Client;
  kubeconfig: string;
  controllerKubeconfig: string;
  apiServer: Component;
  controllerManager: Component;
  /** Runs kubectl as the admin and returns its output. */
  kubectl(args: string[], input?: string): Promise<string>;
  /** Writes a kubeconfig like the controller's, but for the given fields, and returns its path. */
  writeKubeconfig(changes: Partial<Access> & { namespace?: string }): string;
  serviceAccountToken(namespace: string, name: string): Promise<string>;
  /** Returns a function that gives the requests since this call, of one user or of all. */
  audit(user?: string): () => AuditEntry[];
  installCrds(): Promise<void>;
  stop(): Promise<void>;
}

function kubeconfigText({ server, ca, token, namespace }: Access & { namespace?: string }): string {
  const name = 'gittrack-local';
  return JSON.stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server, 'certificate-authority-data': btoa(ca) } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  });
}

/** A check that passes once the collector has removed an object whose owner does not exist. */
function collectorProbe(client: Client): () => Promise<boolean> {
  const kind = { apiVersion: 'v1', kind: 'ConfigMap' };
  const ownerReferences = [{ ...kind, name: 'absent', uid: randomUUID() }];
  const bait = { ...kind, metadata: { namespace: 'kube-system', name: 'collector-probe', ownerReferences } };
  let laid = false;
  return async () => {
    if (!laid) await client.apply(bait);
    laid = (await client.find(bait)) !== undefined;
    return !laid;
  };
}

function etcdArgs(dir: string, clientUrl: string, peerPort: Port): string[] {
  return [
    `--data-dir=${path.join(dir, 'etcd')}`,
    `--listen-client-urls=${clientUrl}`,
    `--advertise-client-urls=${clientUrl}`,
    `--listen-peer-urls=http://127.0.0.1:${peerPort.number}`,
    '--unsafe-no-fsync',
    // A lone member still waits out an election timeout before it leads.
    '--heartbeat-interval=20',
    '--election-timeout=100',
  ];
}

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  const { crds = 'before-collector', controllers = [], progress } = options;
  const tools = await toolsFolder(CONTROL_PLANE_TOOLS, { progress });
  const ports = await Promise.all([reservePort(), reservePort(), reservePort()]);
  const [apiPort, etcdPort, peerPort] = ports;
  const folder = temporaryFolder('cluster');
  const dir = folder.path;
  function write(name: string, content: string): string {
    writeFileSync(path.join(dir, name), content, { mode: 0o600 });
    return path.join(dir, name);
  }

  const server = `https://127.0.0.1:${apiPort.number}`;
  const { cert: ca, key } = loopbackCertificate();
  const tokens = { admin: randomUUID(), controller: randomUUID(), collector: randomUUID() };
  const tokenLines = (['admin', 'controller', 'collector'] as const).map(
    (role) => `${tokens[role]},${USERS[role]},${USERS[role]},system:masters\n`,
  );
  const writeKubeconfig: ControlPlane['writeKubeconfig'] = (changes) =>
    write(`kubeconfig-${randomUUID()}`, kubeconfigText({ server, ca, token: tokens.controller, ...changes }));
  const kubeconfig = write('kubeconfig', kubeconfigText({ server, ca, token: tokens.admin }));
  const client = new Client({ server, ca, token: tokens.admin });
  const auditFile = write('audit.log', '');
  const signingKey = write('service-account.key', loopbackCertificate().key);
  const etcdUrl = `http://127.0.0.1:${etcdPort.number}`;

  const etcd = new Component(path.join(tools, 'etcd'), etcdArgs(dir, etcdUrl, peerPort), dir, async () =>
    (await (await fetch(`${etcdUrl}/health`)).text()).includes('"true"'),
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
  const apiServer = new Component(path.join(tools, 'kube-apiserver'), apiServerArgs, dir, async () => {
    await client.request('GET', '/readyz');
    await client.request('GET', '/api/v1/namespaces/default');
  });
  const managerArgs = [
    `--kubeconfig=${writeKubeconfig({ token: tokens.collector })}`,
    `--controllers=${[...CONTROLLERS, ...controllers].join(',')}`,
    '--leader-elect=false',
    '--secure-port=0',
    // At the default of 20 requests a second, a cascade over 1,000 objects takes minutes.
    '--kube-api-qps=1000',
    '--kube-api-burst=2000',
    ...(options.controllerManagerArgs ?? []),
  ];
  const managerProgram = path.join(tools, 'kube-controller-manager');
  const controllerManager = new Component(managerProgram, managerArgs, dir, collectorProbe(client));

  const plane: ControlPlane = {
    dir,
    tools,
    server,
    ca,
    key,
    client,
    kubeconfig,
    controllerKubeconfig: writeKubeconfig({}),
    apiServer,
    controllerManager,
    writeKubeconfig,
    kubectl: (args, input) =>
      output(path.join(tools, 'kubectl'), args, {
        input,
        env: { PATH: process.env.PATH, HOME: dir, KUBECONFIG: kubeconfig },
      }),
    async serviceAccountToken(namespace, name) {
      const request = `/api/v1/namespaces/${namespace}/serviceaccounts/${name}/token`;
      const reply = await client.request('POST', request, { body: { spec: { expirationSeconds: 86_400 } } });
      return stringAt(reply, 'status', 'token') ?? '';
    },
    audit: (user) => followAudit(auditFile, user),
    installCrds: () => installCrds(client),
    async stop() {
      client.close();
      await Promise.all([controllerManager.stop(), apiServer.stop(), etcd.stop()]);
      for (const port of ports.splice(0)) port.release();
      await folder.remove();
    },
  };

  try {
    await etcd.start();
    await apiServer.start();
    if (crds === 'before-collector') await plane.installCrds();
    await controllerManager.start();
    if (crds === 'after-collector') await plane.installCrds();
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}
