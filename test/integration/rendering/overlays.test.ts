// Kustomize as it is used: remote inputs, charts, submodules, and a track's own changes.
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { findOnPath } from '../../../hack/processes/processes.ts';
import { submoduleAt } from '../../../internal/render/tree/submodules.ts';
import { newApp, syncedApp } from '../../support/app.ts';
import { chartFiles, folderWith, startFileServer, tool } from '../../support/charts.ts';
import { helmHookOf, makeHealthy, inWave } from '../../support/hooks.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  manifest,
  merge,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';

const cluster = useCluster();
/** `log` is the file in which scripts before the controller's tools note each run. */
let site, log;
beforeAll(async () => {
  const tools = folderWith({});
  log = path.join(tools, 'log');
  for (const name of ['helm', 'kustomize', 'sops'])
    writeFileSync(
      path.join(tools, name),
      `#!/bin/sh\necho ${name} >> ${log}\nexec ${findOnPath(name)} "$@"\n`,
      { mode: 0o755 },
    );
  site = await startFileServer();
  await cluster.startController({ env: { PATH: `${tools}:${process.env.PATH}` } });
});
afterAll(() => site.stop());

const kustomization = (content, folder = '') => ({
  [path.join(folder, 'kustomization.yaml')]: toYaml(content),
});
const base = (key) => ({
  ...filesOf([configMap('remote', { key })], 'shared'),
  ...kustomization({ resources: ['../shared/configmap-remote.yaml'] }, 'base'),
  ...kustomization(
    {
      apiVersion: 'kustomize.config.k8s.io/v1alpha1',
      kind: 'Component',
      labels: [{ pairs: { part: 'yes' } }],
    },
    'part',
  ),
});

// These two come first, since other tracks would run tools too.
test('overlays that all drop an object of their base are each built once', async () => {
  const app = await newApp(cluster);
  const names = ['a', 'b', 'c', 'd', 'e', 'f'];
  const base = (...maps) => ({
    ...kustomization({ resources: ['maps.yaml'] }, 'base'),
    'base/maps.yaml': maps.map((name) => toYaml(configMap(name))).join('---\n'),
  });
  const overlays = names.map((name) =>
    kustomization({ namePrefix: `${name}-`, resources: ['../base'] }, name),
  );
  await app.start(Object.assign(base('1', '2', '3'), ...overlays), { subPath: 'a' });
  const { namespace, repository } = app;
  const tracks = [app.track];
  for (const name of names.slice(1))
    tracks.push(await cluster.createTrack({ namespace, repository, name, subPath: name }));
  for (const track of tracks) await cluster.waitReady(track);

  writeFileSync(log, '');
  const revision = await app.push(base('1', '2'));
  for (const track of tracks) await cluster.waitReady(track, revision);
  expect(await app.names('ConfigMap')).toEqual(names.flatMap((name) => [`${name}-1`, `${name}-2`]));
  expect(readFileSync(log, 'utf8')).toBe('kustomize\n'.repeat(names.length));
});

test('a commit that touches no input runs no tool and sends no request for the objects', async () => {
  await site.publish(
    chartFiles('quiet', { key: manifest('Secret', 'key', { stringData: { key: '{{ randAlpha 9 }}' } }) }),
  );
  const keys = await ageKeys();
  const app = await newApp(cluster);
  await app.create(secret('keys', keys.secret));
  await app.create(configMap('variables', { name: 'filled' }));
  const files = {
    ...kustomization(
      { resources: ['secret.yaml', 'map.yaml'], helmCharts: [{ name: 'quiet', repo: site.url }] },
      'app',
    ),
    'app/secret.yaml': await keys.encrypt(toYaml(secret('token'))),
    'app/map.yaml': toYaml(configMap('${name}')),
  };
  await app.start(files, {
    subPath: 'app',
    decryption: { secretName: 'keys' },
    substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
  });
  await app.ready();
  await cluster.waitUnfenced(app.track);

  writeFileSync(log, '');
  const requests = app.audit();
  await app.sync({ 'app/README.md': 'text', 'other/a.yaml': 'a: b' });
  await cluster.client.patch(app.ref('ConfigMap', 'variables'), { metadata: { labels: { a: 'b' } } });
  await cluster.sync(app.track);
  expect([readFileSync(log, 'utf8'), requests().filter(({ resource }) => resource !== 'gittracks')]).toEqual([
    '',
    [],
  ]);
  await app.sync({ 'app/map.yaml': toYaml(configMap('${name}', { key: 'new' })) });
  expect(readFileSync(log, 'utf8')).toSatisfy((ran) => ran.includes('kustomize') && !ran.includes('sops'));
  await cluster.client.patch(app.track, { spec: { suspend: true } });
});

