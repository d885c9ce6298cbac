// People with tokens of their own, in a cluster that has the shipped roles and admission policies.
import { expect } from 'vitest';
import { Client } from '../../hack/control-plane/index.ts';
import { eventually } from '../../hack/eventually.ts';
import { configMap, manifest } from './manifests.ts';
import { handWritten, roleBinding } from './tenancy.ts';

const PROBE = { repository: 'http://127.0.0.1/probe', reference: 'main' };

/** Resolves once the API server enforces them. */
export async function installPolicies(cluster) {
  await cluster.kubectl(['apply', '-f', 'config/rbac/users.yaml', '-f', 'config/policies/policies.yaml']);
  const { client } = await createPerson(
    cluster,
    'default',
    'probe',
    ['gittrack-author'],
    [{ apiGroups: ['faros.pusher.com'], resources: ['gittrackobjects'], verbs: ['create'] }],
  );
  const own = { ...PROBE, serviceAccountName: 'probe' };
  for (const [kind, spec] of [
    ['GitTrack', PROBE],
    ['GitTrack', { ...own, verify: { secretName: 'keys' } }],
    ['GitTrack', { ...own, prune: 'Always' }],
    ['GitTrackObject', handWritten(configMap('probe')).spec],
  ]) {
    const path = `/apis/faros.pusher.com/v1alpha1/namespaces/default/${kind.toLowerCase()}s`;
    const options = { body: manifest(kind, 'probe', { spec }), query: { dryRun: 'All' } };
    await eventually(() => expect(client.request('POST', path, options)).rejects.toThrow(/denied request/));
  }
}

export const mayUse = (resource: string, ...resourceNames: string[]) => ({
  apiGroups: [resource === 'defaultaccounts' ? 'policy.faros.pusher.com' : ''],
  resources: [resource],
  resourceNames,
  verbs: ['use'],
});

/**
 * A ServiceAccount with these ClusterRoles and rules in its namespace, or with `everywhere` in the whole cluster.
 * Resolves once the rights are in force.
 */
export async function createPerson(cluster, namespace, name, roles, rules = [], { everywhere = false } = {}) {
  const [account, user, own] = [
    { namespace, name },
    `system:serviceaccount:${namespace}:${name}`,
    `${namespace}-${name}`,
  ];
  await cluster.client.create(manifest('ServiceAccount', account));
  const mark = { apiGroups: ['example.com'], resources: [own], verbs: ['get'] };
  await cluster.client.create(manifest('ClusterRole', own, { rules: [...rules, mark] }));
  for (const role of [...roles, own]) {
    const metadata = { name: `${own}-${role}`, namespace: everywhere ? undefined : namespace };
    const binding = roleBinding(metadata, role, account, 'ClusterRole');
    await cluster.client.create({ ...binding, kind: everywhere ? 'ClusterRoleBinding' : 'RoleBinding' });
  }
  // The authorizer sees bindings in the order of their creation, so the last one stands for all.
  const resourceAttributes = { group: 'example.com', resource: own, verb: 'get', namespace };
  await eventually(async () => {
    const path = '/apis/authorization.k8s.io/v1/subjectaccessreviews';
    const review = await cluster.client.request('POST', path, {
      body: { spec: { user, resourceAttributes } },
    });
    return review.status.allowed;
  });
  const token = await cluster.serviceAccountToken(namespace, name);
  const kubeconfig = cluster.writeKubeconfig({ namespace, token });
  return {
    user,
    kubeconfig,
    client: new Client({ server: cluster.server, ca: cluster.ca, token }),
    gittrack: (...args: string[]) => cluster.runGittrack(args, { env: { KUBECONFIG: kubeconfig } }),
  };
}
