// What an operator sets up and looks at: credentials for Git, the metrics and the log.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { startGitServer } from '../../../hack/git-server.ts';
import { run, tether } from '../../../hack/processes/processes.ts';
import {
  conditionOf,
  configMap,
  eventually,
  filesOf,
  ref,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';
import { builtProgram, programEnvironment } from '../../support/program.ts';
import { startSshServer } from '../../support/ssh-server.ts';
import { base64 } from '../../support/tenancy.ts';

const cluster = useCluster();
const FILES = filesOf([configMap('a')]);
const BASIC = { secretName: 'git', key: 'login', type: 'HTTPBasicAuth' };
const SSH = { secretName: 'git', key: 'identity' };
const cannotFetch = (track, message) =>
  cluster.waitCondition(track, 'FilesFetched', { status: 'False', reason: 'ErrorFetchingFiles', message });

async function setUp(repository, spec = {}, credentials?) {
  const namespace = await cluster.createNamespace();
  const save = (values) => cluster.client.apply(secret({ namespace, name: 'git' }, values));
  if (credentials) await save(credentials);
  const track = await cluster.createTrack({ namespace, repository, ...spec });
  /** Resolves when the edit of ConfigMap `a` has been undone. */
  async function drift() {
    const edited = await cluster.client.patch(ref('ConfigMap', namespace, 'a'), { data: { key: 'edited' } });
    await eventually(async () => (await cluster.client.get(edited)).data.key !== 'edited');
  }
  return { namespace, track, save, drift };
}

describe('one controller', () => {
  let controller, ssh, knownHosts;
  /** How the Git server answers for a repository, by its URL, where that is not as usual. */
  const answers = new Map();
  beforeAll(async () => {
    ssh = await startSshServer();
    knownHosts = path.join(cluster.dir, 'known_hosts');
    writeFileSync(knownHosts, '');
    cluster.git.intercept = (exchange) =>
      (answers.get(`${cluster.git.url}/${exchange.request.repository}.git`) ?? (() => exchange.serve()))(
        exchange,
      );
    controller = await cluster.startController({
      args: [`--ssh-known-hosts=${knownHosts}`, '--fetch-timeout=10m'],
    });
    return () => Promise.all([controller.stop(), ssh.stop()]);
  });

  describe.concurrent('with private repositories', () => {
    test('names a missing Secret, a missing key and a wrong password, and recovers by itself', async () => {
      const repository = await cluster.createRepository(FILES, { auth: 'user:pass:word' });
      const { namespace, track, save } = await setUp(repository, { deployKey: BASIC, interval: '1s' });
      await cannotFetch(track, new RegExp(`the Secret ${namespace}/git does not exist`));
      await save({ other: 'user:pass:word' });
      await cannotFetch(track, /nothing under the key "login"/);
      await save({ login: 'user:wrong' });
      const live = await cannotFetch(track, /rejected the credentials/);
      expect(conditionOf(live, 'Ready').message).toContain('rejected the credentials');
      await save({ login: 'user:pass:word\r\n' });
      await cluster.waitReady(track);
    });

    test('uses a rotated Secret at the very next fetch, also for a ClusterGitTrack', async () => {
      const repository = await cluster.createRepository(FILES, { auth: 'user:old' });
      const namespace = await cluster.createNamespace();
      const save = (login) => cluster.client.apply(secret({ namespace, name: 'git' }, { login }));
      await save('user:old\n');
      const deployKey = { ...BASIC, secretNamespace: namespace };
      const track = await cluster.createTrack({
        repository,
        deployKey,
        defaultNamespace: namespace,
        interval: '1h',
      });
      await cluster.waitReady(track);
      await save((repository.auth = 'user:new'));
      const earlier = cluster.git.requests.length;
      await cluster.sync(track, await repository.commit(filesOf([configMap('b')])));
      const sent = cluster.git.requests.slice(earlier).map(({ headers }) => headers.authorization);
      expect(sent).toContain(`Basic ${base64('user:new')}`);
      expect(sent).not.toContain(`Basic ${base64('user:old')}`);
    });

    test('refuses half a deployKey, and a ClusterGitTrack whose Secret has no namespace', async () => {
      const repository = `${cluster.git.url}/none.git`;
      const half = { namespace: 'default', repository, deployKey: { secretName: 'git' } };
      await expect(cluster.createTrack(half)).rejects.toThrow('both secretName and key');
      await expect(cluster.createTrack({ name: 'half', repository, deployKey: SSH })).rejects.toThrow(
        'secretNamespace is required',
      );
    });

    test("trusts the Secret's ca.crt, and no unknown certificate", async ({ onTestFinished }) => {
      const server = await startGitServer({ tls: true });
      onTestFinished(() => server.stop());
      const repository = await server.createRepository('app', { auth: 'user:password' });
      await repository.commit(FILES);
      const { track, save } = await setUp(repository, { deployKey: BASIC }, { login: 'user:password' });
      await cannotFetch(track, /not trusted.*ca\.crt/);
      await save({ login: 'user:password', 'ca.crt': server.ca });
      await cluster.sync(track);
    });

    test('checks the SSH host key against the Secret or the flag, and shows the fingerprint and the fix', async () => {
      const [repository, key, stranger] = await Promise.all([
        cluster.createRepository(FILES),
        ssh.createKey(),
        ssh.createKey('ed25519', { authorized: false }),
      ]);
      const identity = key.privateKey.trim().replaceAll('\n', '\r\n');
      const { track, save } = await setUp(ssh.url(repository.bareDir), { deployKey: SSH }, { identity });
      const retryWith = (values) => save(values).then(() => cluster.requestSync(track));
      await cannotFetch(track, /SHA256:.*known_hosts/);
      await retryWith({ identity, known_hosts: `[127.0.0.1]:${ssh.port} ${stranger.publicKey}` });
      await cannotFetch(track, /has changed.*SHA256:/);
      await retryWith({ identity: stranger.privateKey, known_hosts: ssh.knownHosts() });
      await cannotFetch(track, /rejected the SSH key/);
      await retryWith({ identity, known_hosts: ssh.knownHosts() });
      await cluster.waitReady(track);

      writeFileSync(knownHosts, ssh.knownHosts());
      await save({ identity });
      await cluster.sync(track, await repository.commit(filesOf([configMap('b')])));
    });

    test('gives each failure its own message in the status', async () => {
      const namespace = await cluster.createNamespace();
      const [repository, empty, login] = await Promise.all(
        [FILES, undefined, undefined].map((files) => cluster.createRepository(files)),
      );
      await repository.git('push', 'origin', 'HEAD:refs/heads/both', 'HEAD:refs/tags/both');
      answers.set(login.url, ({ response }) =>
        response.writeHead(200, { 'content-type': 'text/html' }).end('<html>'),
      );
      const failures = [
        [{ repository: `${cluster.git.url}/absent.git` }, /no such repository/],
        [{ reference: 'absent' }, /no such reference/],
        [{ reference: 'both' }, /both a branch and a tag/],
        [{ repository: empty }, /the repository is empty/],
        [{ subPath: 'absent' }, /absent.*(no such|does not exist)/],
        [{ repository: login }, /login page/],
      ];
      await Promise.all(
        failures.map(async ([spec, message], index) => {
          const track = await cluster.createTrack({ name: `case-${index}`, namespace, repository, ...spec });
          await cluster.waitCondition(track, 'Ready', { status: 'False', message });
        }),
      );
    });

    test('syncs one repository while more fetches hang than it has workers', async () => {
      const namespace = await cluster.createNamespace();
      const hanging = new Set();
      const tracks = await Promise.all(
        Array.from({ length: 40 }, (_, index) => {
          const repository = `${cluster.git.url}/slow-${index}.git`;
          answers.set(repository, () => hanging.add(index));
          return cluster.createTrack({ name: `slow-${index}`, namespace, repository });
        }),
      );
      await eventually(() => hanging.size === tracks.length);
      await cluster.waitReady((await setUp(await cluster.createRepository(FILES))).track);
      await cluster.waitCondition(tracks[0], 'Ready', { message: /Fetching/ });
      await cluster.kubectl(['delete', 'gittracks', '--all', '--wait=false', '-n', namespace]);
    });

    test("reverts drift while Git is down, a Secret's too, and says once that it is down", async () => {
      const repository = await cluster.createRepository(filesOf([configMap('a'), secret('key')]));
      const { namespace, track, drift } = await setUp(repository, { interval: '1s' });
      await cluster.waitReady(track);
      let failures = 0;
      answers.set(repository.url, ({ response }) => {
        failures++;
        response.writeHead(503).end();
      });
      await cannotFetch(track, /503/);
      await drift();
      await cluster.client.delete(ref('Secret', namespace, 'key'));
      expect((await cluster.waitFor(ref('Secret', namespace, 'key'))).data).toEqual(secret('key').data);
      await eventually(() => failures >= 6);
      const told = controller.logs.filter(
        ({ track, message }) => track === `${namespace}/app` && /\b503\b/.test(message),
      );
      expect(told.map(({ level }) => level)).toEqual(['warn', 'error']);
    });
  });

  describe.concurrent('has metrics that', () => {
    const values = async (name, labels) => (await controller.metrics(name, labels)).map(({ value }) => value);
    const reach = (name, labels, expected) =>
      eventually(async () => expect(await values(name, labels)).toEqual(expected));

    test('follow a track and its objects, and go when it goes', async () => {
      const repository = await cluster.createRepository(
        filesOf([
          ...['a', 'b', 'Invalid'].map((name) => configMap(name)),
          configMap({ name: 'c', namespace: 'other' }),
        ]),
      );
      const { namespace, track, drift } = await setUp(repository.url.replace('//', '//user:token@'));
      const labels = { namespace, name: 'app' };
      for (const [status, count] of Object.entries({ discovered: 4, applied: 3, ignored: 1, inSync: 2 }))
        await reach('faros_gittrack_child_status', { ...labels, status }, [count]);
      await reach('faros_gittrackobject_in_sync', { namespace, kind: 'ConfigMap', name: 'a' }, [1]);
      await reach('faros_gittrackobject_in_sync', { namespace, kind: 'ConfigMap', name: 'Invalid' }, [0]);
      await reach(
        'faros_gittrack_time_to_deploy_seconds_bucket',
        { ...labels, repository: repository.url, le: '180' },
        [3],
      );
      await reach('gittrack_ready', labels, [0]);
      await reach('gittrack_drift_reverts_total', labels, [0]);
      await drift();
      await reach('gittrack_drift_reverts_total', labels, [1]);
      const [errors] = await values('controller_runtime_reconcile_errors_total', {
        controller: 'gittrackobject-controller',
      });
      expect(errors).toBeGreaterThan(0);

      await cluster.sync(track, await repository.commit({ 'configmap-Invalid.yaml': null }));
      await reach('gittrack_ready', labels, [1]);
      await cluster.client.delete(track);
      await reach(undefined, { namespace }, []);
    });

    test('show a held prune, reported drift and a suspension', async () => {
      const repository = await cluster.createRepository(FILES);
      const { namespace, track } = await setUp(repository, { driftPolicy: 'Report' });
      await cluster.waitReady(track);
      await reach('gittrack_prune_held_objects', { namespace }, [0]);
      await cluster.client.patch(ref('ConfigMap', namespace, 'a'), { data: { key: 'edited' } });
      await reach('gittrack_object_drifted', { namespace, kind: 'ConfigMap', name: 'a' }, [1]);
      await repository.commit({ 'configmap-a.yaml': null, 'README.md': '' });
      await cluster.requestSync(track);
      await reach('gittrack_prune_held_objects', { namespace }, [1]);
      await cluster.client.patch(track, { spec: { suspend: true } });
      await reach('gittrack_suspended', { namespace }, [1]);
    });

    test('count reconciles, fetches and requests, describe the process, and pass promtool', async () => {
      await cluster.waitReady((await setUp(await cluster.createRepository(FILES))).track);
      await cannotFetch((await setUp(`${cluster.git.url}/absent.git`)).track, /./);
      const positive = [
        ['controller_runtime_reconcile_time_seconds_count', { controller: 'gittrack-controller' }],
        ['controller_runtime_reconcile_time_seconds_count', { controller: 'gittrackobject-controller' }],
        ['gittrack_fetch_duration_seconds_count', { result: 'success' }],
        ['gittrack_fetch_duration_seconds_count', { result: 'failure' }],
        ['gittrack_api_requests_total', { verb: 'POST', code: '201' }],
        ['gittrack_leader', {}],
        ['process_resident_memory_bytes', {}],
      ];
      for (const [name, labels] of positive) expect((await values(name, labels))[0], name).toBeGreaterThan(0);
      expect(await values('controller_runtime_reconcile_queue_length')).toHaveLength(2);
      const input = await (await fetch(controller.metricsUrl)).text();
      expect(await run('promtool', ['check', 'metrics'], { input })).toMatchObject({ code: 0, stderr: '' });
    });
  });
});

describe('the log', () => {
  const HOSTILE = '\u001b[2J\u009b31m\u202e\nforged line';
  const CONTROLS = /[\p{Cc}\p{Bidi_Control}]/u;
  const hostileRepository = () =>
    cluster.createRepository({
      [`${HOSTILE}.yaml`]: 'kind: [',
      'name.yaml': toYaml(configMap(HOSTILE)),
      ...FILES,
    });

  test('has one JSON line with fields for what happened, stays text, and is silent at rest', async () => {
    const repository = await hostileRepository();
    const { namespace, track } = await setUp(repository, { interval: '1s' });
    const controller = await cluster.startController({
      args: [`--namespace=${namespace}`, '--sync-period=1s'],
    });
    await eventually(() => controller.errors('forged line').length === 2);
    const revision = await repository.git('rev-parse', 'HEAD');
    const created = () => controller.logs.filter(({ action }) => action === 'create');
    await eventually(() =>
      expect(created()).toEqual([
        {
          time: expect.stringMatching(/^\d{4}-.*Z$/),
          level: 'info',
          message: 'Created',
          track: `${namespace}/app`,
          object: `ConfigMap ${namespace}/a`,
          action: 'create',
          revision,
          duration: expect.any(Number),
        },
      ]),
    );
    await cluster.waitUnfenced(track);
    const said = controller.lines.length;
    const polled = cluster.git.requests.length;
    await eventually(() => cluster.git.requests.length >= polled + 3);
    expect(controller.lines.slice(said)).toEqual([]);
    expect(controller.lines.filter((line) => CONTROLS.test(line))).toEqual([]);
    expect(controller.logs.map(({ level }) => level)).not.toContain('debug');
  });

  test('as text keeps to --log-level and to one line for each entry, and tells of a timeout', async () => {
    const { namespace } = await setUp(await hostileRepository());
    const args = [`--namespace=${namespace}`, '--log-format=text', '--log-level=warn'];
    const controller = await cluster.startController({ args });
    await eventually(() => controller.lines.filter((line) => line.includes('forged line')).length === 2);
    await controller.stop();
    for (const line of controller.lines) expect(line).toMatch(/^\d\d:\d\d:\d\d (WARN |ERROR) \P{Cc}+$/u);

    cluster.git.intercept = () => undefined;
    await controller.start({ args: [...args, '--fetch-timeout=200ms'] });
    await cannotFetch(ref('GitTrack', namespace, 'app'), /timed out/);
  });

  test('is text on a terminal, and JSON elsewhere', async () => {
    const flags = '--namespace=default --metrics-bind-address=0 --health-probe-bind-address=0'.split(' ');
    async function firstLine(program, args) {
      const env = programEnvironment({
        KUBECONFIG: cluster.controllerKubeconfig,
        NODE: process.execPath,
        MAIN: builtProgram(),
      });
      const child = tether(spawn(program, args, { env }));
      const [chunk] = await once(child.stdout, 'data');
      // On a terminal, this is Ctrl-C.
      child.stdin.write('\u0003');
      if (program === process.execPath) child.kill();
      await once(child, 'close');
      return String(chunk);
    }
    const onTerminal = ['--quiet', '--command', `exec "$NODE" "$MAIN" ${flags.join(' ')}`, '/dev/null'];
    expect(await firstLine('script', onTerminal)).toMatch(/^\d\d:\d\d:\d\d INFO {2}Started/);
    expect(await firstLine(process.execPath, [builtProgram(), ...flags])).toMatch(/^\{.*"message":"Started"/);
  });
});
