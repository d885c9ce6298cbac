// There is no kubelet here, so a small local server stands in for one. The API server, Lease and Pods are real.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import https from 'node:https';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { program } from '../../../cmd/subcommands.ts';
import { startGittrack } from '../../support/cli.ts';
import { builtProgram } from '../../support/program.ts';
import { callGittrack, manifest, ref, runGittrack, useCluster } from '../../support/index.ts';

const cluster = useCluster({ crds: 'none' });

const logs = new Map<string, { time: string; text: string }[]>();
const followers = new Set();
let kubelet;
let serial = 0;

function log(namespace, pod, entry) {
  const key = `/containerLogs/${namespace}/${pod}/controller`;
  const time = `2030-01-01T12:00:00.${String(++serial).padStart(9, '0')}Z`;
  const text = `${time} ${JSON.stringify({ time, level: 'info', ...entry })}\n`;
  logs.set(key, [...(logs.get(key) ?? []), { time, text }]);
  for (const follower of followers) if (follower.key === key) follower.response.write(text);
}

beforeAll(async () => {
  kubelet = https.createServer({ cert: cluster.ca, key: cluster.key }, (request, response) => {
    const { pathname: key, searchParams } = new URL(request.url, 'https://kubelet');
    response.write((logs.get(key) ?? []).map(({ text }) => text).join(''));
    if (searchParams.get('follow') !== 'true') return response.end();
    const follower = { key, response };
    followers.add(follower);
    response.on('close', () => followers.delete(follower));
  });
  await once(kubelet.listen(0, '127.0.0.1'), 'listening');
  const node = await cluster.client.create(manifest('v1/Node', 'local'));
  await cluster.client.patchStatus(node, {
    addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
    daemonEndpoints: { kubeletEndpoint: { Port: kubelet.address().port } },
  });
});
afterAll(() => {
  kubelet?.closeAllConnections();
  kubelet?.close();
});

async function setUp(namespace, leaders) {
  await cluster.client.create(manifest('Namespace', namespace));
  await cluster.waitFor(ref('ServiceAccount', namespace, 'default'));
  const containers = ['mesh', 'controller'].map((name) => ({ name, image: 'example.com/app:1' }));
  for (const name of ['one', 'two'])
    await cluster.client.create(
      manifest('Pod', { name, namespace }, { spec: { nodeName: 'local', containers } }),
    );
  const lead = (name, holderIdentity) =>
    cluster.client.apply(manifest('Lease', { name, namespace }, { spec: { holderIdentity } }));
  for (const [name, holder] of Object.entries(leaders)) await lead(name, holder);
  return lead;
}

test('a cluster without the CRDs is told to install them', async () => {
  for (const args of [
    ['status'],
    ['tree', 'web'],
    ['create', 'web', '--repository', 'https://example.com/a'],
  ])
    expect(await cluster.callGittrack(args)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('run `gittrack install`'),
    });
});

describe.concurrent('logs', () => {
  beforeAll(() => cluster.installCrds());

  test("reads the leader of the track's shard, and shows that track alone", async () => {
    await setUp('gittrack-system', { gittrack: 'one_1f', 'gittrack-blue': 'two_2e' });
    await cluster.createTrack({
      name: 'blue',
      namespace: 'default',
      repository: 'https://example.com/a',
      labels: { 'faros.pusher.com/shard': 'blue' },
    });
    log('gittrack-system', 'one', { message: 'Started' });
    log('gittrack-system', 'one', {
      message: 'Created',
      track: 'default/web',
      object: 'Service default/web',
    });
    log('gittrack-system', 'one', { message: 'Created', track: 'other/web' });
    log('gittrack-system', 'two', { message: 'Updated', track: 'default/blue' });
    const [all, web, blue, lost] = await Promise.all(
      [[], ['web'], ['blue'], ['--lease', 'none']].map((args) => cluster.runGittrack(['logs', ...args])),
    );
    expect(all.stdout.trimEnd().split('\n')).toHaveLength(3);
    expect(web).toEqual({
      code: 0,
      stdout: '12:00:00 INFO  Created object="Service default/web"\n',
      stderr: 'note: there is no GitTrack default/web now\n',
    });
    expect(blue.stdout).toBe('12:00:00 INFO  Updated\n');
    expect(lost).toMatchObject({ code: 1, stderr: expect.stringContaining('no Lease gittrack-system/none') });
  });

  test('-f outlasts a cut stream without repeating a line, and follows a change of leader', async () => {
    const lead = await setUp('moving', { gittrack: 'one_1f' });
    log('moving', 'one', { message: 'first' });
    const following = startGittrack(['logs', '-f', '--controller-namespace', 'moving'], {
      env: { KUBECONFIG: cluster.kubeconfig },
    });
    following.child.stdin.end();
    await following.shows(/first/);
    for (const { response } of followers) response.destroy();

    log('moving', 'one', { message: 'second' });
    await following.shows(/second/);

    log('moving', 'two', { message: 'third' });
    await lead('gittrack', 'two_2e');
    await following.shows(/third/);
    await lead('gittrack', '');
    for (const { response } of followers) response.end();
    await following.shows(/no controller holds/, 'stderr');
    await lead('gittrack', 'two_3d');
    expect(following.stdout.match(/[a-z]+$/gm)).toEqual(['first', 'second', 'third']);
    expect(following.stderr).toMatch(/leader, one\n.*leader, two\n/s);

    following.child.stdout.destroy();
    log('moving', 'two', { message: 'unread' });
    expect(await following.exited()).toBe(0);
  });
});

