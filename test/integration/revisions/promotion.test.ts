// Tracks that follow other tracks. The combinations of the rules are in test/unit/promotion.test.ts.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';

import { chartFiles, chartTrack, startFileServer, startRegistry } from '../../support/charts.ts';
import { startGittrack } from '../../support/cli.ts';
import {
  button,
  CONTEXT,
  expectAccessible,
  link,
  runDashboard,
  shows,
  useBrowser,
} from '../../support/dashboard.ts';
import { hookOf, runJobs } from '../../support/hooks.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  job,
  manifest,
  ref,
  secret,
  useCluster,
} from '../../support/index.ts';
import { createPerson, installPolicies, mayUse } from '../../support/people.ts';
import { startReceiver } from '../../support/receivers.ts';
import { createStages, following } from '../../support/stages.ts';
import { roleBinding, rule } from '../../support/tenancy.ts';

const cluster = useCluster();
cluster.runGittrack = cluster.callGittrack;
const open = useBrowser();
const atEnd = [];
let controller, registry;

beforeAll(async () => {
  [controller, registry] = await Promise.all([
    cluster.startController(),
    startRegistry(),
    installPolicies(cluster),
  ]);
});
afterAll(async () => {
  for (const stop of atEnd) stop();
  await registry?.stop();
});

async function stagesOf(names: string[], fareOf?) {
  const stages = await createStages(cluster, names, fareOf);
  atEnd.push(stages.stop);
  return stages;
}

const short = (revision: string) => revision.slice(0, 7);

// These run alone, and so come before the many tracks that would poll meanwhile.
test('the dashboard promotes what it has shown, and a dependency that is further on does not block that', async () => {
  const app = await stagesOf(['staging', 'production']);
  const { namespace, repository } = app;
  await repository.commit(filesOf([configMap('settings')], 'database'));
  await app.release('1');
  await cluster.waitReady(await app.add('staging'));
  await cluster.waitReady(await app.patch('staging', { approval: 'Manual' }));
  await app.release('2');
  await cluster.waitReady(await app.add('database'));
  await app.says('staging', /waits for approval/);
  await app.add('production', { ...following('staging', { soak: '1h' }), dependsOn: [{ name: 'database' }] });
  await app.says('production', /soaks in/);
  const { api } = await runDashboard(cluster.kubeconfig, '-n', namespace);
  const request = { track: { context: CONTEXT, namespace, name: 'production' }, action: 'promote' };
  const plan = await api.ask('plan', request);
  expect(plan.comparison.changes).toMatchObject([{ action: 'create' }]);
  expect((await api.ask('confirm', { ...request, plan: plan.id })).done).toMatch(/^Promoted/);
  await app.runs('production', '1');
});

