// The annotation by which an administrator narrows the allowed repositories for one namespace.
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { chartTrack, startFileServer } from '../../support/charts.ts';
import { without } from '../../support/deletion.ts';
import { configMap, eventually, filesOf, ref, secret, toYaml, useCluster } from '../../support/index.ts';
import { createPerson, installPolicies } from '../../support/people.ts';
import { createPruneScene } from '../../support/pruning.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
const KEY = 'faros.pusher.com/allowed-repositories';
const BY_NAMESPACE = /annotation faros.pusher.com\/allowed-repositories does not allow.*ask an administrator/;

const allow = (namespace, patterns: string | null) =>
  cluster.client.patch(ref('Namespace', undefined, namespace), {
    metadata: { annotations: { [KEY]: patterns } },
  });
const refused = (track, message = BY_NAMESPACE) =>
  cluster.waitCondition(track, 'Ready', { status: 'False', message });
const names = async (namespace) => Object.keys(await cluster.uids(ref('ConfigMap', namespace)));

async function limitedNamespace(patterns: string) {
  const namespace = await cluster.createNamespace();
  await allow(namespace, patterns);
  return namespace;
}

async function startSite() {
  const site = await startFileServer();
  onTestFinished(site.stop);
  return site;
}

describe('a controller for all namespaces', () => {
  beforeAll(async () => {
    const controller = await cluster.startController({
      args: ['--allowed-repositories=http://127.0.0.1:*/**,oci://127.0.0.1:*/**'],
    });
    return () => controller.stop();
  });

  test("keeps a track from a repository that another namespace's track polls, until the annotation allows it", async () => {
    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const theirs = await cluster.createTrack({
      namespace: await limitedNamespace(repository.url),
      repository,
    });
    await cluster.waitReady(theirs);
    const namespace = await limitedNamespace(`${cluster.git.url}/other`);
    const track = await cluster.createTrack({ namespace, repository, interval: '1h' });
    await refused(track);
    expect(await names(namespace)).toEqual([]);

    await allow(namespace, `${cluster.git.url}/other,\n${repository.url}`);
    await cluster.waitReady(track);

    // What it has applied stays, and nothing more comes.
    await allow(namespace, '');
    await refused(track);
    await cluster.sync(theirs, await repository.commit(filesOf([configMap('b')])));
    await refused(await cluster.requestSync(track));
    expect(await names(namespace)).toEqual(['a']);

    await allow(namespace, 'ftp://nowhere');
    await refused(track, /correct it.*"ftp:\/\/nowhere" is not a pattern/);
    await allow(namespace, null);
    await cluster.waitReady(track);
    expect(await names(namespace)).toEqual(['a', 'b']);
  });

  test('cannot be widened by it', async () => {
    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const url = repository.url.replace('127.0.0.1', 'localhost');
    const track = await cluster.createTrack({ namespace: await limitedNamespace(url), repository: url });
    await refused(track, /--allowed-repositories does not allow/);
  });

  test('holds it against remote files that are at hand, charts, registries, redirects and key services', async () => {
    const [site, unasked] = [await startSite(), await startSite()];
    site.put('remote.yaml', toYaml(configMap('remote')));
    const key = { vault_address: unasked.url, engine_path: 'transit', key_name: 'a', enc: 'vault:v1:a' };
    const sops = { mac: 'x', lastmodified: '2024-01-01T00:00:00Z', version: '3.9.0', hc_vault: [key] };
    const repository = await cluster.createRepository({
      'file/kustomization.yaml': toYaml({ resources: [`${site.url}/remote.yaml`] }),
      'sops/a.yaml': toYaml({ a: 'ENC[AES256_GCM,data:x]', sops }),
    });
    const free = await cluster.createNamespace();
    await cluster.waitReady(await cluster.createTrack({ namespace: free, repository, subPath: 'file' }));
    const moved = `${cluster.git.url}/moved.git`;
    cluster.git.intercept = ({ request, response, serve }) =>
      request.repository === 'moved'
        ? response.writeHead(302, { location: unasked.url + request.url }).end()
        : serve();

    const namespace = await limitedNamespace(`${repository.url} ${moved}`);
    await cluster.client.create(secret({ name: 'keys', namespace }, { 'sops.vault-token': 'tenant' }));
    const create = (name, spec) =>
      cluster.createTrack({ namespace, name, repository, subPath: name, ...spec });
    await refused(await create('file', {}));
    await refused(await create('moved', { repository: moved }));
    await refused(await create('oci', { repository: `${unasked.url.replace('http', 'oci')}/app` }));
    await refused(await create('sops', { decryption: { secretName: 'keys' } }));
    await refused(
      await cluster.client.create(chartTrack({ namespace, chart: { repository: unasked.url, name: 'any' } })),
    );
    expect(unasked.requests).toEqual([]);
    expect(await names(namespace)).toEqual([]);
  });

  test.each(['remote base', 'submodule'])(
    'takes a %s from a track that has it, and prunes nothing',
    async (sort) => {
      const kustomization = (...resources) => ({ 'kustomization.yaml': toYaml({ resources }) });
      const other = await cluster.createRepository({
        ...kustomization('theirs.yaml'),
        'theirs.yaml': toYaml(configMap('theirs')),
      });
      const base = sort === 'submodule' ? 'lib' : `${other.url}?ref=main`;
      const repository = await cluster.createRepository({
        ...kustomization(base),
        '.gitmodules': `[submodule "lib"]\n\tpath = lib\n\turl = ${other.url}\n`,
      });
      const link = `160000,${await other.git('rev-parse', 'HEAD')},lib`;
      await repository.git('update-index', '--add', '--cacheinfo', link);
      await repository.git('commit', '-m', 'Add the submodule');
      await repository.git('push', 'origin', 'HEAD');
      const namespace = await limitedNamespace(`${repository.url} ${other.url}`);
      const track = await cluster.createTrack({ namespace, repository, interval: '1h', prune: 'Always' });
      await cluster.waitReady(track);
      const before = await cluster.uids(ref('GitTrackObject', namespace));
      expect(await names(namespace)).toEqual(['theirs']);

      await allow(namespace, repository.url);
      await refused(track);
      await allow(namespace, null);
      await cluster.waitReady(track);
      expect(await cluster.uids(ref('GitTrackObject', namespace))).toEqual(before);
    },
  );

  test("hands nothing to a refused track through another's clone, and deletes nothing that it may want", async () => {
    const scene = await createPruneScene(cluster, filesOf([configMap('stays'), configMap('moves')], 'root'));
    const { namespace, repository } = scene;
    await allow(namespace, `${cluster.git.url}/other`);
    const root = await scene.startTrack({ ...scene.clusterWide(), subPath: 'root' });
    const tenant = await scene.createTrack({ name: 'tenant', subPath: 'tenant' });
    await refused(tenant);
    const moves = await scene.live([configMap('moves')]);

    await scene.push(root, {
      ...without([configMap('moves')], 'root'),
      ...filesOf([configMap('moves')], 'tenant'),
    });
    await cluster.waitCondition(root, 'Ready', { reason: 'PruneBlocked', message: /tenant/ });
    await scene.waitManagedBy(root, configMap('moves'));

    await allow(namespace, repository.url);
    await scene.waitManagedBy(tenant, configMap('moves'));
    await scene.expectKept(moves);
  });
});

