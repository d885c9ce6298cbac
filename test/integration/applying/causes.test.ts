// What someone on call reads first, in the status, the command line and the dashboard.
import { beforeAll, expect, test } from 'vitest';
import { newApp, syncedApp } from '../../support/app.ts';
import { chartFiles } from '../../support/charts.ts';
import {
  button,
  expectAccessible,
  runDashboard,
  shows,
  trackPath,
  useBrowser,
} from '../../support/dashboard.ts';
import { conditionOf, configMap, merge, useCluster } from '../../support/index.ts';
import { volumeClaim } from '../../support/pruning.ts';
import { commandsFor, settings } from '../../support/revisions.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
const open = useBrowser();
const withCommands = commandsFor(cluster);
beforeAll(async () => void (await cluster.startController()));

const oneLine = (text: string) => text.replace(/\s+/g, ' ');
const GOOD = { 'kustomization.yaml': 'resources: [settings.json]' };
const BROKEN = { 'kustomization.yaml': 'resources: [settings.json, missing.yaml]' };
const file = (key: string) => ({ 'settings.json': JSON.stringify(settings(key)) });

test('a failed render names the commit that broke it, in the history too, and no rollback goes there', async () => {
  const app = withCommands(await syncedApp(cluster, { ...GOOD, ...file('one') }));
  const first = (await app.ready()).status.revision.slice(0, 7);
  const good = (await app.sync(file('two'))).status.revision.slice(0, 7);
  const bad = (await app.repository.commit(BROKEN, 'Add a file')).slice(0, 7);
  await cluster.requestSync(app.track);
  await app.notReady({ reason: 'ErrorParsingFiles' });
  await app.push({ 'README.md': 'text' });
  const live = await app.notReady({
    message: new RegExp(`^${bad} does not render, with 1 error: .*missing.yaml`),
  });
  expect(conditionOf(live, 'ChildrenUpToDate').status).toBe('Unknown');
  expect(live.status.phases).toContainEqual({ name: 'Apply', state: 'Not begun' });

  const status = async () => oneLine((await app.gittrack('status')).stdout);
  expect(await status()).toMatch(
    new RegExp(
      `Broken by:? ${bad} Add a file .* 1 of 1 object .*History ${bad} .* Failed .* not applied: 1 error.* ${good} .* ${first} `,
    ),
  );
  const page = await open(await runDashboard(cluster.kubeconfig), `${trackPath(app.namespace)}/history`);
  await shows(page.getByRole('main'), new RegExp(`Broken by ${bad} Add a file .*1 of 1 object in sync`));
  const row = page.getByRole('row').filter({ hasText: bad });
  await shows(row, /Failed.*missing.yaml.*Not applied/);
  expect(await button(row, 'Roll back').count()).toBe(0);

  const fix = (await app.sync({ ...GOOD, ...file('three') })).status.revision.slice(0, 7);
  const after = await status();
  expect(after).toMatch(new RegExp(`History ${fix} .* ${bad} .* ${good} `));
  expect(after).not.toContain('Broken by');
  expect((await app.gittrack('rollback')).stdout).toContain(`back to ${good}`);
  expect(oneLine((await app.gittrack('rollback', bad, '--yes')).stderr)).toContain('was never applied');
});

test('behind a gate, it names that commit too, and the revision in force stays', async () => {
  const app = withCommands(await syncedApp(cluster, { ...GOOD, ...file('one') }));
  const { status } = await cluster.waitReady(
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } }),
  );
  const bad = await app.push(BROKEN);
  const live = await app.notReady({ message: new RegExp(`^${bad.slice(0, 7)} does not render`) });
  expect(live.status).toMatchObject({ failedRenders: [{ revision: bad }], history: status.history });
  await app.sync(GOOD);
});

test("a helm error begins with its cause, however deep the chart's calls go", async () => {
  const app = withCommands(await newApp(cluster));
  await createAccount(cluster, { namespace: app.namespace, name: 'deployer' }, [rule(['configmaps'])]);
  const name = (depth: number) => `common.secrets.passwords.manage.level${depth}`;
  const call = (depth: number) =>
    `{{ include "${name(depth)}" (dict "key" "postgres-password" "Release" .Release) }}`;
  const helpers = Array.from({ length: 9 }, (_, depth) => {
    const body = depth < 8 ? call(depth + 1) : '{{ lookup "v1" "Secret" .Release.Namespace "db" }}';
    return `{{- define "${name(depth)}" }}${body}{{ end }}`;
  });
  await app.start(
    chartFiles('shop', { 'templates/_helpers.tpl': helpers.join('\n'), all: `a: ${call(0)}` }),
    {
      serviceAccountName: 'deployer',
    },
  );
  const cause =
    /templates\/all.yaml:1: helm failed: error calling lookup: .*forbidden by RBAC: .* cannot get secrets/;
  const { status } = await app.notReady({ message: cause });
  expect(status.details[0]).toContain('in shop/templates/_helpers.tpl:9');
  expect(status.phases.find(({ name }) => name === 'Render').detail).toMatch(cause);
  const shown = oneLine((await app.gittrack('status')).stdout);
  expect(shown).toMatch(cause);
  expect(shown).not.toContain('0 of 0');
});

test("a claim's changed storage class is named, with what to do", async () => {
  const claim = (storageClassName: string) => merge(volumeClaim('data'), { spec: { storageClassName } });
  const app = withCommands(await syncedApp(cluster, [claim('slow')]));
  await app.push([claim('fast')]);
  const advice =
    "the claim's spec is immutable, so storageClassName cannot change: undo the change, or declare a claim with a new name";
  const live = await app.notReady({ reason: 'ObjectsNotInSync' });
  expect(conditionOf(live, 'Ready').message).toContain(advice);
  expect(JSON.stringify(live.status)).not.toContain('\\n');
  expect(oneLine((await app.gittrack('diff')).stderr)).toContain(advice);
});

test('a Ready track that ignores an object of another namespace says so beside its state', async () => {
  const app = withCommands(
    await syncedApp(cluster, [settings('one'), configMap({ name: 'theirs', namespace: 'default' })]),
  );
  expect(oneLine((await app.gittrack('status')).stdout)).toMatch(
    /True \(Synced, with 1 ignored\) .*only its own namespace/,
  );
  const page = await open(await runDashboard(cluster.kubeconfig, '-n', app.namespace));
  await shows(page.getByRole('row'), /Ready 1 ignored .*default\/theirs/);
  await expectAccessible(page);
  await page.getByRole('link', { name: `${app.namespace}/app` }).click();
  await shows(page.locator('.title'), /Ready 1 ignored/);
});