test('status and the dashboard show a pipeline, with only the tracks that the user may read', async () => {
  const ring = ['web-eu-1', 'web-eu-2', 'web-us-1'];
  const app = await stagesOf(['web-staging', 'web-audit', ...ring]);
  const { namespace, repository } = app;
  const first = short(await app.release('1'));
  await app.add('web-staging');
  await app.add('web-audit', { ...following('web-staging'), approval: 'Manual' });
  for (const name of ring) await app.add(name, following('web-staging', { soak: '1h' }));
  const other = await cluster.createNamespace();
  const follow = { tracks: [{ name: 'web-eu-1', namespace }] };
  const last = await cluster.createTrack({
    name: 'web-last',
    namespace: other,
    repository,
    subPath: 'web-audit',
    follow,
  });
  const tenant = await createPerson(cluster, other, 'tenant', ['gittrack-viewer']);
  await cluster.waitCondition(last, 'Ready', { reason: 'AwaitingPromotion' });
  for (const name of ring) await app.says(name, /soaks in/);
  await app.says('web-audit', /waits for approval/);

  const terminal = startGittrack(['status', '-n', other], {
    terminal: true,
    env: { KUBECONFIG: cluster.kubeconfig, NO_COLOR: '1' },
  });
  expect(await terminal.exited()).toBe(0);
  expect(terminal.stdout.split('\r\n').filter(({ length }) => length > 80)).toEqual([]);
  expect(terminal.stdout).toMatch(new RegExp(`Pipeline web\\s+1  \\S+/web-staging +Ready +${first}`));
  expect(terminal.stdout).toMatch(
    /2 {2}3 tracks +Blocked[^]*soaks in \S+ \(\d+m left\)\s+3 {2}\S+\/web-last/,
  );

  expect((await app.gittrack('status', 'web-staging')).stdout).toMatch(/Pipeline web[^]*web-last[^]*History/);

  const pipelineOfTenant = async () =>
    JSON.parse((await tenant.gittrack('status', '-o', 'json')).stdout).pipelines[0];
  const keysIn = ({ stages }) =>
    stages.flatMap(({ groups }) => groups.flatMap(({ tracks }) => tracks.map(({ name }) => name)));
  const alone = await pipelineOfTenant();
  expect([keysIn(alone), alone.notes]).toEqual([
    ['web-last'],
    [expect.stringMatching(/web-eu-1 is outside/)],
  ]);
  const { api } = await runDashboard(tenant.kubeconfig);
  const { view } = await api.frame({ view: 'pipelines' }, ({ view }) => view[0].pipelines.length > 0);
  expect(view[0].pipelines.map(keysIn)).toEqual([['web-last']]);
  expect(api.received).not.toContain('staging');
  await cluster.client.create(
    manifest(
      'Role',
      { name: 'one', namespace },
      { rules: [{ ...rule(['gittracks'], ['get']), resourceNames: ['web-eu-1'] }] },
    ),
  );
  await cluster.client.create(
    roleBinding({ name: 'one', namespace }, 'one', { name: 'tenant', namespace: other }, 'Role'),
  );
  await eventually(async () => expect(keysIn(await pipelineOfTenant())).toEqual(['web-eu-1', 'web-last']));

  const page = await open(await runDashboard(cluster.kubeconfig), `/pipelines?q=${namespace}`);
  await shows(
    page.locator('.pipeline'),
    /Stage 2 · 4 tracks .* waits for approval .* soaks in \S+ \(\d+m left\) Stage 3/,
  );
  await expectAccessible(page);
  await link(page, `Promote ${namespace}/web-eu-2`).click();
  await shows(page.getByRole('dialog'), /example\.com\/web:1/);
  await button(page, `Promote ${first}`).click();
  await app.runs('web-eu-2', '1');
});

