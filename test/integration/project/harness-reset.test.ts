import { expect, onTestFinished, test } from 'vitest';
import { startServers } from '../../../hack/control-plane/servers.ts';
import { Client, configMap, crd, eventually, gitTrack, manifest, ref, service } from '../../support/index.ts';
import { prepareForReuse } from '../../support/pool/reset.ts';

test('a reset undoes what a test file left, and gives up on a cluster whose CRDs were changed', async () => {
  const servers = await startServers();
  onTestFinished(() => servers.stop());
  const reset = await prepareForReuse(servers);
  const client = new Client({ ...servers, token: servers.tokens.admin });
  const metadata = { namespace: 'left', name: 'a', finalizers: ['example.com/never'] };
  const refuser = manifest('admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration', 'refuser', {
    webhooks: [
      {
        name: 'refuser.example.com',
        clientConfig: { url: `${servers.server}/absent` },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], resources: ['configmaps'], operations: ['*'] }],
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      },
    ],
  });
  const leftovers = [
    manifest('Namespace', 'left'),
    configMap(metadata),
    // Together more than one reply of etcd's can hold.
    ...[...'bcdef'].map((name) => configMap({ ...metadata, name }, { key: 'x'.repeat(1e6) })),
    service(metadata),
    gitTrack({ namespace: 'left', repository: 'https://git.example.com/app.git' }),
    crd('Widget'),
    manifest('example.com/v1/Widget', metadata),
    refuser,
  ];
  for (const object of leftovers) await eventually(() => client.apply(object));
  const view = ref('ClusterRole', undefined, 'view');
  await client.patch(view, { metadata: { labels: { edited: 'yes' } } });

  expect(await reset()).toBe(true);
  for (const object of leftovers) expect(await client.find(object), object.kind).toBeUndefined();
  expect((await client.get(view)).metadata.labels.edited).toBeUndefined();
  for (const object of leftovers) await eventually(() => client.create(object));

  await client.delete(ref('CustomResourceDefinition', undefined, 'gittracks.faros.pusher.com'));
  expect(await reset()).toBe(false);
});
