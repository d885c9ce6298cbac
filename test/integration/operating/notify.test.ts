// Who is told of what, and how often. Mocks on loopback stand in for chats and for GitHub.
import { generateKeyPairSync } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { useSharedDowntime } from '../../support/downtime.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  manifest,
  ref,
  secret,
  service,
  toYaml,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { allSaidIn, expectNoneOf } from '../../support/leaks.ts';
import { startReceiver } from '../../support/receivers.ts';

const cluster = useCluster();
const good = (folder = '', key = 'value') =>
  filesOf([service('web' + folder), configMap('a' + folder, { key })], folder);
const broken = (folder = '') => filesOf([service('web' + folder, { ports: [{ port: 0 }] })], folder);
const stalled = (track, reason?) =>
  cluster.waitCondition(track, 'Stalled', { status: 'True', ...(reason && { reason }) });
const notify = [{ type: 'Webhook', secretName: 'hook' }];

/** A webhook with its Secret `hook` in a new namespace. `told` has `Event name,name` for each message. */
async function setUp(answer?, atEnd?) {
  const [hook, namespace] = await Promise.all([startReceiver(answer, atEnd), cluster.createNamespace()]);
  await cluster.client.create(
    secret({ name: 'hook', namespace }, { url: `${hook.url}/hidden-path\n`, token: 'hidden-token' }),
  );
  const names = (tracks) =>
    tracks
      .map(({ name }) => name)
      .sort()
      .join();
  const told = () =>
    hook.requests.map(
      ({ body }) =>
        `${body.event} ${names(body.tracks)}${body.affected.length ? ` +${names(body.affected)}` : ''}`,
    );
  return { hook, namespace, told };
}

const problemsIn = async (namespace: string) =>
  (await cluster.client.list(ref('Event', namespace)))
    .filter(({ reason }) => reason === 'NotificationFailed')
    .map(({ message }) => message);

/** Gives the Git server an API, at which the App is installed on repositories with a password. */
async function useGitHub(atEnd) {
  const github = { statuses: [], tokens: 0, repositories: {} };
  const api = await startReceiver(({ url, body, headers }) => {
    const [, name, sha] = /repos\/(\S+)\/(?:installation|statuses\/(\w+))$/.exec(url) ?? [];
    if (sha) return void github.statuses.push({ name, sha, authorization: headers.authorization, ...body });
    if (name) return github.repositories[name]?.auth ? { body: { id: 7 } } : { status: 404 };
    return { body: { token: `ghs_hidden${++github.tokens}` } };
  }, atEnd);
  cluster.git.intercept = async ({ request: { url, method, headers }, response, serve }) => {
    if (!url.startsWith('/api/v3/')) return serve();
    const body = method === 'POST' ? Buffer.concat(await response.req.toArray()) : undefined;
    const reply = await fetch(api.url + url, {
      method,
      body,
      headers: { authorization: headers.authorization },
    });
    response.writeHead(reply.status).end(await reply.text());
  };
  atEnd(() => void (cluster.git.intercept = undefined));
  async function createRepository(name: string, files, auth?: string) {
    const repository = await cluster.git.createRepository(name, { auth });
    github.repositories[name] = repository;
    return Object.assign(repository, { first: await repository.commit(files) });
  }
  /** The last state of each track on that commit. */
  const statesOf = (sha: string) =>
    Object.fromEntries(
      github.statuses
        .filter((status) => status.sha === sha)
        .map(({ context, state, description }) => [context.split('/').at(-1), `${state}: ${description}`]),
    );
  return Object.assign(github, { createRepository, statesOf });
}

