// Sources that go back by themselves: a version that leaves its range, and a branch or tag that returns to an ancestor.
import { rmSync } from 'node:fs';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import {
  chartFiles,
  chartTrack,
  folderWith,
  startFileServer,
  startRegistry,
  tool,
} from '../../support/charts.ts';
import { commandsFor, settings } from '../../support/revisions.ts';
import { helmHookOf, hookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  eventually,
  filesOf,
  gitTrack,
  job,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
const withCommands = commandsFor(cluster);
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});
// Each restart would fetch and render them again.
afterEach(async () => {
  for (const track of await cluster.client.list(ref('GitTrack')))
    if (track.metadata.name === 'app' && !track.metadata.deletionTimestamp)
      await cluster.client.delete(track);
});

const AHEAD = {
  reason: 'ErrorFetchingFiles',
  message: /1\.1\.0.*1\.0\.0.*never goes back.*change the range/,
};
const HELD = { reason: 'PruneHeld', message: /went back/ };
const migration = (version) => hookOf(job(`migrate-${version}`), 'PreSync');

/** 1.1.0 adds the ConfigMap `added`. */
const shop = (version: string) =>
  chartFiles(
    'shop',
    {
      settings: settings(version),
      migrate: helmHookOf(job('migrate'), 'pre-upgrade,pre-rollback'),
      ...(version !== '1.0.0' && { added: configMap('added') }),
    },
    { version },
  );

async function shopRepository(onTestFinished) {
  const site = await startFileServer();
  onTestFinished(site.stop);
  await site.publish(shop('1.0.0'));
  const archive = await site.publish(shop('1.1.0'));
  const withdraw = () => (rmSync(archive), tool('helm', ['repo', 'index', site.dir]));
  return { ...site, withdraw };
}

async function jobsOf({ namespace }, onTestFinished) {
  const jobs = await runJobs(cluster, namespace);
  onTestFinished(jobs.stop);
  return jobs;
}

const moveTo = ({ repository }, revision: string, name = 'refs/heads/main') =>
  repository.git('push', '--force', 'origin', `${revision}:${name}`);

/** The request makes the next wait ignore a status from before the restart. */
async function restart(app) {
  await controller.restart();
  await cluster.requestSync(app.track);
}

