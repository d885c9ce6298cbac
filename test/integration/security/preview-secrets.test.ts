// `diff` has the rights of whoever runs it. A track that only the change declares must not send them anywhere.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { startFileServer } from '../../support/charts.ts';
import { configMap, filesOf, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController());

function encryptedFor(vault: string) {
  const key = {
    vault_address: vault,
    engine_path: 'transit',
    key_name: 'a',
    enc: 'vault:v1:a',
    created_at: '2024-01-01T00:00:00Z',
  };
  const sops = { mac: 'x', lastmodified: '2024-01-01T00:00:00Z', version: '3.9.0', hc_vault: [key] };
  return toYaml({ a: 'ENC[AES256_GCM,data:x]', sops });
}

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
  const { output, requests } = await previewAdding((url) => ({
    spec: { subPath: 'new', decryption: { secretName: 'keys' } },
    files: { 'new/a.yaml': encryptedFor(url) },
  }));
  expect(requests).toEqual([]);
  expect(output).toMatch(/no\s+track\s+in\s+the\s+cluster\s+decrypts/);
});

test("a working tree's file gets Vault's token only at an address that the Secret or the user names", async () => {
  const site = await startFileServer();
  onTestFinished(site.stop);
  const scene = await createPruneScene(cluster, filesOf([configMap('a')]));
  const { namespace, repository } = scene;
  const keys = await cluster.client.create(
    secret({ name: 'keys', namespace }, { 'sops.vault-token': 'battery-staple' }),
  );
  await scene.startTrack({ decryption: { secretName: 'keys' } });
  writeFileSync(path.join(repository.dir, 'b.yaml'), encryptedFor(site.url));
  const diff = (VAULT_ADDR) =>
    cluster.runGittrack(['diff', 'app', '-n', namespace, '--path', repository.dir], { env: { VAULT_ADDR } });

  const { stdout, stderr } = await diff(undefined);
  expect(stdout + stderr).toMatch(/only\s+if\s+sops.vault-address/);
  expect(site.requests).toEqual([]);
  await diff(site.url);
  expect(site.requests.splice(0)).not.toEqual([]);

  await cluster.client.patch(keys, { stringData: { 'sops.vault-address': `${site.url}/other` } });
  await diff(site.url);
  expect(site.requests).toEqual([]);
});
