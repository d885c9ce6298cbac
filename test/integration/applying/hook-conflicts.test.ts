// A hook never deletes what no hook made.
import { beforeAll, describe, expect, test } from 'vitest';
import { annotated, endOfJob, newApp } from '../../support/app.ts';
import { awaitCollector } from '../../support/deletion.ts';
import { hookOf, runJobs } from '../../support/hooks.ts';
import { configMap, eventually, filesOf, job, secret, useCluster } from '../../support/index.ts';
import { volumeClaim } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const POLICY = 'faros.pusher.com/hook-delete-policy';
const settings = (key: string) => configMap('settings', { key });
const waitConflict = (app) =>
  eventually(async () => {
    const { status } = await cluster.client.get(app.track);
    expect(JSON.stringify(status.conditions)).toMatch(/no hook made/);
  });

describe.concurrent('a hook with the name of', () => {
  test.for([
    ['Secret', 'BeforeHookCreation', secret('db', { password: 'by hand' }), secret('db')],
    ['Secret', 'HookSucceeded', secret('db', { password: 'by hand' }), secret('db')],
    ['Job', 'BeforeHookCreation', job('db', { image: 'by-hand' }), job('db')],
  ])(
    'a hand-made %s leaves it alone under %s, in a prune and in a cascade',
    async ([kind, policy, theirs, ours]) => {
      const app = await newApp(cluster);
      let made = await app.create(theirs);
      if (kind === 'Job') made = await cluster.client.patchStatus(made, endOfJob('Complete'));
      const hook = hookOf(ours, 'PreSync', { [POLICY]: policy });
      await app.start([hook, settings('one')]);
      await waitConflict(app);
      expect(await app.names('ConfigMap')).toEqual([]);

      await app.sync({ [`${kind.toLowerCase()}-db.yaml`]: null });
      await app.push([hook, settings('two')]);
      await waitConflict(app);
      await cluster.client.delete(app.track);
      await eventually(async () => expect(await app.names('GitTrackObject')).toEqual([]));
      await awaitCollector(cluster);
      expect(await app.get(kind, 'db')).toEqual(made);
    },
  );

  test('a hand-made claim leaves it alone in `gittrack delete --cascade`', async () => {
    const app = await newApp(cluster);
    const made = await app.create(volumeClaim('db'));
    await app.start([hookOf(volumeClaim('db'), 'PreSync'), settings('one')]);
    await waitConflict(app);
    const { code, stderr } = await cluster.runGittrack([
      'delete',
      'app',
      '-n',
      app.namespace,
      '--cascade',
      '--yes',
    ]);
    expect(code, stderr).toBe(0);
    await eventually(async () => expect(await app.names('GitTrackObject')).toEqual([]));
    await awaitCollector(cluster);
    expect(await app.get('PersistentVolumeClaim', 'db')).toEqual(made);
  });

  test('a hand-made Secret is an error in `gittrack diff`, and one that a hook made is not', async () => {
    const app = await newApp(cluster);
    const made = await app.create(secret('db'));
    await app.start([hookOf(secret('own'), 'PreSync'), settings('one')], { interval: '1h' });
    await app.ready();
    await app.repository.commit(filesOf([hookOf(secret('db'), 'PreSync')]));
    const { code, stderr } = await cluster.runGittrack(['diff', 'app', '-n', app.namespace]);
    expect(stderr.replace(/\s+/g, ' ')).toMatch(/Secret \S+\/db .*no hook made/);
    expect(stderr).not.toMatch(/\/own/);
    expect(code).toBe(2);
    expect(await app.get('Secret', 'db')).toEqual(made);
  });

  test('a hand-made Secret runs once that is deleted', async () => {
    const app = await newApp(cluster);
    const made = await app.create(secret('db'));
    await app.start([hookOf(secret('db'), 'PreSync'), settings('one')]);
    await waitConflict(app);
    await cluster.client.delete(made);
    await cluster.sync(app.track);
  });

  test.for([
    ['helm.sh/hook', 'pre-install'],
    ['argocd.argoproj.io/hook', 'PreSync'],
  ])('what an earlier %s made replaces it', async ([key, value]) => {
    const app = await newApp(cluster);
    const hook = annotated(secret('db'), { [key]: value });
    const earlier = await app.create(hook);
    await app.start([hook, settings('one')]);
    await app.ready();
    expect((await app.get('Secret', 'db')).metadata.uid).not.toBe(earlier.metadata.uid);
  });

  test('a Job that its own track ran replaces it', async ({ onTestFinished }) => {
    const app = await newApp(cluster);
    const jobs = await runJobs(cluster, app.namespace);
    onTestFinished(jobs.stop);
    await app.start([job('migrate')], { wait: true });
    await app.ready();
    await app.sync([hookOf(job('migrate'), 'PreSync')]);
    expect(jobs.runs).toEqual(['migrate', 'migrate']);
  });
});
