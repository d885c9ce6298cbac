// Builders for what people write around the controller: children, rights and admission policies.
import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { expect } from 'vitest';
import { loopbackCertificate } from '../../hack/certificate.ts';
import { eventually } from '../../hack/eventually.ts';
import { manifest, POLICY_API, ref } from './manifests.ts';

export const base64 = (text: string) => Buffer.from(text).toString('base64');

/** A child as a person or Faros writes it. With no namespace in `metadata`, it is cluster-scoped. */
export function handWritten(object, metadata = {}, spec = {}) {
  const {
    kind,
    metadata: { name },
  } = object;
  return manifest(
    metadata.namespace ? 'GitTrackObject' : 'ClusterGitTrackObject',
    { name: `${kind}-${name}`.toLowerCase().replaceAll(':', '-'), ...metadata },
    { spec: { kind, name, data: base64(JSON.stringify(object)), ...spec } },
  );
}

export function controlledBy({ apiVersion, kind, metadata: { name, uid } }) {
  return [{ apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true }];
}

export const rule = (resources: string[], verbs = ['*']) => ({ apiGroups: ['*'], resources, verbs });

export function roleBinding(name, role: string, account, kind = 'Role') {
  return manifest('RoleBinding', name, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind, name: role },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });
}

/** Binds the rules to the account's name in its namespace, whether or not the account exists. */
export async function grant(cluster, account, rules) {
  await cluster.client.apply(manifest('Role', account, { rules }));
  await cluster.client.apply(roleBinding(account, account.name, account));
}

export async function createAccount(cluster, account, rules) {
  await grant(cluster, account, rules);
  await cluster.client.create(manifest('ServiceAccount', account));
}

const onlyIn = (namespace: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** Resolves once admission refuses the ConfigMap `probe`, and so has loaded what was made to refuse it. */
function waitForAdmission(cluster, namespace: string) {
  const body = { metadata: { name: 'probe' } };
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  return eventually(() =>
    expect(cluster.client.request('POST', path, { body, query: { dryRun: 'All' } })).rejects.toThrow(
      /denied/,
    ),
  );
}

/** Has the server refuse the namespace's requests for which the CEL expression `when` holds. */
export async function deny(cluster, namespace: string, when: string, messageExpression = '"no"') {
  const resourceRules = [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['*'], resources: ['*'] }];
  await cluster.client.create(
    manifest(`${POLICY_API}/ValidatingAdmissionPolicy`, namespace, {
      spec: {
        matchConstraints: { resourceRules, namespaceSelector: onlyIn(namespace) },
        matchConditions: [{ name: 'namespaced', expression: 'has(request.namespace)' }],
        validations: [
          { expression: `!(has(request.name) && request.name == "probe" || ${when})`, messageExpression },
        ],
      },
    }),
  );
  await cluster.client.create(
    manifest(`${POLICY_API}/ValidatingAdmissionPolicyBinding`, namespace, {
      spec: { policyName: namespace, validationActions: ['Deny'] },
    }),
  );
  await waitForAdmission(cluster, namespace);
}

/** Refuses each write of a Secret with the label `refuse`, and quotes its values. Returns how to stop it. */
export async function startTalkativeWebhook(cluster, namespace: string) {
  const certificate = loopbackCertificate();
  const server = https.createServer({ ...certificate, keepAliveTimeout: 0 }, async (incoming, response) => {
    const { request, apiVersion, kind } = await json(incoming);
    const allowed = request.name !== 'probe' && !request.object.metadata.labels?.refuse;
    const status = { message: JSON.stringify([request.object.data, request.oldObject?.data]) };
    response.end(JSON.stringify({ apiVersion, kind, response: { uid: request.uid, allowed, status } }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const webhook = {
    name: 'talkative.example.com',
    clientConfig: { url: `https://127.0.0.1:${server.address().port}`, caBundle: base64(certificate.cert) },
    rules: [
      {
        apiGroups: [''],
        apiVersions: ['v1'],
        operations: ['CREATE', 'UPDATE'],
        resources: ['secrets', 'configmaps'],
      },
    ],
    namespaceSelector: onlyIn(namespace),
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  await cluster.client.create(
    manifest('admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration', namespace, {
      webhooks: [webhook],
    }),
  );
  await waitForAdmission(cluster, namespace);
  return () => server.close().closeAllConnections();
}

/** Waits for an event about an object of that kind, and returns it. */
export function waitEvent(cluster, namespace: string, kind: string, reason: string) {
  return eventually(async () => {
    const events = await cluster.client.list(ref('Event', namespace));
    const names = events.map((event) => `${event.involvedObject.kind} ${event.reason}`);
    expect(names).toContain(`${kind} ${reason}`);
    return events[names.indexOf(`${kind} ${reason}`)];
  });
}