// A controller that is stopped sends all that it has gathered, so what has not arrived by then was never to come.
describe('with one controller,', () => {
  let controller, github;
  const story = useSharedDowntime(() => controller, 'stop');
  const ends = [];
  const atEnd = (end) => ends.push(end);
  const statusesOf = (repository: string) => github.statuses.filter(({ name }) => name === repository);

  beforeAll(async () => {
    github = await useGitHub(atEnd);
    controller = await cluster.startController({ args: ['--cluster-name=eu'] });
    return async () => {
      await controller.dispose();
      for (const end of ends) end();
    };
  });

  story(
    'a chat hears of a failure once, through retries, restarts and commits elsewhere, and then of the recovery',
    async (whileDown) => {
      const { hook, namespace, told } = await setUp(undefined, atEnd);
      const repository = await cluster.createRepository(good('app'));
      const track = await cluster.createTrack({ namespace, repository, subPath: 'app', notify });
      await cluster.waitReady(track);
      const revision = await repository.commit(broken('app'), 'Open port 0');
      await cluster.requestSync(track);
      await eventually(() => expect(told()).toEqual(['Failure app']));
      expect(hook.requests[0].body).toMatchObject({
        title: `Failed: ${namespace}/app on eu`,
        cluster: 'eu',
        trackCount: 1,
        tracks: [
          {
            kind: 'GitTrack',
            namespace,
            repository: repository.url,
            commit: { revision, subject: 'Open port 0', author: expect.stringMatching(/\w/) },
            reason: 'ObjectsNotInSync',
            cause: expect.stringContaining('app/service-webapp.yaml'),
            command: `gittrack status app -n ${namespace}`,
          },
        ],
      });

      await whileDown();
      await repository.commit({ 'README.md': 'elsewhere' });
      await cluster.requestSync(track);
      await stalled(track);
      await cluster.client.patch(track, { spec: { suspend: true } });
      await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
      await cluster.client.patch(track, { spec: { suspend: false } });
      await stalled(track);
      await whileDown();
      await cluster.sync(track, await repository.commit(good('app')));
      await whileDown();
      expect(told()).toEqual(['Failure app', 'Recovery app']);
    },
  );

  story('a chat hears of holds and rollbacks, each with its command', async (whileDown) => {
    const { hook, namespace } = await setUp(undefined, atEnd);
    const told = () =>
      hook.requests.map(
        ({
          body: {
            event,
            tracks: [{ reason, command }],
          },
        }) => `${event} ${reason}: ${command.split(' -n ')[0]}`,
      );
    const gittrack = async (...args) =>
      expect(await cluster.runGittrack([...args, '-n', namespace])).toMatchObject({ code: 0 });
    const claim = manifest('PersistentVolumeClaim', 'data', {
      spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
    });
    const repository = await cluster.createRepository({ ...good(), ...filesOf([claim]) });
    const track = await cluster.createTrack({
      namespace,
      repository,
      notify,
      approval: 'Manual',
      rollback: 'OnFailure',
    });
    await cluster.waitCondition(track, 'Ready', { reason: 'AwaitingApproval' });
    await whileDown();
    await gittrack('approve', 'app', '--yes');
    await cluster.waitReady(track);
    await cluster.client.patch(track, { spec: { approval: 'Automatic' } });

    const bad = await repository.commit(broken(), 'Open port 0');
    await stalled(await cluster.requestSync(track), 'RolledBack');
    await whileDown();
    await cluster.sync(track, await repository.commit(good('', 'fixed')));
    await repository.commit({ 'persistentvolumeclaim-data.yaml': null });
    await stalled(await cluster.requestSync(track), 'PruneHeld');
    await whileDown();
    await stalled(await cluster.requestSync(track), 'PruneHeld');
    await whileDown();
    expect(told().sort()).toEqual([
      'Approval SyncApproved: gittrack status app',
      'Failure ObjectsNotInSync: gittrack status app',
      'Hold AwaitingApproval: gittrack approve app',
      'Hold PruneHeld: gittrack approve app',
      'Recovery Synced: gittrack status app',
      'Rollback RolledBack: gittrack status app',
    ]);
    const { commit } = hook.requests.find(({ body }) => body.event === 'Rollback').body.tracks[0];
    expect(commit).toMatchObject({ revision: bad, subject: 'Open port 0' });
  });

  story(
    "a tenant cannot name another namespace's Secret, and a ClusterGitTrack must name one",
    async (whileDown) => {
      const [{ namespace: theirs, told }, namespace] = await Promise.all([
        setUp(undefined, atEnd),
        cluster.createNamespace(),
      ]);
      const fields = { repository: await cluster.createRepository(good()) };
      const tenant = await cluster.createTrack({
        ...fields,
        namespace,
        notify: [{ ...notify[0], secretNamespace: theirs }],
      });
      const global = await cluster.createTrack({ ...fields, notify });
      await cluster.waitCondition(tenant, 'Stalled', {
        message: /own namespace: remove spec.notify\[0\].secretNamespace/,
      });
      await cluster.waitCondition(global, 'Stalled', {
        message: 'spec.notify[0].secretNamespace is required',
      });
      await whileDown();
      expect(told()).toEqual([]);
    },
  );

  story(
    'GitHub shows a status for each track that a commit changed, and none stays pending',
    async (whileDown) => {
      const namespace = await cluster.createNamespace();
      await cluster.client.create(secret({ name: 'github', namespace }, { token: 'own' }));
      const repository = await github.createRepository('org/mono', { ...good('a'), ...good('b') });
      const [a, b] = await Promise.all(
        ['a', 'b'].map((name) =>
          cluster.createTrack({
            namespace,
            repository,
            name,
            subPath: name,
            notify: [{ type: 'GitHub', secretName: 'github' }],
          }),
        ),
      );
      await eventually(() =>
        expect(github.statesOf(repository.first)).toEqual({ a: 'success: Deployed', b: 'success: Deployed' }),
      );

      await cluster.client.patch(a, { spec: { approval: 'Manual' } });
      await cluster.waitReady(a);
      const held = await repository.commit(good('a', 'held'));
      await cluster.sync(b, held);
      await eventually(() => expect(github.statesOf(held)).toEqual({ a: 'pending: Waiting for approval' }));
      const posted = statusesOf('org/mono').length;
      await whileDown();
      await cluster.waitCondition(await cluster.requestSync(a), 'Ready', { reason: 'AwaitingApproval' });

      const next = await repository.commit(good('a', 'next'));
      await cluster.sync(b, next);
      await eventually(() => expect(github.statesOf(next)).toEqual({ a: 'pending: Waiting for approval' }));
      expect(github.statesOf(held)).toEqual({ a: `error: Superseded by ${next.slice(0, 7)}` });
      await cluster.client.delete(a);
      await eventually(() => expect(github.statesOf(next)).toEqual({ a: 'error: The track was deleted' }));
      expect(statusesOf('org/mono')).toHaveLength(posted + 3);
    },
  );

  story('GitHub keeps a failure while the change is tried again, until it works', async (whileDown) => {
    const namespace = await cluster.createNamespace();
    await cluster.client.create(secret({ name: 'github', namespace }, { token: 'own' }));
    const repository = await github.createRepository('org/slow', filesOf([deployment('web')], 'app'));
    const fields = {
      subPath: 'app',
      wait: true,
      timeout: '2s',
      notify: [{ type: 'GitHub', secretName: 'github' }],
    };
    const track = await cluster.createTrack({ namespace, repository, ...fields });
    await stalled(track, 'HealthTimeout');
    await whileDown();
    await stalled(await cluster.client.patch(track, { spec: { timeout: '3s' } }), 'HealthTimeout');
    const status = {
      observedGeneration: 1,
      replicas: 1,
      updatedReplicas: 1,
      readyReplicas: 1,
      availableReplicas: 1,
    };
    await cluster.client.patchStatus(ref('Deployment', namespace, 'web'), status);
    await eventually(() => expect(statusesOf('org/slow').at(-1).state).toBe('success'));
    expect(statusesOf('org/slow').map(({ state }) => state)).toEqual(['pending', 'failure', 'success']);
  });
});

