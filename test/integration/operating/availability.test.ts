import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import pLimit from 'p-limit';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { configMap, eventually, filesOf, manifest, ref, useCluster } from '../../support/index.ts';
import { startCommand } from '../../support/pods.ts';
import { builtProgram } from '../../support/program.ts';

// Most of these wait for a Lease to expire, which costs no CPU.
vi.setConfig({ maxConcurrency: 4, testTimeout: 240_000 });

const cluster = useCluster();
const proxies = [];
afterAll(() => proxies.forEach((proxy) => proxy.stop()));

const LEASE_MS = 15_000;
/** Many processes that start at once can starve a leader of its Lease. */
const inTurn = pLimit(1);
const hang = () => undefined;
const isWork = ({ isWrite, resource }) => isWrite && resource !== 'leases';
const logged = (controller, message: RegExp) =>
  eventually(() => controller.logs.some((entry) => message.test(entry.message)));

async function setUp(objects = [configMap('a')]) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository(filesOf(objects));
  const track = await cluster.createTrack({ namespace, repository });
  const resource = ref('ConfigMap', namespace, 'a');
  const drift = () => cluster.client.patch(resource, { data: { key: 'drifted' } });
  const reverted = () =>
    eventually(async () => expect((await cluster.client.get(resource)).data).toEqual({ key: 'value' }));
  const lease = async () => (await cluster.client.get(ref('Lease', namespace, 'gittrack'))).spec;

  /** A controller of this namespace, behind a proxy of its own. */
  async function start({ intercept, ready } = {}) {
    const proxy = Object.assign(await startApiProxy(cluster), { intercept });
    proxies.push(proxy);
    const args = [
      `--namespace=${namespace}`,
      '--leader-election',
      `--leader-election-namespace=${namespace}`,
      '--fetch-timeout=1h',
    ];
    const options = { args, kubeconfig: proxy.kubeconfig, ready };
    return Object.assign(await inTurn(() => cluster.startController(options)), { proxy });
  }
  return { namespace, repository, track, drift, reverted, lease, start };
}

