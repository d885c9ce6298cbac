/** A real control plane on loopback, for the tests, the demo and the benchmark. It has no kubelet. */
import { randomUUID } from 'node:crypto';
import path from 'node:path';
import { stringAt } from '../../internal/json.ts';
import { output, temporaryFolder } from '../processes/processes.ts';
import { type AuditEntry, followAudit } from './audit.ts';
import { type Access, Client } from './client.ts';
import { Component } from './component.ts';
import { kubeconfigText } from './contexts.ts';
import { installCrds } from './crds.ts';
import { fileWriter, type ServerOptions, type Servers, startServers } from './servers.ts';

export { type AuditEntry, isWrite } from './audit.ts';
export { ApiError, Client } from './client.ts';
export { USERS } from './servers.ts';

const CONTROLLERS = [
  'garbagecollector',
  'namespace',
  'serviceaccount',
  'serviceaccount-token',
  'clusterrole-aggregation',
  'ttl-after-finished',
];

export interface ControlPlaneOptions extends ServerOptions {
  /**
   * When config/crds is installed. The collector looks for new kinds only every 30 s, so with
   * `after-collector` it does not know ours at first. The default is `before-collector`.
   */
  crds?: 'before-collector' | 'after-collector' | 'none';
  /** Further controllers of kube-controller-manager, such as `deployment`. */
  controllers?: string[];
  controllerManagerArgs?: string[];
}

export interface ControlPlane extends Servers {
  /** For any files of the caller's. It goes on `stop`. */
  dir: string;
  /** The admin's client and kubeconfig file. */
  client: Client;
  kubeconfig: string;
  controllerKubeconfig: string;
  controllerManager: Component;
  /** Runs kubectl as the admin and returns its output. */
  kubectl(args: string[], input?: string): Promise<string>;
  /** Writes a kubeconfig like the controller's, but for the given fields, and returns its path. */
  writeKubeconfig(changes: Partial<Access> & { namespace?: string }): string;
  serviceAccountToken(namespace: string, name: string): Promise<string>;
  /** Returns a function that gives the requests since this call, of one user or of all. */
  audit(user?: string): () => AuditEntry[];
  installCrds(): Promise<void>;
}

const soleContext = (access: Access & { namespace?: string }) =>
  kubeconfigText([{ ...access, name: 'gittrack-local' }]);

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

export async function startControlPlane(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
  return completeControlPlane(await startServers(options), options);
}

/** Adds kubeconfigs, the CRDs and kube-controller-manager to running servers. Stopping the result stops them too. */
export async function completeControlPlane(
  servers: Servers,
  options: ControlPlaneOptions,
): Promise<ControlPlane> {
  const { crds = 'before-collector', controllers = [], env } = options;
  const { tools, server, ca, tokens, auditFile } = servers;
  const folder = temporaryFolder('cluster');
  const dir = folder.path;
  const write = fileWriter(dir);
  const writeKubeconfig: ControlPlane['writeKubeconfig'] = (changes) =>
    write(`kubeconfig-${randomUUID()}`, soleContext({ server, ca, token: tokens.controller, ...changes }));
  const kubeconfig = write('kubeconfig', soleContext({ server, ca, token: tokens.admin }));
  const client = new Client({ server, ca, token: tokens.admin });
  const managerArgs = [
    `--kubeconfig=${writeKubeconfig({ token: tokens.collector })}`,
    `--controllers=${[...CONTROLLERS, ...controllers].join(',')}`,
    `--service-account-private-key-file=${servers.signingKey}`,
    '--leader-elect=false',
    '--secure-port=0',
    // At the default of 20 requests a second, a cascade over 1,000 objects takes minutes.
    '--kube-api-qps=1000',
    '--kube-api-burst=2000',
    ...(options.controllerManagerArgs ?? []),
  ];
  const managerProgram = path.join(tools, 'kube-controller-manager');
  const controllerManager = new Component(managerProgram, managerArgs, { dir, env }, collectorProbe(client));

  const plane: ControlPlane = {
    ...servers,
    dir,
    client,
    kubeconfig,
    controllerKubeconfig: writeKubeconfig({}),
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
      await controllerManager.stop();
      await Promise.all([servers.stop(), folder.remove()]);
    },
  };

  try {
    if (crds === 'before-collector') await plane.installCrds();
    await controllerManager.start();
    if (crds === 'after-collector') await plane.installCrds();
    return plane;
  } catch (error) {
    await plane.stop();
    throw error;
  }
}