describe('a chat', () => {
  test('hears of a dead Git server once, although each track notices at its own poll', async () => {
    const { namespace, told } = await setUp();
    const controller = await cluster.startController({
      args: [`--namespace=${namespace}`, `--default-notify=Webhook:${namespace}/hook`],
    });
    const [a, b, c] = await Promise.all(
      ['a', 'b', 'c'].map(async (name) => {
        const repository = await cluster.createRepository(good(name));
        return cluster.waitReady(await cluster.createTrack({ namespace, name, repository, interval: '1h' }));
      }),
    );
    const failAll = (tracks) =>
      Promise.all(tracks.map(async (track) => stalled(await cluster.requestSync(track))));
    cluster.git.intercept = ({ response }) => response.writeHead(503).end();
    try {
      await failAll([a, b]);
      await expect.poll(told).toEqual(['Failure a,b']);
      await failAll([c]);
      await controller.restart();
      await failAll([a, b, c]);
    } finally {
      cluster.git.intercept = undefined;
    }
    await Promise.all([a, b, c].map((track) => cluster.sync(track)));
    await controller.stop();
    expect(told()).toEqual(['Failure a,b', expect.stringMatching(/^Recovery/)]);
  });

  test('hears of an inner track, and not again of its root and dependents, unless it hears only of those', async () => {
    const [{ namespace, told }, other] = await Promise.all([setUp(), startReceiver()]);
    await cluster.client.create(secret({ name: 'other', namespace }, { url: other.url }));
    const controller = await cluster.startController({
      args: [`--namespace=${namespace}`, `--default-notify=Webhook:${namespace}/hook`],
    });
    const repository = await cluster.createRepository({ ...good('db'), ...good('web'), ...good('api') });
    const dependsOn = [{ name: 'db' }];
    const tracks = [
      { name: 'db' },
      { name: 'web', dependsOn },
      { name: 'api', dependsOn, notify: [{ type: 'Slack', secretName: 'other' }] },
    ].map((fields) => gitTrack({ namespace, repository, subPath: fields.name, ...fields }));
    await repository.commit(filesOf(tracks, 'tracks'));
    const root = await cluster.createTrack({
      namespace,
      repository,
      name: 'root',
      subPath: 'tracks',
      wait: true,
    });
    await cluster.waitReady(root);

    await repository.commit({ ...broken('db'), ...good('web', 'new'), ...good('api', 'new') });
    await cluster.requestSync(root);
    await stalled(root, 'Unhealthy');
    for (const track of tracks.slice(1))
      await cluster.waitCondition(track, 'Ready', { reason: 'DependencyNotReady' });
    await controller.stop();
    // The message names those that are affected by the time that it leaves.
    expect(told()).toEqual([expect.stringMatching(/^Failure db( \+(root|web|root,web))?$/)]);
    expect(other.requests.map(({ body }) => body.text)).toEqual([
      `Blocked by a dependency: ${namespace}/api`,
    ]);
    expect(other.requests[0].text).toContain(`(track ${namespace}/db)`);
  });

  test('is one channel for all Secrets with its URL, and takes an unquoted `on` from kubectl and from Git', async () => {
    const { hook, namespace, told } = await setUp();
    await cluster.client.create({
      ...(await cluster.client.get(ref('Secret', namespace, 'hook'))),
      metadata: { name: 'copy', namespace },
    });
    const repository = await cluster.createRepository();
    const yamlOf = (name, secretName, subPath) =>
      `${toYaml(gitTrack({ namespace, name, repository, subPath }))}  notify:\n    - { type: Webhook, secretName: ${secretName}, on: [Success] }\n`;
    await repository.commit({ 'tracks/inner.yaml': yamlOf('inner', 'copy', 'app'), ...good('app') });
    await cluster.kubectl(['apply', '-f', '-'], yamlOf('root', 'hook', 'tracks'));
    const controller = await cluster.startController({ args: [`--namespace=${namespace}`] });
    for (const name of ['root', 'inner'])
      await cluster.waitCondition(await cluster.waitFor(ref('GitTrack', namespace, name)), 'Healthy', {
        status: 'True',
      });
    await controller.stop();
    expect([told(), hook.requests.length]).toEqual([['Success inner,root'], 1]);
  });

  test('that hangs or refuses delays no sync, shows in an event and a metric, and stays secret', async () => {
    const answers = [{ status: 429, headers: { 'retry-after': '2' }, body: 'hidden-reply' }, { status: 200 }];
    const { hook, namespace } = await setUp(() => answers.shift() ?? new Promise(() => undefined));
    const controller = await cluster.startController({
      args: [`--namespace=${namespace}`, '--log-level=debug'],
    });
    const repository = await cluster.createRepository(good());
    const track = await cluster.createTrack({
      namespace,
      repository,
      notify: [{ ...notify[0], on: ['Success'] }],
    });
    await eventually(() => hook.requests.length === 2);
    const [first, second] = hook.requests;
    expect(second.time - first.time).toBeGreaterThan(1900);
    expect(second.headers['webhook-id']).toBe(first.headers['webhook-id']);

    await cluster.sync(track, await repository.commit(good('', 'second')));
    await eventually(() => hook.requests.length === 3);
    await cluster.sync(track, await repository.commit(good('', 'third')));
    const samples = await controller.metrics('gittrack_notifications_total', { type: 'Webhook' });
    expect(Object.fromEntries(samples.map(({ labels, value }) => [labels.result, value]))).toMatchObject({
      sent: 1,
      failed: 0,
    });
    expect(samples.map(({ labels }) => labels.result)).toContain('retried');
    expect(await problemsIn(namespace)).toContain(
      `Cannot notify Webhook (spec.notify[0], Secret ${namespace}/hook), and will retry: the server answered HTTP 429`,
    );
    expectNoneOf(
      await allSaidIn(cluster, controller, namespace),
      'hidden-path',
      'hidden-token',
      'hidden-reply',
      `${hook.url}/`,
    );
    expect(await controller.stop()).toBe(0);
  });
});

