import { rename } from 'node:fs/promises';
import { beforeAll, describe, expect, test } from 'vitest';
import { annotated, newApp, syncedApp } from '../../support/app.ts';
import {
  chartFiles,
  chartTrack,
  folderWith,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';
import { helmHookOf, hookOf, makeHealthy, runJobs } from '../../support/hooks.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  isWrite,
  job,
  manifest,
  merge,
  secret,
  service,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { sshSigningKey } from '../../support/keys.ts';
import { volumeClaim } from '../../support/pruning.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const AUTOMATIC = { rollback: 'OnFailure' };
const outcomes = ({ status }) => status.history.map(({ outcome }) => outcome);

const withCommands = commandsFor(cluster);

async function appWith(content, spec = {}) {
  const app = await syncedApp(cluster, content, spec);
  return { ...withCommands(app), first: (await app.ready()).status.revision };
}

// Restarts come first, while there are few tracks to sync again.
test("after a restart, a Secret's drift is reverted while a failed hook holds up its next values", async () => {
  const app = await appWith([secret('key', { password: 'one' })]);
  await runJobs(cluster, app.namespace, () => 'Failed');
  await app.push([secret('key', { password: 'two' }), hookOf(job('migrate'), 'PreSync')]);
  expect(outcomes(await app.settled('HookFailed'))).toEqual(['Failed', 'Healthy']);
  await controller.stop();
  await cluster.client.patch(app.ref('Secret', 'key'), { data: { password: btoa('drift') } });
  await controller.start();
  await app.waitFor('Secret', 'key', { data: { password: btoa('one') } });
});

test('a restart neither ends a rollback or a pin, nor writes anything, and a lost revision changes nothing', async () => {
  const files = (key) => [settings(key), secret('key', { password: key })];
  const [automatic, pinned, lost] = await Promise.all([
    appWith(files('one'), AUTOMATIC),
    appWith(files('one')),
    appWith(files('one')),
  ]);
  await automatic.push([...files('two'), INVALID]);
  await pinned.sync(files('two'));
  await pinned.gittrack('rollback', '--yes');
  await lost.repository.commit(filesOf([...files('two'), INVALID]));
  await lost.repository.git(
    'push',
    '--force',
    'origin',
    `${await lost.repository.git('commit-tree', '-m', 'Anew', 'HEAD^{tree}')}:refs/heads/main`,
  );
  await lost.repository.git(
    '-C',
    await lost.repository.git('remote', 'get-url', 'origin'),
    'gc',
    '--prune=now',
  );
  await Promise.all([automatic.settled('RolledBack'), pinned.settled('Pinned')]);
  await Promise.all([automatic, pinned].map(({ track }) => cluster.waitUnfenced(track)));

  await controller.stop();
  await automatic.repository.commit({ 'README.md': 'text' });
  await cluster.client.patch(lost.track, { spec: AUTOMATIC });
  const audits = [automatic, pinned].map((app) => app.audit());
  await controller.start();
  await lost.notReady({ reason: 'ObjectsNotInSync', message: /Cannot roll back to \w{7}: cannot fetch/ });
  expect(await lost.key()).toBe('two');
  for (const [index, app] of [automatic, pinned].entries()) {
    expect(
      audits[index]().filter((entry) => isWrite(entry) && !entry.dryRun && entry.resource !== 'gittracks'),
    ).toEqual([]);
    await cluster.client.patch(app.ref('Secret', 'key'), { data: { password: btoa('drift') } });
    await app.waitFor('Secret', 'key', { data: { password: btoa('one') } });
  }
});

describe.concurrent('an automatic rollback', () => {
  test('follows a refused object, stays through commits that change nothing, and ends with a fix', async () => {
    const app = await appWith(filesOf([settings('one'), secret('key'), configMap('old')], 'app'), {
      ...AUTOMATIC,
      subPath: 'app',
    });
    const uids = await cluster.uids(app.ref('ConfigMap'));
    const kept = annotated(configMap('kept'), { 'faros.pusher.com/prune': 'disabled' });
    const bad = await app.push({
      ...filesOf(
        [settings('two'), secret('key', { password: 'new' }), configMap('new'), kept, INVALID],
        'app',
      ),
      'app/configmap-old.yaml': null,
    });
    const live = await app.settled('RolledBack');
    expect(conditionOf(live, 'Stalled').message).toMatch(
      new RegExp(
        `^Rolled back to ${app.first.slice(0, 7)}, because ${bad.slice(0, 7)} failed: .*99999.*gittrack resume app`,
      ),
    );
    expect(live.status).toMatchObject({
      revision: app.first,
      lastHealthyRevision: app.first,
      latestChange: { revision: bad, state: 'Failed' },
    });
    expect(outcomes(live)).toEqual(['Healthy', 'RolledBack', 'Healthy']);
    expect(await cluster.uids(app.ref('ConfigMap'))).toEqual({ ...uids, kept: expect.any(String) });
    expect([await app.key(), (await app.get('Secret', 'key')).data.password]).toEqual(['one', btoa('value')]);

    await cluster.waitUnfenced(app.track);
    const requests = app.audit();
    for (const files of [
      { 'README.md': 'text' },
      { 'app/README.md': 'text' },
      { 'app/broken.yaml': 'kind: [' },
      { 'app/broken.yaml': null },
    ]) {
      await app.push(files);
      await app.notReady({ reason: 'RolledBack' });
    }
    expect(
      requests().filter((entry) => isWrite(entry) && !/^(gittracks|events)$/.test(entry.resource)),
    ).toEqual([]);

    expect((await app.sync(filesOf([service('web')], 'app'))).status.rollback).toBeUndefined();
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['two', ['kept', 'new', 'settings']]);
  });

  test('follows the timeout, which commits elsewhere do not put off, and resume tries again', async () => {
    const app = withCommands(await newApp(cluster));
    await app.start(filesOf([settings('one')], 'app'), {
      ...AUTOMATIC,
      wait: true,
      timeout: '2s',
      subPath: 'app',
    });
    await app.ready();
    await app.push(filesOf([settings('two'), deployment('web')], 'app'));
    let serial = 0;
    await eventually(async () => {
      await app.push({ 'other.txt': String(serial++) });
      expect((await app.notReady({})).status.rollback).toBeDefined();
    });
    expect((await app.settled('RolledBack')).status.rollback.reason).toMatch(
      /Not healthy after 2s: Deployment/,
    );
    expect([await app.key(), await app.names('Deployment')]).toEqual(['one', []]);

    expect((await app.gittrack('resume')).stdout).toMatch(/Trying \w{7} again/);
    await makeHealthy(cluster, app.ref('Deployment', 'web'));
    await app.ready();
    expect(await app.key()).toBe('two');
  });

  test('follows a failed hook, after SyncFail, and runs no hook but those for a rollback', async () => {
    const app = withCommands(await newApp(cluster));
    const jobs = await runJobs(cluster, app.namespace, ({ metadata }) =>
      metadata.name === 'smoke' ? 'Failed' : 'Complete',
    );
    await app.start(
      [
        settings('one'),
        hookOf(job('migrate'), 'PreSync'),
        hookOf(job('alert'), 'SyncFail'),
        helmHookOf(job('undo'), 'pre-rollback'),
      ],
      AUTOMATIC,
    );
    await app.ready();
    await app.push([settings('two'), hookOf(job('smoke'), 'PostSync')]);
    await app.settled('RolledBack');
    expect([await app.key(), jobs.runs]).toEqual(['one', ['migrate', 'migrate', 'smoke', 'alert', 'undo']]);
    expect(await app.names('Job')).toContain('smoke');
    jobs.outcomeOf = () => 'Complete';
    await app.sync([hookOf(job('smoke', { image: 'fixed' }), 'PostSync')]);
    expect([await app.key(), jobs.runs.slice(5)]).toEqual(['two', ['migrate', 'smoke']]);
  });

  test("restores a chart's version and values, though the spec names the new ones", async ({
    onTestFinished,
  }) => {
    const site = await startFileServer();
    onTestFinished(site.stop);
    const map = configMap('settings', { key: '{{ .Chart.Version }} {{ .Values.text }}' });
    const kept = manifest('Secret', 'key', { stringData: { p: '{{ randAlpha 20 }}' } });
    await site.publish(chartFiles('shop', { map, kept }));
    await site.publish(
      chartFiles(
        'shop',
        { map, kept, migrate: helmHookOf(job('migrate'), 'pre-upgrade') },
        { version: '2.0.0' },
      ),
    );
    await site.publish(chartFiles('shop', { map, kept, web: INVALID }, { version: '3.0.0' }));
    const app = withCommands(await newApp(cluster));
    await runJobs(cluster, app.namespace, () => 'Failed');
    await cluster.client.create(
      chartTrack({
        namespace: app.namespace,
        chart: { repository: site.url, name: 'shop', version: '1.0.0' },
        helm: { values: { text: 'old' } },
        ...AUTOMATIC,
      }),
    );
    await app.ready();
    const { data } = await app.get('Secret', 'key');

    for (const version of ['2.0.0', '3.0.0']) {
      await cluster.client.patch(app.track, {
        spec: { helm: { chart: { version }, values: { text: 'new' } } },
      });
      await app.notReady({
        reason: 'RolledBack',
        message: new RegExp(`to 1.0.0, because ${version} failed`),
      });
      expect((await app.settled('RolledBack')).status.chart.version).toBe('1.0.0');
      expect(await app.key()).toBe('1.0.0 old');
      if (version === '2.0.0') expect((await app.get('Secret', 'key')).data).toEqual(data);
    }
    await cluster.client.delete(app.track);
  });

  test('does not happen with no healthy revision, or where a variable is to blame', async () => {
    const app = withCommands(await newApp(cluster));
    const variables = await app.create(configMap('variables', { name: 'Not_Valid' }));
    await app.start([service('web', { ports: [{ port: 80, name: '${name}' }] })], {
      ...AUTOMATIC,
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
    });
    expect(outcomes(await cluster.waitCondition(app.track, 'Stalled', { status: 'True' }))).toEqual([
      'Failed',
    ]);
    await cluster.client.patch(variables, { data: { name: 'valid' } });
    await app.ready();
    await cluster.client.patch(variables, { data: { name: 'Not_Valid' } });
    await app.notReady({
      reason: 'ObjectsNotInSync',
      message: /Cannot roll back to \w{7}: with the ConfigMaps and Secrets as they are now/,
    });
  });

  test('does not flap where the track reads a ConfigMap that it declares', async () => {
    const variables = (text) => configMap('variables', { text });
    const app = await appWith([variables('one'), settings('${text:=none}')], {
      ...AUTOMATIC,
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables', optional: true }] },
    });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await app.ready();
    await app.push([variables('two'), INVALID]);
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'two' } });
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await app.settled('RolledBack');
    await app.expectQuiet();
    await app.notReady({ reason: 'RolledBack' });
    await app.sync([service('web')]);
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'two' } });
  });

  test('happens while the next change waits at a gate', async () => {
    const app = await appWith([settings('one')], { ...AUTOMATIC, wait: true, timeout: '2s' });
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    const bad = await app.push([settings('two'), deployment('web')]);
    await app.approve((await app.pending()).id);
    await cluster.waitFor(app.ref('Deployment', 'web'));
    const fix = await app.push({ ...filesOf([settings('three')]), 'deployment-web.yaml': null });
    await cluster.waitGone(app.ref('Deployment', 'web'));
    const { status } = await app.notReady({
      reason: 'AwaitingApproval',
      message: new RegExp(`\\(1 to update\\).*Rolled back to \\w{7}, because ${bad.slice(0, 7)} failed`),
    });
    expect([await app.key(), status.pendingSync.revision]).toEqual(['one', fix]);
    await app.gittrack('approve', '--yes');
    expect([(await app.ready()).status.rollback, await app.key()]).toEqual([undefined, 'three']);
  });

  test('keeps what existed before the failed commit took it over, and only an approval deletes that', async () => {
    const app = await appWith(filesOf([settings('one')], 'app'), { subPath: 'app' });
    const { metadata } = await app.create(configMap('by-hand'));
    const repository = await cluster.createRepository(filesOf([configMap('a'), configMap('moved')], 'other'));
    const other = await app.addTrack('other', { repository });
    // Creation times have whole seconds.
    await eventually(() => Date.now() > Date.parse(metadata.creationTimestamp) + 1000);
    const uids = await cluster.uids(app.ref('ConfigMap'));
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    const added = filesOf([configMap('by-hand'), configMap('moved'), INVALID], 'app');
    await app.push(added);
    await app.approve((await app.pending()).id);
    await app.notReady({ message: /other declares it too/ });
    await cluster.sync(other, await repository.commit({ 'other/configmap-moved.yaml': null }));
    // A rollback before the adoption would leave the object to be handed back.
    await app.waitFor('GitTrack', 'app', { status: { objectsInSync: 3 } });
    await cluster.client.patch(app.track, { spec: AUTOMATIC });
    await app.notReady({ reason: 'RolledBack' });
    await cluster.waitGone(app.child('service-web'));
    await app.notReady({ reason: 'RolledBack', message: /Keeping 2 objects/ });

    await app.gittrack('resume');
    await app.pending();
    await app.push(Object.fromEntries(Object.keys(added).map((file) => [file, null])));
    expect((await app.pending()).summary).toBe('2 to delete');
    await app.expectQuiet();
    expect(await cluster.uids(app.ref('ConfigMap'))).toEqual(uids);
  });

  test('goes to a signed tag of a range, also during a Git outage', async () => {
    const app = withCommands(await newApp(cluster));
    const key = await sshSigningKey();
    const release = async (tag, objects) => {
      await app.repository.commit(filesOf(objects));
      await app.repository.git(...key.signing, 'tag', '-s', '-m', 'Release', tag);
      await app.repository.git('push', 'origin', tag);
    };
    await app.create(secret('keys', { 'release.pub': key.publicKey }));
    await release('v1.0.0', [settings('one')]);
    await cluster.client.create(
      merge(app.track, { spec: { ...AUTOMATIC, reference: 'semver:1.x', verify: { secretName: 'keys' } } }),
    );
    await app.ready();
    await release('v1.1.0', [settings('two'), INVALID]);
    await cluster.requestSync(app.track);
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'two' } });
    const folder = await app.repository.git('remote', 'get-url', 'origin');
    await rename(folder, `${folder}.away`);
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'one' } });
    await rename(`${folder}.away`, folder);
    await cluster.requestSync(app.track);
    expect([(await app.settled('RolledBack')).status.tag, await app.key()]).toEqual(['v1.0.0', 'one']);
  });

  test('goes to the artifact that a tag has moved away from, and tells the two apart', async ({
    onTestFinished,
  }) => {
    const registry = await startRegistry();
    onTestFinished(registry.stop);
    const push = (files) =>
      tool('oras', ['push', '--plain-http', `${registry.host}/shop:latest`, ...Object.keys(files)], {
        cwd: folderWith(files),
      });
    const app = withCommands(await newApp(cluster));
    await push(filesOf([settings('one')]));
    await cluster.client.create(
      merge(app.track, { spec: { ...AUTOMATIC, repository: `${registry.url}/shop`, reference: 'latest' } }),
    );
    await app.ready();
    await push(filesOf([settings('two'), INVALID]));
    await cluster.requestSync(app.track);
    expect(conditionOf(await app.settled('RolledBack'), 'Ready').message).toMatch(
      /^Rolled back to latest@\w{7}, because latest@\w{7} failed/,
    );
    expect(await app.key()).toBe('one');
    await cluster.client.delete(app.track);
  });

  test('deletes no object that the failed commit moved here, and is held by the brake', async () => {
    const app = await appWith(
      { ...filesOf([configMap('a')], 'app'), ...filesOf([configMap('b'), settings('one')], 'other') },
      { ...AUTOMATIC, subPath: 'app' },
    );
    const other = await cluster.createTrack({
      name: 'other',
      namespace: app.namespace,
      repository: app.repository,
      subPath: 'other',
    });
    await cluster.waitReady(other);
    const uids = await cluster.uids(app.ref('ConfigMap'));
    await app.push({
      'other/configmap-settings.yaml': null,
      ...filesOf([settings('one'), INVALID, volumeClaim('data')], 'app'),
    });
    await app.notReady({
      reason: 'RolledBack',
      message:
        /Holding the deletion of .*PersistentVolumeClaim.*Keeping 1 object that came after this revision: ConfigMap .*settings/,
    });
    await app.gittrack('approve', '--yes');
    await eventually(async () => expect(await app.names('GitTrackObject')).not.toContain('service-web'));
    expect(await cluster.uids(app.ref('ConfigMap'))).toEqual(uids);
  });
});