describe('a range', () => {
  test('keeps a chart whose newest version is withdrawn, across a restart, until a person changes it', async ({
    onTestFinished,
  }) => {
    const site = await shopRepository(onTestFinished);
    const app = withCommands(await newApp(cluster));
    const jobs = await jobsOf(app, onTestFinished);
    const chart = { repository: site.url, name: 'shop', version: '1.x' };
    await cluster.client.create(chartTrack({ namespace: app.namespace, chart, prune: 'Always' }));
    await app.ready();

    await site.withdraw();
    await cluster.requestSync(app.track);
    await app.notReady(AHEAD);
    await restart(app);
    await app.notReady(AHEAD);
    await cluster.client.patch(app.ref('ConfigMap', 'settings'), { data: { key: 'drift' } });
    await expect.poll(app.key).toBe('1.1.0');
    expect(await app.gittrack('diff')).toMatchObject({ code: 2, stderr: expect.stringMatching(/never/) });
    expect([await app.names('ConfigMap'), jobs.runs]).toEqual([['added', 'settings'], []]);

    await cluster.client.patch(app.track, { spec: { helm: { chart: { version: '1.0.x' } } } });
    await app.ready();
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['1.0.0', ['settings']]);
  });

  test.for([
    [
      'Chart.yaml',
      (repository, version) =>
        chartFiles('parent', {}, { dependencies: [{ name: 'shop', repository, version }] }),
    ],
    [
      'helmCharts',
      (repo, version) => ({
        'kustomization.yaml': toYaml({ helmCharts: [{ name: 'shop', releaseName: 'shop', repo, version }] }),
      }),
    ],
  ])('in %s stays until a commit changes it', async ([, filesFor], { onTestFinished }) => {
    const site = await shopRepository(onTestFinished);
    const app = withCommands(await syncedApp(cluster, filesFor(site.url, '1.x')));
    await jobsOf(app, onTestFinished);
    await site.withdraw();
    await app.push({ 'README.md': 'Another commit.' });
    await app.notReady(AHEAD);
    expect(await app.key()).toBe('1.1.0');
    await app.sync(filesFor(site.url, '1.0.x'));
    expect(await app.key()).toBe('1.0.0');
  });

  test('of Git tags stays, reverts the drift of a Secret after a restart, and goes on with the next tag', async () => {
    const app = withCommands(await newApp(cluster));
    const release = async (version) =>
      moveTo(
        app,
        await app.repository.commit(filesOf([settings(version), secret('login', { key: version })])),
        `refs/tags/${version}`,
      );
    await release('1.0.0');
    await release('1.1.0');
    await app.start({}, { reference: 'semver:1.x' });
    await app.ready();
    const { data } = await app.get('Secret', 'login');

    await moveTo(app, '', 'refs/tags/1.1.0');
    await restart(app);
    await app.notReady(AHEAD);
    await cluster.client.patch(app.ref('Secret', 'login'), { stringData: { key: 'drift' } });
    await app.waitFor('Secret', 'login', { data });
    await release('1.1.1');
    expect((await cluster.sync(app.track)).status.tag).toBe('1.1.1');
  });

  test('stays in a registry, where a tag that returns to an older artifact holds its deletions', async ({
    onTestFinished,
  }) => {
    const registry = await startRegistry();
    onTestFinished(registry.stop);
    const repository = `${registry.url}/files`;
    for (const [tag, year, objects] of [
      ['1.0.0', 2020, [settings('1.0.0')]],
      ['1.1.0', 2021, [settings('1.1.0'), configMap('added')]],
    ]) {
      const created = `--annotation=org.opencontainers.image.created=${year}-01-01T00:00:00Z`;
      const files = filesOf(objects);
      const target = `${registry.host}/files:${tag},live`;
      await tool('oras', ['push', '--plain-http', created, target, ...Object.keys(files)], {
        cwd: folderWith(files),
      });
      await registry.push(shop(tag));
    }
    const [byRange, byTag, ofChart] = await Promise.all([1, 2, 3].map(() => newApp(cluster)));
    await byRange.start({}, { repository, reference: 'semver:1.x' });
    await byTag.start({}, { repository, reference: 'live' });
    const chart = { repository: `${registry.url}/charts`, name: 'shop', version: '1.x' };
    await cluster.client.create(chartTrack({ namespace: ofChart.namespace, chart }));
    for (const app of [byRange, byTag, ofChart]) await app.ready();

    await tool('oras', ['tag', '--plain-http', `${registry.host}/files:1.0.0`, 'live']);
    for (const name of ['files', 'charts/shop'])
      rmSync(`${registry.storage}/docker/registry/v2/repositories/${name}/_manifests/tags/1.1.0`, {
        recursive: true,
      });
    for (const app of [byRange, byTag, ofChart]) {
      await cluster.requestSync(app.track);
      await app.notReady(app === byTag ? HELD : AHEAD);
      expect(await app.names('ConfigMap')).toEqual(['added', 'settings']);
    }
  });
});

