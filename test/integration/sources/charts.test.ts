// Tracks whose chart or files come from a chart repository or a registry.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import {
  chartFiles,
  chartTrack,
  folderWith,
  LOGIN,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import {
  configMap,
  eventually,
  filesOf,
  ref,
  runGittrack,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';

const cluster = useCluster();
let controller, registry;
beforeAll(async () => {
  [controller, registry] = await Promise.all([cluster.startController(), startRegistry({ auth: 'basic' })]);
});
afterAll(() => registry.stop());

const podinfo = (version: string, more = {}) =>
  chartFiles(
    'podinfo',
    {
      map: configMap('{{ .Release.Name }}', { version: '{{ .Chart.Version }}', text: '{{ .Values.text }}' }),
      ...more,
    },
    { version, values: { text: 'default' } },
  );
const dataIn = async (namespace, name = 'app') =>
  (await cluster.client.get(ref('ConfigMap', namespace, name))).data;

describe.concurrent('a chart from a repository', () => {
  test('follows its range, shares one download, and outlasts an outage with nothing changed', async ({
    onTestFinished,
  }) => {
    const site = await startFileServer();
    onTestFinished(site.stop);
    const archive = await site.publish(podinfo('6.1.0', { old: configMap('{{ .Release.Name }}-old') }));
    const namespace = await cluster.createNamespace();
    const chart = { repository: site.url, name: 'podinfo', version: '6.x' };
    const tracks = await Promise.all(
      ['app', 'twin'].map((name) =>
        cluster.client.create(chartTrack({ name, namespace, chart, interval: '1s' })),
      ),
    );
    const [{ status }] = await Promise.all(tracks.map((track) => cluster.waitReady(track)));
    const digest = `sha256:${createHash('sha256').update(readFileSync(archive)).digest('hex')}`;
    expect(status).toMatchObject({
      revision: `6.1.0@${digest}`,
      chart: { name: 'podinfo', version: '6.1.0', digest },
    });
    await eventually(() => expect(site.requests.at(-1).status).toBe(304));
    expect(site.requests.filter(({ status }) => status === 200).map(({ url }) => url)).toEqual([
      '/index.yaml',
      '/podinfo-6.1.0.tgz',
    ]);
    const diff = await cluster.runGittrack(['diff', 'app', '-n', namespace]);
    expect(diff.stdout).toBe('No difference from version 6.1.0.\n');

    site.intercept = (_, response) => response.writeHead(503).end();
    await site.publish(podinfo('6.2.0'));
    await site.publish(podinfo('7.0.0'));
    await cluster.waitCondition(tracks[0], 'FilesFetched', { status: 'False', message: /HTTP 503/ });
    await cluster.client.patch(ref('ConfigMap', namespace, 'app'), { data: { text: 'drift' } });
    await eventually(async () =>
      expect(await dataIn(namespace)).toEqual({ version: '6.1.0', text: 'default' }),
    );
    expect(Object.keys(await cluster.uids(ref('ConfigMap', namespace)))).toHaveLength(4);

    site.intercept = undefined;
    await cluster.waitGone(ref('ConfigMap', namespace, 'app-old'));
    expect((await dataIn(namespace)).version).toBe('6.2.0');
    await cluster.waitReady(tracks[0]);
    expect((await cluster.runGittrack(['status', 'app', '-n', namespace])).stdout).toMatch(
      /Chart: +podinfo 6.2.0 \(6.x\) from http/,
    );
    for (const track of tracks) await cluster.client.delete(track);
  });

  test('takes values files from Git, a login from a Docker configuration, and patches on top', async () => {
    await registry.push(podinfo('1.0.0+build.1'));
    const app = await newApp(cluster);
    const auths = {
      'other.example.com': { auth: btoa('no:no') },
      [registry.host]: { auth: btoa(`${LOGIN.username}:${LOGIN.password}`) },
    };
    await app.create(
      secret('login', { '.dockerconfigjson': JSON.stringify({ auths }), 'ca.crt': registry.ca }),
    );
    const helm = {
      chart: { repository: `${registry.url}/charts`, name: 'podinfo', secretName: 'login' },
      valuesFiles: ['prod.yaml'],
    };
    const kustomize = {
      patches: [{ target: { kind: 'ConfigMap' }, patch: '- {op: add, path: /data/patched, value: "yes"}' }],
    };
    await app.start(
      { 'env/prod.yaml': 'text: from-git' },
      { subPath: 'env', helm, kustomize, interval: '1h' },
    );
    const { status } = await app.ready();
    expect(await dataIn(app.namespace)).toEqual({
      version: '1.0.0+build.1',
      text: 'from-git',
      patched: 'yes',
    });
    expect(status).toMatchObject({
      revision: expect.stringMatching(/^\w{40}$/),
      chart: { version: '1.0.0+build.1' },
    });
    expect(
      (await app.get('GitTrackObject', 'configmap-app')).metadata.annotations['faros.pusher.com/file'],
    ).toBe('podinfo/templates/map.yaml');

    await app.repository.commit({ 'env/prod.yaml': 'text: next' });
    expect((await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).stdout).toMatch(
      /\+ +text: next/,
    );
    expectNoneOf(await allSaidIn(cluster, controller, app.namespace), LOGIN.password);
  });

  test("downloads a chart's dependencies, by its lock where it has one", async ({ onTestFinished }) => {
    const site = await startFileServer();
    onTestFinished(site.stop);
    for (const version of ['1.0.0', '1.1.0']) await site.publish(podinfo(version));
    const dependency = { name: 'podinfo', version: '^1.0.0', repository: site.url };
    const chart = (version) =>
      chartFiles(
        'shop',
        {},
        { dependencies: [{ ...dependency, version, alias: 'web' }], values: { web: { text: 'parent' } } },
      );
    const app = await syncedApp(cluster, {
      ...chart('^1.0.0'),
      'Chart.lock': toYaml({ dependencies: [{ ...dependency, version: '1.0.0' }] }),
    });
    expect(await dataIn(app.namespace)).toEqual({ version: '1.0.0', text: 'parent' });
    await app.push(chart('^1.1.0'));
    await app.notReady({ message: /Chart.lock: it does not match Chart.yaml for the dependency podinfo/ });
    const { status } = await app.sync({ 'Chart.lock': null });
    expect(status.inputs).toMatchObject([
      { kind: 'Chart', name: site.url, revision: expect.stringMatching(/^1.1.0@/) },
    ]);
    expect((await runGittrack(['render', app.repository.dir])).stdout).toContain('version: 1.1.0');
    await cluster.client.delete(app.track);
  });

  test('is made by gittrack create, and rendered from its manifest with or without a cluster', async ({
    onTestFinished,
  }) => {
    const site = await startFileServer({ withLogin: true });
    onTestFinished(site.stop);
    await site.publish(
      podinfo('2.0.0', {
        apis: configMap('apis', { old: '{{ .Capabilities.APIVersions.Has "policy/v1beta1" }}' }),
      }),
    );
    const namespace = await cluster.createNamespace();
    const dir = folderWith({ 'values.yaml': 'text: given' });
    const args = [
      'create',
      'app',
      '-n',
      namespace,
      '--repository',
      site.url,
      '--chart',
      'podinfo',
      '--values',
      `${dir}/values.yaml`,
      '--token-stdin',
      '--username',
      LOGIN.username,
    ];
    writeFileSync(
      `${dir}/track.yaml`,
      (await runGittrack([...args, '--export'], { input: LOGIN.password })).stdout,
    );
    expect(await runGittrack(['render', `${dir}/track.yaml`])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/old: "true".*text: given/s),
    });
    expect((await cluster.runGittrack(['render', `${dir}/track.yaml`])).stdout).toContain('old: "false"');
    await cluster.runGittrack(args, { input: LOGIN.password });
    await cluster.waitReady(ref('GitTrack', namespace, 'app'));
    expect(await dataIn(namespace)).toEqual({ version: '2.0.0', text: 'given' });
    await cluster.client.delete(ref('GitTrack', namespace, 'app'));
  });

  test.for([
    [
      { namespace: 'default', chart: { secretName: 'login', secretNamespace: 'kube-system' } },
      /only use a Secret of its own namespace/,
    ],
    [{ name: 'no-namespace', chart: { secretName: 'login' } }, /spec.helm.chart.secretNamespace is required/],
    [
      { name: 'values', helm: { valuesFrom: [{ kind: 'Secret', name: 'a' }] } },
      /valuesFrom\[0\].namespace is required/,
    ],
  ])('refuses a reference across namespaces, or with none: %$', async ([fields, message]) => {
    const track = await cluster.client.create(
      chartTrack({ ...fields, chart: { repository: registry.url, name: 'a', ...fields.chart } }),
    );
    await cluster.waitCondition(track, 'Ready', { reason: 'InvalidSpec', message });
  });
});

test('an OCI artifact of flux is synced by a range of tags', async ({ onTestFinished }) => {
  const open = await startRegistry();
  onTestFinished(open.stop);
  const push = (tag, objects) =>
    tool('flux', [
      'push',
      'artifact',
      `${open.url}/shop:${tag}`,
      '--path',
      folderWith(filesOf(objects, 'deploy')),
      '--source=x',
      `--revision=main@sha1:${tag}`,
    ]);
  await push('1.0.0', [configMap('a'), configMap('b')]);
  const namespace = await cluster.createNamespace();
  const track = await cluster.createTrack({
    namespace,
    repository: `${open.url}/shop`,
    reference: 'semver:1.x',
    subPath: 'deploy',
  });
  expect((await cluster.waitReady(track)).status).toMatchObject({
    tag: '1.0.0',
    objectsInSync: 2,
    history: [{ subject: 'main@sha1:1.0.0' }],
  });
  await push('1.1.0', [configMap('a')]);
  await push('2.0.0', [configMap('c')]);
  expect((await cluster.sync(track)).status.tag).toBe('1.1.0');
  expect(Object.keys(await cluster.uids(ref('ConfigMap', namespace)))).toEqual(['a']);
});
