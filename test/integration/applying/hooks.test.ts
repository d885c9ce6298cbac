import { beforeAll, describe, expect, test } from 'vitest';
import { annotated, newApp } from '../../support/app.ts';
import { helmHookOf, hookOf, hookStates, inWave, makeHealthy, runJobs } from '../../support/hooks.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  job,
  manifest,
  merge,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { volumeClaim } from '../../support/pruning.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const settings = (key: string) => configMap('settings', { key });
const MIGRATE = hookOf(job('migrate'), 'PreSync');
const POLICY = 'faros.pusher.com/hook-delete-policy';

async function appWith(content, { outcomeOf, ...spec } = {}) {
  const app = await newApp(cluster);
  const jobs = await runJobs(cluster, app.namespace, outcomeOf);
  await app.start(content, spec);
  const gittrack = (...args) => cluster.runGittrack([...args, '-n', app.namespace]);
  return { ...app, jobs, gittrack, key: async () => (await app.get('ConfigMap', 'settings')).data.key };
}

// First, since a restart renders every track that is there.
test('a hook whose Secret is gone by its policy does not run again for a restart and a README', async () => {
  const once = hookOf(secret('once'), 'PreSync', { [POLICY]: 'HookSucceeded' });
  const app = await appWith([MIGRATE, once, settings('one')]);
  await app.ready();
  await app.sync({ 'README.md': 'one' });
  await controller.restart();
  await cluster.sync(app.track);
  await app.sync({ 'README.md': 'two' });
  expect(app.jobs.runs).toEqual(['migrate']);
});

