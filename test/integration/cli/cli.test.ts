import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { loadAll } from 'js-yaml';
import { beforeAll, describe, expect, test } from 'vitest';
import { trackedApp } from '../../support/cli.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  manifest,
  ref,
  service,
  useCluster,
} from '../../support/index.ts';
import { startSshServer } from '../../support/ssh-server.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const REQUESTED_AT = 'faros.pusher.com/reconcile-requested-at';
const ESCAPE = '\u001b';
const maps = (amount) => filesOf(Array.from({ length: amount }, (_, index) => configMap(`map-${index}`)));
const withoutFiles = (files) => Object.fromEntries(Object.keys(files).map((name) => [name, null]));
const fails = (message) => ({ code: 1, stderr: expect.stringMatching(message) });
const namesOf = async (kind, namespace) => Object.keys(await cluster.uids(ref(kind, namespace))).sort();
/** No controller handles this shard. */
const UNHANDLED = { ready: false, labels: { 'faros.pusher.com/shard': 'nobody' } };

describe.concurrent('status', () => {
  test("lists the tracks, with kubectl's flags on either side of the command", async () => {
    const { namespace, repository, gittrack } = await trackedApp(cluster, maps(2));
    await cluster.createTrack({ name: 'idle', namespace, repository, labels: UNHANDLED.labels });
    await cluster.createTrack({ name: 'wide', repository, labels: UNHANDLED.labels });
    const sha = await repository.git('rev-parse', '--short=7', 'HEAD');
    const kubeconfig = cluster.writeKubeconfig({ namespace });
    const [before, byContext, all, json, elsewhere, noContext] = await Promise.all([
      cluster.callGittrack(['-n', namespace, 'status']),
      cluster.callGittrack(['--kubeconfig', kubeconfig, '--context=gittrack-local', 'status']),
      cluster.callGittrack(['status', '-A']),
      gittrack('status', '-o', 'json'),
      gittrack('status', 'wide'),
      gittrack('status', '--context', 'other'),
    ]);
    expect(before.stdout.split('\n')).toEqual([
      'NAME  READY    REVISION  IN SYNC  REASON',
      `app   True     ${sha}   2/2      Synced`,
      'idle  Unknown  -         -        Pending: No controller has seen this spec yet',
      '',
    ]);
    expect(byContext).toEqual(before);
    expect(all.stdout).toMatch(/^- +cluster\/wide +Unknown/m);
    expect(all.stdout).toMatch(new RegExp(`^${namespace} +app +True`, 'm'));
    expect(JSON.parse(json.stdout).items.map(({ metadata }) => metadata.name)).toEqual(['app', 'idle']);
    expect(elsewhere).toMatchObject({ ...fails(/did you mean cluster\/wide\?/), stdout: '' });
    expect(noContext).toMatchObject(fails(/context "other"/));
  });

  test('explains one track, keeps text from Git inert, and has colour and wrapping only on a terminal', async () => {
    const { namespace, repository, track, gittrack, start } = await trackedApp(cluster, maps(1));
    const sha = await repository.commit(
      {
        [`${ESCAPE}[2Jweb.yaml`]: JSON.stringify(service('web', { ports: [{ port: 99999 }] })),
        'broken.yaml': 'a: [',
      },
      `Add ${ESCAPE}[31mweb`,
    );
    await cluster.requestSync(track);
    await cluster.waitCondition(track, 'Stalled', { status: 'True', message: /not in sync/ });
    const [coloured, plain] = [{}, { NO_COLOR: '1' }].map((env) =>
      start(['status', 'app'], { terminal: true, env }),
    );
    const { stdout } = await gittrack('status', 'app');

    expect(stdout).toContain(`Revision:    ${sha}\nSubject:     Add \\u001b[31mweb\nAuthor:      gittrack`);
    expect(stdout).toMatch(
      new RegExp(`Not in sync\n  Service ${namespace}/web \\(\\\\u001b\\[2Jweb.yaml\\)\n    .*99999`),
    );
    expect(stdout).toMatch(/Not applied\n {2}- broken.yaml:\d/);
    expect(stdout.split('History\n')[1].match(/^ {2}\S/gm)).toHaveLength(2);
    expect(stdout).not.toContain(ESCAPE);
    await Promise.all([coloured.exited(), plain.exited()]);
    expect(coloured.stdout).toContain(`${ESCAPE}[31mFalse`);
    expect(plain.stdout).not.toContain(ESCAPE);
    expect(plain.stdout).toContain('99999');
    expect(plain.stdout.split('\r\n').filter((line) => line.length > 80)).toEqual([]);
  });

  test('says in the row of a Ready track that it ignores objects', async () => {
    const objects = [configMap('a'), configMap({ name: 'b', namespace: 'elsewhere' })];
    const { gittrack } = await trackedApp(cluster, filesOf(objects));
    expect((await gittrack('status')).stdout).toMatch(/1\/2 +Synced, with 1 ignored\n/);
  });

  test('--watch adds a row for each change, and ends quietly when its reader goes', async () => {
    const { repository, track, start } = await trackedApp(cluster, maps(1));
    const [table, detail] = [start(['status', '--watch']), start(['status', 'app', '-w'])];
    await Promise.all([table.shows(/app +True .* 1\/1/), detail.shows(/1 of 1/)]);
    await cluster.sync(track, await repository.commit(maps(2)));
    await Promise.all([table.shows(/app +True .* 2\/2/), detail.shows(/2 of 2/)]);
    expect(table.stdout.match(/NAME/g)).toHaveLength(1);

    for (const { child } of [table, detail]) child.stdout.destroy();
    await cluster.sync(track, await repository.commit(maps(3)));
    expect([await table.exited(), await detail.exited(), table.stderr, detail.stderr]).toEqual([
      0,
      0,
      '',
      '',
    ]);
  });
});

