// The screens and actions of `gittrack ui`, in Chromium. Kubernetes' own controllers make the pods, for a stand-in node.
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { covers } from '../../../cmd/ui/protocol/views.ts';
import { startNode, WORKLOAD_CONTROLLERS } from '../../../hack/control-plane/node.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import { newApp, syncedApp } from '../../support/app.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';
import {
  button,
  CONTEXT,
  expectAccessible,
  link,
  runDashboard,
  shows,
  trackPath,
  useBrowser,
  useDashboard,
} from '../../support/dashboard.ts';
import { hookOf, inWave } from '../../support/hooks.ts';
import {
  configMap,
  deployment,
  filesOf,
  gitTrack,
  job,
  manifest,
  secret,
  useCluster,
} from '../../support/index.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster({ controllers: WORKLOAD_CONTROLLERS });
const open = useBrowser();
const shared = useDashboard(cluster);
const withCommands = (app) => ({
  ...commandsFor(cluster)(app),
  gittrack: (command, ...args) => cluster.callGittrack([command, 'app', ...args, '-n', app.namespace]),
});
const BROKEN = 'example.com/app:broken';
let node;

beforeAll(async () => {
  await cluster.startController();
  node = await startNode(cluster, {
    crashes: (image) => image === BROKEN,
    logOf: (image) => [`starting ${image}`],
  });
});
afterAll(() => node?.stop());

/** For a test that looks at the overview. */
const dashboardOf = ({ namespace }) => runDashboard(cluster.kubeconfig, '-n', namespace);
const openTrack = (app, rest = '', dashboard = shared) => open(dashboard, trackPath(app.namespace) + rest);
const rows = (page, table) => page.getByRole('table', { name: table }).locator('tbody tr');
const refOf = ({ namespace }, name = 'app') => ({ context: CONTEXT, namespace, name });
/** The first view of a resource for which `holds` is true. */
const resourceOf = async (api, app, name, holds) =>
  (
    await api.frame(
      { view: 'resource', track: refOf(app), child: { namespace: app.namespace, name } },
      ({ view }) => holds(view),
    )
  ).view;
const phases = (page) => page.getByRole('list', { name: 'Phases of the sync' });
const claim = manifest('PersistentVolumeClaim', 'data', {
  spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
});