describe.concurrent('a kustomization', () => {
  test('takes bases, components and files from elsewhere, follows them, and prunes nothing while one is away', async () => {
    const other = await cluster.createRepository(base('one'));
    const pinned = await other.git('rev-parse', 'HEAD');
    site.put('file.yaml', toYaml(configMap('file')));
    site.put('patch.yaml', toYaml(configMap('local', { key: 'patched' })));
    const content = (...local) =>
      kustomization(
        {
          resources: [`${other.url}//base?ref=main`, `${site.url}/file.yaml`, ...local],
          components: [`${other.url}/part?ref=${pinned}`],
          patches: local.length > 0 ? [{ path: `${site.url}/patch.yaml` }] : [],
        },
        'app',
      );
    const app = await syncedApp(
      cluster,
      { ...content('../configmap-local.yaml'), ...filesOf([configMap('local')]) },
      { subPath: 'app', interval: '1s' },
    );
    expect(await app.get('ConfigMap', 'local')).toMatchObject({
      metadata: { labels: { part: 'yes' } },
      data: { key: 'patched' },
    });
    expect(
      (await app.get('GitTrackObject', 'configmap-remote')).metadata.annotations['faros.pusher.com/file'],
    ).toBe(`${other.url}//shared/configmap-remote.yaml`);

    const revision = await other.commit(base('two'));
    await app.waitFor('ConfigMap', 'remote', { data: { key: 'two' } });
    await eventually(async () =>
      expect((await app.ready()).status.inputs).toContainEqual({
        kind: 'Git',
        name: other.url,
        reference: 'main',
        revision,
      }),
    );
    expect((await cluster.runGittrack(['status', 'app', '-n', app.namespace])).stdout).toMatch(
      /Inputs\n.*File +\w{7} +http.*file.yaml/s,
    );

    rmSync(path.join(site.dir, 'file.yaml'));
    await app.notReady({ reason: 'ErrorFetchingFiles', message: /file.yaml: the server has no such file/ });
    await app.push(content());
    await app.notReady({ reason: 'ErrorFetchingFiles' });
    expect(await app.names('ConfigMap')).toEqual(['file', 'local', 'remote']);
    site.put('file.yaml', toYaml(configMap('file')));
    await cluster.waitGone(app.ref('ConfigMap', 'local'));
    await cluster.client.delete(app.track);
  });

  test('does not go on with a prune that was waiting, while a remote file is away', async () => {
    site.put('away.yaml', toYaml(configMap('away')));
    const withOnly = (...local) => ({
      ...filesOf(local),
      ...kustomization({ resources: [`${site.url}/away.yaml`, ...Object.keys(filesOf(local))] }),
    });
    const app = await syncedApp(cluster, withOnly(configMap('old')), { wait: true, interval: '1h' });
    await app.push(withOnly(deployment('new')));
    await app.notReady({ message: /Waiting to delete/ });
    rmSync(path.join(site.dir, 'away.yaml'));
    await cluster.requestSync(app.track);
    await app.notReady({ reason: 'ErrorFetchingFiles' });
    await makeHealthy(cluster, app.ref('Deployment', 'new'));
    await cluster.waitCondition(app.track, 'Healthy', { status: 'True' });
    await cluster.requestSync(app.track);
    await app.notReady({ reason: 'ErrorFetchingFiles' });
    expect(await app.names('ConfigMap')).toEqual(['away', 'old']);
  });

  test('renders helmCharts, patches them, and runs their hooks', async () => {
    const map = configMap('{{ .Release.Name }}', {
      all: '{{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Release.Namespace }}',
    });
    const hook = helmHookOf(
      merge(configMap('x'), { metadata: { name: null, generateName: 'hook-' } }),
      'pre-install',
    );
    await site.publish(
      chartFiles(
        'web',
        { map, hook, 'crds/a.yaml': crd('Unwanted') },
        { values: { a: 'chart', b: 'chart', c: 'chart' } },
      ),
    );
    const helmCharts = [
      {
        name: 'web',
        repo: site.url,
        version: '1.0.0',
        releaseName: 'shop',
        valuesFile: 'values.yaml',
        valuesInline: { c: 'inline' },
      },
    ];
    const app = await syncedApp(cluster, {
      ...kustomization({ helmCharts, namePrefix: 'p-' }),
      'values.yaml': 'b: file\nc: file',
    });
    expect((await app.get('ConfigMap', 'p-shop')).data.all).toBe(`chart file inline ${app.namespace}`);
    expect(await app.names('ConfigMap')).toEqual([expect.stringMatching(/^p-hook-\w{5}$/), 'p-shop']);
    expect((await app.ready()).status.objectsDiscovered).toBe(1);
  });

  test("reads a submodule at its commit, with the track's credentials on the same server", async () => {
    const auth = 'git:token';
    const [other, repository] = [
      await cluster.createRepository(base('one'), { auth }),
      await cluster.createRepository(undefined, { auth }),
    ];
    const pin = async (files) => {
      await repository.commit({
        ...files,
        '.gitmodules': `[submodule "lib"]\n\tpath = vendor/lib\n\turl = ../${path.basename(other.url)}\n`,
      });
      await repository.git(
        'update-index',
        '--add',
        '--cacheinfo',
        `160000,${await other.git('rev-parse', 'HEAD')},vendor/lib`,
      );
      await repository.git('commit', '-m', 'Pin');
      await repository.git('push', 'origin', 'HEAD');
    };
    await pin(kustomization({ resources: ['../vendor/lib/base'] }, 'app'));
    await other.commit(base('two'));
    const namespace = await cluster.createNamespace();
    await cluster.client.create(secret({ name: 'git', namespace }, { auth }));
    const track = await cluster.createTrack({
      namespace,
      repository,
      subPath: 'app',
      deployKey: { secretName: 'git', key: 'auth', type: 'HTTPBasicAuth' },
    });
    const key = async () => (await cluster.client.get(ref('ConfigMap', namespace, 'remote'))).data.key;
    await cluster.waitReady(track);
    expect(await key()).toBe('one');
    await pin({});
    await cluster.sync(track);
    expect(await key()).toBe('two');
  });

  test("gives the track's credentials to no other server", async () => {
    const auth = 'git:token';
    const [repository, namespace] = [
      await cluster.createRepository(undefined, { auth }),
      await cluster.createNamespace(),
    ];
    site.put('public.yaml', toYaml(configMap('public')));
    await repository.commit(kustomization({ resources: [`${site.url}/public.yaml`] }));
    await cluster.client.create(secret({ name: 'git', namespace }, { auth }));
    const deployKey = { secretName: 'git', key: 'auth', type: 'HTTPBasicAuth' };
    await cluster.waitReady(await cluster.createTrack({ namespace, repository, deployKey }));
    expect(site.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  });

  test('that is made for a folder takes no JSON file, says so, and prunes nothing for it', async () => {
    const app = await syncedApp(cluster, {
      ...filesOf([configMap('a')]),
      'b.json': JSON.stringify(configMap('b')),
    });
    await cluster.client.patch(app.track, { spec: { renderer: 'Kustomize' } });
    expect((await app.notReady({ reason: 'PruneBlocked' })).status.ignoredFiles['b.json']).toMatch(
      /only .yaml and .yml/,
    );
    expect(await app.names('ConfigMap')).toEqual(['a', 'b']);
  });

  test('is made for a folder that has none, with its manifests and nested kustomizations', async () => {
    const files = {
      ...filesOf([configMap('a')]),
      ...filesOf([configMap('b')], 'deep/er'),
      ...filesOf([configMap('c'), configMap('unlisted')], 'nested'),
      ...kustomization({ resources: ['configmap-c.yaml'], namePrefix: 'n-' }, 'nested'),
      'values.yaml': 'no: manifest',
    };
    expect(await (await syncedApp(cluster, files, { renderer: 'Kustomize' })).names('ConfigMap')).toEqual([
      'a',
      'b',
      'n-c',
    ]);
  });
});

describe.concurrent('a track', () => {
  test.for(['Plain', 'Kustomize'])(
    'makes its own changes after %s, in namespaces that it creates and never deletes',
    async (renderer) => {
      const app = await newApp(cluster, { clusterWide: true });
      const namespace = `${app.namespace}-made`;
      const files = {
        ...filesOf([deployment('web')], 'app'),
        ...base('one'),
        ...(renderer === 'Kustomize' &&
          kustomization(
            { resources: ['deployment-web.yaml'], images: [{ name: 'example.com/app', newTag: '2' }] },
            'app',
          )),
      };
      const kustomize = {
        namespace,
        components: ['../part'],
        images: [{ name: 'example.com/app', newTag: '3' }],
        patches: [{ patch: toYaml(manifest('Deployment', 'web', { spec: { replicas: 4 } })) }],
      };
      await app.start(files, { subPath: 'app', kustomize, createNamespace: true, suspend: true });
      expect((await cluster.runGittrack(['diff', `cluster/${app.namespace}`])).stdout).toMatch(
        /create Deployment .*create Namespace .*-made/s,
      );
      await cluster.client.patch(app.track, { spec: { suspend: null } });
      await app.ready();
      const web = ref('Deployment', namespace, 'web');
      expect(await cluster.client.get(web)).toMatchObject({
        metadata: { labels: { part: 'yes' } },
        spec: { replicas: 4, template: { spec: { containers: [{ image: 'example.com/app:3' }] } } },
      });
      await cluster.client.delete(app.track, { propagationPolicy: 'Foreground' });
      await cluster.waitGone(app.track);
      await cluster.waitGone(web);
      expect((await cluster.client.get(ref('Namespace', undefined, namespace))).status.phase).toBe('Active');
    },
  );

  test('leaves the fields of spec.ignoreFields to others, until it no longer names them', async () => {
    const ignoreFields = [{ target: { kind: 'ConfigMap', name: 'free-*' }, paths: ['/data/key'] }];
    const app = await syncedApp(
      cluster,
      ['free-a', 'other'].map((name) => configMap(name, { key: 'git', fixed: 'git' })),
      { ignoreFields },
    );
    for (const name of ['free-a', 'other'])
      await cluster.client.patch(app.ref('ConfigMap', name), { data: { key: 'theirs', fixed: 'theirs' } });
    await app.waitFor('ConfigMap', 'free-a', { data: { key: 'theirs', fixed: 'git' } });
    await app.waitFor('ConfigMap', 'other', { data: { key: 'git', fixed: 'git' } });
    expect((await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).code).toBe(0);
    await cluster.client.patch(app.track, { spec: { ignoreFields: null } });
    await app.waitFor('ConfigMap', 'free-a', { data: { key: 'git' } });
  });

  test('judges a custom kind by spec.healthChecks, for waves too, and at once by a new rule', async () => {
    await cluster.client.create(crd('Database'));
    const database = manifest('example.com/v1/Database', 'main');
    const rule = (current) => ({
      healthChecks: [
        { apiVersion: 'example.com/v1', kind: 'Database', current, failed: "status.phase == 'Lost'" },
      ],
    });
    const app = await newApp(cluster);
    await app.start([database, inWave(configMap('after'), 1)], {
      wait: true,
      ...rule("status.phase == 'Online' && status.copies >= 2"),
    });
    await app.notReady({ message: /Wave 1 waits for health: Database .* needs the field status/ });
    const setStatus = (status) =>
      cluster.client.patchStatus(app.ref('example.com/v1/Database', 'main'), status);
    await setStatus({ phase: 'Lost' });
    await app.notReady({ reason: 'Unhealthy' });
    await setStatus({ phase: 'Online', copies: 1 });
    await app.notReady({ message: /does not hold yet/ });
    await cluster.client.patch(app.track, { spec: rule('status.phase ==') });
    await app.notReady({ reason: 'InvalidSpec', message: /spec.healthChecks\[0\].current: / });
    await cluster.client.patch(app.track, { spec: rule('status.copies >= 1') });
    await app.ready();
  });
});

test.for([
  '[submodule "lib"]\n\tpath = lib ; why\n\turl = https://git.example.com/lib # moved here',
  '\ufeff[submodule "a]b"] path = "lib"\r\n  URL=https://git.example.com/\\\r\nlib\r\n',
  '[submodule "lib"]\nurl = https://old.example.com/lib\npath = lib\n[submodule "lib"]\nurl = https://git.example.com/lib',
  '[submodule "lib"]\npath = lib\nurl = https://git.example.com/lib\n[other]\npath = lib\nurl = x\n# [submodule "x"]',
])('.gitmodules is read as git reads it: %j', async (text) => {
  const cwd = folderWith({ modules: text });
  const said = await tool('git', ['config', '-f', 'modules', '--get-regexp', '^submodule.*url$'], { cwd });
  const url = said.trim().split(' ').at(-1);
  expect([url, submoduleAt('lib', 'a'.repeat(40), text, undefined).url]).toEqual([
    'https://git.example.com/lib',
    url,
  ]);
});
