import { randomUUID } from 'node:crypto';
import { beforeAll, describe, expect, test } from 'vitest';
import { connect } from '../../../cmd/shared/access/cluster.ts';
import { readCatalog } from '../../../internal/kube/discovery.ts';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  secret,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { startPod } from '../../support/pods.ts';

// These two make the controller's pods. No node runs them.
const cluster = useCluster({ controllers: ['deployment', 'replicaset'] });
const SYSTEM = 'gittrack-system';
const CONTROLLER = ref('Deployment', SYSTEM, 'gittrack');
const HOLD = 'example.com/hold';

const WORKLOADS = [
  ref('Namespace', undefined, 'platform'),
  ref('ClusterRole', undefined, 'reader'),
  ref('ConfigMap', 'platform', 'settings'),
  ref('ConfigMap', SYSTEM, 'ours'),
  ref('Deployment', 'shop', 'web'),
  ref('Secret', 'shop', 'key'),
  ref('ConfigMap', 'shop', 'by-hand'),
  ref('ConfigMap', 'shop', 'unlabelled'),
];
const uids = () =>
  Promise.all(
    WORKLOADS.map(async (object) => {
      const { uid, deletionTimestamp } = (await cluster.client.find(object))?.metadata ?? {};
      return { name: object.metadata.name, uid, deletionTimestamp };
    }),
  );
const ownerReference = ({ apiVersion, kind, metadata: { name, uid } }) => ({ apiVersion, kind, name, uid });
const setFinalizers = (object, finalizers: string[]) =>
  cluster.client.patch(object, { metadata: { finalizers } });

let before;
let tracks;

beforeAll(async () => {
  expect((await cluster.callGittrack(['install'])).code).toBe(0);
  const controller = await cluster.startController({ args: ['--attach-fence=1h'] });
  await cluster.client.create(manifest('Namespace', 'shop'));
  const platform = filesOf([
    manifest('Namespace', 'platform'),
    manifest('ClusterRole', 'reader'),
    configMap({ name: 'settings', namespace: 'platform' }),
    configMap({ name: 'ours', namespace: SYSTEM }),
  ]);
  const shop = filesOf([deployment('web'), secret('key')]);
  tracks = [
    await cluster.createTrack({ repository: await cluster.createRepository(platform) }),
    await cluster.createTrack({ namespace: 'shop', repository: await cluster.createRepository(shop) }),
  ];
  const spec = { kind: 'ConfigMap', name: 'by-hand', data: btoa(JSON.stringify(configMap('by-hand'))) };
  const child = await cluster.client.create(
    manifest('GitTrackObject', { name: 'by-hand', namespace: 'shop' }, { spec }),
  );
  // No child names this one, and yet the collector would delete it.
  await cluster.client.create(
    configMap({ name: 'unlabelled', namespace: 'shop', ownerReferences: [ownerReference(child)] }),
  );
  for (const track of tracks) await cluster.waitReady(track);
  await cluster.waitCondition(child, 'ObjectInSync', { status: 'True' });
  await controller.stop();
  before = await uids();
  expect(before.filter(({ uid }) => !uid)).toEqual([]);
});