describe('screens', () => {
  test('the overview has problems first, and the graph of dependencies marks the root cause, both live', async () => {
    const { namespace, repository } = await newApp(cluster);
    const files = (base) => ({
      ...filesOf([base], 'base'),
      ...Object.assign(
        {},
        ...['alone', 'gated', 'middle', 'top'].map((name) => filesOf([configMap(name)], name)),
      ),
    });
    await repository.commit(files(INVALID));
    const create = (name, spec = {}) =>
      cluster.createTrack({ namespace, repository, name, subPath: name, ...spec });
    const page = await open(await dashboardOf({ namespace }));
    await shows(page.locator('main'), /There are no tracks in the namespace .* gittrack create/);

    const tracks = await Promise.all([
      create('alone'),
      create('base'),
      create('gated', { approval: 'Manual' }),
      create('middle', { dependsOn: [{ name: 'base' }] }),
      create('top', { dependsOn: [{ name: 'middle' }] }),
    ]);
    await shows(
      rows(page, 'Tracks'),
      /^\S+base Failed .*Service \S+web.*99999.* \S+gated Waiting .* \S+middle Blocked .* \S+top Blocked .* \S+alone Ready .*[\da-f]{7} 1\/1 \d+s$/,
    );
    await shows(
      page.getByRole('region', { name: 'Waiting for a person' }),
      /Pending change \S+gated .*1 to create/,
    );
    await expectAccessible(page);

    await page.getByRole('searchbox').fill('failed base');
    await shows(
      page.locator('main'),
      /0 of \d matching tracks? ready .* Failed 1 Waiting 0 .* Ready 0 .*\/base Failed/,
    );
    await page.getByRole('searchbox').fill('');
    await link(page, 'Blocked 2').click();
    await page.keyboard.press('/');
    await page.keyboard.type('/top');
    await shows(rows(page, 'Tracks').locator('.name'), /^\S+\/top$/);
    await page.reload();
    await shows(rows(page, 'Tracks').locator('.name'), /^\S+\/top$/);
    await page.goBack();
    await expect.poll(() => rows(page, 'Tracks').count()).toBe(5);

    await link(page, 'Dependencies').click();
    await shows(page.locator('main'), `${namespace}/base holds up 2 tracks.`);
    await shows(link(page, /Root cause/), /^\S+base Root cause Failed[^/]*\/web/);
    await shows(link(page, /\/top/), `Blocked · by ${namespace}/base`);
    await expectAccessible(page);
    await link(page, /\/top/).click();
    await link(page.locator('.callout'), `${namespace}/base`).click();
    await shows(page.locator('h1'), `${namespace}/base`);
    await link(page, 'Dependencies').click();

    await repository.commit({ 'base/service-web.yaml': null, ...files(configMap('base')) });
    for (const track of tracks) await cluster.requestSync(track);
    await shows(link(page, /\/top/), 'Ready');
    expect(await link(page, /Root cause/).count()).toBe(0);
  });

  test('a track shows where its sync stands, and leads through its graph to the log of the pod that fails', async () => {
    const objects = (image) => [
      hookOf(job('migrate'), 'PreSync'),
      deployment('web', { image }),
      inWave(settings(image), 1),
    ];
    const app = await syncedApp(cluster, objects('example.com/app:1'), { wait: true });
    const page = await openTrack(app);
    await shows(
      phases(page),
      /^Fetch Done.* Render Done.* PreSync hooks Done.* Wave 0 Done.* Wave 1 Done.* Health Done Prune Done$/,
    );

    await app.push(objects(BROKEN));
    await shows(phases(page), /PreSync hooks Done.* Wave 0 Running · Deployment \S+web: .* Wave 1 Not begun/);
    await shows(page.locator('[aria-current=step]'), /^Wave 0/);
    const graph = page.getByRole('group', { name: 'Graph of the resources' });
    await shows(
      graph,
      /^app GitTrack .* web Deployment Progressing .* ReplicaSet Progressing .* Pod Failed · container main: CrashLoopBackOff/,
    );
    await expectAccessible(page);

    await link(page, 'List').click();
    const { resources } = JSON.parse((await withCommands(app).gittrack('tree', '-o', 'json')).stdout);
    expect(resources).toHaveLength(3);
    for (const { name, kind, health, file } of resources)
      await shows(
        rows(page, 'Resources').filter({ hasText: file }),
        RegExp(`^${name} .*${kind} In sync ${health.state} ${health.message}`),
      );
    await expectAccessible(page);
    await link(page, /^Sources/).click();
    await shows(page.locator('dl'), `Repository ${app.repository.url} Reference main`);
    await link(page, 'Events').click();
    await shows(rows(page, 'Events'), 'GitTrack app');
    for (let step = 0; step < 3; step++) await page.goBack();

    const log = page.getByRole('group', { name: /^Log of web-/ });
    await link(graph, /ReplicaSet Healthy/).click();
    await shows(log, 'starting example.com/app:1');
    await page.goBack();
    await page.getByRole('searchbox').fill('pod crashloop');
    await shows(page.getByRole('region', { name: 'Resources' }), /1 of 3 .* web Deployment/);
    await link(graph, /Pod Failed/).press('Enter');
    await shows(log, `starting ${BROKEN}`);
    node.write('\u001b[31mout of memory\u001b[0m');
    await shows(log, /broken out of memory$/);
    await expectAccessible(page);
    await link(page, /^Events/).click();
    await shows(rows(page, 'Events'), /SuccessfulCreate ReplicaSet web-\S+ Created pod/);
  });

  test('a root leads to its inner track and back, and a large track with long names is summed up by kind', async () => {
    const app = await newApp(cluster, { clusterWide: true });
    const { namespace, repository } = app;
    const long = (end) => `kube-prometheus-stack-grafana-dashboards-k8s-resources-${end}`;
    const many = Array.from({ length: 110 }, (_, index) => configMap(long(index)));
    const inner = gitTrack({ namespace, repository, subPath: 'inner' });
    await app.start(
      {
        ...filesOf([inner], 'root'),
        ...filesOf([...many, INVALID, deployment(long('web').slice(5))], 'inner'),
      },
      { subPath: 'root' },
    );
    const page = await open(shared, trackPath('_', namespace));
    const isCut = (names) => names.some((name) => name.scrollWidth > name.clientWidth);
    await link(page, /app GitTrack Failed/).click();
    await shows(
      page.locator('.graph'),
      /web Service Failed .* Pod Healthy .*110 resources ConfigMap 110 healthy$/,
    );
    expect(await page.locator('.node strong').evaluateAll(isCut)).toBe(false);
    const overlap = (nodes) => {
      const boxes = nodes.map((node) => node.getBoundingClientRect());
      return boxes.some((a) =>
        boxes.some((b) => a !== b && a.left === b.left && a.top <= b.top && b.top < a.bottom),
      );
    };
    expect(await page.locator('.node').evaluateAll(overlap)).toBe(false);

    await link(page, /110 resources/).click();
    await button(page, 'Show 10 more').click();
    expect(await page.locator('td.first').evaluateAll(isCut)).toBe(false);
    await link(page, long(99)).click();
    await shows(page.locator('h1'), long(99));
    await page.goBack();
    await expect.poll(() => page.evaluate('document.activeElement.textContent')).toBe(long(99));
    await expect.poll(async () => (await link(page, long(99)).boundingBox()).y).toBeLessThan(900);
    await link(page, `cluster/${namespace}`).click();
    await shows(page.locator('h1'), `cluster/${namespace}`);
  });

  test('drift names each tool and the keys of a Secret, and no diff calls a held resource declared', async () => {
    const login = secret('login', { user: 'first-value', password: 'second-value', other: 'third-value' });
    const app = withCommands(
      await syncedApp(cluster, [login, claim, configMap('a'), configMap('b')], { driftPolicy: 'Report' }),
    );
    const { api } = shared;
    for (const [key, fieldManager] of [
      ['user', 'vault'],
      ['password', 'on-call'],
    ])
      await cluster.client.patch(
        app.ref('Secret', 'login'),
        { stringData: { [key]: 'edited-value' } },
        { fieldManager },
      );
    const { diff, drift, row } = await resourceOf(api, app, 'secret-login', ({ diff }) =>
      /2 keys/.test(diff.finding?.title),
    );
    expect(diff.finding).toMatchObject({
      state: 'Drifted',
      title: 'The Secret differs from Git in 2 keys: password, user',
    });
    expect(drift.edits).toEqual([
      { manager: 'on-call', fields: ['/data/password'] },
      { manager: 'vault', fields: ['/data/user'] },
    ]);
    expect(row.sync.message).toContain('a change to /data/password by on-call, and to /data/user by vault');
    const { stdout } = await cluster.callGittrack(['trace', 'secret/login', '-n', app.namespace]);
    expect(stdout).toMatch(/By: +on-call\s+Fields: +\/data\/password\s+By: +vault\s+Fields: +\/data\/user/);

    await app.push({ 'persistentvolumeclaim-data.yaml': null });
    const held = await resourceOf(
      api,
      app,
      'persistentvolumeclaim-data',
      ({ row, diff }) => row.sync.state === 'Held' && diff.finding,
    );
    expect(held.diff.finding.title).toBe('Git no longer declares this resource');
  });
});

