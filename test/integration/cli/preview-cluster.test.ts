// Previews beside a real controller: what `--base` predicts, descending through inner tracks, and read-only rights.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { beforeAll, describe, expect, test } from 'vitest';
import { BUILT_IN } from '../../../cmd/diff/base/kinds.ts';
import { chartFiles } from '../../support/charts.ts';
import { trackedApp } from '../../support/cli.ts';
import {
  callGittrack,
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  isWrite,
  manifest,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import { reportIn } from '../../support/previews.ts';

const cluster = useCluster();
beforeAll(async () => {
  await cluster.startController();
  const roles = loadAll(
    readFileSync(path.resolve(import.meta.dirname, '../../../config/rbac/users.yaml'), 'utf8'),
  );
  for (const role of roles) await cluster.client.apply(role);
});

const annotated = (name, key, value) => ({ name, annotations: { [`faros.pusher.com/${key}`]: value } });

test('the built-in kinds have the scopes and plurals that the server gives them', async () => {
  const served = (await cluster.kubectl(['api-resources', '--no-headers']))
    .trim()
    .split('\n')
    .map((line) => line.trim().split(/\s+/));
  const known = served.flatMap((row) => {
    const [apiVersion, namespaced, kind] = row.slice(-3);
    const type = BUILT_IN.find(apiVersion, kind);
    return type ? [[`${type.plural} ${type.namespaced}`, `${row[0]} ${namespaced}`]] : [];
  });
  expect(known.filter(([ours, theirs]) => ours !== theirs)).toEqual([]);
  expect(known.length).toBeGreaterThan(55);
});

/** A root track on `tracks`, with a Ready inner track for each folder. */
async function nestedApps(folders: Record<string, object[]>) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository();
  const track = (name, spec = {}) =>
    gitTrack({ name, namespace, repository, subPath: name, interval: '1h', ...spec });
  const trackFile = (name, spec = {}) => ({ [`tracks/${name}.yaml`]: toYaml(track(name, spec)) });
  const root = track('root', { subPath: 'tracks' });
  const files = Object.entries(folders).map(([name, objects]) => ({
    ...trackFile(name),
    ...filesOf(objects, name),
  }));
  const base = await repository.commit(Object.assign({ 'root.yaml': toYaml(root) }, ...files));
  await cluster.client.create(root);
  await cluster.waitReady(root);
  for (const name of Object.keys(folders)) await cluster.waitReady(track(name));
  const diff = async (...args) =>
    reportIn(await cluster.callGittrack(['diff', 'root', '-n', namespace, '-o', 'json', ...args]));
  return { namespace, repository, root, base, track, trackFile, diff };
}