describe.concurrent('two controllers', () => {
  async function setUpPair() {
    const scene = await setUp();
    const leader = await scene.start();
    await cluster.waitReady(scene.track);
    const standby = await scene.start();
    await logged(standby, /^Standing by: .* leads/);
    const lastRenewal = () =>
      leader.proxy.requests.findLast(
        ({ resource, isWrite, code }) => resource === 'leases' && isWrite && code < 300,
      );

    /** Returns the request with which the standby took the Lease, once it has proved that it works. */
    async function takenOver() {
      await logged(standby, /^Leading/);
      await scene.drift();
      await scene.reverted();
      const [first] = standby.proxy.requests.filter(({ isWrite }) => isWrite);
      expect(first.resource).toBe('leases');
      return first;
    }
    const secondsFrom = (began: number, request) =>
      `hand-over in ${((request.time - began) / 1000).toFixed(1)} s`;
    return { ...scene, leader, standby, lastRenewal, takenOver, secondsFrom };
  }

  test('after kill -9, the standby waits out the Lease and takes over', async ({ annotate }) => {
    const { leader, lastRenewal, takenOver, secondsFrom, lease } = await setUpPair();
    const began = performance.now();
    await leader.kill();
    const taken = await takenOver();
    expect(taken.time - lastRenewal().time).toBeGreaterThanOrEqual(LEASE_MS);
    expect(await lease()).toMatchObject({ leaseTransitions: 1, leaseDurationSeconds: LEASE_MS / 1000 });
    await annotate(secondsFrom(began, taken));
  });

  test('a leader whose renewals are cut off stops writing before its Lease ends, though it still could', async () => {
    const { leader, drift, lastRenewal, takenOver } = await setUpPair();
    const cutAt = leader.proxy.requests.length;
    leader.proxy.intercept = ({ request, forward }) => request.resource !== 'leases' && forward();
    await eventually(() => drift().then(() => !leader.running));
    expect(await leader.exited()).toBe(1);
    expect(leader.errors().map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/^Lost the leader Lease/),
    );

    const lastWrite = leader.proxy.requests.slice(cutAt).findLast(isWork);
    expect(lastWrite.time).toBeLessThan(lastRenewal().time + LEASE_MS);
    expect((await takenOver()).time).toBeGreaterThan(lastWrite.time);
  });

  test('a leader that was frozen past its Lease writes nothing when it wakes', async () => {
    const { leader, takenOver } = await setUpPair();
    process.kill(leader.pid, 'SIGSTOP');
    await takenOver();
    const frozenAt = leader.proxy.requests.length;
    process.kill(leader.pid, 'SIGCONT');
    expect(await leader.exited()).toBe(1);
    expect(leader.proxy.requests.slice(frozenAt).filter(({ isWrite }) => isWrite)).toEqual([]);
  });

  test('a standby is ready and idle, and after SIGTERM takes over a released Lease', async ({ annotate }) => {
    const { leader, standby, lastRenewal, takenOver, secondsFrom, track, repository } = await setUpPair();
    expect(await standby.probe('/readyz')).toBe(200);
    const leads = async (controller) => (await controller.metrics('gittrack_leader'))[0].value;
    expect([await leads(leader), await leads(standby)]).toEqual([1, 0]);

    const began = performance.now();
    expect(await leader.stop()).toBe(0);
    expect(lastRenewal().body).toContainEqual({ op: 'add', path: '/spec/holderIdentity', value: '' });
    expect(leader.proxy.requests.findLast(({ isWrite }) => isWrite)).toBe(lastRenewal());
    const taken = await takenOver();
    // It went by the release and not by the clock: its first read that could show the release was its last.
    const reads = standby.proxy.requests.filter(
      ({ resource, isWrite, time }) =>
        resource === 'leases' && !isWrite && time > lastRenewal().time && time < taken.time,
    );
    expect(reads.length).toBeLessThan(5);
    await cluster.sync(track, await repository.commit(filesOf([configMap('b')])));
    expect([...leader.errors(), ...standby.errors()]).toEqual([]);
    await annotate(secondsFrom(began, taken));
  });

  test('the leader keeps the lead through a cut or silent connection, a wrong clock and a deleted Lease', async () => {
    const { namespace, leader, standby, lease, lastRenewal } = await setUpPair();
    const { holderIdentity } = await lease();
    const renewed = (earlier = lastRenewal()) => eventually(() => lastRenewal() !== earlier);
    const object = ref('Lease', namespace, 'gittrack');

    leader.proxy.cutAll();
    await renewed();
    leader.proxy.intercept = ({ request, forward }) => {
      if (request.resource !== 'leases') return forward();
      leader.proxy.intercept = undefined;
    };
    await renewed();
    await cluster.client.patch(object, { spec: { renewTime: '2001-01-01T00:00:00.000000Z' } });
    await renewed();
    await cluster.client.delete(object);
    await cluster.waitFor(object);
    expect((await lease()).holderIdentity).toBe(holderIdentity);
    expect(standby.proxy.requests.filter(({ isWrite }) => isWrite)).toEqual([]);
  });

  test('SIGTERM ends both with 0 while the API server does not answer', async () => {
    const { leader, standby, drift } = await setUpPair();
    for (const { proxy } of [leader, standby]) proxy.intercept = hang;
    await drift();
    await eventually(() =>
      leader.proxy.requests.some(
        ({ resource, verb, open }) => resource === 'configmaps' && verb !== 'watch' && open,
      ),
    );
    expect(await Promise.all([leader.stop(), standby.stop()])).toEqual([0, 0]);
    expect([...leader.errors(), ...standby.errors()]).toEqual([]);
  });
});

describe.concurrent('SIGTERM exits 0', () => {
  test('during a sync, after the writes in flight, and the next process finishes it', async () => {
    const { namespace, track, start, lease } = await setUp(
      Array.from({ length: 5 }, (_, index) => configMap(`c${index}`)),
    );
    let open;
    const pause = new Promise((resolve) => (open = resolve));
    const held = [];
    const controller = await start({
      async intercept({ request, forward }) {
        if (request.isWrite && request.resource === 'configmaps') {
          held.push(request);
          await pause;
        }
        await forward();
      },
    });
    await eventually(() => held.length > 0);
    const exited = controller.stop();
    open();
    expect(await exited).toBe(0);
    expect((await lease()).holderIdentity).toBe('');
    expect(controller.proxy.requests.findLast(({ isWrite }) => isWrite).resource).toBe('leases');
    expect(controller.errors()).toEqual([]);

    const uids = await cluster.uids(ref('ConfigMap', namespace));
    await controller.start();
    expect((await cluster.waitReady(track)).status.objectsInSync).toBe(5);
    expect(await cluster.uids(ref('ConfigMap', namespace))).toMatchObject(uids);
  });

  test('while the Git server hangs', async () => {
    const { repository, start, lease } = await setUp();
    let asked = false;
    cluster.git.intercept = ({ request, serve }) =>
      repository.url.endsWith(`/${request.repository}.git`) ? (asked = true) : serve();
    const controller = await start();
    await eventually(() => asked);
    expect(await controller.stop()).toBe(0);
    expect((await lease()).holderIdentity).toBe('');
    expect(controller.errors()).toEqual([]);
  });

  test('while it waits for the API server at its start, alive and not ready', async () => {
    const controller = await (await setUp()).start({ intercept: ({ cut }) => cut(), ready: false });
    await logged(controller, /^Waiting for the API server/);
    expect([await controller.probe('/healthz'), await controller.probe('/readyz')]).toEqual([200, 503]);
    expect(await controller.stop()).toBe(0);
  });
});

