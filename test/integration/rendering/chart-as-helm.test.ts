// Charts that lean on how Helm installs and upgrades. The real helm gets the same chart, in a namespace beside the track's.
import { beforeAll, describe, expect, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { chartFiles, folderWith, tool } from '../../support/charts.ts';
import { helmHookOf, hookOf, makeHealthy, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  isWrite,
  job,
  manifest,
  merge,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { commandsFor } from '../../support/revisions.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

async function newSide(options?) {
  const app = commandsFor(cluster)(await newApp(cluster, options));
  const flags = ['-n', app.namespace, '--kubeconfig', cluster.kubeconfig];
  return {
    ...app,
    jobs: await runJobs(cluster, app.namespace),
    helm: (command, files) => tool('helm', [command, 'app', folderWith(files), ...flags]),
  };
}
const newSides = (options?) => Promise.all([newSide(options), newSide()]);
const weighted = (object, events, weight, more = {}) =>
  helmHookOf(object, events, { 'helm.sh/hook-weight': String(weight), ...more });
const SUCCEEDED = { 'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded' };
const dataIn = async (app) =>
  Object.fromEntries(
    (await cluster.client.list(app.ref('ConfigMap'))).map(({ metadata, data }) => [metadata.name, data]),
  );

const numbered = (tag) => ({
  ...chartFiles(
    'shop',
    {
      db: manifest('Secret', 'db', { stringData: { password: '{{ randAlpha 20 }}' } }),
      settings: configMap('settings', { key: 'is {{ .Release.Revision }}' }),
      hook: helmHookOf(job('hook-{{ .Release.Revision }}'), 'pre-upgrade'),
    },
    { values: { global: { tag } } },
  ),
  ...chartFiles(
    'lib',
    { job: job('migrate-{{ .Release.Revision }}', { image: 'app:{{ .Values.global.tag }}' }) },
    { folder: 'charts/lib' },
  ),
});
const passwordOf = async (app) => (await app.get('Secret', 'db')).data.password;

// First, since a restart or a new API renders every chart that is not suspended.
test('.Release.Revision grows with each upgrade, and not with a comment or a restart; a rollback returns to the earlier one', async () => {
  const [ours, theirs] = await newSides();
  await ours.start(numbered(1));
  await Promise.all([ours.ready(), theirs.helm('install', numbered(1))]);
  const password = await passwordOf(ours);
  await ours.sync({ 'values.yaml': `# a comment\n${numbered(1)['values.yaml']}` });
  expect(await ours.key()).toBe('is 1');

  await controller.stop();
  await ours.repository.commit(numbered(2));
  const { stdout } = await ours.gittrack('diff');
  expect(stdout).toMatch(/create Job \S+migrate-2[^]*Job \S+migrate-1/);
  await controller.start();
  await Promise.all([cluster.sync(ours.track), theirs.helm('upgrade', numbered(2))]);
  expect([ours.jobs.runs, await ours.key()]).toEqual([theirs.jobs.runs, await theirs.key()]);
  expect(ours.jobs.runs).toEqual(['migrate-1', 'hook-2', 'migrate-2']);

  await cluster.waitUnfenced(ours.track);
  const requests = ours.audit();
  await controller.restart();
  await cluster.sync(ours.track);
  expect(requests().filter((entry) => isWrite(entry) && entry.resource !== 'gittracks')).toEqual([]);

  await ours.gittrack('rollback', '--yes');
  await ours.waitFor('ConfigMap', 'settings', { data: { key: 'is 1' } });
  await eventually(async () => expect(await ours.names('Job')).toEqual(['hook-2', 'migrate-1']));
  await controller.restart();
  await ours.repository.commit(numbered(3));
  await ours.gittrack('resume', '--yes');
  await ours.waitFor('ConfigMap', 'settings', { data: { key: 'is 3' } });
  await ours.ready();

  // A Job's template is immutable, whatever has changed it.
  await cluster.client.patch(ours.track, {
    spec: { kustomize: { images: [{ name: 'app', newTag: 'x' }] } },
  });
  await ours.waitFor('ConfigMap', 'settings', { data: { key: 'is 4' } });
  await ours.ready();
  expect([await ours.names('Job'), await passwordOf(ours)]).toEqual([['hook-4', 'migrate-4'], password]);
  await cluster.client.patch(ours.track, { spec: { suspend: true } });
});

describe.concurrent("a chart's own crds/", () => {
  const guarded = (condition, object) => `{{ if ${condition} }}\n${toYaml(object)}{{ end }}`;
  const has = (api) => `.Capabilities.APIVersions.Has "${api}"`;

  test.for([
    [
      'tests for',
      (group) => ({ hook: guarded(has(`${group}/v1/Part`), helmHookOf(job('after'), 'post-install')) }),
    ],
    [
      'insists on and looks up',
      (group) => ({
        check: `{{ if not (${has(`${group}/v1`)}) }}{{ fail "install the CRDs" }}{{ end }}`,
        hook: guarded(
          `and (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "parts.${group}") (not (lookup "${group}/v1" "Part" "" "").items)`,
          helmHookOf(job('after'), 'post-install'),
        ),
      }),
    ],
  ])('are there for a chart that %s them, but not those of a subchart that is off', async ([, templates]) => {
    const [ours, theirs] = await newSides({ clusterWide: true });
    const chartFor = ({ namespace }) => ({
      ...chartFiles(
        'shop',
        {
          ...templates(`${namespace}.example.com`),
          'crds/part.yaml': crd('Part', { group: `${namespace}.example.com` }),
          never: guarded(has('off.example.com/v1'), helmHookOf(job('never'), 'pre-install')),
          settings: configMap('settings'),
        },
        { dependencies: [{ name: 'lib', version: '1.x', condition: 'withLib' }], values: { withLib: false } },
      ),
      ...chartFiles(
        'lib',
        { 'crds/a.yaml': crd('Off', { group: 'off.example.com' }) },
        { folder: 'charts/lib' },
      ),
    });
    await ours.start(chartFor(ours));
    // helm renders as soon as its CRDs are established, and a busy server's discovery lists them only later.
    const group = `${theirs.namespace}.example.com`;
    await cluster.client.apply(crd('Part', { group }));
    await eventually(async () =>
      expect(await cluster.kubectl(['api-resources', `--api-group=${group}`])).toContain('Part'),
    );
    await Promise.all([ours.ready(), theirs.helm('install', chartFor(theirs))]);
    expect([ours.jobs.runs, theirs.jobs.runs]).toEqual([['after'], ['after']]);
  });
});

describe.concurrent('a chart may print', () => {
  test('an object or a hook twice, and one Job as a hook and as an object', async () => {
    const [ours, theirs] = await newSides();
    const chartAt = (key) =>
      chartFiles('shop', {
        a: toYaml(configMap('same'), configMap('other', { key: 'one' })),
        b: toYaml(
          merge(configMap('same'), { metadata: { namespace: '{{ .Release.Namespace }}' } }),
          configMap('other', { key }),
        ),
        c: toYaml(...['a', 'b'].map((image) => helmHookOf(job('twice', { image }), 'pre-install'))),
        d: toYaml(weighted(job('both'), 'pre-install', 1, SUCCEEDED), job('both')),
      });
    await ours.start(chartAt('one'));
    await Promise.all([ours.ready(), theirs.helm('install', chartAt('one'))]);
    await Promise.all([ours.jobs.started(4), theirs.jobs.started(4)]);
    const [{ status }] = await Promise.all([
      ours.sync(chartAt('two')),
      theirs.helm('upgrade', chartAt('two')),
    ]);
    expect([await dataIn(ours), ours.jobs.runs]).toEqual([await dataIn(theirs), theirs.jobs.runs]);
    expect(ours.jobs.runs).toEqual(['twice', 'twice', 'both', 'both']);
    expect(status.ignoredFiles).toEqual({
      'templates/a.yaml': expect.stringContaining('prints ConfigMap other again in templates/b.yaml'),
    });
  });

  const EVENTS = 'pre-install,pre-upgrade,post-upgrade';
  const account = manifest('ServiceAccount', 'app');
  const sharing = (tag) =>
    chartFiles('shop', {
      objects: toYaml(account, secret('db', { url: `of-the-pods-${tag}` }), configMap('settings', { tag })),
      hooks: toYaml(
        weighted(account, EVENTS, -1, SUCCEEDED),
        weighted(secret('db', { admin: 'of-the-hook' }), EVENTS, -1, SUCCEEDED),
        helmHookOf(job('install'), 'pre-install'),
        helmHookOf(job('before'), 'pre-upgrade'),
        helmHookOf(job('after'), 'post-upgrade'),
      ),
    });
  const keysOf = async (app) => Object.keys((await app.get('Secret', 'db')).data);

  test('an object as a hook too: it is there for the hook, with what that adds, and is never deleted', async () => {
    const [ours, theirs] = await newSides();
    const { jobs } = ours;
    const identities = () =>
      Promise.all(['ServiceAccount', 'Secret'].map((kind) => cluster.uids(ours.ref(kind))));
    jobs.outcomeOf = () => 'Failed';
    await ours.start(sharing('zero'));
    await ours.notReady({ reason: 'HookFailed' });
    expect([await keysOf(ours), await ours.names('ConfigMap')]).toEqual([['admin', 'url'], []]);
    const first = await identities();
    expect(first[0]).toHaveProperty('app');

    // What is there does not make the fix an upgrade.
    jobs.outcomeOf = () => 'Complete';
    await Promise.all([ours.sync(sharing('one')), theirs.helm('install', sharing('one'))]);
    expect([jobs.runs, await keysOf(ours)]).toEqual([['install', 'install'], await keysOf(theirs)]);
    expect(await ours.gittrack('diff')).toMatchObject({ code: 0 });

    jobs.outcomeOf = () => undefined;
    const revision = await ours.push(sharing('two'));
    for (const [index, name] of ['before', 'after'].entries()) {
      await jobs.started(3 + index);
      expect(await keysOf(ours)).toEqual(['admin', 'url']);
      await jobs.end(name);
    }
    await cluster.waitReady(ours.track, revision);
    expect((await ours.get('Secret', 'db')).data).toEqual({ url: btoa('of-the-pods-two') });
    expect(await identities()).toEqual(first);
    expectNoneOf(await allSaidIn(cluster, controller, ours.namespace), 'of-the-hook', 'of-the-pods-two');
  });
});

describe.concurrent('a post-install hook', () => {
  const chart = (more = {}) =>
    chartFiles('shop', { web: deployment('web'), hook: helmHookOf(job('setup'), 'post-install'), ...more });

  test('does not wait for pods that may need it, though a PostSync hook beside it does', async () => {
    const [ours, theirs] = await newSides();
    await ours.start(chart({ check: hookOf(job('check'), 'PostSync') }));
    await Promise.all([ours.notReady({ reason: 'WaitingForHealth' }), theirs.helm('install', chart())]);
    expect([ours.jobs.runs, theirs.jobs.runs]).toEqual([['setup'], ['setup']]);
    await makeHealthy(cluster, ours.ref('Deployment', 'web'));
    await ours.ready();
    expect(ours.jobs.runs).toEqual(['setup', 'check']);
  });

  test('waits for them under `wait`', async () => {
    const app = await newSide();
    await app.start(chart(), { wait: true });
    await app.notReady({ message: /PostSync waits for health/ });
    expect(app.jobs.runs).toEqual([]);
    await makeHealthy(cluster, app.ref('Deployment', 'web'));
    await app.jobs.started(1);
  });
});

describe.concurrent('.Release.Revision', () => {
  test('goes on from that of Helm, and from that of an earlier track', async () => {
    const app = await newSide();
    await app.helm('install', numbered(1));
    await app.helm('upgrade', numbered(2));
    await app.start(numbered(2));
    await app.ready();
    expect(await app.key()).toBe('is 2');
    await app.sync(numbered(3));

    await app.kubectl(['delete', 'gittrack', 'app', '--cascade=orphan']);
    const runs = [...app.jobs.runs];
    await cluster.client.create(app.track);
    await app.ready();
    expect([await app.key(), app.jobs.runs]).toEqual(['is 3', runs]);
  });

  test('grows with values from a ConfigMap, a change outside Git that deletes no Job by itself', async () => {
    const app = await newSide();
    const values = await app.create(configMap('values', { tag: '1' }));
    const valuesFrom = [{ kind: 'ConfigMap', name: 'values', key: 'tag', targetPath: 'global.tag' }];
    await app.start(numbered(0), { helm: { valuesFrom } });
    await app.ready();
    await cluster.client.patch(values, { data: { tag: '2' } });
    await app.notReady({ reason: 'PruneHeld' });
    await eventually(async () =>
      expect(await app.names('Job')).toEqual(['hook-2', 'migrate-1', 'migrate-2']),
    );
  });
});