describe.concurrent('a tree of tracks', () => {
  test('does what --base and the cluster have both predicted', async () => {
    const hook = configMap(annotated('hook', 'hook', 'PreSync'));
    const { namespace, repository, root, base, track, trackFile, diff } = await nestedApps({
      web: [deployment('web'), configMap('moves'), configMap('goes'), secret('key'), hook],
      db: [
        configMap('stays'),
        manifest('PersistentVolumeClaim', 'data', {
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
        }),
      ],
      old: [configMap('with-track'), configMap('rescued'), configMap(annotated('safe', 'prune', 'disabled'))],
    });
    async function state() {
      const kinds = ['ConfigMap', 'Secret', 'Deployment', 'PersistentVolumeClaim', 'GitTrack'];
      const children = await cluster.client.list(ref('GitTrackObject', namespace));
      const objects = (
        await Promise.all(
          kinds.map(async (kind) =>
            (await cluster.client.list(ref(kind, namespace))).map((one) => ({ ...one, kind })),
          ),
        )
      ).flat();
      return new Map(
        objects.map(({ kind, metadata: { name, uid }, data, spec }) => {
          const child = children.find((one) => one.spec.kind === kind && one.spec.name === name);
          return [
            `${kind} ${name}`,
            {
              uid,
              content: JSON.stringify([data, spec]),
              owner: child?.metadata.ownerReferences?.[0]?.name,
              run: child?.spec.hook?.run,
            },
          ];
        }),
      );
    }
    const before = await state();
    const sha = await repository.commit({
      ...filesOf(
        [deployment('web', { image: 'example.com/app:2' }), secret('key', { password: 'other' })],
        'web',
      ),
      ...filesOf([configMap('moves')], 'db'),
      ...filesOf([configMap('fresh'), configMap('rescued')], 'new'),
      ...trackFile('new'),
      ...Object.fromEntries(
        [
          'web/configmap-moves.yaml',
          'web/configmap-goes.yaml',
          'db/persistentvolumeclaim-data.yaml',
          'tracks/old.yaml',
          'old',
        ].map((name) => [name, null]),
      ),
    });
    const predicted = reportIn(
      await callGittrack(['diff', '--base', base, '-o', 'json'], { cwd: repository.dir }),
    );
    const live = await diff();
    expect(live).toMatchObject({
      comparison: 'dry run',
      actions: predicted.actions,
      restarts: predicted.restarts,
      errors: [],
    });
    expect(predicted.restarts).toMatchObject([{ name: 'web' }]);

    for (const one of [root, track('web'), track('db')]) await cluster.requestSync(one);
    await eventually(async () => {
      const after = await state();
      const { pendingPrune } = (await cluster.client.get(track('db'))).status;
      const actionOn = (name) => {
        const [old, now] = [before.get(name), after.get(name)];
        if (!old || !now) return old ? 'prune' : 'create';
        if (old.run !== now.run) return 'run';
        if (old.uid !== now.uid) return 'recreate';
        if (old.owner !== now.owner) return now.owner ? 'hand over' : 'release';
        if (pendingPrune?.objects.includes(name.replace(' ', ` ${namespace}/`))) return 'hold';
        return old.content === now.content ? undefined : 'update';
      };
      const happened = [...new Set([...before.keys(), ...after.keys()])].flatMap((name) =>
        actionOn(name) ? `${actionOn(name)} ${name}` : [],
      );
      expect(happened.sort()).toEqual(predicted.actions);
    });
    expect(new Set(predicted.changes.map(({ action }) => action)).size).toBe(7);
    await cluster.waitReady(root, sha);
  });

  test('is compared with the variables, namespaces and CRDs that the same change brings', async () => {
    const repository = await cluster.createRepository(
      filesOf([manifest('Namespace', 'preview-old')], 'root'),
    );
    await cluster.waitReady(
      await cluster.createTrack({ name: 'preview', repository, subPath: 'root', interval: '1h' }),
    );
    const from = [{ kind: 'ConfigMap', name: 'variables', namespace: 'preview-new' }];
    await repository.commit({
      ...filesOf(
        [
          manifest('Namespace', 'preview-new'),
          crd('Gizmo'),
          configMap({ name: 'variables', namespace: 'preview-new' }, { size: 'large' }),
        ],
        'root',
      ),
      'root/inner.yaml': toYaml(
        gitTrack({
          name: 'preview-inner',
          repository,
          subPath: 'inner',
          defaultNamespace: 'preview-new',
          substitute: { from },
        }),
      ),
      ...filesOf(
        [manifest('example.com/v1/Gizmo', 'g', { spec: { size: '${size}' } }), configMap('a')],
        'inner',
      ),
    });
    const { code, stdout, stderr } = await cluster.callGittrack([
      'diff',
      'cluster/preview',
      '--path',
      repository.dir,
    ]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: '' });
    expect(stdout).toMatch(
      /^== ClusterGitTrack preview-inner\n.*create Gizmo preview-new\/g.*\+ {2}size: large.*6 to create/ms,
    );
  });

  test('sends no Secret to an address that only the change names', async () => {
    const { namespace, repository, trackFile, diff } = await nestedApps({ web: [configMap('a')] });
    const other = await cluster.createRepository(filesOf([configMap('b')]), { auth: 'user:token' });
    await cluster.client.create(secret({ name: 'login', namespace }, { token: 'user:token' }));
    await repository.commit(
      trackFile('new', {
        repository: other,
        subPath: '',
        deployKey: { secretName: 'login', key: 'token', type: 'HTTPBasicAuth' },
      }),
    );
    expect(await diff()).toMatchObject({
      code: 2,
      actions: ['create GitTrack new'],
      notCompared: [{ reason: expect.stringContaining('no track in the cluster uses the Secret') }],
    });
    const requests = cluster.git.requests.filter(({ url }) =>
      other.url.endsWith(url.replace(/\/info.*/, '')),
    );
    expect(new Set(requests.map(({ headers }) => headers.authorization))).toEqual(new Set([undefined]));
  });
});

