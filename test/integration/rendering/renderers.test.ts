import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { configMap, crd, filesOf, runGittrack, toYaml, useCluster } from '../../support/index.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const template = (name: string, data: string, metadata = '') =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n${metadata}data:\n${data}\n`;

const CHART = {
  'chart/Chart.yaml': 'apiVersion: v2\nname: shop\nversion: 1.0.0\n',
  'chart/values.yaml': toYaml({ a: 'chart', b: 'chart', c: 'chart' }),
  'env/prod.yaml': toYaml({ b: 'file', c: 'file' }),
  'chart/templates/values.yaml': template('{{ .Release.Name }}-values', '{{ toYaml .Values | indent 2 }}'),
};

const OVERLAY = {
  ...filesOf([configMap('a'), configMap('b')], 'base'),
  'base/kustomization.yaml': toYaml({ resources: ['configmap-a.yaml', 'configmap-b.yaml'] }),
  'prod/kustomization.yaml': toYaml({ resources: ['../base'], namePrefix: 'prod-' }),
};

describe.concurrent('a chart', () => {
  test("is released under the track's name or releaseName, with inline values over files over its own", async () => {
    const helm = { valuesFiles: ['../env/prod.yaml'], values: { c: 'inline' } };
    const app = await syncedApp(cluster, CHART, { subPath: 'chart', helm, prune: 'Always' });
    expect((await app.get('ConfigMap', 'app-values')).data).toEqual({ a: 'chart', b: 'file', c: 'inline' });
    await app.sync({ 'env/prod.yaml': toYaml({ b: 'changed' }) });
    await cluster.client.patch(app.track, {
      spec: { helm: { releaseName: 'shop', values: { c: 'other' } } },
    });
    await app.ready();
    expect(await app.names('ConfigMap')).toEqual(['shop-values']);
    expect((await app.get('ConfigMap', 'shop-values')).data).toEqual({
      a: 'chart',
      b: 'changed',
      c: 'other',
    });
    await app.expectQuiet();
  });

  test("sees the cluster's version, and its APIs as they come, its own CRDs among them", async () => {
    const facts = [
      '  version: {{ .Capabilities.KubeVersion.Version }}',
      '  namespace: {{ .Release.Namespace }}',
      '  tracks: "{{ .Capabilities.APIVersions.Has "faros.pusher.com/v1alpha1/GitTrack" }}"',
      '  widgets: "{{ .Capabilities.APIVersions.Has "example.com/v1" }}"',
    ];
    const files = { ...CHART, 'chart/templates/facts.yaml': template('facts', facts.join('\n')) };
    const app = await syncedApp(cluster, files, { subPath: 'chart', clusterWide: true });
    const { gitVersion } = await cluster.client.request('GET', '/version');
    const { data } = await app.get('ConfigMap', 'facts');
    expect(data).toMatchObject({ namespace: app.namespace, tracks: 'true', widgets: 'false' });
    expect(data.version).toBe(/^v[\d.]+/.exec(gitVersion)[0]);
    await app.sync({ 'chart/crds/widget.yaml': toYaml(crd('Widget')) });
    await app.waitFor('ConfigMap', 'facts', { data: { widgets: 'true' } });
  });

  test('has its tests listed as ignored, and not run', async () => {
    const hook = template('hook', '  a: b', '  annotations: { helm.sh/hook: test }\n');
    const app = await syncedApp(
      cluster,
      { ...CHART, 'chart/templates/hook.yaml': hook },
      { subPath: 'chart' },
    );
    expect(Object.values((await app.ready()).status.ignoredFiles).join()).toMatch(/it is a Helm test/);
    expect(await app.names('ConfigMap')).toEqual(['app-values']);
  });
});

describe.concurrent('a kustomization', () => {
  test('follows a change to a base outside subPath', async () => {
    const app = await syncedApp(cluster, OVERLAY, { subPath: 'prod' });
    expect(await app.names('ConfigMap')).toEqual(['prod-a', 'prod-b']);
    await app.sync(filesOf([configMap('a', { key: 'new' })], 'base'));
    expect((await app.get('ConfigMap', 'prod-a')).data).toEqual({ key: 'new' });
    await app.expectQuiet();
  });

  test('is passed over with spec.renderer Plain', async () => {
    const files = { ...OVERLAY, ...filesOf([configMap('unlisted')], 'base') };
    const spec = { subPath: 'base', renderer: 'Plain', exclude: ['kustomization.yaml'] };
    expect(await (await syncedApp(cluster, files, spec)).names('ConfigMap')).toEqual(['a', 'b', 'unlisted']);
  });
});

