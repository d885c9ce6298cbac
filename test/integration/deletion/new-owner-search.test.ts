// The search for the new owner of a dropped object reads other tracks' folders, and must lend them no rights.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { chartTrack, startFileServer } from '../../support/charts.ts';
import { without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, secret, toYaml, useCluster } from '../../support/index.ts';
import { commitSigned, sshSigningKey } from '../../support/keys.ts';
import { createPruneScene } from '../../support/pruning.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController());

async function startSite() {
  const site = await startFileServer();
  onTestFinished(site.stop);
  return site;
}

test('a track that the API server refuses gets no Secret and no download', async () => {
  const [site, elsewhere] = [await startSite(), await cluster.createNamespace()];
  await cluster.client.create(
    secret({ name: 'login', namespace: elsewhere }, { username: 'u', password: 'p' }),
  );
  const scene = await createPruneScene(cluster, filesOf([configMap('stays'), configMap('dropped')], 'root'));
  const { namespace, repository } = scene;
  await createAccount(cluster, { namespace, name: 'weak' }, [rule(['configmaps'])]);
  const account = { serviceAccountName: 'weak', serviceAccountNamespace: namespace };
  const root = await scene.startTrack({ ...scene.clusterWide(), subPath: 'root', ...account });
  const dropped = await scene.live([configMap('dropped')]);

  const chart = { repository: site.url, name: 'any', secretName: 'login', secretNamespace: elsewhere };
  const thief = chartTrack({ name: 'thief', chart, repository: repository.url, reference: 'main' });
  await scene.push(root, { ...without([configMap('dropped')], 'root'), ...filesOf([thief], 'root') });
  await cluster.waitCondition(root, 'Ready', { message: /ClusterGitTrack thief.*(forbidden|may not)/i });
  await cluster.waitCondition(root, 'ChildrenGarbageCollected', { message: /thief/ });
  expect(site.requests).toEqual([]);
  await scene.expectKept(dropped);
});

test('a track that verifies commits lends its rights to a signed commit alone', async () => {
  const [site, key] = [await startSite(), await sshSigningKey()];
  site.put('remote.yaml', toYaml(configMap('remote')));
  const scene = await createPruneScene(cluster);
  const { namespace, repository } = scene;
  await commitSigned(repository, key, {
    ...filesOf([configMap('stays'), configMap('dropped')], 'lax'),
    ...filesOf([configMap('strict')], 'strict'),
  });
  await cluster.client.create(secret({ name: 'keys', namespace }, { 'a.pub': key.publicKey }));
  await scene.startTrack({ name: 'strict', subPath: 'strict', verify: { secretName: 'keys' } });
  const lax = await scene.startTrack({ name: 'lax', subPath: 'lax' });
  const dropped = await scene.live([configMap('dropped')]);

  await scene.push(lax, {
    ...without([configMap('dropped')], 'lax'),
    'strict/kustomization.yaml': toYaml({ resources: ['configmap-strict.yaml', `${site.url}/remote.yaml`] }),
  });
  await cluster.waitCondition(lax, 'Ready', { reason: 'PruneBlocked', message: /strict/ });
  expect(site.requests).toEqual([]);
  await scene.expectKept(dropped);

  await cluster.sync(lax, await commitSigned(repository, key, {}));
  await scene.waitDeleted(dropped);
  await eventually(() => expect(site.requests).not.toEqual([]));
});

test("a chart's look-up that a track has no right to yet is a doubt", async () => {
  const scene = await createPruneScene(cluster, filesOf([configMap('stays'), configMap('moves')], 'root'));
  const { namespace, repository } = scene;
  await createAccount(cluster, { namespace, name: 'weak' }, [rule(['configmaps'])]);
  const root = await scene.startTrack({ subPath: 'root', serviceAccountName: 'weak' });
  const moves = await scene.live([configMap('moves')]);

  const template = `{{ if lookup "v1" "ConfigMap" .Release.Namespace "stays" }}\n${toYaml(configMap('moves'))}{{ end }}`;
  await scene.push(root, {
    ...without([configMap('moves')], 'root'),
    ...filesOf([scene.trackManifest({ name: 'inner', repository, subPath: 'chart' })], 'root'),
    'chart/Chart.yaml': toYaml({ apiVersion: 'v2', name: 'chart', version: '1.0.0' }),
    'chart/templates/moves.yaml': template,
  });
  await cluster.waitCondition(root, 'ChildrenGarbageCollected', {
    message: /files of GitTrack \S+inner have errors/,
  });
  await scene.expectKept(moves);
});