test('a controller with --namespace needs only a Role to heed it', async () => {
  const namespace = await limitedNamespace('');
  await createAccount(cluster, { namespace, name: 'gittrack' }, [rule(['*'])]);
  const token = await cluster.serviceAccountToken(namespace, 'gittrack');
  const kubeconfig = cluster.writeKubeconfig({ token, namespace });
  await cluster.startController({ kubeconfig, args: [`--namespace=${namespace}`] });
  const repository = await cluster.createRepository(filesOf([configMap('a')]));
  const track = await cluster.createTrack({ namespace, repository });
  await refused(track);
  await allow(namespace, repository.url);
  await eventually(async () => expect(await names(namespace)).toEqual(['a']));
});

test('a controller that may not read its Namespace starts, and warns of that', async () => {
  const namespace = await cluster.createNamespace();
  const own = ['gittracks', 'gittracks/status', 'gittrackobjects', 'gittrackobjects/status'];
  await createAccount(cluster, { namespace, name: 'gittrack' }, [rule(own)]);
  const token = await cluster.serviceAccountToken(namespace, 'gittrack');
  const kubeconfig = cluster.writeKubeconfig({ token, namespace });
  const controller = await cluster.startController({ kubeconfig, args: [`--namespace=${namespace}`] });
  await expect.poll(() => controller.lines.join()).toContain(`Cannot read Namespaces, so ${KEY} is not seen`);
});

test('a tenant who may edit the Namespace can change all of it but the annotation', async () => {
  await installPolicies(cluster);
  const namespace = await limitedNamespace('https://git.example.com/shop/**');
  const { client } = await createPerson(cluster, namespace, 'tenant', ['cluster-admin']);
  const own = ref('Namespace', undefined, namespace);
  const annotate = (annotations, options?) => client.patch(own, { metadata: { annotations } }, options);
  const DENIED = /may not change faros.pusher.com\/allowed-repositories .* ClusterRoleBinding/;
  // Each try has a new value, since one that came before the policy was in force has been stored.
  let tries = 0;
  await eventually(() => expect(annotate({ [KEY]: `*/${++tries}` })).rejects.toThrow(DENIED));

  await expect(annotate({ [KEY]: null })).rejects.toThrow(DENIED);
  await expect(annotate({ [KEY]: '*' }, { subresource: 'status' })).rejects.toThrow(DENIED);
  const body = await annotate({ team: 'shop' });
  body.metadata.annotations[KEY] = '*';
  await expect(client.request('PUT', `/api/v1/namespaces/${namespace}/finalize`, { body })).rejects.toThrow(
    DENIED,
  );
  await allow(namespace, null);
});