describe.concurrent('with read-only rights', () => {
  /** Runs diff as someone who has these ClusterRoles in the namespace. */
  async function viewerOf(namespace, roles = ['view', 'gittrack-viewer']) {
    await cluster.client.create(manifest('ServiceAccount', { name: 'viewer', namespace }));
    for (const role of roles)
      await cluster.kubectl([
        'create',
        'rolebinding',
        role,
        '-n',
        namespace,
        `--clusterrole=${role}`,
        `--serviceaccount=${namespace}:viewer`,
      ]);
    const KUBECONFIG = cluster.writeKubeconfig({
      token: await cluster.serviceAccountToken(namespace, 'viewer'),
      namespace,
    });
    const run = (...args) => callGittrack(['diff', 'app', ...args], { env: { KUBECONFIG } });
    return { run, report: async (...args) => reportIn(await run('-o', 'json', ...args)) };
  }
  const edits = ({ changes }, name) =>
    changes
      .find((change) => change.name === name)
      .diff.match(/^\+ .*/gm)
      .map((line) => line.slice(1).trim());

  test('it says so, sends no dry run, and still sees changes, Secrets and drift', async () => {
    const sized = (image) =>
      deployment('web', {
        template: { spec: { containers: [{ name: 'main', image, resources: { limits: { cpu: 0.5 } } }] } },
      });
    const objects = [
      sized('app:1'),
      configMap('edited'),
      configMap('goes'),
      secret('key', { same: 'first-value', other: 'first-value' }),
      secret('steady'),
    ];
    const { namespace, repository, track } = await trackedApp(cluster, filesOf(objects));
    const viewer = await viewerOf(namespace);
    const requests = cluster.audit(`system:serviceaccount:${namespace}:viewer`);
    expect(await viewer.run()).toEqual({
      code: 0,
      stdout: expect.stringMatching(/^No difference from commit \w+, in a read-only comparison/),
      stderr: expect.stringMatching(
        /^note: this is a read-only comparison, because you may not read secrets, and you may not send dry runs/,
      ),
    });

    await cluster.client.patch(track, { spec: { suspend: true } });
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    await cluster.client.patch(ref('ConfigMap', namespace, 'edited'), { data: { key: 'by hand' } });
    await repository.commit({
      ...filesOf([
        sized('app:2'),
        configMap('new'),
        secret('key', { same: 'first-value', other: 'second-value' }),
      ]),
      'configmap-goes.yaml': null,
    });
    const report = await viewer.report();
    expect(report).toMatchObject({ code: 1, comparison: 'read-only', restarts: [{ name: 'web' }] });
    expect(report.actions).toEqual([
      'create ConfigMap new',
      'prune ConfigMap goes',
      'update ConfigMap edited',
      'update Deployment web',
      'update Secret key',
    ]);
    expect([edits(report, 'web'), edits(report, 'key')]).toEqual([
      ['- image: app:2'],
      ['other: (hidden, new)'],
    ]);
    expect(report.said).not.toContain(btoa('second-value'));
    expect((await viewer.run('-o', 'markdown')).stdout).toContain('**This is a read-only comparison**');
    expect(
      requests().filter((entry) => isWrite(entry) && entry.resource !== 'selfsubjectaccessreviews'),
    ).toEqual([]);
  });

  test("it needs neither the track's account nor its deploy key, given a checkout", async () => {
    const namespace = await cluster.createNamespace();
    const repository = await cluster.createRepository(filesOf([configMap('a'), secret('key')]), {
      auth: 'user:token',
    });
    await cluster.client.create(secret({ name: 'login', namespace }, { token: 'user:token' }));
    await cluster.client.create(manifest('ServiceAccount', { name: 'deployer', namespace }));
    await cluster.kubectl([
      'create',
      'rolebinding',
      'deployer',
      '-n',
      namespace,
      '--clusterrole=cluster-admin',
      `--serviceaccount=${namespace}:deployer`,
    ]);
    const deployKey = { secretName: 'login', key: 'token', type: 'HTTPBasicAuth' };
    await cluster.waitReady(
      await cluster.createTrack({
        namespace,
        repository,
        deployKey,
        serviceAccountName: 'deployer',
        interval: '1h',
      }),
    );
    const viewer = await viewerOf(namespace, ['gittrack-viewer']);
    await repository.commit(filesOf([configMap('a', { key: 'new' }), secret('key', { password: 'other' })]));

    expect(await viewer.run()).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/you may not read the Secret \S+login\. Pass --path/),
    });
    expect(await viewer.report('--path', repository.dir)).toMatchObject({
      actions: ['update ConfigMap a', 'update Secret key'],
      notes: [expect.stringContaining('you may not impersonate the ServiceAccount')],
    });
    // The same files, with no history.
    await repository.git(
      'clone',
      '--quiet',
      '--depth=1',
      `file://${repository.bareDir}`,
      `${repository.dir}-shallow`,
    );
    expect(await viewer.report('--path', `${repository.dir}-shallow`)).toMatchObject({
      code: 2,
      actions: ['update ConfigMap a'],
      notCompared: [{ reason: expect.stringMatching(/the values of Secret \S+key are not known/) }],
    });
  });

  test("it compares a track that renders from Secrets with the track's applied commit", async () => {
    const age = await ageKeys();
    const namespace = await cluster.createNamespace();
    const templates = {
      map: configMap('map', {
        level: 'at {{ .Values.level }}',
        word: 'is {{ .Values.word }}',
        more: 'is {{ .Values.more }}',
        host: '${host}',
      }),
      random: manifest('Secret', 'random', { stringData: { key: 'a{{ randAlphaNum 16 }}' } }),
    };
    const chartAt = (level) => chartFiles('app', templates, { values: { level } });
    const repository = await cluster.createRepository({
      ...chartAt(1),
      'prod.yaml': await age.encrypt('word: first-value'),
    });
    await cluster.client.create(secret({ name: 'keys', namespace }, age.secret));
    await cluster.client.create(
      secret({ name: 'values', namespace }, { 'values.yaml': 'more: other-value', host: 'host-value' }),
    );
    const from = [{ kind: 'Secret', name: 'values' }];
    const spec = {
      decryption: { secretName: 'keys' },
      helm: { valuesFiles: ['prod.yaml'], valuesFrom: from },
      substitute: { from },
    };
    await cluster.waitReady(await cluster.createTrack({ namespace, repository, interval: '1h', ...spec }));
    const viewer = await viewerOf(namespace);
    expect(await viewer.report()).toMatchObject({ code: 0, comparison: 'read-only' });

    await repository.commit({ ...chartAt(2), 'prod.yaml': await age.encrypt('word: second-value') });
    const report = await viewer.report();
    expect([report.actions, edits(report, 'map')]).toEqual([
      ['update ConfigMap map'],
      ['level: at 2', 'word: (hidden, new)'],
    ]);
    expect(report.said).not.toContain('-value');
  });
});