describe.concurrent('a resource', () => {
  test('is in the tree under its namespace and kind, with its live health', async () => {
    const objects = [configMap('a'), configMap('b'), deployment('web'), manifest('Namespace', 'tree')];
    const repository = await cluster.createRepository(filesOf(objects));
    await cluster.waitReady(
      await cluster.createTrack({ name: 'tree', repository, defaultNamespace: 'tree' }),
    );
    const { stdout } = await cluster.callGittrack(['tree', 'cluster/tree']);
    expect(stdout.split('\n').slice(2)).toEqual([
      'RESOURCE    SYNC    HEALTH       FILE',
      '(cluster)',
      '└─ Namespace',
      '   └─ tree  InSync  Healthy      namespace-tree.yaml',
      'tree',
      '├─ ConfigMap',
      '│  ├─ a     InSync  Healthy      configmap-a.yaml',
      '│  └─ b     InSync  Healthy      configmap-b.yaml',
      '└─ Deployment',
      '   └─ web   InSync  Progressing  deployment-web.yaml',
      expect.stringMatching(/^ {8}\w/),
      '',
    ]);

    const ready = {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
    };
    await cluster.client.patchStatus(ref('Deployment', 'tree', 'web'), ready);
    const { resources } = JSON.parse(
      (await cluster.callGittrack(['tree', 'cluster/tree', '-o', 'json'])).stdout,
    );
    expect(resources.find(({ name }) => name === 'web')).toMatchObject({
      group: 'apps',
      health: { state: 'Healthy' },
    });
  });

  test('is traced to its track, file, commit and last drift, also through its owners', async () => {
    const safe = configMap({ name: 'safe', annotations: { 'faros.pusher.com/prune': 'disabled' } });
    const { namespace, repository, track, gittrack } = await trackedApp(
      cluster,
      filesOf([deployment('web'), safe]),
    );
    const first = await repository.git('rev-parse', 'HEAD');
    await cluster.sync(track, await repository.commit(maps(1)));
    await cluster.kubectl(['set', 'image', '-n', namespace, 'deployment/web', 'main=other:1']);
    await eventually(async () =>
      expect(
        (await cluster.client.get(ref('GitTrackObject', namespace, 'deployment-web'))).status.lastDrift,
      ).toBeDefined(),
    );
    const { uid } = (await cluster.client.get(ref('Deployment', namespace, 'web'))).metadata;
    const ownerReferences = [
      { apiVersion: 'apps/v1', kind: 'Deployment', name: 'web', uid, controller: true },
    ];
    await cluster.client.create(configMap({ name: 'made', namespace, ownerReferences }));
    await cluster.client.create(configMap({ name: 'stray', namespace }));

    const [web, made, unowned, stray, none] = await Promise.all(
      [
        ['deploy/web'],
        ['ConfigMap/made', '-o', 'json'],
        ['configmaps/safe'],
        ['cm/stray'],
        ['deployments.apps/none'],
      ].map((args) => gittrack('trace', ...args)),
    );
    expect(web.stdout).toContain(`Track:       GitTrack ${namespace}/app\n`);
    expect(web.stdout).toContain(`File:        deployment-web.yaml\nCommit:      ${first}\n`);
    expect(web.stdout).toMatch(
      /When: +\d{4}-.* ago\)\n +By: +kubectl-set\n +Fields: +\/spec\/template\/spec\/containers\/0\/image\n +Reverted: +yes/,
    );
    expect(JSON.parse(made.stdout)).toMatchObject({
      owners: [{ kind: 'Deployment', name: 'web' }],
      file: 'deployment-web.yaml',
    });
    expect(unowned.stdout).toContain('configmap-safe.yaml');
    expect(stray).toMatchObject(fails(/does not come from any track/));
    expect(none).toMatchObject(fails(/there is no Deployment/));
  });
});

