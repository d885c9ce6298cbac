import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { newApp } from '../../support/app.ts';
import { chartFiles, startFileServer, tool } from '../../support/charts.ts';
import { startGittrack } from '../../support/cli.ts';
import {
  configMap,
  deployment,
  eventually,
  isWrite,
  manifest,
  ref,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import { migration } from '../../support/migrate.ts';

const cluster = useCluster();
let site, archive;
beforeAll(async () => {
  [site] = await Promise.all([startFileServer(), cluster.startController()]);
  const pod = {
    template: { metadata: { annotations: { checksum: '{{ randAlpha 10 }}' } } },
    image: 'app:{{ .Values.tag }}',
  };
  const templates = {
    web: deployment('{{ .Release.Name }}', pod),
    service: service('{{ .Release.Name }}'),
    key: manifest('Secret', '{{ .Release.Name }}', {
      stringData: { generated: '{{ randAlpha 20 }}', db: '{{ .Values.db.login }}' },
    }),
    role: `{{ if .Values.wide }}\n${toYaml(manifest('ClusterRole', '{{ .Release.Namespace }}'))}{{ end }}`,
    map: configMap('{{ .Release.Name }}', { host: '{{ .Values.db.host }}' }),
  };
  archive = await site.publish(
    chartFiles('shop', templates, { version: '1.2.0', values: { tag: 1, db: { host: 'a', login: 'b' } } }),
  );
  await site.publish(chartFiles('shop', templates, { version: '1.3.0' }));
});
afterAll(() => site.stop());

const VALUES =
  'tag=2,db.host=db.example.com,db.login=hidden-login,apiToken=hidden-token,password.value=hidden-token-2';

async function installed(...flags) {
  const app = await newApp(cluster);
  const helm = (...args) => tool('helm', [...args, '-n', app.namespace, '--kubeconfig', cluster.kubeconfig]);
  await helm('install', 'app', archive, '--set', VALUES, ...flags);
  const state = async () => {
    const [web, key] = [await app.get('Deployment', 'app'), await app.get('Secret', 'app')];
    return [web.metadata.uid, web.spec.template, key.metadata.uid, key.data];
  };
  const migrate = migration(
    cluster,
    app.repository,
    'helm',
    '-n',
    app.namespace,
    '--chart-repository',
    site.url,
  );
  return { ...app, helm, state, before: await state(), migrate };
}

describe.concurrent('migrate helm', () => {
  test.for(['true', 'false'])(
    'takes over a release with --server-side=%s, and helm uninstall then deletes nothing',
    async (mode) => {
      const app = await installed(`--server-side=${mode}`);
      const { migrate } = app;
      expect(await migrate.units()).toEqual([
        {
          kind: 'Release',
          namespace: app.namespace,
          name: 'app',
          converted: true,
          notes: [expect.stringMatching(/look like credentials/)],
        },
      ]);
      expect(await migrate.run('--take-over')).toMatchObject({
        code: 1,
        stderr: expect.stringMatching(/pass --yes.*Nothing was taken over/),
      });
      expect([await app.names('GitTrack'), await app.names('Secret')]).toEqual([
        [],
        ['app', 'sh.helm.release.v1.app.v1'],
      ]);

      const { code, stdout, stderr } = await migrate.run('--take-over', '--yes');
      expect([code, stdout], stderr).toEqual([
        0,
        expect.stringContaining('Verified: 4 objects kept each UID and pod template.'),
      ]);
      const written = Object.values(migrate.files()).join();
      expect(written).toMatch(/version: 1.2.0.*host: db.example.com/s);
      expectNoneOf(written + stdout + stderr, 'hidden-login', 'hidden-token', atob(app.before[3].generated));
      await expect(app.helm('uninstall', 'app')).rejects.toThrow(/not found/);

      await app.repository.commit({});
      await cluster.kubectl(
        ['apply', '-f', '-'],
        migrate.files()['root.yaml'].replace('from-helm', app.namespace),
      );
      expect(
        (await cluster.waitReady(ref('ClusterGitTrack', undefined, app.namespace))).status.objectsInSync,
      ).toBe(1);
      await migrate.follow(stdout, 'To remove the old tool');
      await cluster.sync(app.track);
      expect([await app.state(), await app.names('Secret')]).toEqual([
        app.before,
        ['app', 'app-helm-values'],
      ]);
    },
  );

  test('says how to go back, and helm then manages the release again', async () => {
    const app = await installed('--set', 'wide=true');
    const { stdout } = await app.migrate.run('--take-over', '--yes');
    expect(stdout).toContain(`Created ClusterGitTrack ${app.namespace}-app`);
    await app.migrate.follow(stdout, 'To go back');
    await eventually(async () => expect(await app.names('GitTrackObject')).toEqual([]));
    expect(await app.state()).toEqual(app.before);
    await app.helm('upgrade', 'app', archive, '--reuse-values', '--set', 'tag=3', '--force-conflicts');
    expect((await app.state())[1].spec.containers[0].image).toBe('app:3');
  });

  test('shows a difference, restarts no pod without being asked, and takes a file that was changed by hand', async () => {
    const app = await installed();
    await app.kubectl(['set', 'image', 'deployment/app', 'main=app:hotfix']);
    expect(await app.migrate.run('--take-over', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/- +- image: app:hotfix\n\+ +- image: app:2/),
      stderr: expect.stringMatching(/pods of 1 workload would restart/),
    });
    const file = path.join(app.migrate.folder, 'tracks', `${app.namespace}.app.yaml`);
    writeFileSync(file, readFileSync(file, 'utf8').replace('tag: 2', 'tag: hotfix'));
    expect(await app.migrate.run('--take-over', '--yes')).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/is kept as it is/),
    });
  });

  test('stops where another Secret has the name of the one for its values', async () => {
    const app = await installed();
    await app.kubectl(['create', 'secret', 'generic', 'app-helm-values', '--from-literal=values.yaml={}']);
    expect(await app.migrate.run('--take-over', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/app-helm-values exists with other content/),
    });
  });

  test('does not convert a release whose repository is unknown', async () => {
    const app = await installed();
    const migrate = migration(cluster, app.repository, 'helm', '-n', app.namespace);
    expect(await migrate.run('--take-over', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/not converted.*pass --chart-repository shop=URL/s),
    });
    expect(Object.keys(migrate.files())).toEqual(['root.yaml', `to-finish/tracks/${app.namespace}.app.yaml`]);
    expect(await app.names('GitTrack')).toEqual([]);
  });

  test('goes on after an interruption at each of its writes', async ({ onTestFinished }) => {
    const app = await installed();
    await app.helm('upgrade', 'app', archive, '--reuse-values');
    const before = await app.state();
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    // Each run gets one write further, and never hears its answer.
    let [running, result, runs] = [undefined, undefined, 0];
    proxy.intercept = ({ request, forward }) =>
      forward(
        isWrite(request) && !/dryRun|reviews/.test(request.url) ? { beforeReply: () => running.stop() } : {},
      );
    for (; result !== 0 && runs < 10; runs++) {
      running = startGittrack(app.migrate.args(['--take-over', '--yes']), {
        env: { KUBECONFIG: proxy.kubeconfig },
        cwd: app.repository.dir,
      });
      result = await running.exited();
    }
    expect([result, runs], running.stderr).toEqual([0, 6]);
    expect(await app.state()).toEqual(before);
    await expect(app.helm('uninstall', 'app')).rejects.toThrow(/not found/);
  }, 300_000);
});

test.for([
  ['helm.toolkit.fluxcd.io/v2/HelmRelease', /instruction to Flux.*gittrack migrate flux/],
  ['argoproj.io/v1alpha1/Application', /Argo CD.*gittrack migrate argocd/],
])('a track that meets a %s points to migrate', async ([kind, message]) => {
  const app = await newApp(cluster);
  await app.start([manifest(kind, 'web')]);
  await app.notReady({ message });
});
