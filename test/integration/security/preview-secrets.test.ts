// `diff` has the rights of whoever runs it. A track that only the change declares must not send them anywhere.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startFileServer } from '../../support/charts.ts';
import { configMap, filesOf, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController());

/** What `diff` prints of a commit that adds a track, and the requests that a server named in that commit gets. */
async function previewAdding(change: (url: string) => { spec: object; files?: object }) {
  const site = await startFileServer();
  onTestFinished(site.stop);
  const scene = await createPruneScene(cluster, filesOf([configMap('a')], 'root'));
  const { namespace, repository } = scene;
  await cluster.client.create(secret({ name: 'variables', namespace }, { password: 'correct-horse' }));
  await cluster.client.create(secret({ name: 'keys', namespace }, { 'sops.vault-token': 'battery-staple' }));
  const root = await scene.startTrack({
    subPath: 'root',
    substitute: { from: [{ kind: 'Secret', name: 'variables' }] },
  });
  const { spec, files } = change(site.url);
  await repository.commit({ ...filesOf([scene.trackManifest({ name: 'new', ...spec })], 'root'), ...files });
  const { stdout, stderr } = await scene.gittrack('diff', root);
  return { output: stdout + stderr, requests: site.requests };
}

test("it asks for no address that holds a Secret's value", async () => {
  const { output, requests } = await previewAdding((url) => ({
    spec: { repository: `${url}/\${password}.git` },
  }));
  expect(requests).toEqual([]);
  expect(output).toMatch(/its\s+address\s+has\s+a\s+value\s+from\s+a\s+Secret/);
  expect(output).not.toContain('correct-horse');
});

test('it logs in to no key service with a Secret that no stored track decrypts with', async () => {
  const { output, requests } = await previewAdding((url) => {
    const key = { vault_address: url, engine_path: 'transit', key_name: 'a', enc: 'vault:v1:a' };
    const sops = { mac: 'x', lastmodified: '2024-01-01T00:00:00Z', version: '3.9.0', hc_vault: [key] };
    return {
      spec: { subPath: 'new', decryption: { secretName: 'keys' } },
      files: { 'new/a.yaml': toYaml({ a: 'ENC[AES256_GCM,data:x]', sops }) },
    };
  });
  expect(requests).toEqual([]);
  expect(output).toMatch(/no\s+track\s+in\s+the\s+cluster\s+decrypts/);
});
