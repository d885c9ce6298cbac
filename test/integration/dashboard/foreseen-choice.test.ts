// What the dashboard and `diff` say of gates is what the controller then does.
import { beforeAll, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { CONTEXT, useDashboard } from '../../support/dashboard.ts';
import { deployment, filesOf, useCluster } from '../../support/index.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';

const cluster = useCluster();
const dashboard = useDashboard(cluster);
const withCommands = commandsFor(cluster);
beforeAll(async () => void (await cluster.startController()));

/** Returns a function that gives an action's plan, with its whole text and a way to confirm it. */
function plannerOf({ namespace }) {
  const { api } = dashboard;
  return async (action: string) => {
    const request = { track: { context: CONTEXT, namespace, name: 'app' }, action };
    const plan = await api.ask('plan', request);
    const confirm = async () =>
      expect(await api.ask('confirm', { ...request, plan: plan.id })).toHaveProperty('done');
    return { ...plan, all: JSON.stringify(plan), confirm };
  };
}

async function suspend(app) {
  await cluster.client.patch(app.track, { spec: { suspend: true } });
  await app.notReady({ reason: 'Suspended' });
}

test('Resume says that a change waits for approval only where it then does', async () => {
  const app = withCommands(await syncedApp(cluster, [settings('one')]));
  const planOf = plannerOf(app);
  await cluster.waitReady(await cluster.client.patch(app.track, { spec: { approval: 'Manual' } }));

  await suspend(app);
  await cluster.client.patch(app.ref('ConfigMap', 'settings'), { data: { key: 'hotfix' } });
  const ofDrift = await planOf('resume');
  expect(ofDrift.all).toContain('+  key: one');
  expect(ofDrift.all).not.toMatch(/approv/);
  await ofDrift.confirm();
  await expect.poll(app.key).toBe('one');

  await suspend(app);
  await app.repository.commit(filesOf([settings('two')]));
  const ofCommit = await planOf('resume');
  expect(ofCommit.text).toMatch(/does not apply it yet: .*waits for gittrack approve/);
  await ofCommit.confirm();
  const { id } = await app.pending();
  expect(await app.key()).toBe('one');
  expect((await app.gittrack('diff')).stderr).toContain('waits for gittrack approve');

  await suspend(app);
  await app.approve(id);
  const ofApproved = await planOf('resume');
  expect(ofApproved.all).toContain('+  key: two');
  expect(ofApproved.all).not.toMatch(/approv/);
  await ofApproved.confirm();
  await expect.poll(app.key).toBe('two');
});

test('Sync promises no restart while a dependency blocks the track', async () => {
  const web = (image) => deployment('web', { image });
  const app = await newApp(cluster);
  await app.start([web('web:1')]);
  await app.ready();
  const planOf = plannerOf(app);
  await cluster.client.patch(app.track, { spec: { dependsOn: [{ name: 'database' }] } });
  await app.push(filesOf([web('web:2')]));
  await app.notReady({ reason: 'DependencyNotReady' });

  const blocked = await planOf('sync');
  expect(blocked.text).toMatch(/does not apply the newest revision yet: .* is blocked: .*database/);
  expect(blocked.comparison.changes[0].notes).toEqual([expect.stringMatching(/^its pods would restart/)]);
});

test('Resume of a suspended rollback goes on at the earlier revision only until there is a fix', async () => {
  const app = withCommands(await syncedApp(cluster, [settings('one')], { rollback: 'OnFailure' }));
  const planOf = plannerOf(app);
  await app.push(filesOf([settings('two'), INVALID]));
  await app.settled('RolledBack');
  expect((await app.gittrack('diff')).stderr.replace(/\s+/g, ' ')).toContain('the change that failed waits');
  await suspend(app);
  expect((await planOf('resume')).text).toMatch(/^The track goes on at/);
  expect((await app.gittrack('resume')).stderr).toContain('note: the track is rolled back');
  await app.settled('RolledBack');
  await suspend(app);

  await app.repository.commit({
    ...filesOf([settings('three')]),
    [Object.keys(filesOf([INVALID]))[0]]: null,
  });
  const fixed = await planOf('resume');
  expect(fixed.text).toBe('The track follows its newest revision again.');
  expect(fixed.all).not.toMatch(/waits/);
  await fixed.confirm();
  await expect.poll(app.key).toBe('three');
});
