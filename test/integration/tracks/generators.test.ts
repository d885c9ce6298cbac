import { beforeAll, describe, expect, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { objectsOf, problemsOf, renderFiles } from '../../support/file-trees.ts';
import { hookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  eventually,
  filesOf,
  gitTrack,
  job,
  merge,
  runGittrack,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController());

const template = (repository, spec, name = 'app-${name}') =>
  gitTrack({ name, namespace: undefined, repository, ...spec });
const inNamespace = (track) => ({ ...track, kind: 'GitTrack' });
const TRACK = (name, spec) => inNamespace(template('https://git.example.com/a', spec, name));
const generated = async (files, generate, options = {}) => {
  const rendering = await renderFiles(files, { generate, ...options });
  return (
    problemsOf(rendering) ||
    objectsOf(rendering).map(({ metadata, spec }) => [
      metadata.name,
      { ...spec, repository: undefined, reference: undefined },
    ])
  );
};

describe.concurrent('a generator', () => {
  test("passes on a null, which removes a chart's default and leaves a field of the track unset", async () => {
    const app = await newApp(cluster);
    const map = configMap('map', { key: '{{ toJson .Values.resources | b64enc }}' });
    const values = { resources: { limits: { cpu: 1 }, requests: {} } };
    const helm = { values: { resources: { limits: '${limits}' } } };
    const generate = {
      list: [{ name: 'web', limits: null, timeout: null }],
      template: inNamespace(template(app.repository, { subPath: 'chart', helm, timeout: '${timeout}' })),
    };
    await app.start(chartFiles('web', { map }, { folder: 'chart', values }), { generate, wait: true });
    await app.ready();
    expect(atob((await app.get('ConfigMap', 'map')).data.key)).toBe('{"requests":{}}');
    expect(await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).toMatchObject({ code: 0 });
  });

  test('makes a track for each folder, and a renamed folder keeps its workloads', async () => {
    const app = await newApp(cluster);
    const files = Object.assign(
      {},
      ...['Web_UI', 'db', 'draft'].map((name) =>
        filesOf([configMap(name.toLowerCase().slice(0, 2))], `apps/${name}`),
      ),
    );
    const generate = {
      directories: ['apps/*'],
      template: inNamespace(template(app.repository, { subPath: '${path}' })),
    };
    await app.start(
      { ...files, 'apps/README.md': 'text' },
      { generate, exclude: ['apps/draft'], wait: true },
    );
    await app.ready();
    expect(await app.names('GitTrack')).toEqual(['app', 'app-db', 'app-web-ui']);
    const uids = await cluster.uids(app.ref('ConfigMap'));
    expect(Object.keys(uids)).toEqual(['db', 'we']);

    await app.repository.commit({ 'apps/db': null, ...filesOf([configMap('db')], 'apps/database') });
    expect((await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).stdout).toMatch(
      /create GitTrack .*app-database.*hand over ConfigMap .*db/s,
    );
    await cluster.sync(app.track);
    expect([await app.names('GitTrack'), await cluster.uids(app.ref('ConfigMap'))]).toEqual([
      ['app', 'app-database', 'app-web-ui'],
      uids,
    ]);

    await app.push({ 'apps/database': null, ...filesOf([configMap('x')], 'apps/web.ui') });
    await app.notReady({
      reason: 'ErrorParsingFiles',
      message: /apps\/Web_UI and apps\/web.ui both give the name app-web-ui/,
    });
    await app.push({ apps: null });
    await app.notReady({ reason: 'PruneHeld' });
    expect(await cluster.uids(app.ref('ConfigMap'))).toEqual(uids);
  });

  test('starts no migration in a renamed folder beside that of the old one, and none for the rename alone', async () => {
    const app = await newApp(cluster);
    const jobs = await runJobs(cluster, app.namespace);
    const migrate = hookOf(
      job({ generateName: 'migrate-', name: '' }, { template: { metadata: null } }),
      'PreSync',
    );
    const inFolder = (name, key) =>
      filesOf([migrate, configMap('settings', { key }), secret('key')], `apps/${name}`);
    const generate = {
      directories: ['apps/*'],
      template: inNamespace(template(app.repository, { subPath: '${path}', interval: '1h' })),
    };
    await app.start(inFolder('a', 'one'), { generate, wait: true });
    await app.ready();
    await app.sync({ 'apps/a': null, ...inFolder('c', 'one') });
    expect(jobs.runs).toHaveLength(1);

    jobs.outcomeOf = () => undefined;
    await app.repository.commit(inFolder('c', 'two'));
    await cluster.requestSync(app.ref('GitTrack', 'app-c'));
    await jobs.started(2);
    await app.push({ 'apps/c': null, ...inFolder('d', 'two') });
    const renamed = await cluster.waitFor(app.ref('GitTrack', 'app-d'));
    await cluster.waitCondition(renamed, 'Ready', { message: /is still running for an earlier change/ });
    expect(jobs.runs).toHaveLength(2);
    jobs.outcomeOf = () => 'Complete';
    await jobs.end(jobs.runs[1]);
    await app.ready();
    expect([jobs.runs.length, await app.names('GitTrack')]).toEqual([3, ['app', 'app-d']]);
  });

  test('makes a preview for each branch, which goes with it, but not with a failed listing', async () => {
    const app = await newApp(cluster);
    const spec = { reference: '${branch}', substitute: { values: { name: '${name}' } } };
    const generate = {
      branches: ['preview/*'],
      template: inNamespace(template(app.repository, spec, '${name}')),
    };
    await app.start({ 'map.yaml': toYaml(configMap('${name}')) }, { generate, prune: 'Always', wait: true });
    await app.repository.git(
      'push',
      'origin',
      'HEAD:refs/heads/preview/Fix_1',
      'HEAD:refs/heads/preview/b',
      'HEAD:refs/heads/preview/c/d',
    );
    await cluster.sync(app.track);
    expect(await app.names('ConfigMap')).toEqual(['preview-b', 'preview-fix-1']);

    await app.repository.git('push', 'origin', ':preview/b');
    app.repository.auth = 'now:private';
    await cluster.requestSync(app.track);
    await app.notReady({ reason: 'ErrorFetchingFiles' });
    expect(await app.names('ConfigMap')).toHaveLength(2);
    app.repository.auth = undefined;
    await cluster.sync(app.track);
    expect(await app.names('ConfigMap')).toEqual(['preview-fix-1']);
  });

  test('removes no preview when the server lists no branch at all', async () => {
    const app = await newApp(cluster);
    const generate = { branches: ['*'], template: inNamespace(template(app.repository, { suspend: true })) };
    await app.repository.commit({ a: 'b' });
    await app.repository.git('push', 'origin', 'HEAD:refs/tags/v1');
    await app.start({ a: 'c' }, { generate, reference: 'v1', prune: 'Always' });
    await app.ready();
    await app.repository.git(
      'push',
      '--receive-pack=git -c receive.denyDeleteCurrent=ignore receive-pack',
      'origin',
      ':main',
    );
    await cluster.requestSync(app.track);
    await app.notReady({ reason: 'ErrorFetchingFiles', message: /lists no branch/ });
    expect(await app.names('GitTrack')).toEqual(['app', 'app-main']);
  });

  test('of a tenant reaches no further than the tenant', async () => {
    const app = await newApp(cluster);
    await app.start(
      { a: 'b' },
      { generate: { list: [{ name: 'a' }], template: template(app.repository, {}) } },
    );
    expect(Object.values((await app.ready()).status.ignoredFiles).join()).toMatch(/needs a ClusterGitTrack/);
    await cluster.client.patch(app.track, { spec: { generate: { list: null } } });
    await app.notReady({ reason: 'InvalidSpec', message: /at least one of/ });
  });
});

test('parameters come from files or a list, keep their types, and stay in their fields', async () => {
  const files = {
    'teams/a/config.yaml': 'db: {size: 5}\nwait: true',
    'teams/b/config.yaml': 'name: Other\ndb: {size: "x\\nkind: Secret"}\nwait: false',
    'teams/c/x.yaml': '',
  };
  expect(
    await generated(files, {
      files: ['teams/*/config.yaml'],
      template: TRACK('${name}', { subPath: '${path}/${db_size}', wait: '${wait}' }),
    }),
  ).toEqual([
    ['a', { subPath: 'teams/a/5', wait: true }],
    ['other', { subPath: 'teams/b/x\nkind: Secret', wait: false }],
  ]);
  const long = 'x'.repeat(80);
  const names = await generated(
    { a: '' },
    { list: [{ id: `${long}1` }, { id: `${long}2` }], template: TRACK('${id}', { subPath: '$${kept}' }) },
  );
  expect(names).toEqual([1, 2].map(() => [expect.stringMatching(/^x{54}-\w{8}$/), { subPath: '${kept}' }]));
  expect(await generated(files, { directories: ['teams/*'], template: TRACK('${nmae}') })).toMatch(
    /^teams\/a: the variable nmae is not defined/,
  );
});

test('a parameter keeps its spelling, and is text where nothing else is allowed', async () => {
  const files = { 'a.yaml': 'app: {version: 1.10}\nid: 007\ncount: 3' };
  const spec = {
    reference: 'v${app_version}',
    subPath: '${id}',
    substitute: { values: { count: '${count}' } },
    helm: { values: { count: '${count}' } },
  };
  const labelled = merge(TRACK('a', spec), { metadata: { labels: { count: '${count}' } } });
  const rendering = await renderFiles(files, { generate: { files: ['*.yaml'], template: labelled } });
  expect(problemsOf(rendering) || objectsOf(rendering)).toMatchObject([
    {
      metadata: { labels: { count: '3' } },
      spec: {
        reference: 'v1.10',
        subPath: '007',
        substitute: { values: { count: '3' } },
        helm: { values: { count: 3 } },
      },
    },
  ]);
});

describe.concurrent('several sources, and clusters', () => {
  const clusters = [
    { name: 'eu.1', labels: { ring: 'canary', 'example.com/size': '10' } },
    { name: 'us', labels: { ring: 'main' } },
  ];
  const files = { 'apps/web/a.yaml': '', 'apps/db/a.yaml': '', 'sizes/big.yaml': 'replicas: 3' };

  test.for([
    [
      { directories: ['apps/*'], clusters },
      '${path} ${cluster} ${labels_ring} ${labels_example_com_size:-0}',
      [
        ['db-eu-1', 'apps/db eu.1 canary 10'],
        ['db-us', 'apps/db us main 0'],
        ['web-eu-1', 'apps/web eu.1 canary 10'],
        ['web-us', 'apps/web us main 0'],
      ],
    ],
    [
      { directories: ['apps/web'], files: ['sizes/*'], list: [{ tier: 'a' }] },
      '${path} ${files_path} ${directories_name} ${replicas} ${tier}',
      [['web-big', 'apps/web sizes web 3 a']],
    ],
    [{ directories: ['apps/*'], clusters: [] }, '', []],
  ])('gives each combination: %j', async ([sources, subPath, expected]) => {
    const tracks = await generated(files, { ...sources, template: TRACK('${name}', { subPath }) });
    expect(tracks.map(([name, spec]) => [name, spec.subPath]).sort()).toEqual(expected);
  });

  test('counts the combinations against the limit', async () => {
    const list = Array.from({ length: 501 }, (_, index) => ({ name: `n${index}` }));
    const problems = await generated(files, { list, clusters, template: TRACK('${name}', {}) });
    expect(String(problems)).toMatch(/it would generate 1002 tracks, and the limit is 1000/);
  });

  const registered = (name, ring) =>
    merge(secret(name, { kubeconfig: 'never-shown' }), {
      metadata: { labels: { 'faros.pusher.com/cluster': 'true', ring } },
    });

  test('follows the clusters that its account may use, and holds the prune when it loses one', async () => {
    const app = await newApp(cluster);
    const { namespace } = app;
    const create = (object) => cluster.client.apply(merge(object, { metadata: { namespace } }));
    const rbac = (kind, rest) => ({
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind,
      metadata: { name: 'fleet' },
      ...rest,
    });
    const grant = (resourceNames) =>
      create(
        rbac('Role', {
          rules: [
            { apiGroups: ['faros.pusher.com'], resources: ['*'], verbs: ['*'] },
            { apiGroups: [''], resources: ['secrets'], verbs: ['use'], resourceNames },
          ],
        }),
      );
    await Promise.all([
      create({ apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: 'fleet' } }),
      grant(['a', 'b', 'late', 'plain']),
      create(
        rbac('RoleBinding', {
          roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'fleet' },
          subjects: [{ kind: 'ServiceAccount', name: 'fleet', namespace }],
        }),
      ),
      ...[registered('a', 'canary'), registered('b', 'main'), registered('theirs', 'canary')].map(create),
      create(merge(secret('plain'), { metadata: { labels: { ring: 'canary' } } })),
    ]);
    const generate = {
      clusters: { selector: { matchLabels: { ring: 'canary' } } },
      template: inNamespace(template(app.repository, { subPath: 'app', suspend: true })),
    };
    await app.start({ 'app/README.md': '' }, { generate, serviceAccountName: 'fleet', prune: 'Always' });
    const has = (...names) =>
      eventually(async () => expect(await app.names('GitTrack')).toEqual(['app', ...names]));
    const relabel = (name, ring) =>
      cluster.client.patch(app.ref('Secret', name), { metadata: { labels: { ring } } });
    await has('app-a');
    await Promise.all([create(registered('late', 'canary')), relabel('b', 'canary')]);
    await has('app-a', 'app-b', 'app-late');
    await app.ready();
    expect(await cluster.runGittrack(['diff', 'app', '-n', namespace])).toMatchObject({ code: 0 });

    await relabel('a', 'main');
    await app.notReady({
      reason: 'PruneHeld',
      message: /app-a.*outside Git: the selected clusters or their labels/,
    });
    expect((await cluster.runGittrack(['diff', 'app', '-n', namespace])).stdout).toMatch(
      /hold GitTrack .*app-a/,
    );
    await relabel('a', 'canary');
    await app.ready();
    await has('app-a', 'app-b', 'app-late');
  });

  test('render takes the clusters from the file, and diff --base takes a stand-in', async () => {
    const repository = await cluster.createRepository(filesOf([configMap('a', { ring: '${ring}' })], 'app'));
    const fleet = (spec) =>
      toYaml(
        gitTrack({
          name: 'fleet',
          namespace: 'shop',
          repository,
          generate: { clusters: {}, template: inNamespace(template(repository, spec)) },
        }),
      );
    const run = (...args) => runGittrack(args, { cwd: repository.dir });
    const track = fleet({ subPath: 'app', substitute: { values: { ring: '${labels_ring}' } } });
    await repository.commit({ 'fleet.yaml': track });
    expect((await run('render', 'fleet.yaml', '--offline')).stderr).toMatch(
      /needs the cluster in which they are/,
    );
    await repository.commit(filesOf([configMap('b')], 'app'));
    expect((await run('diff', '--base', 'HEAD~1')).stdout).toMatch(
      /app-each-cluster.*create ConfigMap shop\/b/s,
    );

    await repository.commit({ 'fleet.yaml': `${track}---\n${toYaml(registered('eu', 'canary'))}` });
    expect((await run('render', 'fleet.yaml', '--offline')).stdout).toMatch(/name: app-eu\n.*ring: canary/s);

    await repository.commit({ 'fleet.yaml': fleet({ subPath: 'rings/${labels_ring}' }) });
    expect((await run('diff', '--base', 'HEAD~1')).stderr).toMatch(/depend on the registered clusters/);
  });
});
