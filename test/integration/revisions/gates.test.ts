// What holds a change before it is applied: validation, approval and windows.
import { beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';
import { hookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  crd,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  isWrite,
  job,
  manifest,
  merge,
  ref,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { volumeClaim } from '../../support/pruning.ts';
import { createAccount, grant, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const withCommands = commandsFor(cluster);

/** The gate comes once the app is Ready, which must hold nothing. */
async function gatedApp(content, gate, spec = {}) {
  const app = await syncedApp(cluster, content, spec);
  await cluster.client.patch(app.track, { spec: gate });
  await app.ready();
  return withCommands(app);
}

// Restarts come first, while there are few tracks to sync again.
test('after a restart, a held change keeps its id, and drift is reverted to the revision and spec in force', async () => {
  const files = (password) => [
    settings(password),
    manifest('Secret', 'key', { stringData: { password: `${password}-\${a}` } }),
    deployment('web'),
  ];
  const app = await gatedApp(files('one'), { approval: 'Manual' }, { substitute: { values: { a: 'one' } } });
  await cluster.client.patch(app.track, { spec: { substitute: { values: { a: 'two' } } } });
  await app.push(files('two'));
  const { id } = await app.pending();
  await cluster.waitUnfenced(app.track);

  await controller.stop();
  await cluster.client.patch(app.ref('Secret', 'key'), { data: { password: btoa('drift') } });
  const requests = app.audit();
  await controller.start();
  await app.waitFor('Secret', 'key', { data: { password: btoa('one-one') } });
  expect(requests().filter((entry) => isWrite(entry) && /configmap|deployment/.test(entry.uri))).toEqual([]);
  await cluster.client.delete(app.child('configmap-settings'), { propagationPolicy: 'Foreground' });
  await eventually(async () =>
    expect(
      (await app.get('GitTrackObject', 'configmap-settings')).metadata.deletionTimestamp,
    ).toBeUndefined(),
  );
  await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
  expect((await app.pending()).id).toBe(id);
  expect(
    (await app.events()).filter((event) => event.startsWith('SyncHeld') && event.includes('2 to update')),
  ).toHaveLength(1);

  await controller.stop();
  await app.approve(id);
  await controller.start();
  await app.waitFor('Secret', 'key', { data: { password: btoa('two-two') } });
});

test('after a restart, an object is held that a chart prints only once a look-up finds another', async () => {
  const extra = `{{ if lookup "v1" "ConfigMap" .Release.Namespace "switch" }}\n${toYaml(configMap('extra'))}{{ end }}`;
  const app = await gatedApp(chartFiles('shop', { map: settings('one'), extra }), { approval: 'Manual' });
  await app.create(configMap('switch'));
  await controller.restart();
  await cluster.requestSync(app.track);
  const { id, summary } = await app.pending();
  expect([summary, await app.names('ConfigMap')]).toEqual(['1 to create', ['settings', 'switch']]);
  await app.approve(id);
  await cluster.waitFor(app.ref('ConfigMap', 'extra'));
});

describe.concurrent('validation', () => {
  test('applies and prunes nothing of a commit with a refused object or a broken file', async () => {
    const app = await gatedApp([settings('one'), configMap('old')], { validation: 'All' });
    await app.push({ ...filesOf([settings('two'), INVALID, configMap('new')]), 'configmap-old.yaml': null });
    await cluster.waitCondition(app.track, 'Stalled', {
      status: 'True',
      reason: 'ValidationFailed',
      message: /Nothing of \w{7} is applied.*Service .*web \(service-web.yaml\): .*99999/,
    });
    expect(await app.gittrack('approve', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/no approval releases/),
    });
    await app.push({ 'service-web.yaml': 'kind: [' });
    await app.notReady({ reason: 'ErrorParsingFiles' });
    await app.push({ 'service-web.yaml': toYaml(manifest('example.com/v1/Nothing', 'web')) });
    await app.notReady({ reason: 'ValidationFailed', message: /unknown kind/ });
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['one', ['old', 'settings']]);

    await app.sync([service('web')]);
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['two', ['new', 'settings']]);
    await app.expectQuiet();
  });

  test('lets objects wait for a Namespace or CRD of their commit, and still finds an invalid one there', async () => {
    const app = withCommands(await newApp(cluster, { clusterWide: true }));
    const namespace = `${app.namespace}-new`;
    const inside = (object) => merge(object, { metadata: { namespace } });
    const objects = [
      manifest('Namespace', namespace),
      crd('Gate', { group: 'gates.example.com' }),
      inside(manifest('gates.example.com/v1/Gate', 'a')),
      inside(settings('one')),
    ];
    await app.start([...objects, inside(INVALID)], { validation: 'All' });
    await app.notReady({ reason: 'ValidationFailed', message: /refuses 1 object: Service .*99999/ });
    expect(await cluster.client.find(ref('Namespace', undefined, namespace))).toBeUndefined();
    expect((await app.sync([inside(service('web'))])).status.objectsInSync).toBe(5);
  });

  test('checks an object that comes from another track', async () => {
    const app = await gatedApp(
      { ...filesOf([settings('one')], 'app'), ...filesOf([configMap('a'), service('web')], 'other') },
      { validation: 'All' },
      { subPath: 'app' },
    );
    // It follows a commit, and so still has the object when the gate is asked.
    const reference = await app.repository.git('rev-parse', 'HEAD');
    await app.addTrack('other', { reference });
    await app.push(filesOf([settings('two'), INVALID], 'app'));
    await app.notReady({ reason: 'ValidationFailed', message: /99999/ });
    expect(await app.key()).toBe('one');
  });

  test("uses a tenant's rights, checks hooks, and quotes no Secret", async () => {
    const app = withCommands(await newApp(cluster));
    const account = { namespace: app.namespace, name: 'deployer' };
    await createAccount(cluster, account, [rule(['configmaps', 'secrets'])]);
    const jobs = await runJobs(cluster, app.namespace);
    const broken = secret('key', { 'bad key': 'hidden-value' });
    await app.start([settings('one'), hookOf(job('migrate'), 'PreSync'), broken], {
      validation: 'All',
      serviceAccountName: 'deployer',
    });
    await app.notReady({
      reason: 'ValidationFailed',
      message: /refuses 2 objects: Job .*forbidden by RBAC.*Secret/,
    });
    expectNoneOf(await allSaidIn(cluster, controller, app.namespace), 'hidden-value');
    await grant(cluster, account, [rule(['*'])]);
    await app.sync([secret('key')]);
    // The Job of the last run cannot be changed, but it is replaced.
    await app.sync([hookOf(job('migrate', { image: 'other' }), 'PreSync')]);
    expect(jobs.runs).toEqual(['migrate', 'migrate']);
  });
});

