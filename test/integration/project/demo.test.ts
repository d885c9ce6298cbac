import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { gitEnvironment } from '../../../hack/git-server.ts';
import { output, temporaryFolder, tether } from '../../../hack/processes/processes.ts';
import { Visitor } from '../../../hack/sign-on/visitor.ts';
import { childrenOf } from '../../support/children.ts';
import { apiAt } from '../../support/dashboard.ts';
import { configMap, eventually, soak, toYaml } from '../../support/index.ts';

function useFolder() {
  const folder = temporaryFolder('test');
  onTestFinished(() => folder.remove());
  return folder.path;
}

/** As `npm run demo`, but without its build, which would replace dist/ under the other tests. */
function startDemo(...args) {
  const folder = useFolder();
  const child = spawn(process.execPath, ['--import=tsx', 'hack/demo/main.ts', ...args], {
    detached: true,
    // As a user's, this PATH lacks the tools that the tests have.
    env: { ...process.env, PATH: '/usr/bin:/bin', TMPDIR: folder },
  });
  tether(child);
  onTestFinished(() => void child.kill('SIGKILL'));
  const ended = new AbortController();
  const demo = {
    pid: child.pid,
    text: '',
    exited: once(child, 'close').then(([code]) => (ended.abort(new Error(demo.text)), code)),
    prints: (text, timeout?) =>
      eventually(() => expect(demo.text).toContain(text), { signal: ended.signal, timeout }),
    // A terminal signals the whole process group.
    pressCtrlC: () => process.kill(-child.pid, 'SIGINT'),
    leftFiles: () => readdirSync(folder).filter((name) => name.startsWith('gittrack-')),
  };
  for (const stream of [child.stdout, child.stderr])
    stream.setEncoding('utf8').on('data', (text) => (demo.text += text));
  return demo;
}

test('the demo passes its seven steps in 80 columns, and leaves nothing behind', async () => {
  const demo = startDemo();
  await demo.prints('1/7');
  const running = childrenOf(demo.pid);
  expect(running()).toContain('kube-apiserver');
  expect(await demo.exited, demo.text).toBe(0);
  expect(demo.text.split(/^\d\/7 /m).slice(1)).toEqual(Array(7).fill(expect.stringMatching(/│[^]*✓/)));
  expect(demo.text).toMatch(/Pipeline cart[^]*next: \w+, cart:1\.1\.0 is not promoted/);
  expect(demo.text.split('\n').filter((line) => line.length > 80)).toEqual([]);
  await eventually(() => expect(running()).toEqual([]));
  expect(demo.leftFiles()).toEqual([]);
});

test('with --keep, the dashboard shows the platform, and a push to the printed repository goes live', async () => {
  const demo = startDemo('--keep');
  await demo.prints('The dashboard: ', 110_000);
  const { view } = await apiAt(/The dashboard: (\S+)/.exec(demo.text)[1]).frame(
    { view: 'overview' },
    ({ view }) => view[0].tracks.length > 0,
  );
  const tracks = Object.fromEntries(view[0].tracks.map((track) => [track.ref.name, track]));
  expect(tracks).toMatchObject({
    gateway: { displayState: 'Ready', chart: 'gateway 1.8.2' },
    storefront: { displayState: 'Failed' },
    reports: { decisions: [{ title: 'Held prune' }] },
    billing: { decisions: [{ title: 'Pending change' }] },
  });

  await demo.prints('grace');
  const ca = readFileSync(/its certificate: (.+)/.exec(demo.text)[1], 'utf8');
  const seenBy = async (name) => {
    const visitor = await new Visitor(/The shared dashboard: (\S+)/.exec(demo.text)[1], ca).signIn(name);
    const plan = {
      track: { context: 'in-cluster', namespace: 'payments', name: 'billing' },
      action: 'approve',
    };
    const { error, forbidden, comparison } = await visitor.ask('plan', plan);
    return error ?? forbidden ?? comparison.summary;
  };
  expect(await Promise.all(['ada', 'bob', 'grace'].map(seenBy))).toEqual(
    [/forbidden/, /You may not approve/, /^With /].map((words) => expect.stringMatching(words)),
  );

  const cwd = useFolder();
  const git = (...args) => output('git', args, { cwd, env: gitEnvironment() });
  await git('clone', /git clone (\S+)/.exec(demo.text)[1], '.');
  writeFileSync(path.join(cwd, 'mine.yaml'), toYaml(configMap('mine')));
  const resources = readdirSync(cwd).filter((name) => name.endsWith('.yaml'));
  writeFileSync(path.join(cwd, 'kustomization.yaml'), toYaml({ resources }));
  await git('add', '.');
  await git('commit', '-m', 'Add mine');
  await git('push');
  const type = (command) =>
    output('sh', ['-c', [...demo.text.match(/export .*/g), command].join('\n')], {
      env: { PATH: '/usr/bin:/bin', HOME: cwd },
    });
  await eventually(() => type('kubectl get configmap mine'));
  await type('kubectl gittrack status');

  const running = childrenOf(demo.pid);
  demo.pressCtrlC();
  expect(await demo.exited, demo.text).toBe(0);
  await eventually(() => expect(running()).toEqual([]));
  expect(demo.leftFiles()).toEqual([]);
});

// Three control planes take too long for every run.
test.runIf(soak)(
  'with --fleet, a bad release stops in the first ring, and nothing is left behind',
  async () => {
    const demo = startDemo('--fleet');
    expect(await demo.exited, demo.text).toBe(0);
    expect(demo.text).toMatch(/us-1 still runs 1\.0[^]*then went to us-1/);
    expect(demo.leftFiles()).toEqual([]);
  },
);

test('Ctrl-C while the control plane is starting leaves no process and no file', async () => {
  const demo = startDemo();
  await eventually(() => childrenOf(demo.pid)().includes('kube-apiserver'));
  const running = childrenOf(demo.pid);
  demo.pressCtrlC();
  expect(await demo.exited, demo.text).toBe(130);
  await eventually(() => expect([...running(), ...demo.leftFiles()]).toEqual([]));
});
