import { once } from 'node:events';
import https from 'node:https';
import { json } from 'node:stream/consumers';
import { loopbackCertificate } from '../../hack/certificate.ts';
import { eventually } from '../../hack/eventually.ts';
import { configMap, manifest } from './manifests.ts';

const PROBE = 'admission-probe';

/** A webhook configuration for some plurals in one namespace. `type` is Mutating or Validating. */
export function webhookConfiguration(type: string, namespace: string, resources: string[], clientConfig) {
  return manifest(`admissionregistration.k8s.io/v1/${type}WebhookConfiguration`, namespace, {
    webhooks: [
      {
        name: 'test.example.com',
        admissionReviewVersions: ['v1'],
        sideEffects: 'None',
        timeoutSeconds: 30,
        clientConfig,
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': namespace } },
        rules: [{ apiGroups: ['*'], apiVersions: ['*'], operations: ['CREATE', 'UPDATE'], resources }],
      },
    ],
  });
}

/**
 * Serves a real admission webhook on loopback for the ConfigMaps of one namespace, until the test ends. `decide`
 * gets the AdmissionRequest, and returns or resolves to `{ deny: message }`, `{ patch: [...] }` or nothing.
 */
export async function admitConfigMaps(cluster, namespace: string, decide, onTestFinished) {
  const certificate = loopbackCertificate();
  let isCalled = false;
  async function answer(incoming) {
    const { apiVersion, kind, request } = await json(incoming);
    isCalled = true;
    const { deny, patch } = (request.name !== PROBE && (await decide(request))) || {};
    const response = {
      uid: request.uid,
      allowed: !deny,
      status: deny && { message: deny },
      ...(patch && { patchType: 'JSONPatch', patch: btoa(JSON.stringify(patch)) }),
    };
    return JSON.stringify({ apiVersion, kind, response });
  }
  const server = https.createServer({ ...certificate, keepAliveTimeout: 0 }, (incoming, outgoing) => {
    void answer(incoming).then((body) => outgoing.setHeader('content-type', 'application/json').end(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close().closeAllConnections());

  const clientConfig = {
    url: `https://127.0.0.1:${server.address().port}`,
    caBundle: btoa(certificate.cert),
  };
  await cluster.client.create(webhookConfiguration('Mutating', namespace, ['configmaps'], clientConfig));
  // The API server learns of the configuration by a watch.
  const probe = { body: configMap(PROBE), query: { dryRun: 'All' } };
  await eventually(async () => {
    await cluster.client.request('POST', `/api/v1/namespaces/${namespace}/configmaps`, probe);
    return isCalled;
  });
}