describe.concurrent('create', () => {
  test('makes a track that syncs with a token from standard input, and overwrites nothing', async () => {
    const namespace = await cluster.createNamespace();
    const repository = await cluster.createRepository(filesOf([configMap('a')], 'web'), { auth: 'me:t0ken' });
    const create = (name, ...args) =>
      cluster.runGittrack(
        [
          'create',
          name,
          '-n',
          namespace,
          '--repository',
          repository.url,
          '--path',
          'web',
          '--token-stdin',
          '--username',
          'me',
          ...args,
        ],
        { input: 't0ken\n' },
      );
    const exported = await create('web', '--export');
    expect(await namesOf('Secret', namespace)).toEqual([]);
    await cluster.kubectl(['apply', '--dry-run=server', '-f', '-'], exported.stdout);

    const created = await create('web');
    expect(created).toMatchObject({ code: 0, stderr: '' });
    expect(created.stdout).not.toContain('t0ken');
    const track = await cluster.waitReady(ref('GitTrack', namespace, 'web'));
    expect([await cluster.client.get(ref('Secret', namespace, 'web-git')), track]).toMatchObject(
      loadAll(exported.stdout),
    );
    expect(track.metadata.managedFields.find(({ fieldsV1 }) => fieldsV1['f:spec']).manager).toBe(
      'gittrack-cli',
    );

    await cluster.client.create(manifest('Secret', { name: 'taken-git', namespace }));
    expect(await Promise.all([create('web'), create('taken'), create('Bad_Name')])).toMatchObject([
      fails(/GitTrack \S+ exists already/),
      fails(/Secret \S+taken-git: it exists already/),
      fails(/metadata.name/),
    ]);
    expect([await namesOf('Secret', namespace), await namesOf('GitTrack', namespace)]).toEqual([
      ['taken-git', 'web-git'],
      ['web'],
    ]);
  });

  test('makes a ClusterGitTrack that syncs over SSH, with the key and known_hosts from files', async ({
    onTestFinished,
  }) => {
    const ssh = await startSshServer();
    onTestFinished(() => ssh.stop());
    const [namespace, repository, key] = await Promise.all([
      cluster.createNamespace(),
      cluster.createRepository(maps(1)),
      ssh.createKey(),
    ]);
    const knownHosts = path.join(cluster.dir, 'known_hosts');
    writeFileSync(knownHosts, ssh.knownHosts());
    const create = (...args) =>
      cluster.callGittrack([
        'create',
        'cluster/ssh',
        '-n',
        namespace,
        '--default-namespace',
        namespace,
        '--repository',
        ssh.url(repository.bareDir),
        ...args,
      ]);
    expect(await create('--ssh-key-file', `${key.file}.pub`)).toMatchObject(fails(/holds no private key/));
    expect(await create('--ssh-key-file', key.file, '--known-hosts-file', knownHosts)).toMatchObject({
      code: 0,
      stderr: '',
    });
    await cluster.waitReady(ref('ClusterGitTrack', undefined, 'ssh'));
    expect(await cluster.callGittrack(['diff', 'cluster/ssh'])).toMatchObject({ code: 0, stderr: '' });
    await cluster.client.delete(ref('ClusterGitTrack', undefined, 'ssh'));
  });

  test("no command prints the credentials in a track's URL", async () => {
    const namespace = await cluster.createNamespace();
    const repository = await cluster.createRepository(maps(1), { auth: 'me:hunter2' });
    const spec = { repository: repository.url.replace('//', '//me:hunter2@'), reference: 'main' };
    await cluster.kubectl(
      ['apply', '-f', '-'],
      JSON.stringify(manifest('GitTrack', { name: 'app', namespace }, { spec })),
    );
    await cluster.waitReady(ref('GitTrack', namespace, 'app'));
    const commands = [
      'status app',
      'status app -o yaml',
      'status -o json',
      'trace cm/map-0',
      'trace cm/map-0 -o json',
    ];
    for (const { stdout, stderr } of await Promise.all(
      commands.map((command) => cluster.callGittrack([...command.split(' '), '-n', namespace])),
    )) {
      expect(stdout).toContain(repository.url);
      expect(stdout + stderr).not.toContain('hunter2');
    }
  });
});