test('delete --keep says that it waits for a garbage collector that is not yet at work', async () => {
  await cluster.installCrds();
  await cluster.controllerManager.stop();
  await cluster.createTrack({ name: 'kept', namespace: 'default', repository: 'https://example.com/a' });
  const deleting = startGittrack(['delete', 'kept', '--keep'], { env: { KUBECONFIG: cluster.kubeconfig } });
  await deleting.shows(/waiting for Kubernetes' garbage collector to detach .* half a minute/, 'stderr');
  await cluster.controllerManager.start();
  expect(await deleting.exited()).toBe(0);
});

describe.concurrent('with no cluster', () => {
  test('logs makes JSON lines from standard input readable, and control characters inert', async () => {
    const entry = (track, message) =>
      JSON.stringify({ time: '2030-01-01T12:00:00Z', level: 'warn', message, track });
    const input = [
      `[pod/one] ${entry('shop/web', 'a\u001b[2J')}`,
      entry('cluster/web', 'b'),
      entry('shop/webs', 'c'),
      'crash\u0007',
    ].join('\n');
    const [web, wide, all] = await Promise.all(
      [['web'], ['cluster/web'], []].map((args) => runGittrack(['logs', ...args], { input })),
    );
    expect(web).toEqual({ code: 0, stdout: '12:00:00 WARN  a\\u001b[2J track=shop/web\n', stderr: '' });
    expect(wide.stdout).toBe('12:00:00 WARN  b\n');
    expect(all.stdout).toMatch(/ c track=shop\/webs\ncrash\\u0007\n$/);
  });

  test('logs --since skips older lines of standard input', async () => {
    const input = [7_200_000, 0]
      .map((age) =>
        JSON.stringify({ time: new Date(Date.now() - age), level: 'info', message: `age ${age}` }),
      )
      .join('\n');
    expect((await runGittrack(['logs', '--since', '1h'], { input })).stdout).toMatch(/^\S+ INFO +age 0\n$/);
  });

  test('--help and --version load only a small part of the program', () => {
    const files = new Set([builtProgram()]);
    let loaded = '';
    for (const file of files) {
      const code = readFileSync(file, 'utf8');
      loaded += code;
      for (const [, chunk] of code.matchAll(/\b(?:import|from)\s*"(\.\/[^"]*)"/g))
        files.add(path.join(path.dirname(file), chunk));
    }
    expect(loaded).toContain('CommanderError');
    for (const heavy of ['ZodError', 'YAMLException', 'KubeConfig', 'createLogger'])
      expect(loaded.includes(heavy), heavy).toBe(false);
    expect(loaded.length).toBeLessThan(150_000);
  });

  test("every command's help has examples, and fits 80 columns", () => {
    for (const command of [program, ...program.commands]) {
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text), getOutHelpWidth: () => 80 }).outputHelp();
      expect(help).toContain(`\nExamples:\n  gittrack ${command === program ? '' : command.name()}`);
      expect(help.split('\n').filter((line) => line.length > 80)).toEqual([]);
    }
  });

  test.for([
    ['--namespace status --gittrack-mode=Disabled', 1, /nothing to do/, runGittrack],
    ['-namespace shop -v=2 --gittrack-mode=Disabled', 1, /nothing to do/, runGittrack],
    ['--namespace shop controller --gittrack-mode=Disabled', 1, /nothing to do/, runGittrack],
    ['-n shop', 1, /name a command/, runGittrack],
    ['--context prod', 1, /name a command/, runGittrack],
    ['-n shop stauts', 1, /Did you mean status/],
    ['status shop/web -A', 1, /cannot go with -A/],
    ['-n shop diff', 2, /name a track .* or pass --base/],
    ['diff web --nope', 2, /unknown option/],
    ['diff web --kubeconfig none', 2, /Cannot read the kubeconfig/],
    ['sync web --timeout soon', 1, /Expected a duration/],
    ['create shop/web --export --repository https://example.com/a', 1, /not a track's name/],
    [
      'create web --export --repository https://hunter2@example.com/a',
      1,
      /^(?!.*hunter2).*holds credentials/,
    ],
    [
      'create web --export --repository https://example.com/a --token-stdin',
      1,
      /must hold the token/,
      runGittrack,
    ],
    ['create web --export --repository git@example.com:a', 1, /needs --ssh-key-file/],
  ])(
    'gittrack %s exits %i and says why on standard error',
    async ([args, code, message, run = callGittrack]) => {
      expect(await run(args.split(' '))).toEqual({
        code,
        stdout: '',
        stderr: expect.stringMatching(message),
      });
    },
  );
});