describe('a tenant', () => {
  test.for([
    ['--allowed-notify-urls', 'https://chat.example.com/**'],
    ['--allowed-repositories', 'http://127.0.0.1:*/**'],
  ])('is held to %s, and the default is not, and nobody pays who tells nobody', async ([flag, pattern]) => {
    const { namespace, told } = await setUp();
    const args = [
      `--namespace=${namespace}`,
      `${flag}=${pattern}`,
      `--default-notify=Webhook:${namespace}/hook`,
    ];
    const controller = await cluster.startController({ args });
    const requests = cluster.audit(USERS.controller);
    const repository = await cluster.createRepository({
      ...broken('own'),
      ...broken('default'),
      ...broken('none'),
    });
    const create = (name, fields) =>
      cluster.createTrack({ namespace, repository, name, subPath: name, ...fields });
    await stalled(await create('none', { notify: [] }));
    await controller.restart();
    expect(requests().filter(({ resource }) => resource === 'secrets')).toEqual([]);
    await Promise.all([stalled(await create('own', { notify })), stalled(await create('default', {}))]);
    await controller.stop();
    expect(told()).toEqual(['Failure default']);
    expect(await problemsIn(namespace)).toEqual([
      expect.stringContaining('--allowed-notify-urls does not allow'),
    ]);
  });

  test.for([
    [{ type: 'GitHub', on: ['Failure'] }, 'remove on'],
    [{ type: 'Gitea', true: ['Failure'] }, 'remove on'],
    [{ type: 'Slack', on: ['Hold'], true: ['Failure'] }, 'on is set twice'],
    [{ type: 'Slack', on: ['Failures'] }, 'Unsupported value'],
  ])('may not write %j', ([receiver, message]) =>
    expect(
      cluster.createTrack({
        namespace: 'default',
        repository: cluster.git.url,
        notify: [{ ...receiver, secretName: 'a' }],
      }),
    ).rejects.toThrow(message),
  );
});