describe.concurrent('a follower', () => {
  test('takes what has passed its tests and soaked, and otherwise stays, reverts drift and says why', async () => {
    const app = await stagesOf(['staging', 'production']);
    const { namespace, repository } = app;
    const jobs = await runJobs(cluster, namespace);
    atEnd.push(jobs.stop);
    const hook = await startReceiver(undefined, (stop) => atEnd.push(stop));
    await cluster.client.create(secret({ name: 'hook', namespace }, { url: hook.url, token: 'token' }));
    await repository.commit(filesOf([hookOf(job('smoke'), 'PostSync')], 'staging'));
    const first = await app.release('1');
    const notify = [{ type: 'Webhook', secretName: 'hook' }];
    await app.add('production', { ...following('staging', { soak: '1s' }), notify });
    await cluster.waitCondition(app.track('production'), 'Ready', {
      reason: 'AwaitingPromotion',
      message: /staging does not exist/,
    });
    await app.add('staging');
    const { status } = await cluster.waitReady(app.track('production'), first);
    expect(status.history[0].note).toBe(`healthy in ${namespace}/staging for 1s`);
    expect(status.evidence).toBeUndefined();
    await eventually(() =>
      expect(hook.requests.map(({ body }) => body.tracks[0].cause)).toContain(
        `Took ${short(first)}: healthy in ${namespace}/staging for 1s`,
      ),
    );

    jobs.outcomeOf = () => 'Failed';
    const untested = await app.release('2');
    await app.says('production', new RegExp(`${short(untested)} is not promoted, because it failed in`));
    jobs.outcomeOf = () => 'Complete';
    const broken = await app.release('3-bad');
    await app.says('production', new RegExp(`${short(broken)} is not promoted, because it failed in`));
    const diff = await app.gittrack('diff', 'production');
    expect(diff).toMatchObject({ code: 0, stdout: `No difference from commit ${short(first)}.\n` });
    expect(diff.stderr).toMatch(/compares\s+with\s+what\s+is\s+promoted/);
    const preview = await app.gittrack('diff', 'production', '--path', repository.dir);
    expect(preview.stderr).toMatch(/waits\s+until\s+it\s+has\s+been\s+healthy\s+in\s+staging\s+for\s+1s/);

    const mended = await app.release('4');
    await cluster.waitReady(app.track('production'), mended);
    await cluster.client.delete(app.track('staging'), { propagationPolicy: 'Orphan' });
    await app.release('5');
    await app.says('production', /staging does not exist/);
    await cluster.sync(app.track('production'), mended);
    const live = ref('Deployment', namespace, 'production');
    await cluster.client.delete(live);
    await cluster.waitFor(live);
    expect(app.versionsOf('production')).toEqual(['1', '4']);
    expect(controller.errors(`${namespace}/production`)).toEqual([]);
  });

  test('is promoted by an approver, keeps its own gates, and tells a tenant nothing of other namespaces', async () => {
    const app = await stagesOf(['staging', 'production']);
    const { namespace, repository } = app;
    await createPerson(
      cluster,
      namespace,
      'deployer',
      [],
      [{ ...rule(['deployments']), apiGroups: ['apps'] }],
    );
    const [author, approver] = await Promise.all([
      createPerson(
        cluster,
        namespace,
        'author',
        ['gittrack-author'],
        [mayUse('serviceaccounts', 'deployer')],
      ),
      createPerson(cluster, namespace, 'approver', ['gittrack-approver']),
    ]);
    await app.release('1');
    await app.add('staging');
    const spec = {
      name: 'production',
      namespace,
      repository,
      subPath: 'production',
      serviceAccountName: 'deployer',
    };
    const foreign = { follow: { tracks: [{ name: 'staging' }, { name: 'web', namespace: 'default' }] } };
    await eventually(() =>
      expect(author.client.create(gitTrack({ ...spec, ...foreign }), { dryRun: 'All' })).rejects.toThrow(
        /may not read: grant the verb get on gittracks\/web in the namespace default/,
      ),
    );
    const production = await author.client.create(
      gitTrack({ ...spec, ...following('staging', { soak: '1h' }) }),
    );
    const { status } = await app.says('production', /soaks in \S+ until/);
    expect(Date.parse(status.follow.waiting.until) - Date.now()).toBeGreaterThan(50 * 60_000);
    await expect(author.client.patch(production, { spec: { follow: null } })).rejects.toThrow(
      /may not change or remove spec.follow/,
    );
    expect((await author.gittrack('promote', 'production', '--yes')).stderr).toMatch(/may\s+not\s+promote/);
    expect(await approver.gittrack('promote', 'production', '--yes')).toMatchObject({ code: 0 });
    const promoted = await cluster.waitReady(production);
    expect(promoted.status.history[0].note).toBe(`promoted by ${approver.user}, past the evidence`);

    // A commit that no upstream has run takes the right to use the track's account too.
    await app.patch('staging', { suspend: true });
    await app.patch('production', { approval: 'Manual', follow: { soak: null } });
    const hotfix = await app.release('2');
    await app.says('production', /staging is suspended/);
    const refused = await approver.client
      .patch(production, { metadata: { annotations: { 'faros.pusher.com/promote': `${hotfix} x y` } } })
      .catch(String);
    expect(refused).toMatch(/an account that you may not use/);
    const byHand = await app.gittrack('promote', 'production', hotfix, '--yes');
    expect(byHand.stdout).toMatch(/^\+.*web:2$/m);
    await cluster.waitCondition(production, 'Ready', { reason: 'AwaitingApproval' });
    expect(await approver.gittrack('approve', 'production', '--yes')).toMatchObject({ code: 0 });
    await cluster.waitReady(production, hotfix);

    await app.patch('production', { approval: null });
    const next = await app.release('3');
    await app.patch('staging', { suspend: null });
    await cluster.waitReady(production, next);
    expect(app.versionsOf('production')).toEqual(['1', '2', '3']);
  });

  test('takes the digest that its upstream ran, though the registry has a newer one', async () => {
    const app = await stagesOf(['staging', 'production']);
    const name = `${registry.host}/${app.namespace}/web`;
    const push = (tag: string) => registry.pushImage(`${app.namespace}/web:${tag}`);
    for (const stage of ['staging', 'production'])
      await app.repository.commit(filesOf([deployment(stage, { image: `${name}:from-git` })], stage));
    const first = await push('1.0.0');
    const images = [{ name, range: '1.x' }];
    app.fareOf = (_, version) => !version.startsWith('1.1.0');
    await app.add('staging', { images });
    await app.add('production', { images, ...following('staging') });
    await app.runs('production', first);
    await push('1.1.0');
    await app.says('production', /with web 1\.1\.0 is not promoted, because it failed/);
    const mended = await push('1.2.0');
    await app.runs('production', mended);
    expect(app.versionsOf('production')).toEqual([first, mended]);
    await registry.pushImage(`${app.namespace}/own:1.0.0`);
    await app.patch('production', {
      images: [...images, { name: name.replace(/web$/, 'own'), range: '1.x' }],
    });
    await app.says('production', /New images are taken with no evidence, .*: \S+\/own\b/);
  });

  test('of a chart takes its version, rolls back by its own rule, and then holds up its own follower', async () => {
    const names = ['staging', 'production', 'edge'];
    const app = await stagesOf(names, (stage, version) => stage !== 'production' || version !== '1.1.0');
    const site = await startFileServer();
    atEnd.push(site.stop);
    const web = deployment('{{ .Release.Name }}', { image: 'example.com/web:{{ .Chart.Version }}' });
    const publish = (version: string) => site.publish(chartFiles('web', { web }, { version }));
    const add = (name: string, version: string, more = {}) => {
      const chart = { repository: site.url, name: 'web', version };
      return cluster.client.create(
        chartTrack({ name, namespace: app.namespace, chart, interval: '1s', ...more }),
      );
    };
    await publish('1.0.0');
    await add('staging', '*');
    await add('production', '1.x', { ...following('staging'), rollback: 'OnFailure' });
    await add('edge', '1.x', following('production'));
    await app.runs('edge', '1.0.0');
    await publish('1.1.0');
    await app.says('production', /^Rolled back to 1\.0\.0/);
    await app.says('edge', /1\.1\.0 is not promoted, because \S+ was rolled back from it/);
    await publish('1.2.0');
    await app.runs('edge', '1.2.0');
    expect(app.versionsOf('edge')).toEqual(['1.0.0', '1.2.0']);
  });

  test("of a root waits for that root's inner tracks", async () => {
    const app = await stagesOf(['inner', 'production']);
    const { namespace, repository } = app;
    const inner = gitTrack({ name: 'inner', namespace, repository, subPath: 'inner', interval: '1h' });
    await repository.commit(filesOf([inner, configMap('settings')], 'root'));
    await app.release('1');
    await app.add('root');
    await app.add('production', following('root'));
    await app.runs('production', '1');
    app.fareOf = (stage) => stage !== 'inner' || undefined;
    const second = await app.release('2');
    await cluster.waitReady(app.track('root'), second);
    await app.says('production', new RegExp(`${short(second)} waits until \\S+/root is healthy`));
    await cluster.requestSync(inner);
    await app.runs('inner', '2');
    expect(app.versionsOf('production')).toEqual(['1']);
    await app.setHealth('inner', true);
    await app.runs('production', '2');
  });

  test('that a root declares gets its spec together with the files of the same commit', async () => {
    const app = await stagesOf(['staging', 'production']);
    const { namespace, repository } = app;
    const commit = (version: string) => {
      const stage = (name: string, more = {}) =>
        gitTrack({ name, namespace, repository, subPath: name, interval: '1s', ...more });
      const images = [{ name: 'example.com/web', newName: `example.com/spec-${version}/web` }];
      const production = stage('production', { ...following('staging'), kustomize: { images } });
      return repository.commit({
        ...app.filesFor(version),
        ...filesOf([stage('staging'), production], 'root'),
      });
    };
    const image = async () =>
      (await cluster.client.get(ref('Deployment', namespace, 'production'))).spec.template.spec.containers[0]
        .image;
    await commit('1');
    await app.add('root');
    await app.runs('production', '1');
    app.fareOf = (stage) => stage !== 'staging' || undefined;
    await commit('2');
    await app.says('production', /waits until a commit with the same is promoted/);
    await app.runs('staging', '2');
    expect(await image()).toBe('example.com/spec-1/web:1');
    await app.setHealth('staging', true);
    await app.runs('production', '2');
    expect(await image()).toBe('example.com/spec-2/web:2');
  });

  test('changes in turn with its group, which a failure stops until it is mended', async () => {
    const names = ['canary', 'a', 'b'];
    const app = await stagesOf(names, (stage, version) =>
      stage === 'a' && version === '2' ? undefined : true,
    );
    const follow = { selector: { matchLabels: { ring: 'canary' } }, maxConcurrent: 1 };
    const first = await app.release('1');
    for (const name of ['a', 'b']) await app.add(name, { follow });
    await app.says('b', /selector matches no track/);
    await app.add('canary', { labels: { ring: 'canary' } });
    await cluster.waitReady(app.track('b'), first);
    await eventually(async () => expect((await app.status('b')).follow.state).toBe('Healthy'));
    await app.release('2');
    await app.runs('a', '2');
    await app.says('b', /waits for its turn, as 1 track may change at once: \S+\/a/);
    await app.setHealth('a', false);
    await app.says('b', /is stopped, because \S+\/a failed/);
    await app.release('3');
    await app.runs('b', '3');
    expect(app.versionsOf('b')).toEqual(['1', '3']);

    await app.patch('canary', following('b'));
    await cluster.waitCondition(app.track('b'), 'Stalled', {
      reason: 'CannotFollow',
      message: /forms a cycle/,
    });
  });

  test('keeps to what a hub has told it, and leaves alone an object that moves to it later', async () => {
    const app = await stagesOf(['staging', 'production']);
    await app.repository.commit(filesOf([configMap('moves')], 'staging'));
    const first = await app.release('1');
    await app.add('staging');
    await app.add('production', following('staging'));
    const { status } = await cluster.waitReady(app.track('production'), first);
    const tell = (decision) =>
      cluster.client.patch(app.track('production'), {
        metadata: { annotations: { 'faros.pusher.com/follow-decision': JSON.stringify(decision) } },
        spec: { follow: null },
      });
    await tell({ waiting: { waitsFor: 'Soak', message: 'As the hub says' } });
    const uids = await cluster.uids(ref('ConfigMap', app.namespace));
    const moved = await app.repository.commit({
      'staging/configmap-moves.yaml': null,
      ...filesOf([configMap('moves')], 'production'),
    });
    await app.release('2');
    await app.runs('staging', '2');
    await cluster.requestSync(app.track('production'));
    expect((await app.says('production', /As the hub says/)).status.revision).toBe(first);
    await app.says('staging', /ConfigMap \S+moves/);
    await eventually(() => cluster.expectQuiet({ namespace: app.namespace, ms: 1000 }));
    const child = await cluster.client.get(ref('GitTrackObject', app.namespace, 'configmap-moves'));
    expect(child.metadata.ownerReferences).toMatchObject([{ name: 'staging' }]);
    await tell({ offer: { ...status.follow.current, revision: moved } });
    await cluster.waitReady(app.track('production'), moved);
    await cluster.waitReady(app.track('staging'));
    expect(await cluster.uids(ref('ConfigMap', app.namespace))).toEqual(uids);
    expect(app.versionsOf('production')).toEqual(['1']);
  });
});