describe('uninstall deletes nothing, and says why,', () => {
  /** Returns its writes. */
  async function expectRefusal(reason: RegExp, KUBECONFIG = cluster.kubeconfig) {
    const requests = cluster.audit(USERS.admin);
    const { code, stderr } = await cluster.callGittrack(['uninstall'], { env: { KUBECONFIG } });
    expect(stderr.replace(/\s+/g, ' ')).toMatch(reason);
    expect(code).toBe(1);
    expect(requests().filter(({ verb }) => verb === 'delete')).toEqual([]);
    expect(await uids()).toEqual(before);
    return requests().filter(isWrite);
  }

  async function expectRefusalWith(intercept, reason: RegExp) {
    const proxy = await startApiProxy(cluster);
    proxy.intercept = intercept;
    const kubeconfig = cluster.writeKubeconfig({ server: proxy.server, token: cluster.client.access.token });
    await expectRefusal(reason, kubeconfig).finally(() => proxy.stop());
  }

  test('while an API does not answer', async () => {
    // The Service does not exist, so nothing is ever dialled.
    const service = { namespace: 'default', name: 'absent' };
    const spec = {
      group: 'dead.example.com',
      version: 'v1',
      groupPriorityMinimum: 1,
      versionPriority: 1,
      service,
    };
    const api = await cluster.client.create(
      manifest('apiregistration.k8s.io/v1/APIService', 'v1.dead.example.com', { spec }),
    );
    const { client } = connect({ kubeconfig: cluster.kubeconfig });
    const isListed = async () => (await readCatalog(client)).unavailable.length > 0;
    await eventually(isListed);
    await expectRefusal(/dead\.example\.com\/v1 does not answer/);
    expect((await cluster.client.get(CONTROLLER)).spec.replicas).toBe(2);
    await cluster.client.delete(api);
    await eventually(async () => !(await isListed()));
  });

  test.each(['Foreground', 'Background'])(
    'while a prune is in progress, in the %s',
    async (propagationPolicy) => {
      const metadata = { name: `pruned-${propagationPolicy.toLowerCase()}`, namespace: 'shop' };
      const child = await cluster.client.create(
        manifest('GitTrackObject', metadata, {
          spec: { kind: 'ConfigMap', name: metadata.name, data: btoa('{}') },
        }),
      );
      const ownerReferences = [{ ...ownerReference(child), blockOwnerDeletion: true }];
      const resource = await cluster.client.create(
        configMap({ ...metadata, ownerReferences, finalizers: [HOLD] }),
      );
      await cluster.client.delete(child, { propagationPolicy });
      await eventually(async () =>
        expect((await cluster.client.get(resource)).metadata.deletionTimestamp).toBeDefined(),
      );

      const writes = await expectRefusal(/a deletion is in progress \(\w+ shop\/pruned-/);
      expect(writes.filter(({ namespace }) => namespace !== SYSTEM)).toEqual([]);
      await setFinalizers(resource, []);
      await cluster.waitGone(resource);
      await cluster.waitGone(child);
    },
  );

  test('while a controller that it cannot stop renews a Lease', async () => {
    const controller = await cluster.startController({ args: ['--leader-election', '--attach-fence=1h'] });
    await cluster.waitFor(ref('Lease', 'default', 'gittrack'));
    const writes = await expectRefusal(/a controller still runs: \S+ renews the Lease default\/gittrack/);
    expect(writes.filter(({ namespace }) => namespace !== SYSTEM)).toEqual([]);
    await controller.stop();
  });

  test('while something scales the controller up again', () =>
    expectRefusalWith(async ({ request, forward }) => {
      if (request.resource === 'deployments' && request.verb === 'list')
        await cluster.client.patch(CONTROLLER, { spec: { replicas: 2 } });
      await forward();
    }, /gittrack-system\/gittrack was scaled up again/));

  test('when it may not read some kind', () =>
    expectRefusalWith(
      ({ request, forward, fail }) => (request.resource === 'secrets' ? fail(403) : forward()),
      /cannot list secrets of v1/,
    ));

  test('when a write fails, and it then leaves the fences up', async () => {
    await expectRefusalWith(
      ({ request, forward, fail }) => (request.isWrite && request.name === 'web' ? fail(500) : forward()),
      /cannot detach Deployment shop\/web: injected 500/,
    );
    expect((await cluster.client.get(tracks[1])).metadata.finalizers).toEqual([
      'faros.pusher.com/attach-fence',
    ]);
  });

  test('while a controller with no Lease attaches things again', async () => {
    await cluster.startController({ args: ['--attach-fence=1h'] });
    for (const track of tracks) await cluster.sync(track);
    await expectRefusal(/something attached .* again: a controller without a Lease may still run/);
  });
});

describe('uninstall', () => {
  const labelSelector = 'app.kubernetes.io/name=gittrack';

  /** Resolves when the collector has dealt with every deletion so far, since it works through one queue. */
  async function collectorIsIdle() {
    const ownerReferences = [{ apiVersion: 'v1', kind: 'ConfigMap', name: 'absent', uid: randomUUID() }];
    await cluster.waitGone(
      await cluster.client.create(configMap({ name: 'bait', namespace: 'shop', ownerReferences })),
    );
  }

  test('waits for the controller to stop, keeps every workload, and removes all the rest', async () => {
    expect((await cluster.callGittrack(['install'])).code).toBe(0);
    await cluster.kubectl(['apply', '-k', 'config/shard']);
    const running = await startPod(cluster, await cluster.client.get(CONTROLLER));
    for (const track of tracks) await cluster.sync(track);
    await eventually(async () =>
      expect((await cluster.client.get(WORKLOADS[4])).metadata.ownerReferences).toHaveLength(1),
    );
    const unlabelled = WORKLOADS.at(-1);
    const child = await cluster.client.get(ref('GitTrackObject', 'shop', 'by-hand'));
    await cluster.client.patch(unlabelled, { metadata: { ownerReferences: [ownerReference(child)] } });
    // The finalizer stands for the kubelet, which keeps a pod until its process has ended.
    const pod = await eventually(async () => {
      const pods = await cluster.client.list(ref('Pod', SYSTEM), {
        labelSelector: 'app.kubernetes.io/instance=gittrack',
      });
      return setFinalizers(
        pods.find(({ metadata }) => !metadata.deletionTimestamp),
        [HOLD],
      );
    });

    const requests = cluster.audit(USERS.admin);
    const uninstall = cluster.callGittrack(['uninstall']);
    await eventually(async () =>
      expect((await cluster.client.get(pod)).metadata.deletionTimestamp).toBeDefined(),
    );
    await eventually(
      () => requests().filter(({ verb, resource }) => verb === 'list' && resource === 'pods').length > 2,
    );
    expect(requests().filter((entry) => isWrite(entry) && entry.resource !== 'deployments')).toEqual([]);
    expect(await running.stop()).toBe(0);
    await setFinalizers(pod, []);

    const { code, stdout, stderr } = await uninstall;
    await collectorIsIdle();
    expect(await uids()).toEqual(before);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    for (const object of WORKLOADS)
      expect((await cluster.client.get(object)).metadata.ownerReferences).toBeUndefined();
    expect(await cluster.client.list(ref('CustomResourceDefinition'))).toEqual([]);
    for (const kind of [
      'Deployment',
      'policy/v1/PodDisruptionBudget',
      'Service',
      'ServiceAccount',
      'ClusterRole',
      'ClusterRoleBinding',
      'Lease',
      'admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy',
      'admissionregistration.k8s.io/v1/ValidatingAdmissionPolicyBinding',
    ])
      expect(await cluster.client.list(ref(kind), { labelSelector })).toEqual([]);
    expect(stdout).toContain('Kept Namespace gittrack-system, which holds ConfigMap gittrack-system/ours');
  });

  test('can run again, and deletes the namespace once it is empty', async () => {
    await cluster.client.delete(ref('ConfigMap', SYSTEM, 'ours'));
    // Kubernetes gives these the labels of their Service, and removes them a moment after it.
    const labels = { 'app.kubernetes.io/name': 'gittrack', 'app.kubernetes.io/component': 'controller' };
    const metadata = { name: 'gittrack-push-events', namespace: SYSTEM, labels };
    await cluster.client.create(manifest('v1/Endpoints', metadata));
    await cluster.client.create(
      manifest('discovery.k8s.io/v1/EndpointSlice', metadata, { addressType: 'IPv4' }),
    );
    const { code, stdout } = await cluster.callGittrack(['uninstall']);
    expect(code).toBe(0);
    expect(stdout).toContain('Deleted Namespace gittrack-system');
    expect((await cluster.client.find(ref('Namespace', undefined, SYSTEM)))?.status.phase).not.toBe('Active');
  });
});