describe('actions', () => {
  /** Opens the plan, checks it, and returns the dialog. */
  async function planOf(page, action, expected) {
    await button(page.getByRole('group', { name: 'Actions' }), action).press('Enter');
    await shows(page.getByRole('dialog'), expected);
    return page.getByRole('dialog');
  }

  test('a hotfix shows as a diff with its author while suspended, and resume says that it will undo it', async () => {
    const app = withCommands(await syncedApp(cluster, [settings('git')]));
    const page = await openTrack(app, '', await dashboardOf(app));
    await button(await planOf(page, 'Suspend', 'nothing is fetched'), 'Suspend').click();
    await shows(page.locator('.title'), 'Suspended');
    await app.notReady({ reason: 'Suspended' });
    expect(await page.evaluate('document.activeElement.tagName')).toBe('H1');
    await button(page, 'Sync').focus();
    await shows(page.getByRole('tooltip'), 'is suspended');
    expect(await button(page, 'Sync').isDisabled()).toBe(true);

    await link(page, /settings ConfigMap/).click();
    await shows(
      page.locator('main'),
      /File configmap-settings.yaml Changed at [\da-f]{7}.*The live resource matches its manifest/,
    );
    await cluster.client.patch(
      app.ref('ConfigMap', 'settings'),
      { data: { key: 'hotfix' } },
      { fieldManager: 'on-call' },
    );
    await shows(page.getByRole('group', { name: 'Git against live' }), '- key: hotfix + key: git');
    await shows(page.locator('main'), /Drifted.*By on-call Fields \/data\/key Reverted No/);
    await expectAccessible(page);
    await link(page, 'Tracks').first().click();
    await shows(rows(page, 'Tracks'), 'Suspended, with 1 resource drifted');

    await link(page, /\/app/).click();
    const dialog = await planOf(
      page,
      'Resume',
      /will undo the drift of 1 resource.*by on-call.*- key: hotfix \+ key: git/,
    );
    expect(await app.key()).toBe('hotfix');
    await button(dialog, 'Resume').click();
    await expect.poll(app.key).toBe('git');
    await link(page, /settings ConfigMap/).click();
    await shows(page.locator('main'), /By on-call .* Reverted Yes.*matches its manifest/);
  });

  test('sync shows the diff of the command line, and a commit that comes after it is not confirmed unseen', async () => {
    const app = withCommands(await syncedApp(cluster, [settings('one')], { interval: '1h' }));
    await app.repository.commit(filesOf([settings('two')]));
    const page = await openTrack(app, '/diff');
    const { changes } = JSON.parse((await app.gittrack('diff', '-o', 'json')).stdout);
    const shown = await page.getByRole('group', { name: /^Diff of ConfigMap/ }).textContent();
    expect(shown.trimEnd().split('\n')).toEqual(changes[0].diff.split('\n').slice(2));

    const dialog = await planOf(page, 'Sync', '+ key: two');
    await expectAccessible(page);
    await app.repository.commit(filesOf([settings('three')]));
    await button(dialog, 'Sync now').click();
    await shows(dialog, /The plan has changed .* \+ key: three/);
    expect((await app.get('GitTrack', 'app')).metadata.annotations).toBeUndefined();
    await dialog.getByRole('checkbox').check();
    await button(dialog, 'Sync now').click();
    await expect.poll(app.key).toBe('three');
  });

  test('a plan is not confirmed once a variable has changed, but is when a value is only made up anew', async () => {
    const app = await newApp(cluster);
    const variables = await app.create(configMap('variables', { size: 'small' }));
    await app.start([settings('one')], {
      interval: '1h',
      substitute: { from: [{ kind: 'ConfigMap', name: 'variables' }] },
    });
    await app.ready();
    await app.repository.commit(filesOf([settings('${size}')]));
    const { api } = shared;
    const request = { track: { context: CONTEXT, namespace: app.namespace, name: 'app' }, action: 'sync' };
    const { id } = await api.ask('plan', request);
    await cluster.client.patch(variables, { data: { size: 'large' } });
    const { changed } = await api.ask('confirm', { ...request, plan: id });
    expect(changed.comparison.changes[0].lines).toContain('+  key: large');

    const template = JSON.stringify(configMap('random', { key: '{{ shuffle `abcdefghijklmnop` }}' }));
    await app.repository.commit({
      'Chart.yaml': '{ apiVersion: v2, name: app, version: 1.0.0 }',
      'templates/random.yaml': template,
    });
    const [first, second] = await Promise.all([api.ask('plan', request), api.ask('plan', request)]);
    expect(first.comparison).not.toEqual(second.comparison);
    expect(await api.ask('confirm', { ...request, plan: first.id })).toHaveProperty('done');
  });

  test('approve releases the change that it showed, and no other', async () => {
    const app = withCommands(await newApp(cluster));
    await app.start([settings('one')], { approval: 'Manual' });
    const page = await open(await dashboardOf(app));
    await link(page, /^Review/).click();
    const dialog = page.getByRole('dialog');
    await shows(dialog, /create ConfigMap .*\+ key: one/);
    await app.push([settings('two')]);
    await app.pending();
    await button(dialog, /^Apply/).click();
    await shows(dialog, /The plan has changed .*\+ key: two/);
    expect((await app.get('GitTrack', 'app')).metadata.annotations).not.toHaveProperty([
      'faros.pusher.com/approve-sync',
    ]);
    await shows(phases(page), /Approval Waiting .* Apply Not begun/);
    await dialog.getByRole('checkbox').check();
    await button(dialog, /^Apply/).click();
    await app.ready();
    expect(await app.key()).toBe('two');

    await link(page, 'Diff').click();
    await shows(page.locator('main'), 'No difference from');
    for (const key of ['three', 'four']) {
      await app.push([settings(key)]);
      await shows(page.locator('main'), `- key: two + key: ${key}`);
    }
  });

  test('a held prune and a pending change are both offered, and neither once it is approved', async () => {
    const app = withCommands(
      await syncedApp(cluster, [settings('one'), claim, configMap('a'), configMap('b')]),
    );
    await app.push({ 'persistentvolumeclaim-data.yaml': null });
    await app.notReady({ reason: 'PruneHeld' });
    await cluster.client.patch(app.track, { spec: { approval: 'Manual' } });
    await app.push([settings('two')]);
    const { api } = shared;
    const track = refOf(app);
    const viewWith = async (...actions) =>
      (
        await api.frame(
          { view: 'track', track },
          ({ view }) => view.decisions.map(({ action }) => action).join() === actions.join(),
        )
      ).view;
    await viewWith('approve', 'approve-prune');
    const plan = await api.ask('plan', { track, action: 'approve-prune' });
    expect([plan.confirm, plan.notes]).toEqual([
      'Delete 1 object',
      [expect.stringContaining('a newer change waits too')],
    ]);
    expect((await app.gittrack('status')).stdout).toContain(
      `gittrack approve app -n ${app.namespace} --prune`,
    );

    await app.gittrack('suspend');
    await app.notReady({ reason: 'Suspended' });
    expect((await app.gittrack('approve', '--yes')).stderr).toContain('--prune');
    expect((await app.gittrack('approve', '--yes')).stdout).toContain(
      'Approved, and waiting until the track is resumed',
    );
    await viewWith('approve-prune');
    await app.gittrack('approve', '--prune', '--yes');
    const { message, phases, refusals } = await viewWith();
    expect(message).toContain('until the track is resumed: the pending change and the held prune');
    expect(phases.filter(({ state }) => state === 'Waiting')).toEqual([]);
    expect(Object.keys(refusals)).toEqual(expect.arrayContaining(['approve', 'approve-prune']));
    await app.gittrack('resume', '--yes');
    await expect.poll(app.key).toBe('two');
    await expect
      .poll(async () => (await app.get('PersistentVolumeClaim', 'data')).metadata.deletionTimestamp)
      .toBeDefined();
  });

  test('a held prune deletes nothing on Escape or Back, and then only what its plan listed', async () => {
    const app = await syncedApp(cluster, [
      claim,
      configMap('a'),
      configMap('b'),
      configMap('c'),
      configMap('d'),
    ]);
    await app.push({ 'persistentvolumeclaim-data.yaml': null });
    const page = await openTrack(app);
    await shows(link(page, /data PersistentVolumeClaim/), 'Held');
    await (await planOf(page, 'Approve prune', 'PersistentVolumeClaim')).press('Escape');
    await expect.poll(() => page.evaluate('document.activeElement.textContent')).toBe('Approve prune');
    await planOf(page, 'Approve prune', 'PersistentVolumeClaim');
    await page.goBack();
    await page.getByRole('dialog').waitFor({ state: 'detached' });
    expect(await page.evaluate('navigation.currentEntry.index')).toBe(0);

    const dialog = await planOf(page, 'Approve prune', 'PersistentVolumeClaim');
    await app.push({ 'configmap-a.yaml': null });
    await app.notReady({ reason: 'PruneHeld', message: /2 objects/ });
    await button(dialog, 'Delete 1 object').click();
    await shows(dialog, /The plan has changed .*ConfigMap \S+\/a/);
    expect((await app.get('PersistentVolumeClaim', 'data')).metadata.deletionTimestamp).toBeUndefined();
    await dialog.getByRole('checkbox').check();
    await button(dialog, 'Delete 2 objects').click();
    await cluster.waitGone(app.ref('ConfigMap', 'a'));
    expect(await app.names('ConfigMap')).toEqual(['b', 'c', 'd']);
  });

  test('the plan of a large prune names every object, and not only those that the status lists', async () => {
    const maps = Array.from({ length: 52 }, (_, index) => configMap(`map-${index}`));
    const app = await syncedApp(cluster, [settings('stays'), ...maps]);
    await app.push(Object.fromEntries(Object.keys(filesOf(maps)).map((file) => [file, null])));
    await app.notReady({ reason: 'PruneHeld' });
    const track = { context: CONTEXT, namespace: app.namespace, name: 'app' };
    const { comparison, confirm, items } = await shared.api.ask('plan', { track, action: 'approve-prune' });
    expect([comparison.changes.length, confirm]).toEqual([52, 'Delete 52 objects']);
    expect([items.length, items.at(-1)]).toEqual([51, 'and 2 more']);
  });

  test('a rollback from the history shows what it deletes, and then waits on the overview to be resumed', async () => {
    const app = withCommands(await syncedApp(cluster, [settings('one'), configMap('a'), configMap('b')]));
    const page = await openTrack(app, '/history', await dashboardOf(app));
    await button(page, 'Roll back').hover();
    await shows(page.getByRole('tooltip'), 'no earlier healthy revision');
    await app.sync([settings('two'), configMap('later')]);
    await app.sync([settings('three')]);
    await shows(
      rows(page, 'History'),
      /^\w{7} Healthy .* Latest \w{7} Healthy .* \w{7} Healthy .*Roll back$/,
    );
    await expectAccessible(page);
    await (await planOf(page, 'Roll back', '- key: three + key: two')).press('Escape');

    await button(rows(page, 'History').last(), 'Roll back').click();
    await shows(page.getByRole('dialog'), /prune ConfigMap \S+later.*- key: three \+ key: one/);
    await button(page, /^Roll back to/).click();
    await app.settled('Pinned');
    expect([await app.key(), await app.names('ConfigMap')]).toEqual(['one', ['a', 'b', 'settings']]);

    await link(page, 'Tracks').first().click();
    await link(page, /^Review .*Pinned/).click();
    await shows(page.getByRole('dialog'), /ends the pin .*- key: one \+ key: three/);
    await button(page.getByRole('dialog'), 'Resume').click();
    await expect.poll(app.key).toBe('three');
  });
});

