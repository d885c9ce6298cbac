import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { kubeconfigText } from '../../../hack/control-plane/contexts.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  application,
  applicationSet,
  appProject,
  argoRef,
  AUTOMATED,
  deployAsArgo,
  FINALIZER,
  installArgoCrds,
  SKIP,
} from '../../support/argocd.ts';
import { chartFiles, folderWith, startFileServer } from '../../support/charts.ts';
import { startGittrack } from '../../support/cli.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  isWrite,
  manifest,
  merge,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { ageKeys } from '../../support/keys.ts';
import { expectNoneOf } from '../../support/leaks.ts';
import { migration } from '../../support/migrate.ts';
import { installPolicies } from '../../support/people.ts';
import { startReceiver } from '../../support/receivers.ts';

const [cluster, target] = [useCluster(), useCluster()];
beforeAll(() =>
  Promise.all([
    cluster.startController(),
    installArgoCrds(cluster),
    installPolicies(cluster),
    cluster.client.create(manifest('Namespace', 'gittrack-system')),
  ]),
);

/** An Argo CD of its own, and a namespace that it deploys to. Names start with that, since tracks share the cluster scope. */
async function newArgo(repositoryOptions?) {
  const [home, namespace] = [await cluster.createNamespace('argo'), await cluster.createNamespace()];
  const repository = await cluster.createRepository(undefined, repositoryOptions);
  await cluster.client.create(configMap({ name: 'argocd-cm', namespace: home }, {}));
  const named = (name) => `${namespace}-${name}`;
  const argo = {
    home,
    namespace,
    repository,
    named,
    migrate: migration(cluster, repository, 'argocd', '-n', home),
    app: (name, spec = {}) =>
      application(
        { name: named(name), namespace: home },
        merge({ source: { repoURL: repository.url, path: name }, destination: { namespace } }, spec),
      ),
    get: (name, kind = 'Application') => cluster.client.get(argoRef(kind, home, named(name))),
    track: (name) => ref('ClusterGitTrack', undefined, named(name)),
    workloads: async () =>
      (await cluster.client.list(ref('Deployment', namespace))).map(({ metadata, spec }) => [
        metadata.uid,
        spec.template,
      ]),
    /** A Deployment of that name, from the folder of that name. */
    async deploy(name, spec?, metadata = {}) {
      await repository.commit(filesOf([deployment(name)], name));
      return deployAsArgo(cluster, merge(argo.app(name, spec), { metadata }), [deployment(name)]);
    },
    /** An Application `root` that declares these objects. */
    async deployRoot(objects) {
      await repository.commit({ 'root/all.yaml': toYaml(...objects) });
      await deployAsArgo(cluster, argo.app('root', { destination: { namespace: home } }), objects);
    },
    async takeOver(...flags) {
      const result = await argo.migrate.run('--take-over', '--yes', ...flags);
      expect(result.code, result.stdout + result.stderr).toBe(0);
      return result;
    },
  };
  return argo;
}

function expectStopped({ metadata, spec }) {
  expect([metadata.finalizers, metadata.annotations[SKIP], spec.syncPolicy.automated]).toEqual([
    undefined,
    'true',
    undefined,
  ]);
}