describe.concurrent('approval', () => {
  test('holds the first sync and each change, and gittrack approve shows and releases it', async () => {
    const app = withCommands(await newApp(cluster));
    await app.start(filesOf([settings('one'), configMap('old'), secret('key')], 'app'), {
      approval: 'Manual',
      subPath: 'app',
    });
    expect(await app.pending()).toMatchObject({ summary: '3 to create' });
    expect(await app.names('GitTrackObject')).toEqual([]);
    expect(await app.gittrack('approve')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/pass --yes/),
    });
    await app.gittrack('approve', '--yes');
    await app.ready();

    await app.sync({
      'README.md': 'text',
      'app/configmap-settings.yaml': `# a comment\n${toYaml(settings('one'))}`,
    });
    await app.sync({ 'app/configmap-old.yaml': null, 'app/renamed.yaml': toYaml(configMap('old')) });

    const revision = await app.push({
      ...filesOf([settings('two'), secret('key', { password: 'hidden-value' })], 'app'),
      'app/renamed.yaml': null,
    });
    const pending = await app.pending();
    expect(pending).toMatchObject({
      revision,
      summary: '1 to delete, 2 to update',
      changes: [
        `delete ConfigMap ${app.namespace}/old`,
        expect.stringMatching(/^update ConfigMap/),
        expect.stringMatching(/^update Secret/),
      ],
    });
    await app.push({ 'README.md': 'other text' });
    expect((await app.pending()).id).toBe(pending.id);
    expect((await app.gittrack('status')).stdout).toMatch(/Pending change\n.*1 to delete/);
    expect(await app.gittrack('sync', '--wait', '--force')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/AwaitingApproval/),
    });
    expect(await app.key()).toBe('one');

    const { stdout } = await app.gittrack('approve', '--yes');
    expect(stdout).toMatch(/\+ +key: two.*prune ConfigMap .*old.*Approved/s);
    const { status } = await app.ready();
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['two', ['settings']]);
    expect(status.history[0]).toMatchObject({ outcome: 'Healthy', note: 'approved by admin' });
    expectNoneOf(stdout + (await allSaidIn(cluster, controller, app.namespace)), 'hidden-value');
    expect(controller.errors(app.namespace)).toEqual([]);
  });

  test('releases no newer plan, and does not serve twice', async () => {
    const app = await gatedApp([settings('one')], { approval: 'Manual' });
    await app.push([settings('two')]);
    const first = await app.pending();
    await app.push([settings('three')]);
    const second = await app.pending();
    await app.approve(first.id);
    await cluster.requestSync(app.track);
    expect([(await app.pending()).id, await app.key()]).toEqual([second.id, 'one']);

    await app.approve(second.id);
    await app.ready();
    // A pin is a way back that leaves the annotation as it is.
    await app.gittrack('rollback', '--yes');
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await app.gittrack('resume');
    expect((await app.pending()).id).not.toBe(second.id);
    expect(await app.key()).toBe('one');
    await app.sync([settings('one')]);
  });

  test('does not serve again after the gate was off', async () => {
    const app = await gatedApp([settings('one')], { approval: 'Manual' });
    await app.push([settings('two')]);
    await app.approve((await app.pending()).id);
    await app.ready();
    await cluster.client.patch(app.track, { spec: { approval: null } });
    await app.sync([settings('one')]);
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    await app.push([settings('two')]);
    await app.pending();
  });

  test('needs a new id when the same commit would delete more', async () => {
    const app = await gatedApp([settings('one'), configMap('old')], { approval: 'Manual' });
    const protect = (value) =>
      cluster.client.patch(app.ref('ConfigMap', 'old'), {
        metadata: { annotations: { 'faros.pusher.com/prune': value } },
      });
    await protect('disabled');
    await app.push({ 'configmap-old.yaml': null });
    const shown = await app.notReady({ message: /1 to release/ });
    await protect(null);
    const now = await app.notReady({ message: /1 to delete/ });
    expect(now.status.pendingSync.id).not.toBe(shown.status.pendingSync.id);
  });

  test('holds a change of the spec or of a variable, and a hook', async () => {
    const files = filesOf([
      configMap('settings', { key: '${a}-${b}' }),
      manifest('Secret', 'key', { stringData: { b: '${b}' } }),
    ]);
    const app = withCommands(await newApp(cluster));
    const jobs = await runJobs(cluster, app.namespace);
    const variables = await app.create(secret('variables', { b: 'one' }));
    await app.start(files, {
      substitute: { values: { a: 'one' }, from: [{ kind: 'Secret', name: 'variables' }] },
    });
    await app.ready();
    await cluster.client.patch(app.track, {
      spec: { approval: 'Manual', substitute: { values: { a: 'two' } } },
    });
    expect((await app.pending()).summary).toBe('1 to update');
    await cluster.client.patch(variables, { data: { b: btoa('two') } });
    await app.notReady({ message: /2 to update/ });
    await app.push([hookOf(job('migrate'), 'PreSync')]);
    const { id, summary } = await app.pending();
    expect([summary, await app.key(), (await app.get('Secret', 'key')).data.b, jobs.runs]).toEqual([
      '2 to update, 1 to run',
      'one-one',
      btoa('one'),
      [],
    ]);
    await app.approve(id);
    await app.ready();
    expect([await app.key(), jobs.runs]).toEqual(['two-two', ['migrate']]);
  });

  test('lets an approved change finish while the next waits', async () => {
    const app = await gatedApp([settings('one'), configMap('old')], { approval: 'Manual' });
    const jobs = await runJobs(cluster, app.namespace, () => undefined);
    await app.push({
      ...filesOf([settings('two'), hookOf(job('migrate'), 'PreSync')]),
      'configmap-old.yaml': null,
    });
    await app.approve((await app.pending()).id);
    await jobs.started(1);
    await app.push([settings('three')]);
    await app.pending();
    await jobs.end('migrate');
    await cluster.waitGone(app.ref('ConfigMap', 'old'));
    expect([await app.key(), jobs.runs]).toEqual(['two', ['migrate']]);
  });

  test.for(['the same', 'a newer'])(
    'runs no old migration when the gate comes during a hook, with %s commit',
    async (commit) => {
      const app = withCommands(await newApp(cluster));
      const jobs = await runJobs(cluster, app.namespace);
      const release = (key) => [settings(key), hookOf(job('migrate', { image: key }), 'PreSync')];
      await app.start(release('one'), { interval: '1h' });
      await app.ready();
      jobs.outcomeOf = () => undefined;
      await app.push(release('two'));
      await jobs.started(2);
      if (commit === 'a newer') await app.repository.commit(filesOf(release('three')));
      await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
      await app.notReady({});
      await jobs.end('migrate');
      await (commit === 'a newer' ? app.pending() : app.ready());
      await app.expectQuiet();
      expect([await app.key(), jobs.runs.length]).toEqual([commit === 'a newer' ? 'one' : 'two', 2]);
    },
  );

  test('holds the tracks that a generator would add', async () => {
    const app = withCommands(await newApp(cluster));
    const template = gitTrack({
      name: 'generated-${name}',
      namespace: app.namespace,
      repository: app.repository,
      subPath: '${name}',
    });
    const generate = (...names) => ({ template, list: names.map((name) => ({ name })) });
    await app.start(
      { ...filesOf([settings('one')], 'a'), ...filesOf([configMap('b')], 'b') },
      { generate: generate('a') },
    );
    await app.ready();
    await cluster.client.patch(app.track, { spec: { approval: 'Manual', generate: generate('a', 'b') } });
    expect((await app.pending()).summary).toBe('1 to create');
    expect(await app.names('GitTrack')).toEqual(['app', 'generated-a']);
    await app.gittrack('approve', '--yes');
    await cluster.waitFor(app.ref('ConfigMap', 'b'));
    await app.ready();
    await app.gittrack('rollback', '--yes');
    await cluster.waitGone(app.ref('GitTrack', 'generated-b'));
    expect(await app.names('ConfigMap')).toEqual(['settings']);
  });

  test.for(['from', 'to'])(
    'keeps an object that moves %s the track until it is approved',
    async (direction) => {
      const [before, after] = direction === 'from' ? ['app', 'other'] : ['other', 'app'];
      const app = await gatedApp(
        {
          ...filesOf([configMap('a')], 'app'),
          ...filesOf([configMap('b')], 'other'),
          ...filesOf([settings('one')], before),
        },
        { approval: 'Manual' },
        { subPath: 'app' },
      );
      const other = await cluster.createTrack({
        name: 'other',
        namespace: app.namespace,
        repository: app.repository,
        subPath: 'other',
      });
      await cluster.waitReady(other);
      const uids = await cluster.uids(app.ref('ConfigMap'));
      await app.push({ [`${before}/configmap-settings.yaml`]: null, ...filesOf([settings('two')], after) });
      await cluster.requestSync(other);
      await cluster.waitCondition(
        other,
        'Ready',
        direction === 'from' ? { message: /declares it too/ } : { status: 'True' },
      );
      await cluster.requestSync(app.track);
      const { id } = await app.pending();
      expect(await app.key()).toBe('one');
      await app.approve(id);
      await app.waitFor('ConfigMap', 'settings', { data: { key: 'two' } });
      await Promise.all([app.ready(), cluster.waitReady(other)]);
      expect(await cluster.uids(app.ref('ConfigMap'))).toEqual(uids);
    },
  );

  test('leaves the brake in force', async () => {
    const app = await gatedApp([settings('one'), volumeClaim('data')], { approval: 'Manual' });
    await app.push({ 'persistentvolumeclaim-data.yaml': null });
    await app.approve((await app.pending()).id);
    await app.notReady({ reason: 'PruneHeld' });
  });
});