describe.concurrent('hooks', () => {
  test('PreSync comes before the objects, PostSync after their health, and the prune last', async () => {
    const app = await appWith([configMap('old'), settings('one')]);
    await app.ready();
    app.jobs.outcomeOf = () => undefined;
    await app.push({
      ...filesOf([MIGRATE, hookOf(job('smoke'), 'PostSync'), deployment('web'), settings('two')]),
      'configmap-old.yaml': null,
    });
    await app.notReady({ reason: 'RunningHooks', message: /PreSync hook Job .*migrate/ });
    expect([await app.key(), await app.names('Deployment')]).toEqual(['one', []]);

    await app.jobs.started(1);
    await app.jobs.end('migrate');
    await app.notReady({
      reason: 'WaitingForHealth',
      message: /PostSync waits for health: Deployment .*web/,
    });
    expect([await app.key(), app.jobs.runs]).toEqual(['two', ['migrate']]);

    await makeHealthy(cluster, app.ref('Deployment', 'web'));
    await app.jobs.started(2);
    expect(await app.names('ConfigMap')).toEqual(['old', 'settings']);
    await app.jobs.end('smoke');
    expect(hookStates(await app.ready())).toEqual(['PreSync migrate Succeeded', 'PostSync smoke Succeeded']);
    expect(await app.names('ConfigMap')).toEqual(['settings']);
    expect((await app.gittrack('tree', 'app')).stdout).toMatch(/migrate \(PreSync hook\)/);
    expect((await app.gittrack('status', 'app')).stdout).toMatch(/Hooks\n +PreSync +Succeeded +Job/);
    await app.expectQuiet();
    expect(controller.errors(app.namespace)).toEqual([]);
  });

  test('run for a change of an object, a Secret or a hook, and not for anything else', async () => {
    const app = await appWith(filesOf([MIGRATE, settings('one'), secret('key')], 'app'), { subPath: 'app' });
    await app.ready();
    await app.sync({
      'other/README.md': 'text',
      'app/configmap-settings.yaml': `# a comment\n${toYaml(settings('one'))}`,
    });
    await cluster.client.patch(app.ref('ConfigMap', 'settings'), { data: { key: 'drift' } });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await cluster.client.delete(app.ref('Job', 'migrate'));
    await cluster.client.patch(app.track, { spec: { interval: '1h' } });
    await cluster.sync(app.track);
    expect(app.jobs.runs).toHaveLength(1);
    expect((await app.gittrack('diff', 'app')).code).toBe(0);

    const changes = [
      settings('two'),
      secret('key', { password: 'other' }),
      hookOf(job('migrate', { image: 'new' }), 'PreSync'),
    ];
    for (const [index, object] of changes.entries()) {
      await app.repository.commit(filesOf([object], 'app'));
      expect((await app.gittrack('diff', 'app')).stdout).toMatch(/^run Job .*migrate.*\n# a PreSync hook/m);
      await cluster.sync(app.track);
      expect(app.jobs.runs).toHaveLength(index + 2);
    }
  });

  test('a failure stops the sync and keeps the old objects, and a request retries only what failed', async () => {
    const hooks = [inWave(hookOf(job('backup'), 'PreSync'), -1), MIGRATE, hookOf(job('alert'), 'SyncFail')];
    const app = await appWith([...hooks, settings('one'), secret('key'), configMap('old')]);
    await app.ready();
    app.jobs.outcomeOf = ({ metadata }) => (metadata.name === 'migrate' ? 'Failed' : 'Complete');
    await app.push({
      ...filesOf([settings('two'), secret('key', { password: 'new' })]),
      'configmap-old.yaml': null,
    });
    await cluster.waitCondition(app.track, 'Stalled', {
      status: 'True',
      reason: 'HookFailed',
      message: /Job .*migrate failed \(Backoff/,
    });
    await app.jobs.started(5);

    await cluster.client.patch(app.ref('ConfigMap', 'settings'), { data: { key: 'drift' } });
    await cluster.client.patch(app.ref('Secret', 'key'), { data: { password: btoa('drift') } });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await app.waitFor('Secret', 'key', { data: { password: btoa('value') } });
    await cluster.client.patch(app.track, {
      metadata: { annotations: { 'faros.pusher.com/reconcile-requested-at': 'now (push)' } },
    });
    await app.notReady({ reason: 'HookFailed' });
    expect(await app.names('ConfigMap')).toEqual(['old', 'settings']);

    app.jobs.outcomeOf = () => 'Complete';
    await cluster.sync(app.track);
    expect(app.jobs.runs).toEqual(['backup', 'migrate', 'backup', 'migrate', 'alert', 'migrate']);
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['two', ['settings']]);
    expect(controller.errors(app.namespace)).toMatchObject([
      { message: expect.stringMatching(/migrate failed/) },
    ]);
  });

  test('a newer commit waits for a migration that runs, but not for one that has failed', async () => {
    const named = (name) => ({
      'hook.yaml': toYaml(hookOf(job(name), 'PreSync')),
      ...filesOf([settings(name)]),
    });
    const app = await appWith(named('first'), { outcomeOf: () => undefined, timeout: '1s' });
    await app.jobs.started(1);
    await app.push(named('second'));
    await app.notReady({
      reason: 'HookTimeout',
      message: /Job .*first is still running for an earlier change/,
    });
    expect(app.jobs.runs).toEqual(['first']);
    await app.jobs.end('first', 'Failed');
    await app.jobs.started(2);
    await app.jobs.end('second', 'Failed');
    await app.notReady({ reason: 'HookFailed' });
    await app.sync({ 'hook.yaml': null });
    expect([await app.key(), await app.names('Job')]).toEqual(['second', []]);
  });

  test('a commit that drops the only hook and an object waits while that runs', async () => {
    const app = await appWith([settings('one'), configMap('script')]);
    await app.ready();
    app.jobs.outcomeOf = () => undefined;
    await app.push([MIGRATE]);
    await app.jobs.started(1);
    await app.push({ 'configmap-script.yaml': null, 'job-migrate.yaml': null });
    const waits = { reason: 'RunningHooks', message: /migrate is still running for an earlier change/ };
    await app.notReady(waits);
    await cluster.requestSync(app.track);
    await app.notReady(waits);
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['one', ['script', 'settings']]);
    await app.jobs.end('migrate');
    await app.ready();
    expect(await app.names('Job')).toEqual([]);
  });

  test('one that Git drops while it runs is pruned only once it has ended', async () => {
    const app = await appWith([hookOf(job('check'), 'PostSync'), settings('one')], {
      outcomeOf: () => undefined,
    });
    await app.jobs.started(1);
    await app.sync({ 'job-check.yaml': null });
    await app.jobs.end('check');
    await cluster.waitGone(app.ref('Job', 'check'));
  });

  test("a track's first hook holds up the objects though it lacks a variable", async () => {
    const text = toYaml(hookOf(job('migrate', { image: '${image}' }), 'PreSync'));
    const app = await appWith([settings('one')], { substitute: {} });
    await app.ready();
    await app.push({ 'job-migrate.yaml': text, ...filesOf([settings('two')]) });
    await cluster.waitCondition(app.track, 'Stalled', { status: 'True', reason: 'ErrorParsingFiles' });
    expect(atob((await app.get('GitTrackObject', 'configmap-settings')).spec.data)).toContain('one');
    await app.sync([MIGRATE]);
    expect([await app.key(), app.jobs.runs]).toEqual(['two', ['migrate']]);
  });

  test('a Job that becomes a hook, with no other change, runs', async () => {
    const app = await appWith([job('migrate'), settings('one')]);
    await app.ready();
    await app.sync([hookOf(job('migrate', { image: 'new' }), 'PreSync')]);
    expect(app.jobs.runs).toEqual(['migrate', 'migrate']);
  });

  test("one that moves to another track runs there, and the move is no failure of that track's sync", async () => {
    const files = { ...filesOf([MIGRATE, configMap('a')], 'a'), ...filesOf([configMap('b')], 'b') };
    const app = await appWith(files, { subPath: 'a', interval: '1h' });
    const { namespace, repository } = app;
    const other = await cluster.createTrack({ name: 'other', namespace, repository, subPath: 'b' });
    await Promise.all([app.ready(), cluster.waitReady(other)]);
    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await repository.commit({
      'a/job-migrate.yaml': null,
      ...filesOf([MIGRATE, hookOf(job('alert'), 'SyncFail')], 'b'),
    });
    // The second pass would start the SyncFail hook at the latest.
    for (let pass = 0; pass < 2; pass++) {
      await cluster.requestSync(other);
      await cluster.waitCondition(other, 'Stalled', { status: 'True', message: /declares it too/ });
    }
    await cluster.client.patch(app.track, { spec: { suspend: false } });
    await cluster.waitReady(other);
    expect(app.jobs.runs).toEqual(['migrate', 'migrate']);
  });

  test('diff tells that a new value of a variable in a Secret runs them', async () => {
    const app = await newApp(cluster);
    const variables = await app.create(secret('variables', { password: 'first' }));
    const objects = [
      hookOf(configMap('hook'), 'PreSync'),
      manifest('Secret', 'key', { stringData: { a: '${password}' } }),
    ];
    await app.start(objects, { substitute: { from: [{ kind: 'Secret', name: 'variables' }] } });
    await app.ready();
    await cluster.client.patch(app.track, { spec: { suspend: true } });
    await cluster.client.patch(variables, secret('variables', { password: 'second' }));
    expect((await cluster.runGittrack(['diff', 'app', '-n', app.namespace])).stdout).toMatch(
      /^run ConfigMap/m,
    );
  });

  test('policies delete what has run, but nothing protected, and only the last of a generateName stays', async () => {
    const disposable = (object, more = {}) =>
      hookOf(object, 'PreSync', { [POLICY]: 'HookSucceeded', ...more });
    const generated = hookOf(
      job({ generateName: 'check-', name: '' }, { template: { metadata: null } }),
      'PostSync',
    );
    const objects = [
      disposable(job('migrate', { ttlSecondsAfterFinished: 0 })),
      disposable(configMap('script')),
      disposable(configMap('kept'), { 'helm.sh/resource-policy': 'keep' }),
      hookOf(configMap('not-replaced'), 'PreSync', { 'faros.pusher.com/prune': 'disabled' }),
      helmHookOf(secret('mounted'), 'pre-install'),
      helmHookOf(volumeClaim('data'), 'pre-install,pre-upgrade', {
        'helm.sh/hook-delete-policy': 'before-hook-creation,hook-succeeded',
      }),
    ];
    const app = await appWith({ ...filesOf([...objects, settings('one')]), 'check.yaml': toYaml(generated) });
    await app.ready();
    const claims = await cluster.uids(app.ref('PersistentVolumeClaim'));
    const maps = await cluster.uids(app.ref('ConfigMap'));
    await app.sync([settings('two')]);
    expect((await app.get('PersistentVolumeClaim', 'data')).metadata).toSatisfy(
      ({ uid, deletionTimestamp }) => uid === claims.data && !deletionTimestamp,
    );
    expect(app.jobs.runs).toEqual([
      'migrate',
      expect.stringMatching(/^check-\w{5}$/),
      'migrate',
      expect.stringMatching(/^check-/),
    ]);
    await eventually(async () => expect(await app.names('Job')).toEqual([app.jobs.runs[3]]));
    expect(await app.names('ConfigMap')).toEqual(['kept', 'not-replaced', 'settings']);
    expect(await app.names('GitTrackObject')).toContain('configmap-kept');
    expect(maps).toMatchObject(await cluster.uids(app.ref('ConfigMap')));

    // As in Helm, what a hook has made outlasts the hook.
    await app.sync({ 'secret-mounted.yaml': null });
    expect(await app.names('Secret')).toEqual(['mounted']);
  });

  test("a Job's time to live begins only once its result is recorded", async () => {
    const app = await appWith([
      hookOf(job('migrate', { ttlSecondsAfterFinished: 0 }), 'PreSync'),
      settings('one'),
    ]);
    await app.ready();
    await cluster.waitGone(app.ref('Job', 'migrate'));
    await cluster.sync(app.track);
    expect(app.jobs.runs).toEqual(['migrate']);
  });

  test('a hook that is deleted while it runs has failed, and is not made again', async () => {
    const app = await appWith([MIGRATE, settings('one')], { outcomeOf: () => undefined });
    await app.notReady({ message: /migrate \(not started\)/ });
    await cluster.client.delete(app.ref('Job', 'migrate'));
    await app.notReady({ reason: 'HookFailed', message: /deleted before it ended/ });
    expect([app.jobs.runs, await app.names('ConfigMap')]).toEqual([['migrate'], []]);
  });

  test('a file that does not parse may be the migration, so nothing is applied', async () => {
    const app = await appWith([MIGRATE, settings('one')]);
    await app.ready();
    await app.push({ 'job-migrate.yaml': 'kind: [', ...filesOf([settings('two')]) });
    await cluster.waitCondition(app.track, 'Stalled', { status: 'True', reason: 'ErrorParsingFiles' });
    expect(await app.key()).toBe('one');
    await app.sync([MIGRATE]);
    expect([await app.key(), app.jobs.runs]).toEqual(['two', ['migrate', 'migrate']]);
  });

  test('the brake does not count them, and tests and Skip are listed and not run', async () => {
    const hooks = Array.from({ length: 7 }, (_, index) => hookOf(configMap(`hook-${index}`), 'PreSync'));
    const notRun = [
      helmHookOf(job('test'), 'test'),
      annotated(job('skip'), { 'argocd.argoproj.io/hook': 'Skip' }),
    ];
    const app = await appWith({ 'hooks.yaml': toYaml(...hooks), ...filesOf([...notRun, settings('one')]) });
    const { status } = await app.ready();
    expect(Object.values(status.ignoredFiles).join()).toMatch(/skip.*marked Skip.*test.*Helm test/);
    await app.sync({ 'hooks.yaml': null });
    expect([await app.names('ConfigMap'), app.jobs.runs]).toEqual([['settings'], []]);
  });

  test("a tenant's hook needs the tenant's rights, and a hook Secret's child has no value", async () => {
    const app = await newApp(cluster);
    await createAccount(cluster, { namespace: app.namespace, name: 'deployer' }, [
      rule(['configmaps', 'secrets']),
    ]);
    await app.start(
      [MIGRATE, hookOf(secret('once', { password: 'hook-password' }), 'PreSync'), settings('one')],
      { serviceAccountName: 'deployer' },
    );
    await app.notReady({ reason: 'HookFailed', message: /migrate cannot start: forbidden by RBAC/ });
    expect(await app.names('ConfigMap')).toEqual([]);
    expect(atob((await app.get('Secret', 'once')).data.password)).toBe('hook-password');
    expectNoneOf(await allSaidIn(cluster, controller, app.namespace), 'hook-password');
  });

  test('a track that adopts what an orphan delete left runs none, and owns them again', async () => {
    const app = await appWith([MIGRATE, settings('one'), secret('key')]);
    await app.ready();
    await cluster.client.delete(app.track, { propagationPolicy: 'Orphan' });
    await cluster.waitGone(app.track);
    await cluster.client.create(app.track);
    await app.ready();
    await eventually(async () =>
      expect((await app.get('GitTrackObject', 'job-migrate')).metadata.ownerReferences).toHaveLength(1),
    );
    expect(app.jobs.runs).toEqual(['migrate']);
    await cluster.client.delete(app.track);
    await cluster.waitGone(app.ref('Job', 'migrate'));
  });
});