describe.concurrent('migrate argocd', () => {
  test('takes over an app of apps, parents first, and the Applications can then be deleted', async () => {
    const argo = await newArgo();
    const manual = { syncPolicy: { automated: { enabled: false } } };
    await argo.deployRoot([
      argo.app('web'),
      argo.app('db', manual),
      configMap({ name: 'facts', namespace: argo.namespace }),
    ]);
    await argo.deploy('web');
    await argo.deploy('db', manual);
    const before = await argo.workloads();

    const { stdout } = await argo.takeOver();
    expect(stdout).toMatch(/-root: stopped.*-db: stopped.*-web: stopped.*Verified: 3 objects/s);
    expect(stdout).not.toContain('tracking-id');
    for (const name of ['root', 'web', 'db']) expectStopped(await argo.get(name));
    expect((await cluster.client.get(argo.track('db'))).spec).toMatchObject({
      approval: 'Manual',
      prune: 'Never',
    });
    const web = await cluster.client.get(ref('Deployment', argo.namespace, 'web'));
    expect(web.metadata.annotations).toBeUndefined();

    await argo.migrate.follow(stdout, 'To remove the old tool');
    await cluster.sync(argo.track('root'));
    expect(await cluster.uids(argoRef('Application', argo.home))).toEqual({});
    expect(await argo.workloads()).toEqual(before);
  });

  test('moves one app at a time while the parents go on, and goes back', async () => {
    const argo = await newArgo();
    await argo.deployRoot([argo.app('web'), argo.app('db')]);
    await deployAsArgo(cluster, argo.app('top'), [
      argo.app('root', { destination: { namespace: argo.home } }),
    ]);
    await argo.deploy('web');
    await argo.deploy('db');
    const specs = () => Promise.all(['top', 'root', 'web'].map(async (name) => (await argo.get(name)).spec));
    const [before, workloads] = [await specs(), await argo.workloads()];

    const { stdout } = await argo.takeOver('--only', argo.named('web'));
    expect(stdout).toMatch(/from its parent's files, and do not delete it by hand/);
    expect((await argo.get('db')).metadata.finalizers).toEqual([FINALIZER]);
    await argo.takeOver('--only', argo.named('db'));
    const exempting = (...names) => ({
      syncPolicy: { ...AUTOMATED, syncOptions: ['RespectIgnoreDifferences=true'] },
      ignoreDifferences: names.map((name) => ({
        name: argo.named(name),
        jsonPointers: ['/metadata/finalizers', '/spec/syncPolicy', '/spec/ignoreDifferences'],
      })),
    });
    expect((await specs()).slice(0, 2)).toMatchObject([exempting('root'), exempting('web', 'db')]);

    await argo.migrate.follow(stdout, 'To go back');
    const { metadata } = await argo.get('web');
    expect([await specs(), metadata.finalizers, metadata.annotations[SKIP]]).toEqual([
      before,
      [FINALIZER],
      undefined,
    ]);
    expect(await argo.workloads()).toEqual(workloads);
  });

  async function withSet(syncPolicy) {
    const argo = await newArgo();
    const generators = [{ git: { repoURL: argo.repository.url, directories: [{ path: 'app-*' }] } }];
    const template = argo.app('{{path.basename}}', { syncPolicy });
    const set = await cluster.client.create(
      applicationSet({ name: argo.named('all'), namespace: argo.home }, generators, template),
    );
    const { apiVersion, kind, metadata } = set;
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    for (const name of ['app-a', 'app-b']) await argo.deploy(name, { syncPolicy }, { ownerReferences });
    return argo;
  }

  test('compares, approves and proves the tracks that a generator makes', async () => {
    const argo = await withSet({ automated: { enabled: false } });
    const setImage = (image) =>
      cluster.kubectl(['set', 'image', '-n', argo.namespace, 'deployment/app-b', `main=${image}`]);
    await setImage('app:hotfix');
    expect(await argo.migrate.run('--take-over', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('image: app:hotfix'),
      stderr: expect.stringMatching(/pods of 1 workload would restart.*Nothing was taken over/s),
    });
    await setImage('example.com/app:1');
    const before = await argo.workloads();

    const { stdout } = await argo.takeOver();
    expect(stdout).toContain('Verified: 2 objects');
    for (const name of ['app-a', 'app-b']) {
      expectStopped(await argo.get(name));
      expect((await cluster.client.get(argo.track(name))).status.objectsInSync).toBe(1);
    }
    expect((await argo.get('all', 'ApplicationSet')).spec).toMatchObject({
      syncPolicy: { preserveResourcesOnDeletion: true },
      template: { metadata: { annotations: { [SKIP]: 'true' } } },
      ignoreApplicationDifferences: [{ jsonPointers: expect.arrayContaining(['/metadata/finalizers']) }],
    });

    // The generator is then ahead of the Applications, which must not turn it into fixed tracks.
    const files = argo.migrate.files();
    await cluster.sync(
      argo.track('all-set'),
      await argo.repository.commit(filesOf([configMap('c')], 'app-c')),
    );
    await cluster.waitCondition(argo.track('app-c'), 'Ready', { reason: 'AwaitingApproval' });
    await argo.migrate.run();
    expect(argo.migrate.files()).toEqual(files);

    await argo.migrate.follow(stdout, 'To go back');
    await eventually(async () =>
      expect(await cluster.uids(ref('GitTrackObject', argo.namespace))).toEqual({}),
    );
    expect(await argo.workloads()).toEqual(before);
  });

  test('takes over the previews of pull requests, with their token', async ({ onTestFinished }) => {
    const argo = await newArgo();
    const sha = await argo.repository.commit(filesOf([deployment('pr-7')], 'web'));
    const end = { ref: 'login', sha, repo: { id: 1 } };
    const host = await startReceiver(
      ({ headers }) =>
        headers.authorization === 'Bearer hidden-pat'
          ? { body: [{ number: 7, title: 'Log in', head: end, base: end }] }
          : { status: 404 },
      onTestFinished,
    );
    await cluster.client.create(secret({ name: 'host', namespace: argo.home }, { pat: 'hidden-pat' }));
    const github = {
      api: `${host.url}/api/v3`,
      owner: 'o',
      repo: 'r',
      tokenRef: { secretName: 'host', key: 'pat' },
    };
    const appAt = (number, targetRevision) =>
      argo.app(`pr-${number}`, { source: { path: 'web', targetRevision } });
    const { apiVersion, kind, metadata } = await cluster.client.create(
      applicationSet(
        { name: argo.named('all'), namespace: argo.home },
        [{ pullRequest: { github } }],
        appAt('{{number}}', '{{head_sha}}'),
      ),
    );
    const ownerReferences = [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }];
    await deployAsArgo(cluster, merge(appAt(7, sha), { metadata: { ownerReferences } }), [
      deployment('pr-7'),
    ]);

    const { stdout, stderr } = await argo.takeOver();
    expect(stdout).toContain('Verified: 1 object');
    expect((await cluster.client.get(argo.track('pr-7'))).spec.reference).toBe(sha);
    expectNoneOf(Object.values(argo.migrate.files()).join() + stdout + stderr, 'hidden-pat');
  });

  test('takes over a set of other clusters, once they are registered as its note says', async () => {
    const [argo] = await Promise.all([newArgo(), target.startController()]);
    const { home, namespace, repository } = argo;
    const web = deployment({ name: 'web', namespace });
    await repository.commit({ 'web/all.yaml': toYaml(web) });
    for (const name of [namespace, 'gittrack-system']) await target.client.apply(manifest('Namespace', name));
    const { metadata } = await target.client.create(web);
    const labels = { ring: namespace, 'argocd.argoproj.io/secret-type': 'cluster' };
    await cluster.client.create(
      secret({ name: 'eu', namespace: home, labels }, { name: 'eu', server: target.server }),
    );
    const template = argo.app('{{name}}', { source: { path: 'web' }, destination: { server: '{{server}}' } });
    const generators = [{ clusters: { selector: { matchLabels: { ring: namespace } } } }];
    await cluster.client.create(
      applicationSet({ name: argo.named('all'), namespace: home }, generators, template),
    );
    const [{ converted, notes }] = JSON.parse(
      (await argo.migrate.run('--dry-run', '-o', 'json')).stdout,
    ).units;
    expect([converted, notes[0]]).toEqual([false, expect.stringContaining('no generator selects eu')]);

    const config = kubeconfigText([
      { ...cluster.client.access, name: 'hub' },
      { ...target.client.access, name: 'CONTEXT' },
    ]);
    const options = { cwd: repository.dir, env: { KUBECONFIG: path.join(folderWith({ config }), 'config') } };
    const add = /cluster add eu .*/.exec(notes.join('\n'))[0].split(' ');
    const added = await cluster.callGittrack([...add, `--server=${target.server}`], options);
    expect(added.code, added.stderr).toBe(0);
    const takeOver = () => cluster.callGittrack(argo.migrate.args(['--take-over', '--yes']), options);
    const namesake = await target.client.create(
      merge(argo.track('eu'), { spec: { repository: repository.url, reference: 'main', suspend: true } }),
    );
    expect((await takeOver()).stderr).toMatch(/has a track of that name.*Nothing was taken over/s);
    await target.client.delete(namesake);
    await target.waitGone(namesake);

    const { code, stdout, stderr } = await takeOver();
    expect(stdout).toContain('Verified: 1 object');
    expect([code, stdout], stdout + stderr).toEqual([0, expect.stringContaining('takes over 1 object')]);
    expect((await target.client.get(web)).metadata).toMatchObject({
      uid: metadata.uid,
      ownerReferences: [{ kind: 'GitTrackObject' }],
    });
  });

  test('goes on after an interruption at each of its writes', async ({ onTestFinished }) => {
    const argo = await withSet(AUTOMATED);
    const before = await argo.workloads();
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    // Each run gets one write further, and never hears its answer.
    let [running, result, runs] = [undefined, undefined, 0];
    proxy.intercept = ({ request, forward }) =>
      forward(
        isWrite(request) && !/dryRun|reviews/.test(request.url) ? { beforeReply: () => running.stop() } : {},
      );
    for (; result !== 0 && runs < 12; runs++) {
      running = startGittrack(argo.migrate.args(['--take-over', '--yes']), {
        env: { KUBECONFIG: proxy.kubeconfig },
        cwd: argo.repository.dir,
      });
      result = await running.exited();
    }
    expect([result, runs], running.stderr).toEqual([0, 8]);
    expect(Object.keys(argo.migrate.files())).toEqual(['root.yaml', `tracks/${argo.named('all-set')}.yaml`]);
    expect(await argo.workloads()).toEqual(before);
    await argo.migrate.follow(running.stdout, 'To go back');
    expect(await argo.get('app-a')).toMatchObject({
      metadata: { finalizers: [FINALIZER] },
      spec: { syncPolicy: AUTOMATED },
    });
  }, 300_000);

  test('refuses the files of a run with another --path, whether the unit is converted now or not', async () => {
    const argo = await newArgo();
    await argo.deploy('web');
    await argo.deploy('db', { project: 'missing' });
    await argo.repository.commit({
      ...filesOf([deployment('web', { replicas: 0 })], 'staging-web'),
      'staging/apps.yaml': toYaml(
        argo.app('web', { source: { path: 'staging-web' } }),
        argo.app('db', { project: 'missing' }),
      ),
    });
    expect((await argo.migrate.run('--path', 'staging')).code).toBe(0);
    const refused = await argo.migrate.run('--take-over', '--yes');
    expect(refused.stderr).toMatch(/an earlier run wrote.*-db\.yaml.*-web\.yaml.*Nothing was taken over/s);
    expect((await argo.get('db')).metadata.finalizers).toEqual([FINALIZER]);

    const [name] = Object.keys(argo.migrate.files()).filter((one) => one.endsWith('-db.yaml'));
    const file = path.join(argo.migrate.folder, name);
    writeFileSync(file, readFileSync(file, 'utf8').replace(/^# Conversion.*\n/m, ''));
    expect((await argo.takeOver('--only', argo.named('db'))).stdout).toContain('Verified: 1 object');
  });

  test.for(['Group', 'User'])('creates a binding to which a %s was added by hand', async (kind) => {
    const argo = await newArgo();
    const { home, namespace } = argo;
    const limits = { sourceRepos: ['*'], destinations: [{ name: 'in-cluster', namespace }] };
    await cluster.client.create(appProject({ name: namespace, namespace: home }, limits));
    await argo.deploy('web', { project: namespace });
    await argo.migrate.run();
    const [[name, text]] = Object.entries(argo.migrate.files()).filter(([one]) =>
      one.includes('rolebinding'),
    );
    const edited = text.replace(/^subjects:\n( *)/m, `$&- {kind: ${kind}, name: ops}\n$1`);
    expect(edited).not.toBe(text);
    writeFileSync(path.join(argo.migrate.folder, name), edited);
    expect((await argo.takeOver()).stdout).toContain('Verified: 1 object');
  });

  test('does not convert Applications that deploy the same object', async () => {
    const argo = await newArgo();
    await argo.deploy('web');
    await argo.deploy('alone');
    await cluster.client.create(argo.app('rival', { source: { path: 'web' } }));
    const refused = { converted: false, notes: [expect.stringMatching(/each deploy Deployment \S+\/web,/)] };
    expect(await argo.migrate.units()).toMatchObject([{ converted: true }, refused, refused]);
  });

  test('does not convert an Application whose track would have an object in another namespace', async () => {
    const argo = await newArgo();
    await argo.deploy('web');
    await argo.repository.commit({
      'web/deployment-web.yaml': toYaml(deployment({ name: 'web', namespace: argo.home })),
    });
    expect(await argo.migrate.units()).toMatchObject([
      { converted: false, notes: [expect.stringMatching(/which Argo CD has in another namespace/)] },
    ]);
  });

  test("writes no track of an Application that its parent's files have encrypted", async () => {
    const argo = await newArgo();
    const app = argo.app('web', { source: { helm: { valuesObject: { host: 'hidden-host' } } } });
    const file = await (await ageKeys()).encrypt(toYaml(app), 'file.yaml', '--encrypted-regex=^host$');
    await argo.repository.commit({ 'root/app.yaml': file, ...chartFiles('web', {}, { folder: 'web' }) });
    await deployAsArgo(cluster, argo.app('root', { destination: { namespace: argo.home } }), [app]);
    const { stdout, stderr } = await argo.migrate.run();
    expect(stdout).toMatch(/not converted .*-web\n.*SOPS may have encrypted/);
    expectNoneOf(Object.values(argo.migrate.files()).join() + stdout + stderr, 'hidden-host');
  });

  test('with --path and --fetch, follows an Application into another repository', async () => {
    const [argo, other] = await Promise.all([newArgo(), cluster.createRepository()]);
    await other.commit({ 'apps/web.yaml': toYaml(argo.app('web')) });
    await argo.repository.commit({
      'start/apps.yaml': toYaml(argo.app('apps', { source: { repoURL: other.url } })),
      ...filesOf([deployment('web')], 'web'),
    });
    const results = await Promise.all(
      [[], ['--fetch']].map((flags) => argo.migrate.units('--path', 'start', ...flags)),
    );
    expect(results).toMatchObject([[{ converted: false }], [{ converted: true }, { converted: true }]]);
  });

  test('waits for a sync that is under way', async () => {
    const argo = await newArgo();
    const web = await argo.deploy('web');
    await cluster.client.patch(web, { status: { operationState: { phase: 'Running' } } });
    expect(await argo.migrate.run('--take-over', '--yes', '--timeout', '1s')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/is still at work/),
    });
    expect([
      (await argo.get('web')).metadata.annotations[SKIP],
      await cluster.client.find(argo.track('web')),
    ]).toEqual([undefined, undefined]);
  });

  test('moves credentials and secret values into Secrets, for a chart with values in a private repository', async ({
    onTestFinished,
  }) => {
    const [argo, site] = await Promise.all([
      newArgo({ auth: 'bot:hidden-git' }),
      startFileServer({ withLogin: true }),
    ]);
    onTestFinished(site.stop);
    const templates = {
      web: deployment('{{ .Release.Name }}', { image: 'app:{{ .Values.tag }}' }),
      key: manifest('Secret', 'key', { stringData: { db: '{{ .Values.db.login }}' } }),
    };
    await site.publish(chartFiles('shop', templates, { version: '1.2.0' }));
    await argo.repository.commit({ 'prod/values.yaml': 'tag: 2\n' });
    const login = (name, type, values) =>
      cluster.client.create(
        secret({ name, namespace: argo.home, labels: { 'argocd.argoproj.io/secret-type': type } }, values),
      );
    await login('git', 'repo-creds', { url: cluster.git.url, username: 'bot', password: 'hidden-git' });
    await login('charts', 'repository', {
      url: site.url,
      type: 'helm',
      username: 'reader',
      password: 'open-sesame',
    });
    const helm = {
      valueFiles: ['$values/prod/values.yaml'],
      parameters: [
        { name: 'db.login', value: 'hidden-login' },
        { name: 'db.password', value: '87654321' },
      ],
      valuesObject: {
        extraEnv: [{ name: 'TOKEN', valueFrom: { secretKeyRef: { name: 'app', key: 'the-token' } } }],
      },
    };
    const sources = [
      { repoURL: site.url, chart: 'shop', targetRevision: '1.x', helm },
      { repoURL: argo.repository.url, ref: 'values' },
    ];
    const objects = [
      deployment(argo.named('shop'), { image: 'app:2' }),
      secret('key', { db: 'hidden-login' }),
    ];
    await deployAsArgo(cluster, argo.app('shop', { source: undefined, sources }), objects);

    const { stdout, stderr } = await argo.takeOver();
    expect(stdout).toContain('Verified: 2 objects');
    expect((await cluster.client.get(ref('Secret', argo.namespace, 'key'))).data).toEqual(objects[1].data);
    expectNoneOf(
      Object.values(argo.migrate.files()).join() + stdout + stderr,
      'hidden-git',
      'hidden-login',
      '87654321',
      'open-sesame',
    );
    expect(Object.values(argo.migrate.files()).join()).toContain('key: the-token');
  });

  test("takes a values file from within a chart, and leaves the chart's CRDs to their owner", async ({
    onTestFinished,
  }) => {
    const [argo, site] = await Promise.all([newArgo(), startFileServer()]);
    onTestFinished(site.stop);
    await site.publish({
      ...chartFiles('shop', { web: deployment('web', { image: 'app:{{ .Values.tag }}' }) }),
      'prod.yaml': 'tag: 3\n',
      'crds/widget.yaml': toYaml(crd('Widget')),
    });
    const source = {
      repoURL: site.url,
      path: undefined,
      chart: 'shop',
      helm: { valueFiles: ['prod.yaml'], skipCrds: true },
    };
    await deployAsArgo(cluster, argo.app('shop', { source }), [deployment('web', { image: 'app:3' })]);
    expect((await argo.takeOver()).stdout).toContain('Verified: 1 object');
    expect(await cluster.client.find(crd('Widget'))).toBeUndefined();
  });

  test('leaves in Git what an app of apps has there, but not what was set by hand', async ({
    onTestFinished,
  }) => {
    const [argo, site] = await Promise.all([newArgo(), startFileServer()]);
    onTestFinished(site.stop);
    const withPassword = (name, value) =>
      argo.app(name, {
        source: {
          repoURL: site.url,
          path: undefined,
          chart: 'shop',
          helm: { valuesObject: { password: value } },
        },
      });
    await argo.deployRoot(['same', 'changed'].map((name) => withPassword(name, 'in-git')));
    await cluster.client.apply(withPassword('changed', 'hidden-by-hand'));
    await cluster.client.apply(withPassword('same', 'in-git'));
    await argo.migrate.run();
    const files = argo.migrate.files();
    expect(files[`tracks/${argo.named('same')}.yaml`]).toContain('password: in-git');
    expectNoneOf(Object.values(files).join(), 'hidden-by-hand');
  });

  test('gives the root track the credentials that only an app of apps had', async () => {
    const argo = await newArgo({ auth: 'bot:hidden-git' });
    const metadata = {
      name: 'git',
      namespace: argo.home,
      labels: { 'argocd.argoproj.io/secret-type': 'repository' },
    };
    await cluster.client.create(
      secret(metadata, { url: argo.repository.url, username: 'bot', password: 'hidden-git' }),
    );
    const { url } = await cluster.createRepository(filesOf([deployment('web')], 'web'));
    const web = argo.app('web', { source: { repoURL: url } });
    await argo.deployRoot([web]);
    await deployAsArgo(cluster, web, [deployment('web')]);
    await argo.takeOver('--only', argo.named('web'));
    await argo.repository.commit({});
    await cluster.kubectl(
      ['apply', '-f', '-'],
      argo.migrate.files()['root.yaml'].replace('from-argocd', argo.named('top')),
    );
    expect((await cluster.waitReady(argo.track('top'))).status.objectsInSync).toBe(1);
  });

  test("keeps a project's limits, and leaves what is not converted to Argo CD", async () => {
    const argo = await newArgo();
    const { home, namespace } = argo;
    const [other, outside] = await Promise.all([cluster.createNamespace(), cluster.createNamespace()]);
    const limits = {
      sourceRepos: [argo.repository.url],
      destinations: [namespace, other].map((one) => ({ name: 'in-cluster', namespace: one })),
      clusterResourceWhitelist: [{ group: 'scheduling.k8s.io', kind: '*' }],
      namespaceResourceBlacklist: [{ group: '', kind: 'ResourceQuota' }],
    };
    await cluster.client.create(appProject({ name: 'team', namespace: home }, limits));
    await argo.deploy('web', { project: 'team' });
    await argo.deploy('far', { destination: { server: 'https://far.example.com' } });
    const account = ref('ServiceAccount', 'gittrack-system', 'argocd-project-team');
    expect(await argo.migrate.run('--take-over')).toMatchObject({
      stderr: expect.stringContaining('Nothing was taken over'),
    });
    expect(await cluster.client.find(account)).toBeUndefined();

    expect(await argo.migrate.run('--take-over', '--yes')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('Verified: 1 object'),
    });
    const track = await cluster.waitReady(argo.track('web'));
    expect(track.spec.serviceAccountName).toBe('argocd-project-team');
    const may = async ([resource, group, place]) => {
      const spec = {
        user: 'system:serviceaccount:gittrack-system:argocd-project-team',
        resourceAttributes: { verb: 'create', resource, group, namespace: place },
      };
      return (
        await cluster.client.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', {
          body: { spec },
        })
      ).status.allowed;
    };
    const permitted = [
      ['secrets', '', namespace],
      ['jobs', 'batch', other],
      ['priorityclasses', 'scheduling.k8s.io'],
    ];
    const refused = [
      ['secrets', '', outside],
      ['resourcequotas', '', namespace],
      ['namespaces', ''],
    ];
    expect(await Promise.all([...permitted, ...refused].map(may))).toEqual([
      true,
      true,
      true,
      false,
      false,
      false,
    ]);
    const pointAt = (spec) =>
      cluster
        .kubectl([
          'patch',
          'clustergittrack',
          argo.named('web'),
          '--dry-run=server',
          '--type=merge',
          '-p',
          JSON.stringify({ spec }),
        ])
        .catch(String);
    await eventually(async () =>
      expect(await pointAt({ repository: `${argo.repository.url}-other` })).toContain(
        'may not read that repository',
      ),
    );
    expect(
      await pointAt({ helm: { chart: { repository: 'https://charts.example.com', name: 'a' } } }),
    ).toContain('may not read that repository');
    expect(await pointAt({ subPath: 'other' })).toContain('patched');
    expect(await argo.get('far')).toMatchObject({
      metadata: { finalizers: [FINALIZER] },
      spec: { syncPolicy: AUTOMATED },
    });
  });
});