describe('GitHub', () => {
  test("gets the default's token only for a repository of its own that the track has read", async ({
    onTestFinished,
  }) => {
    const [github, namespace] = await Promise.all([useGitHub(onTestFinished), cluster.createNamespace()]);
    const elsewhere = await startReceiver();
    await cluster.client.create(secret({ name: 'here', namespace }, { url: cluster.git.url, token: 'here' }));
    await cluster.client.create(
      secret({ name: 'elsewhere', namespace }, { url: elsewhere.url, token: 'elsewhere' }),
    );
    const args = [
      `--namespace=${namespace}`,
      `--default-notify=GitHub:${namespace}/here,GitHub:${namespace}/elsewhere`,
    ];
    const controller = await cluster.startController({ args });
    const repository = await github.createRepository('org/mine', good());
    const victim = await github.createRepository('org/victim', good(), 'user:password');
    const track = await cluster.createTrack({ namespace, repository, approval: 'Manual' });
    await expect
      .poll(() => github.statesOf(repository.first))
      .toEqual({ app: 'pending: Waiting for approval' });

    await controller.restart();
    await cluster.client.patch(track, { spec: { repository: victim.url } });
    await cluster.waitCondition(track, 'FilesFetched', { status: 'False' });
    await cluster.client.delete(track);
    await eventually(() => controller.logs.some(({ message }) => message === 'No longer tracking'));
    await controller.stop();
    expect(github.statuses).toMatchObject([{ name: 'org/mine', authorization: 'Bearer here' }]);
    expect(elsewhere.requests).toEqual([]);
  });

  test('serves an App for fetching and for statuses, and a public base without it', async ({
    onTestFinished,
  }) => {
    const [github, namespace] = await Promise.all([useGitHub(onTestFinished), cluster.createNamespace()]);
    const key = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
      type: 'pkcs1',
      format: 'pem',
    });
    await cluster.client.create(
      secret({ name: 'app', namespace }, { githubAppID: '42\n', githubAppPrivateKey: key }),
    );
    const controller = await cluster.startController({
      args: [`--namespace=${namespace}`, '--log-level=debug'],
    });
    const base = await github.createRepository('other/base', {
      ...filesOf([configMap('base')]),
      'kustomization.yaml': 'resources: [configmap-base.yaml]',
    });
    const repository = await github.createRepository(
      'org/private',
      { 'kustomization.yaml': `resources: ['${base.url}?ref=main']` },
      'x-access-token:ghs_hidden1',
    );
    const deployKey = { secretName: 'app', key: 'githubAppPrivateKey', type: 'GitHubApp' };
    const track = await cluster.createTrack({
      namespace,
      repository,
      deployKey,
      notify: [{ type: 'GitHub', secretName: 'app' }],
    });
    await expect.poll(() => github.statesOf(repository.first)).toEqual({ app: 'success: Deployed' });
    await cluster.sync(track);
    expect([github.tokens, github.statuses.at(-1).authorization]).toEqual([2, 'Bearer ghs_hidden2']);

    repository.auth = 'x-access-token:ghs_hidden3';
    await cluster.sync(track, await repository.commit({ 'README.md': 'after a revoked token' }));
    expectNoneOf(await allSaidIn(cluster, controller, namespace), 'ghs_hidden', key.split('\n')[1]);

    const missing = await cluster.createTrack({
      namespace,
      name: 'missing',
      repository: `${cluster.git.url}/org/missing`,
      deployKey,
    });
    await cluster.waitCondition(missing, 'FilesFetched', { message: /the GitHub App is not installed/ });
  });
});