describe('a branch that returns to an ancestor', () => {
  const NEWER = { ...filesOf([settings('new'), configMap('added')]), 'hook.yaml': toYaml(migration('new')) };

  /** The track begins at the newer commit, so its history lacks the ancestor. */
  async function aheadOfAncestor(onTestFinished, spec = {}) {
    const app = withCommands(await newApp(cluster));
    const jobs = await jobsOf(app, onTestFinished);
    const older = { ...filesOf([settings('old')]), 'hook.yaml': toYaml(migration('old')) };
    const ancestor = await app.repository.commit(older);
    await app.repository.commit({ 'README.md': 'In between.' });
    await app.start(NEWER, { prune: 'Always', interval: '1h', ...spec });
    const { revision } = (await app.ready()).status;
    return { ...app, jobs, ancestor, newer: revision };
  }

  test('runs no hook, and its deletions wait through a restart and a later commit', async ({
    onTestFinished,
  }) => {
    const app = await aheadOfAncestor(onTestFinished);
    await moveTo(app, app.ancestor);
    const { changes } = JSON.parse((await app.gittrack('diff', '-o', 'json')).stdout);
    expect(changes.map(({ action }) => action)).not.toContain('run');
    expect(changes.map(({ action }) => action)).toContain('hold');

    await cluster.requestSync(app.track);
    await app.notReady(HELD);
    await expect.poll(app.key).toBe('old');
    await restart(app);
    await app.notReady(HELD);
    expect(app.jobs.runs).toEqual(['migrate-new']);

    await app.repository.git('reset', '--hard', app.ancestor);
    await app.push([settings('later'), configMap('other')]);
    await expect.poll(app.key).toBe('later');
    await app.notReady({ ...HELD, message: /^(?!.*No hook has run).*went back/ });
    expect(app.jobs.runs).toEqual(['migrate-new', 'migrate-old']);
    expect(await app.names('ConfigMap')).toEqual(['added', 'other', 'settings']);

    await eventually(async () => (await app.gittrack('approve', '--yes')).code === 0);
    await app.ready();
    expect((await app.sync({ 'configmap-other.yaml': null })).status.wentBack).toBeUndefined();
    expect(await app.names('ConfigMap')).toEqual(['settings']);
  });

  test('is noticed after a restart, on a mirror that lacks the newer commit, and ends when that catches up', async ({
    onTestFinished,
  }) => {
    const app = await aheadOfAncestor(onTestFinished);
    const { uid } = (await app.get('ConfigMap', 'added')).metadata;
    await controller.stop();
    await moveTo(app, app.ancestor);
    await app.repository.git('-C', app.repository.bareDir, 'gc', '--quiet', '--prune=now');
    app.repository.filters = false;
    await controller.start();
    await app.notReady(HELD);
    expect(app.jobs.runs).toEqual(['migrate-new']);

    await moveTo(app, app.newer);
    expect((await cluster.sync(app.track, app.newer)).status.wentBack).toBeUndefined();
    expect((await app.get('ConfigMap', 'added')).metadata.uid).toBe(uid);
  });

  test('holds its deletions when a gate lets only a later commit through', async ({ onTestFinished }) => {
    const app = await aheadOfAncestor(onTestFinished);
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    await app.ready();
    await moveTo(app, app.ancestor);
    await cluster.requestSync(app.track);
    await app.pending();
    await app.repository.git('reset', '--hard', app.ancestor);
    await app.push([settings('later')]);
    await app.approve((await app.pending()).id);
    await app.notReady(HELD);
  });

  test('keeps what a chart generates, as a rollback does, also after a restart', async () => {
    const stamped = configMap({ name: 'stamped', annotations: { stamp: 'x{{ randAlphaNum 16 }}' } });
    const chart = (key) => chartFiles('shop', { stamped, settings: settings(key) });
    const app = withCommands(await syncedApp(cluster, chart('old')));
    const ancestor = (await app.ready()).status.revision;
    await app.sync(chart('new'));
    const stampOf = async () => (await app.get('ConfigMap', 'stamped')).metadata.annotations.stamp;
    const stamp = await stampOf();
    await moveTo(app, ancestor);
    await cluster.sync(app.track, ancestor);
    await restart(app);
    await app.ready();
    expect([await app.key(), await stampOf()]).toEqual(['old', stamp]);
  });

  test('counts as a remote base, and as a moved tag', async () => {
    const base = await cluster.createRepository();
    const baseOf = (objects) => ({
      ...filesOf(objects),
      'kustomization.yaml': toYaml({ resources: Object.keys(filesOf(objects)) }),
    });
    const ancestor = await base.commit(baseOf([settings('old')]));
    const newer = await base.commit(baseOf([settings('new'), configMap('added')]));
    await moveTo({ repository: base }, newer, 'refs/tags/live');
    const app = await syncedApp(cluster, {
      'kustomization.yaml': toYaml({ resources: [`${base.url}?ref=live`] }),
    });
    await moveTo({ repository: base }, ancestor, 'refs/tags/live');
    await cluster.requestSync(app.track);
    await app.notReady(HELD);
  });

  test('counts for an inner track whose spec it takes back', async ({ onTestFinished }) => {
    const site = await shopRepository(onTestFinished);
    const root = withCommands(await newApp(cluster));
    const { namespace, repository } = root;
    const jobs = await jobsOf(root, onTestFinished);
    const inner = (version) =>
      chartTrack({ name: 'inner', namespace, chart: { repository: site.url, name: 'shop', version } });
    const ancestor = await repository.commit(filesOf([inner('1.0.0')]));
    await root.start([inner('1.1.0')]);
    const track = gitTrack({ name: 'inner', namespace, repository });
    await cluster.waitFor(track);
    await cluster.waitReady(track);

    await moveTo(root, ancestor);
    await cluster.requestSync(root.track);
    await cluster.waitCondition(track, 'Ready', HELD);
    expect([await root.names('ConfigMap'), jobs.runs]).toEqual([['added', 'settings'], []]);
  });
});

test('a commit that goes forward costs one download, and a change of the reference may go back', async () => {
  const app = await syncedApp(cluster, [settings('old')], { interval: '1h' });
  const { revision } = (await app.ready()).status;
  const before = cluster.git.requests.length;
  await app.sync([configMap('added')]);
  const ours = cluster.git.requests
    .slice(before)
    .filter(({ url }) => app.repository.url.includes(url.split('/')[1]));
  expect(ours.map(({ method }) => method)).toEqual(['GET', 'POST']);

  await moveTo(app, revision, 'refs/heads/stable');
  await cluster.client.patch(app.track, { spec: { reference: 'stable' } });
  await cluster.waitReady(app.track, revision);
  expect(await app.names('ConfigMap')).toEqual(['settings']);
});