describe.concurrent('waves', () => {
  test('each waits for the health of the one before, and the prune goes backwards', async () => {
    const held = merge(inWave(configMap('last'), 2), { metadata: { finalizers: ['example.com/hold'] } });
    const database = annotated(deployment('database'), { 'argocd.argoproj.io/sync-wave': '-1' });
    const app = await appWith([database, settings('one'), inWave(hookOf(job('seed'), 'Sync'), 1), held], {
      prune: 'Always',
    });
    await app.notReady({
      reason: 'WaitingForHealth',
      message: /Wave 0 waits for health: Deployment .*database/,
    });
    expect(await app.names('ConfigMap')).toEqual([]);
    await makeHealthy(cluster, app.ref('Deployment', 'database'));
    await app.ready();
    expect(app.jobs.runs).toEqual(['seed']);

    await app.push({ 'configmap-last.yaml': null, 'deployment-database.yaml': null });
    await eventually(
      async () => (await app.get('ConfigMap', 'last')).metadata.deletionTimestamp !== undefined,
    );
    await app.notReady({ reason: 'DeletionPending' });
    expect((await app.get('Deployment', 'database')).metadata.deletionTimestamp).toBeUndefined();
    await cluster.client.patch(app.ref('ConfigMap', 'last'), { metadata: { finalizers: null } });
    await app.ready();
    expect(await app.names('Deployment')).toEqual([]);
  });

  test('a refused object holds up the later waves, and a wave that is no integer is an error', async () => {
    const app = await appWith([service('web', { ports: [{ port: 0 }] }), inWave(settings('one'), 1)]);
    await cluster.waitCondition(app.track, 'Stalled', { status: 'True', reason: 'ObjectsNotInSync' });
    expect(await app.names('ConfigMap')).toEqual([]);
    await app.push([inWave(service('web'), 'first')]);
    await app.notReady({ reason: 'ErrorParsingFiles', message: /wave must be an integer/ });
  });
});