describe('rights', () => {
  async function kubeconfigOf({ namespace }, name, rules, ownNamespace = namespace) {
    await createAccount(cluster, { namespace, name }, rules);
    return cluster.writeKubeconfig({
      token: await cluster.serviceAccountToken(namespace, name),
      namespace: ownNamespace,
    });
  }
  const VIEWER = [rule(['gittracks', 'gittrackobjects'], ['get', 'list', 'watch'])];

  test('a tenant who may only read its tracks gets a working page, with each action disabled and the reason', async () => {
    const app = await syncedApp(cluster, [settings('one')]);
    const dashboard = await runDashboard(await kubeconfigOf(app, 'viewer', VIEWER));
    const page = await open(dashboard);
    await shows(page.locator('main'), `so this shows ${app.namespace}`);
    await link(page, /\/app/).click();
    await shows(page.locator('main'), /Read only. You may not patch GitTrack .* gittrack-editor/);
    for (const name of ['Sync', 'Suspend', 'Roll back'])
      expect(await button(page, name).isDisabled()).toBe(true);
    await shows(link(page, /settings ConfigMap/), 'you may not read it');
    await expectAccessible(page);
    await link(page, /settings ConfigMap/).click();
    await shows(page.locator('main'), /You may not see this .* Ask an administrator/);
    await link(page, 'Manifest').click();
    await shows(page.locator('pre'), 'key: one');

    const request = { track: { context: CONTEXT, namespace: app.namespace, name: 'app' }, action: 'suspend' };
    expect((await dashboard.api.ask('plan', request)).error).toMatch(/You may not patch/);
    await page.goto(dashboard.api.origin + trackPath(app.namespace, 'other'));
    await shows(page.locator('main'), /Not found There is no GitTrack \S+other/);
  });

  test('what may not be read is not called absent, and a login that has ended disables every action', async () => {
    const app = await syncedApp(cluster, [deployment('web')]);
    const proxy = await startApiProxy(cluster);
    onTestFinished(() => proxy.stop());
    await createAccount(cluster, { namespace: app.namespace, name: 'viewer' }, [...VIEWER, rule(['events'])]);
    const token = await cluster.serviceAccountToken(app.namespace, 'viewer');
    const { api } = await runDashboard(
      cluster.writeKubeconfig({ server: proxy.server, token, namespace: app.namespace }),
    );
    const { pods, events } = await resourceOf(
      api,
      app,
      'deployment-web',
      ({ events }) => events.obstacle?.kind !== 'loading',
    );
    expect([pods.obstacle.kind, events.obstacle.kind]).toEqual(['forbidden', 'forbidden']);
    const [scope] = (await api.frame({ view: 'overview' }, ({ view }) => view[0].tracks.length > 0)).view;
    expect([app.namespace, 'other', undefined].map((namespace) => covers(scope, namespace))).toEqual([
      true,
      false,
      false,
    ]);

    // The watches that are open go on.
    proxy.intercept = ({ fail }) => fail(401, { message: 'Unauthorized' });
    const { forbidden } = (await api.frame({ view: 'track', track: refOf(app) })).view;
    for (const action of ['readOnly', 'sync', 'suspend', 'resume', 'approve', 'approve-prune', 'rollback'])
      expect(forbidden[action]).toMatch(/^The cluster refuses your login/);
  });

  test('someone whose context has the wrong namespace is told to name theirs', async () => {
    const page = await open(
      await runDashboard(await kubeconfigOf(await newApp(cluster), 'lost', VIEWER, 'default')),
    );
    await shows(page.locator('main'), /You may not see this .*forbidden.* gittrack ui -n NAMESPACE/);
    await expectAccessible(page);
  });
});