describe.concurrent('a track', () => {
  const brokenChart = {
    'chart/templates/values.yaml': template('replacement', '  a: b'),
    'chart/templates/broken.yaml': '{{ nonsense }}',
  };
  const brokenOverlay = {
    ...filesOf([configMap('a', { key: 'new' })], 'base'),
    'base/kustomization.yaml': toYaml({
      resources: ['configmap-a.yaml'],
      patches: [{ patch: toYaml(configMap('absent')) }],
    }),
  };

  test.for([
    ['Helm', CHART, 'chart', brokenChart, /function "nonsense" not defined/],
    ['Kustomize', OVERLAY, 'prod', brokenOverlay, /no matches for/],
  ])(
    "applies and prunes nothing when %s fails, and shows the tool's message",
    async ([, files, subPath, broken, message]) => {
      const app = await syncedApp(cluster, files, { subPath, prune: 'Always' });
      const before = await cluster.client.list(app.ref('ConfigMap'));
      const { revision } = (await app.ready()).status;
      await app.push(broken);
      const { status } = await app.notReady({ reason: 'ErrorParsingFiles', message });
      await app.expectQuiet();
      expect(status.revision).toBe(revision);
      expect(await cluster.client.list(app.ref('ConfigMap'))).toEqual(before);
      await app.sync({ 'chart/templates/broken.yaml': null, ...files });
    },
  );

  test('reads what include matches and exclude does not, and follows a change to either', async () => {
    const files = {
      ...filesOf([configMap('a'), configMap('b')], 'apps/web'),
      ...filesOf([configMap('c')], 'other'),
    };
    const app = await syncedApp(cluster, files, {
      include: ['apps/**'],
      exclude: ['**/*-b.yaml'],
      prune: 'Always',
    });
    expect(await app.names('ConfigMap')).toEqual(['a']);
    await cluster.client.patch(app.track, { spec: { include: null, exclude: ['**/*-a.yaml'] } });
    await app.ready();
    expect(await app.names('ConfigMap')).toEqual(['b', 'c']);
  });

  test('past a limit is refused by name, prunes nothing, and harms no other track', async () => {
    const levels = Array.from(
      { length: 12 },
      (_, level) => `l${level + 1}: &l${level + 1} [${Array(9).fill(`*l${level}`).join(', ')}]`,
    );
    const bomb = `${toYaml(configMap('a'))}l0: &l0 text\n${levels.join('\n')}\n`;
    const app = await syncedApp(cluster, [configMap('a'), configMap('b')], { prune: 'Always' });
    const other = await newApp(cluster);
    await app.push({ 'configmap-a.yaml': bomb, 'configmap-b.yaml': `kind: ${'['.repeat(5000)}` });
    await other.start([configMap('a')]);
    await app.notReady({
      reason: 'ErrorParsingFiles',
      message: /configmap-a\.yaml.*alias.*configmap-b\.yaml.*(nest|deep)/,
    });
    await other.ready();
    expect(await app.names('ConfigMap')).toEqual(['a', 'b']);
    expect(await controller.probe('/healthz')).toBe(200);
  });
});

describe.concurrent('gittrack render', () => {
  test('prints, with no cluster, what a track applies', async () => {
    const app = await syncedApp(cluster, { ...OVERLAY, ...CHART }, { subPath: 'prod' });
    const render = (folder, ...args) =>
      runGittrack(['render', path.join(app.repository.dir, folder), ...args]);
    const list = JSON.parse((await render('prod', '-o', 'json')).stdout);
    expect(list.kind).toBe('List');
    expect(await cluster.client.list(app.ref('ConfigMap'))).toMatchObject(list.items);
    expect(await render('chart')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('name: release-name-values'),
    });
  });

  test('gives file and line of an error, prints no object, and exits 1', async () => {
    const { dir } = await cluster.createRepository({
      'a.yaml': `${toYaml(configMap('a'))}---\nkind: ConfigMap\n`,
    });
    const stderr = expect.stringMatching(/a\.yaml:8: .*missing/);
    expect(await runGittrack(['render', dir])).toMatchObject({ code: 1, stdout: '', stderr });
  });
});