describe.concurrent('delete hooks', () => {
  const FILES = [
    hookOf(job('drain'), 'PreDelete'),
    helmHookOf(job('forget'), 'post-delete'),
    settings('one'),
  ];

  test('gittrack delete --cascade runs them around the deletion of the objects', async () => {
    const app = await appWith(FILES, { outcomeOf: () => undefined });
    expect(conditionOf(await app.ready(), 'Ready').message).toMatch(
      /kubectl delete would skip 2 delete hooks/,
    );
    const deleting = app.gittrack('delete', 'app', '--cascade');
    for (const [index, left] of [['settings'], []].entries()) {
      await app.jobs.started(index + 1);
      expect(await app.names('ConfigMap')).toEqual(left);
      await app.jobs.end(app.jobs.runs[index]);
    }
    expect(await deleting).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/Ran the PreDelete.*Ran the PostDelete.*Deleted/s),
    });
    expect([app.jobs.runs, await app.names('Job')]).toEqual([['drain', 'forget'], []]);
  });

  test('a failed one deletes nothing, and neither does a copied annotation; --no-hooks skips them', async () => {
    const app = await appWith(FILES, { outcomeOf: () => 'Failed' });
    await cluster.client.patch(app.track, {
      metadata: { annotations: { 'faros.pusher.com/run-delete-hooks': 'another-uid/x' } },
    });
    await cluster.sync(app.track);
    expect(await app.gittrack('delete', 'app', '--cascade')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/drain failed.*not deleted/),
    });
    await app.ready();
    expect(await app.key()).toBe('one');
    expect((await app.gittrack('delete', 'app', '--cascade', '--no-hooks')).code).toBe(0);
    expect(app.jobs.runs).toEqual(['drain']);
  });
});