describe.concurrent('windows', () => {
  const ALWAYS = { schedule: '* * * * *', duration: '1h' };

  test('hold a change and say until when, and --force overrides them once, on the record', async () => {
    const hour = (new Date().getUTCHours() + 12) % 24;
    const app = await gatedApp([settings('one')], {
      windows: [{ kind: 'Allow', schedule: `0 ${hour} * * *`, duration: '1h' }],
    });
    await app.push([settings('two')]);
    const { opensAt } = await app.pending('Window');
    expect(opensAt).toMatch(new RegExp(`T0?${hour}:00:00Z`));
    await app.notReady({ message: new RegExp(`The next opens at ${opensAt}`) });
    await cluster.client.patch(app.ref('ConfigMap', 'settings'), { data: { key: 'drift' } });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });

    expect((await app.gittrack('sync', '--force', '--wait')).code).toBe(0);
    expect((await app.ready()).status.history[0].note).toMatch(/^forced outside the windows by \w+/);
    await eventually(async () =>
      expect((await app.events()).join()).toMatch(/WindowOverridden: .*forced outside/),
    );

    await app.repository.commit(filesOf([settings('three')]));
    await cluster.client.patch(app.track, { spec: { interval: '1h' } });
    await app.pending('Window');
    expect(await app.key()).toBe('two');
    await cluster.client.patch(app.track, { spec: { windows: [{ kind: 'Allow', ...ALWAYS }] } });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'three' } });
  });

  test('let the change go by itself when a Deny window ends, after its approval', async () => {
    const app = await gatedApp(
      [settings('one')],
      { approval: 'Manual', windows: [{ kind: 'Deny', ...ALWAYS }] },
      { interval: '1h' },
    );
    await app.push([settings('two')]);
    await app.approve((await app.pending()).id);
    await app.notReady({ reason: 'OutsideWindow', message: /None is in sight/ });
    const now = new Date();
    const ending = {
      kind: 'Deny',
      schedule: `${now.getUTCMinutes()} * * * *`,
      duration: `${now.getUTCSeconds() + 4}s`,
    };
    await cluster.client.patch(app.track, { spec: { windows: [ending] } });
    await app.ready();
    expect(Date.now() - now.getTime()).toBeGreaterThan(3000);
    expect(await app.key()).toBe('two');
  });

  test('hold a change whose dependency is Ready only after they have closed', async () => {
    const files = (key) => ({
      ...filesOf([settings(key)], 'app'),
      ...filesOf([configMap('a', { key })], 'other'),
    });
    const app = withCommands(await syncedApp(cluster, files('one'), { subPath: 'app' }));
    const other = await app.addTrack('other');
    const setWindow = (track, kind) =>
      cluster.client.patch(track, { spec: { windows: [{ kind, ...ALWAYS }] } });
    await setWindow(other, 'Deny');
    await setWindow(app.track, 'Allow');
    await cluster.client.patch(app.track, { spec: { dependsOn: [{ name: 'other' }] } });
    await app.push(files('two'));
    await app.notReady({ reason: 'DependencyNotReady' });
    await setWindow(app.track, 'Deny');
    await setWindow(other, 'Allow');
    await cluster.waitReady(other);
    await cluster.requestSync(app.track);
    await app.pending('Window');
    expect(await app.key()).toBe('one');
  });

  test('refuse a time zone that is not known', async () => {
    const app = await newApp(cluster);
    await app.start([settings('one')], { windows: [{ kind: 'Deny', ...ALWAYS, timeZone: 'Mars/Olympus' }] });
    await app.notReady({ reason: 'InvalidSpec', message: /timeZone is not known/ });
  });
});