describe.concurrent('sync', () => {
  test('--wait returns once the new commit is live, and fails with the reason', async () => {
    const { namespace, repository, gittrack, start } = await trackedApp(cluster, maps(1));
    const sha = await repository.commit(maps(3));
    const waiting = start(['sync', 'app', '--wait'], { terminal: true });
    expect(await waiting.exited()).toBe(0);
    expect(waiting.stdout).toMatch(new RegExp(`3 objects in sync at ${sha.slice(0, 7)}`));
    expect(await namesOf('ConfigMap', namespace)).toHaveLength(3);

    await repository.commit({ 'broken.yaml': 'a: [' });
    expect(await gittrack('sync', 'app', '--wait')).toMatchObject(
      fails(/^error: ErrorParsingFiles: .*broken.yaml/m),
    );
    await repository.commit({ 'broken.yaml': null });
    expect(await gittrack('sync', 'app', '--wait')).toMatchObject({ code: 0 });
    repository.auth = 'me:locked';
    expect(await gittrack('sync', 'app', '--wait')).toMatchObject(fails(/^error: ErrorFetchingFiles/m));
  });

  test('--wait takes the answer to a later request, but not to an earlier one, and draws its progress', async () => {
    const { track, start } = await trackedApp(cluster, maps(1), UNHANDLED);
    const answer = (token, status, message) =>
      cluster.client.patchStatus(track, {
        observedGeneration: 1,
        lastHandledReconcileAt: token,
        objectsDiscovered: 4,
        objectsInSync: 1,
        conditions: [{ type: 'Ready', status, reason: 'Synced', message }],
      });
    await answer('earlier', 'True', 'old news');
    const waiting = start(['sync', 'app', '--wait'], { terminal: true });
    await waiting.shows(/Waiting for the fetch/);
    await cluster.client.patch(track, { metadata: { annotations: { [REQUESTED_AT]: 'later' } } });
    await answer('later', 'False', 'applying');
    await waiting.shows(/\[#{5}\.{15}\] 1\/4 applying/);
    await answer('later', 'True', 'new news');
    expect(await waiting.exited()).toBe(0);
    expect(waiting.stdout).toContain('new news');
  });

  test('says so when no controller answers, or the track is suspended', async () => {
    const [idle, { track, gittrack }] = await Promise.all([
      trackedApp(cluster, maps(1), UNHANDLED),
      trackedApp(cluster, maps(1)),
    ]);
    expect(await idle.gittrack('sync', 'app', '--wait', '--timeout', '1s')).toMatchObject(
      fails(/timed out after 1s: .*no controller/),
    );

    expect(await gittrack('suspend', 'app')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Suspended/),
    });
    await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
    expect(await gittrack('sync', 'app', '--wait')).toMatchObject(
      fails(/is suspended: run `gittrack resume app -n/),
    );
    expect(await gittrack('resume', 'app')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Resumed/),
    });
    expect(await gittrack('sync', 'app')).toMatchObject({ code: 0 });
    expect((await cluster.waitReady(track)).status.lastHandledReconcileAt).toMatch(/^\d{4}-/);
  });
});

describe.concurrent('a deletion', () => {
  test('is approved only by a yes, and only as it was shown', async () => {
    const { namespace, repository, track, gittrack, start } = await trackedApp(cluster, maps(8));
    const drop = async (amount) => {
      await repository.commit(withoutFiles(maps(amount)));
      await cluster.requestSync(track);
      await cluster.waitCondition(track, 'Ready', { reason: 'PruneHeld' });
    };
    await drop(6);
    expect((await gittrack('status', 'app')).stdout).toMatch(
      /Held prune\n.*6 of 8.*\n( {2}- ConfigMap .*\n){6}.*gittrack approve app -n/,
    );
    const tree = await gittrack('tree', 'app');
    expect(tree.stdout.match(/ (Held|InSync) /g)).toEqual([
      ...Array(6).fill(' Held '),
      ' InSync ',
      ' InSync ',
    ]);
    expect(tree.stderr).toContain('Git does not declare 6 of these');
    expect(await gittrack('approve', 'app')).toMatchObject(fails(/pass --yes/));
    const [declining, overtaken] = [1, 2].map(() => start(['approve', 'app'], { terminal: true }));
    await Promise.all([declining, overtaken].map(({ shows }) => shows(/Delete 6 objects\? \[y\/N\]/)));
    declining.child.stdin.write('\n');
    expect(await declining.exited()).toBe(1);
    await drop(7);
    overtaken.child.stdin.write('y\n');
    expect(await overtaken.exited()).toBe(1);
    expect(overtaken.stdout).toContain('has changed since it was shown');
    expect((await cluster.client.get(track)).metadata.annotations).not.toHaveProperty([
      'faros.pusher.com/approve-prune',
    ]);

    expect(await gittrack('approve', 'app', '--yes')).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('map-6'),
    });
    await eventually(async () => expect(await namesOf('ConfigMap', namespace)).toEqual(['map-7']));
  });

  test('with --keep leaves the very same resources', async () => {
    const { namespace, track, gittrack } = await trackedApp(cluster, maps(3));
    const uids = await cluster.uids(ref('ConfigMap', namespace));
    expect(
      await Promise.all([gittrack('delete', 'app'), gittrack('delete', 'app', '--keep', '--cascade')]),
    ).toMatchObject([fails(/either --keep/), fails(/either --keep/)]);
    expect(await gittrack('delete', 'app', '--keep')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^Deleting .* keeping its 3 resources/),
    });
    expect(await cluster.client.find(track)).toBeUndefined();
    const children = await cluster.client.list(ref('GitTrackObject', namespace));
    expect(children.map(({ metadata }) => metadata.ownerReferences ?? [])).toEqual([[], [], []]);
    expect(await cluster.uids(ref('ConfigMap', namespace))).toEqual(uids);
    expect((await gittrack('trace', 'cm/map-0')).stdout).toMatch(/Track: +none: GitTrack\/app left it/);
  });

  test('with --cascade asks on a terminal, and spares what may not be pruned', async () => {
    const safe = configMap({ name: 'safe', annotations: { 'faros.pusher.com/prune': 'disabled' } });
    const { namespace, gittrack, start } = await trackedApp(cluster, { ...maps(2), ...filesOf([safe]) });
    const asking = start(['delete', 'app', '--cascade'], { terminal: true });
    await asking.shows(/Go ahead\?/);
    asking.child.stdin.write('n\n');
    expect(await asking.exited()).toBe(1);
    expect(await gittrack('delete', 'app', '--cascade')).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/and 2 resources with it.\nKeeping 1 resource/),
    });
    await eventually(async () => expect(await namesOf('ConfigMap', namespace)).toEqual(['safe']));
  });

  test('says that it waits for a controller that is down, and is never sent twice', async () => {
    const { track, gittrack } = await trackedApp(cluster, maps(1), UNHANDLED);
    await cluster.client.patch(track, { metadata: { finalizers: ['faros.pusher.com/attach-fence'] } });
    expect(await gittrack('delete', 'app', '--keep', '--timeout=1s')).toMatchObject(
      fails(/deletion goes on: it is waiting for the gittrack controller/),
    );
    expect(await gittrack('delete', 'app', '--cascade')).toMatchObject(fails(/is being deleted already/));
  });
});