describe.concurrent('a rotated token is picked up with no restart and no error', () => {
  /** `start` gets a folder like a pod's, and a function that runs the controller. */
  async function expectRotation(start) {
    const { namespace, track, repository } = await setUp();
    const metadata = { name: 'gittrack', namespace };
    const roleRef = { apiGroup: 'rbac.authorization.k8s.io', kind: 'ClusterRole', name: 'cluster-admin' };
    await cluster.client.create(manifest('ServiceAccount', metadata));
    await cluster.client.create(
      manifest('RoleBinding', metadata, { roleRef, subjects: [{ kind: 'ServiceAccount', ...metadata }] }),
    );
    const folder = mkdtempSync(path.join(cluster.dir, 'account-'));
    writeFileSync(path.join(folder, 'ca.crt'), cluster.ca);
    writeFileSync(path.join(folder, 'namespace'), namespace);
    const issue = async () => {
      const token = await cluster.serviceAccountToken(namespace, 'gittrack');
      writeFileSync(path.join(folder, 'token'), `${token}\n`);
      return token;
    };
    const old = await issue();

    // The server remembers a good token for 10 s, so the proxy is what lets this one expire.
    const proxy = await startApiProxy(cluster);
    proxies.push(proxy);
    const command = [process.execPath, builtProgram(), `--namespace=${namespace}`, '--leader-election'];
    const controller = await start({ folder, namespace, command, server: new URL(proxy.server) });
    await cluster.waitReady(track);
    await issue();
    proxy.intercept = ({ request, forward, fail }) =>
      request.headers.authorization.endsWith(old) ? fail(401) : forward();
    await cluster.sync(track, await repository.commit(filesOf([configMap('b')])));
    await cluster.client.get(ref('Lease', namespace, 'gittrack'));
    expect(await controller.stop()).toBe(0);
    expect(controller.complaints()).toEqual([]);
    return folder;
  }

  function kubeconfigIn({ folder, namespace, server }, user) {
    const base = JSON.parse(
      readFileSync(cluster.writeKubeconfig({ server: server.origin, namespace }), 'utf8'),
    );
    const file = path.join(folder, 'kubeconfig');
    writeFileSync(file, JSON.stringify({ ...base, users: [{ ...base.users[0], user }] }));
    return file;
  }

  test("from the pod's service account", async ({ skip }) => {
    const unshare = ['unshare', '--user', '--map-root-user', '--mount', '--propagation=private'];
    const hide = 'mount -t tmpfs none /var/run';
    if (spawnSync(unshare[0], [...unshare.slice(1), 'sh', '-c', hide]).status !== 0) {
      const why =
        'Left out: in-cluster credentials. Their test needs `unshare` and user namespaces, to provide /var/run/secrets.';
      console.warn(why);
      skip(why);
    }
    const place = '/var/run/secrets/kubernetes.io';
    const script = `${hide} && mkdir -p ${place} && ln -s "$0" ${place}/serviceaccount && exec "$@"`;
    await expectRotation(({ folder, command, server }) =>
      startCommand(cluster, [...unshare, 'sh', '-c', script, folder, ...command], {
        KUBECONFIG: undefined,
        HOME: folder,
        KUBERNETES_SERVICE_HOST: server.hostname,
        KUBERNETES_SERVICE_PORT: server.port,
      }),
    );
  });

  test("from a kubeconfig's tokenFile", async () => {
    await expectRotation((pod) =>
      startCommand(cluster, pod.command, { KUBECONFIG: kubeconfigIn(pod, { tokenFile: 'token' }) }),
    );
  });

  test('from a credential plugin, which runs once for each token', async () => {
    const script = `cd "$0"; echo run >> runs; printf '{"status":{"token":"%s"}}' "$(cat token)"`;
    const folder = await expectRotation((pod) => {
      const exec = {
        apiVersion: 'client.authentication.k8s.io/v1',
        command: 'sh',
        args: ['-c', script, pod.folder],
      };
      return startCommand(cluster, pod.command, { KUBECONFIG: kubeconfigIn(pod, { exec }) });
    });
    expect(readFileSync(path.join(folder, 'runs'), 'utf8')).toBe('run\nrun\n');
  });
});