describe.concurrent('gittrack rollback', () => {
  test('shows the diff, asks, and pins a track under a root track, until resume', async () => {
    const root = await newApp(cluster);
    const app = withCommands(root);
    const inner = merge(root.track, { spec: { subPath: 'app' } });
    await root.repository.commit({ ...filesOf([settings('one')], 'app'), 'root/app.yaml': toYaml(inner) });
    const outer = await cluster.createTrack({
      name: 'root',
      namespace: app.namespace,
      repository: app.repository,
      subPath: 'root',
    });
    await cluster.waitFor(inner);
    const first = (await app.ready()).status.revision;
    expect(await app.gittrack('rollback', '--yes')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/no earlier healthy revision/),
    });
    await app.sync(filesOf([settings('two'), configMap('new')], 'app'));
    for (let serial = 0; serial < 11; serial++) await app.sync({ 'other.txt': String(serial) });

    expect(await app.gittrack('rollback')).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/- +key: two\n\+ +key: one.*prune ConfigMap .*new/s),
      stderr: expect.stringMatching(/pass --yes/),
    });
    expect((await app.gittrack('rollback', '--yes')).stdout).toContain(
      `Pinned GitTrack ${app.namespace}/app to ${first.slice(0, 7)}`,
    );
    expect((await app.settled('Pinned')).status.revision).toBe(first);
    await app.push({
      ...filesOf([settings('three')], 'app'),
      'root/app.yaml': toYaml(merge(inner, { spec: { interval: '1h' } })),
    });
    await cluster.sync(outer);
    await app.settled('Pinned');
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['one', ['settings']]);
    expect((await app.gittrack('status')).stdout).toMatch(
      /History\n.*Healthy.*\n +pinned by admin\n.*RolledBack/,
    );

    await app.gittrack('resume');
    await app.ready();
    expect(await app.key()).toBe('three');
  });

  test('restores remote inputs, and changes nothing where one is no longer to be had', async ({
    onTestFinished,
  }) => {
    const site = await startFileServer();
    onTestFinished(site.stop);
    const base = (key) => ({
      ...filesOf([settings(key)]),
      'kustomization.yaml': 'resources: [configmap-settings.yaml]',
    });
    const other = await cluster.createRepository(base('one'));
    site.put('a.yaml', toYaml(configMap('file', { key: 'one' })));
    const app = await appWith({
      'kustomization.yaml': toYaml({ resources: [`${other.url}?ref=main`, `${site.url}/a.yaml`] }),
    });
    await other.commit(base('two'));
    await cluster.sync(app.track);
    await app.waitFor('ConfigMap', 'settings', { data: { key: 'two' } });
    await app.ready();
    await app.gittrack('rollback', '--yes');
    await app.settled('Pinned');
    expect(await app.key()).toBe('one');

    await app.gittrack('resume');
    site.put('a.yaml', toYaml(configMap('file', { key: 'two' })));
    await cluster.sync(app.track);
    await app.waitFor('ConfigMap', 'file', { data: { key: 'two' } });
    await app.ready();
    const refused = await app.gittrack('rollback', '--yes');
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/a.yaml has other content now.*Nothing was changed/),
    });
    const pin = /pin=([^']+)'/.exec(refused.stderr)[1];
    for (const [value, message] of [
      [pin, /other content/],
      ['1'.repeat(40), /1111111/],
      ['main', /a revision is a full SHA/],
    ]) {
      await cluster.client.patch(app.track, { metadata: { annotations: { 'faros.pusher.com/pin': value } } });
      await app.notReady({
        reason: 'Pinned',
        message: new RegExp(`^Cannot return to .*nothing is changed: .*${message.source}`),
      });
    }
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['two', ['file', 'settings']]);
    await cluster.client.delete(app.track);
  });

  test('under a gate, says that a changed variable is not applied', async () => {
    const app = withCommands(await newApp(cluster));
    const variables = await app.create(configMap('variables', { text: 'a' }));
    await app.start([settings('one-${text}')], {
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
    });
    await app.ready();
    await app.sync([settings('two-${text}')]);
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    await app.gittrack('rollback', '--yes');
    await app.settled('Pinned');
    await cluster.client.patch(variables, { data: { text: 'b' } });
    await app.notReady({ reason: 'Pinned', message: /has passed no gate/ });
    expect(await app.key()).toBe('one-a');
  });

  test('takes a revision by its start, also of a suspended track with a gate', async () => {
    const app = await appWith([settings('one')]);
    await app.sync([settings('two')]);
    await app.sync([settings('three')]);
    await cluster.client.patch(app.track, {
      spec: {
        suspend: true,
        approval: 'Manual',
        windows: [{ kind: 'Deny', schedule: '* * * * *', duration: '1h' }],
      },
    });
    expect((await app.gittrack('rollback', 'abcdef0', '--yes')).stderr).toMatch(/is not in the history/);
    await app.gittrack('rollback', app.first.slice(0, 7), '--yes');
    await app.settled('Pinned');
    expect(await app.key()).toBe('one');
  });
});
