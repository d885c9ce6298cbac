// Rollbacks while Git or a chart repository is out of reach.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { newApp } from '../../support/app.ts';
import { chartFiles, chartTrack, startFileServer } from '../../support/charts.ts';
import { button, runDashboard, shows, trackPath, useBrowser } from '../../support/dashboard.ts';
import { configMap, secret, useCluster } from '../../support/index.ts';
import { sshSigningKey } from '../../support/keys.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';

const cluster = useCluster();
const open = useBrowser();
const withCommands = commandsFor(cluster);
let controller;
beforeAll(async () => void (controller = await cluster.startController()));

const oneLine = (text: string) => text.replace(/\s+/g, ' ');

/** A track with a token, at the second of two revisions. */
async function privateApp() {
  const app = withCommands(await newApp(cluster));
  app.repository.auth = 'bot:first';
  const token = await app.create(secret('git-token', { login: 'bot:first' }));
  await app.start([settings('one')], {
    deployKey: { secretName: 'git-token', key: 'login', type: 'HTTPBasicAuth' },
  });
  const first = (await app.ready()).status.revision;
  return { ...app, token, first };
}

test('with an expired token, the status names its Secret, and a rollback works without a diff', async () => {
  const app = await privateApp();
  app.repository.auth = 'bot:second';
  await cluster.client.patch(app.token, { stringData: { login: 'bot:second' } });
  await cluster.sync(app.track);
  await app.sync([settings('two'), configMap('added')]);
  app.repository.auth = 'bot:third';
  await cluster.requestSync(app.track);
  const refusal = `rejected the credentials .* from the Secret ${app.namespace}/git-token \\(key login\\)`;
  await app.notReady({ reason: 'ErrorFetchingFiles', message: new RegExp(refusal) });

  const unknown = await app.gittrack('rollback', '1'.repeat(40), '--yes');
  expect([unknown.code, oneLine(unknown.stderr)]).toEqual([
    1,
    expect.stringContaining('Nothing was changed'),
  ]);

  const { code, stderr } = await app.gittrack('rollback', '--yes');
  expect(oneLine(stderr)).toMatch(new RegExp(`warning: cannot show the diff: .*${refusal}`));
  expect(code).toBe(0);
  await expect.poll(app.key).toBe('one');
  await cluster.waitGone(app.ref('ConfigMap', 'added'));
  await app.notReady({ message: new RegExp(`Pinned to ${app.first.slice(0, 7)}`) });
});

test('the dashboard rolls back without a diff, warns of a revision that failed, and then offers no newer one', async () => {
  const app = await privateApp();
  await app.sync([settings('two')]);
  const bad = await app.push([settings('bad'), INVALID]);
  await cluster.waitCondition(app.track, 'Stalled', { status: 'True' });
  await app.sync({ 'service-web.yaml': null });
  await cluster.client.patch(app.track, { spec: { suspend: true } });
  await app.notReady({ reason: 'Suspended' });
  await cluster.client.delete(app.token);

  const warning = new RegExp(`${bad.slice(0, 7)} failed when the track last had it: .*99999`, 'i');
  expect(oneLine((await app.gittrack('rollback', bad)).stderr)).toMatch(warning);
  const page = await open(await runDashboard(cluster.kubeconfig), `${trackPath(app.namespace)}/history`);
  const [dialog, rows] = [page.getByRole('dialog'), page.getByRole('row')];
  await button(rows.filter({ hasText: bad.slice(0, 7) }), 'Roll back').click();
  await shows(dialog, warning);
  await button(dialog, 'Cancel').click();
  await button(rows.filter({ hasText: app.first.slice(0, 7) }), 'Roll back').click();
  await shows(dialog, /Cannot show the diff: the Secret .*git-token does not exist/);
  await button(dialog, `Roll back to ${app.first.slice(0, 7)}`).click();
  await expect.poll(app.key).toBe('one');

  await shows(page.getByRole('group', { name: 'Actions' }), /Resume/);
  await expect
    .poll(() =>
      button(page.getByRole('group', { name: 'Actions' }), 'Roll back').getAttribute('aria-disabled'),
    )
    .toBe('true');
  expect((await app.gittrack('rollback', '--yes')).stderr).toMatch(/no earlier healthy revision/);
});

test('a track returns to a chart of its history while the chart repository refuses its login', async () => {
  const site = await startFileServer();
  onTestFinished(site.stop);
  const map = settings('{{ .Chart.Version }}');
  const app = withCommands(await newApp(cluster));
  await app.create(secret('charts', { username: 'bot', password: 'expired' }));
  const chart = { repository: site.url, name: 'shop', version: '1.x', secretName: 'charts' };
  for (const version of ['1.0.0', '1.1.0', '1.2.0', '1.3.0']) {
    await site.publish(chartFiles('shop', { map }, { version }));
    if (version === '1.0.0') await cluster.client.create(chartTrack({ namespace: app.namespace, chart }));
    await cluster.sync(app.track);
    expect(await app.key()).toBe(version);
  }
  site.intercept = (_, response) => response.writeHead(401).end();

  const { stderr } = await app.gittrack('rollback', '1.0.0', '--yes');
  expect(oneLine(stderr)).toContain(`The credentials are from the Secret ${app.namespace}/charts`);
  await expect.poll(app.key).toBe('1.0.0');
  await cluster.client.delete(app.track);
});

test('what was verified by other keys, or applied before a restart, is not returned to', async () => {
  const [app, key, other] = [
    withCommands(await newApp(cluster)),
    await sshSigningKey(),
    await sshSigningKey(),
  ];
  const keys = await app.create(secret('keys', { 'release.pub': key.publicKey }));
  const commit = async (value: string) => {
    await app.repository.commit({ 'settings.json': JSON.stringify(settings(value)) });
    await app.repository.git(...key.signing, 'commit', '--amend', '--no-edit', '-S');
    await app.repository.git('push', '--force', 'origin', 'HEAD');
  };
  await commit('one');
  await cluster.createTrack({
    namespace: app.namespace,
    repository: app.repository,
    verify: { secretName: 'keys' },
  });
  await app.ready();
  await commit('two');
  await cluster.sync(app.track);
  app.repository.auth = 'nobody:knows';
  await cluster.client.patch(keys, { stringData: { 'release.pub': other.publicKey } });

  await app.gittrack('rollback', '--yes');
  const refused = { message: /Cannot return to \w{7}, so nothing is changed: cannot fetch/ };
  await app.notReady(refused);
  await controller.stop();
  await cluster.client.patch(keys, { stringData: { 'release.pub': key.publicKey } });
  await cluster.requestSync(app.track);
  await controller.start();
  await app.notReady(refused);
  expect(await app.key()).toBe('two');
});
