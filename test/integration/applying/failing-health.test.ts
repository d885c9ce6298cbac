// Health without `spec.wait`. Kubernetes' own controllers make the pods, and the tests play the kubelet.
import { beforeAll, describe, expect, test } from 'vitest';
import { WORKLOAD_CONTROLLERS } from '../../../hack/control-plane/node.ts';
import { newApp } from '../../support/app.ts';
import {
  conditionOf,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  job,
  manifest,
  secret,
  useCluster,
} from '../../support/index.ts';
import { runDashboard } from '../../support/dashboard.ts';
import { startReceiver } from '../../support/receivers.ts';
import { commandsFor, INVALID, settings } from '../../support/revisions.ts';
import { createAccount, rule } from '../../support/tenancy.ts';

const cluster = useCluster({ controllers: WORKLOAD_CONTROLLERS });
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

const LEAK = 'hunter2-hunter2';
const version = (number: number, name = 'web') => deployment(name, { image: `example.com/app:${number}` });
const outcomes = ({ status }) => status.history.map(({ outcome }) => outcome);

const running = (isReady: boolean, container) => ({
  phase: 'Running',
  conditions: [
    { type: 'Ready', status: isReady ? 'True' : 'False', lastTransitionTime: '2020-01-01T00:00:00Z' },
  ],
  containerStatuses: [
    { name: 'main', image: 'a', imageID: '', ready: isReady, restartCount: 4, ...container },
  ],
});
const READY = running(true, { state: { running: {}, waiting: null } });
const CRASHING = running(false, {
  state: { running: null, waiting: { reason: 'CrashLoopBackOff', message: LEAK } },
  lastState: { terminated: { exitCode: 3, message: LEAK } },
});

async function start(content, spec = {}) {
  const app = commandsFor(cluster)(await newApp(cluster));
  await app.start(content, spec);
  const podsOf = (number: number, amount = 1) =>
    eventually(async () => {
      const all = await cluster.client.list(app.ref('Pod'));
      const pods = all.filter(({ spec }) => spec.containers[0].image.endsWith(`:${number}`));
      expect(pods).toHaveLength(amount);
      return pods.map(({ metadata }) => ({ ...app.ref('Pod', metadata.name), uid: metadata.uid }));
    });
  return {
    ...app,
    podsOf,
    health: (expected) => cluster.waitCondition(app.track, 'Healthy', expected),
    /** Returns the name of the first. */
    async setPods(number: number, status, amount = 1) {
      const pods = await podsOf(number, amount);
      for (const pod of pods) await cluster.client.patchStatus(pod, status);
      return pods[0].metadata.name;
    },
  };
}

// First, since a restart renders every track that is there.
test('failing health outlasts a restart with no write, and is told while Git is down', async () => {
  const app = await start([version(1)], { timeout: '2s' });
  await app.setPods(1, CRASHING);
  const before = await app.health({ reason: 'HealthTimeout', message: /exit code 3/ });
  await cluster.waitUnfenced(app.track);
  await controller.restart();
  await cluster.expectQuiet({ namespace: app.namespace, ms: 3000 });

  await cluster.client.patch(app.track, { spec: { reference: 'missing' } });
  expect(conditionOf(await app.notReady({ reason: 'ErrorFetchingFiles' }), 'Healthy')).toEqual(
    conditionOf(before, 'Healthy'),
  );
  await app.setPods(1, READY);
  await app.health({ status: 'True' });
  // Its fetch would be tried again and again.
  await cluster.client.patch(app.track, { spec: { suspend: true } });
});

describe.concurrent('a track that does not wait', () => {
  test('records a healthy rollout with one write, whatever its size, and reads no workload or pod', async () => {
    const names = ['a', 'b', 'c'];
    const app = await start(names.map((name) => version(1, name)));
    await app.setPods(1, READY, 3);
    await app.health({ status: 'True' });
    await app.expectQuiet();

    const requests = app.audit();
    const applied = await app.sync(names.map((name) => version(2, name)));
    expect(conditionOf(applied, 'Healthy').status).toBe('Unknown');
    expect(outcomes(applied)).toEqual(['Progressing', 'Healthy']);
    const untilReady = applied.metadata.resourceVersion;
    await app.podsOf(2, 3);
    expect((await cluster.client.get(app.track)).metadata.resourceVersion).toBe(untilReady);
    const writesOfTrack = () => requests().filter(({ resource }) => resource === 'gittracks').length;
    const before = writesOfTrack();
    await app.setPods(2, READY, 3);
    const healthy = await app.health({ status: 'True' });
    expect(healthy.status).toMatchObject({ lastHealthyRevision: applied.status.revision });

    // Nor is a pod that comes later any news.
    await app.kubectl(['scale', 'deployment/a', '--replicas=2']);
    await app.setPods(2, READY, 4);
    await app.expectQuiet();
    expect(writesOfTrack() - before).toBe(1);
    const others = requests().filter(({ resource }) => !/^(gittracks|events)$/.test(resource));
    expect(
      others
        .filter(({ name }) => !/(^|-)a$/.test(name ?? ''))
        .map(({ verb, resource }) => `${verb} ${resource}`)
        .sort(),
    ).toEqual(
      ['patch deployments', 'patch deployments', 'patch gittrackobjects', 'update gittrackobjects'].flatMap(
        (one) => [one, one],
      ),
    );
  });

  test('needs eight requests for a new image, as many as before health was recorded', async () => {
    const app = await start([version(1)]);
    await app.setPods(1, READY);
    await app.health({ status: 'True' });
    await cluster.waitUnfenced(app.track);
    await app.expectQuiet();
    const requests = app.audit();
    await app.sync([version(2)]);
    await app.setPods(2, READY);
    await app.health({ status: 'True' });
    await app.expectQuiet();
    expect(
      requests()
        .map(({ verb, resource }) => `${verb} ${resource}`)
        .sort(),
    ).toEqual([
      'create events',
      'patch deployments',
      'patch deployments',
      'patch gittrackobjects',
      'update gittrackobjects',
      ...Array(3).fill('update gittracks'),
    ]);
  });

  test('calls nothing overdue that is meant to wait', async () => {
    const lazy = await cluster.client.create(
      manifest('storage.k8s.io/v1/StorageClass', 'lazy', {
        provisioner: 'example.com/disks',
        volumeBindingMode: 'WaitForFirstConsumer',
      }),
    );
    const claim = (name: string, storageClassName: string) =>
      manifest('v1/PersistentVolumeClaim', name, {
        spec: {
          storageClassName,
          accessModes: ['ReadWriteOnce'],
          resources: { requests: { storage: '1Gi' } },
        },
      });
    const idle = [claim('unused', lazy.metadata.name), job('later', { suspend: true })];
    const app = await start(idle, { timeout: '3s' });
    await app.health({ status: 'True' });

    const underWay = [deployment('paused', { paused: true }), job('long', { image: 'example.com/job:7' })];
    await app.sync([...idle, ...underWay]);
    await app.setPods(7, READY);
    await app.waitFor('Job', 'long', { status: { ready: 1 } });
    await app.health({ reason: 'WaitingForHealth' });
    // The last to come is the only one whose time runs out.
    await app.sync([...idle, ...underWay, claim('mistyped', 'lazzy')]);
    await app.health({
      message: /^Not healthy after 3s: PersistentVolumeClaim \S+mistyped: not bound to a volume$/,
    });
  });

  test('names a lack of memory, an image that cannot be pulled, and no node', async () => {
    const app = await start([version(1, 'a'), version(2, 'b'), version(3, 'c')], { timeout: '2s' });
    const lastState = { terminated: { exitCode: 137, reason: 'OOMKilled' } };
    await app.setPods(1, running(false, { state: { waiting: { reason: 'CrashLoopBackOff' } }, lastState }));
    await app.setPods(2, running(false, { state: { waiting: { reason: 'ErrImagePull', message: LEAK } } }));
    const message = '0/3 nodes are available: 3 Insufficient cpu.';
    await app.setPods(3, {
      conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }],
    });
    for (const cause of [
      /pod a-\S+: container main ran out of memory/,
      /pod b-\S+: container main cannot pull the image example.com\/app:2/,
      /pod c-\S+: no node fits \(Insufficient cpu\)/,
    ])
      await app.health({ status: 'False', message: cause });
    const { api } = await runDashboard(cluster.kubeconfig, '-n', app.namespace);
    const { view } = await api.frame({ view: 'overview' }, ({ view }) => view[0].tracks.length > 0);
    expect(view[0].tracks).toMatchObject([{ displayState: 'Failed' }]);
  });

  test('tells everywhere of pods that begin to crash, once, and stays Ready', async ({ onTestFinished }) => {
    const hook = await startReceiver(undefined, onTestFinished);
    const notify = [{ type: 'Webhook', secretName: 'hook' }];
    const app = await start([version(1)], { timeout: '4s' });
    await app.create(secret('hook', { url: hook.url, token: 'token' }));
    await app.setPods(1, READY);
    await app.health({ status: 'True' });
    await cluster.client.patch(app.track, { spec: { notify } });
    await app.ready();
    const pod = await app.setPods(1, CRASHING);

    const cause = `pod ${pod}: container main crashed with exit code 3. For its log, run: kubectl logs -n ${app.namespace} ${pod} -c main --previous`;
    const failing = await app.health({ status: 'False', reason: 'HealthTimeout' });
    expect(conditionOf(failing, 'Healthy').message).toBe(
      `Not healthy after 4s: Deployment ${app.namespace}/web: ${cause}`,
    );
    expect(conditionOf(failing, 'Ready').status).toBe('True');
    const unhealthy = async () =>
      (await controller.metrics('gittrack_unhealthy', { namespace: app.namespace }))[0].value;
    expect(await unhealthy()).toBe(1);
    const outputs = await Promise.all([
      app.gittrack('status'),
      app.gittrack('tree'),
      cluster.runGittrack(['status', '-n', app.namespace]),
    ]);
    for (const { stdout } of outputs)
      expect(stdout.replace(/\s+/g, ' ')).toContain('main crashed with exit code 3');
    await eventually(() => expect(hook.requests).toHaveLength(1));
    expect(hook.requests[0].text).toContain(cause);

    await app.setPods(1, READY);
    await app.health({ status: 'True' });
    await eventually(() =>
      expect(hook.requests.map(({ body }) => body.event)).toEqual(['Failure', 'Recovery']),
    );
    expect(await unhealthy()).toBe(0);
    const events = await app.events();
    expect(events.filter((event) => event.startsWith('Unhealthy'))).toEqual([expect.stringContaining(cause)]);
    expect(JSON.stringify([failing, outputs, events, hook.requests, controller.lines])).not.toContain(LEAK);
  });

  test('rolls back a commit whose pods were ready for a moment, and then crash', async () => {
    const app = await start([version(1)], { timeout: '10s', rollback: 'OnFailure' });
    await app.setPods(1, READY);
    const good = (await app.health({ status: 'True' })).status.revision;
    await app.sync([version(2)]);
    await app.setPods(2, READY);
    await app.health({ status: 'True' });
    await app.setPods(2, CRASHING);
    const crashing = await app.health({ reason: 'PodsFailing' });
    expect(crashing.status).toMatchObject({
      lastHealthyRevision: good,
      latestChange: { state: 'Progressing' },
    });
    const { status } = await app.settled('RolledBack');
    expect(status.rollback).toMatchObject({
      to: { revision: good },
      reason: expect.stringMatching(/exit code 3/),
    });
    await app.setPods(1, READY);
    expect(outcomes(await app.health({ status: 'True' }))).toEqual(['Healthy', 'RolledBack', 'Healthy']);
  });

  test('takes no commit back for what was failing before it', async () => {
    const app = await start([settings('one')], { timeout: '2s' });
    await app.health({ status: 'True' });
    await app.sync([version(1)]);
    await app.health({ reason: 'HealthTimeout' });
    const { status } = await app.sync([settings('two')]);
    expect(status.history[0].outcome).toBe('Failed');
    await cluster.client.patch(app.track, { spec: { rollback: 'OnFailure' } });
    await app.ready();
    // A rollback would come after 5 s.
    await cluster.expectQuiet({
      namespace: app.namespace,
      ms: 6000,
      except: ({ resource }) => resource !== 'configmaps',
    });
    expect([await app.key(), (await app.ready()).status.rollback]).toEqual(['two', undefined]);

    // A commit that cannot be applied is taken back, and no other with it.
    await app.push([settings('three'), INVALID]);
    expect((await app.notReady({ reason: 'RolledBack' })).status.rollback.to.revision).toBe(status.revision);
  });

  test("names a volume's missing Secret, a quota, and a failed Job's exit code", async () => {
    const app = await start([version(0, 'other')], { timeout: '2s' });
    const template = {
      spec: { nodeName: 'node', volumes: [{ name: 'keys', secret: { secretName: 'keys' } }] },
    };
    await app.sync([
      deployment('web', { template }),
      job('run', { image: 'example.com/job:7', backoffLimit: 0 }),
    ]);
    const [{ uid, metadata }] = await app.podsOf(1);
    const message = `MountVolume.SetUp failed for volume "keys" : secret "keys" not found ${LEAK}`;
    const involvedObject = { kind: 'Pod', ...metadata, uid };
    await app.create(manifest('Event', 'mount', { involvedObject, reason: 'FailedMount', message }));
    const state = { terminated: { exitCode: 9, message: LEAK } };
    await app.setPods(7, { ...running(false, { state }), phase: 'Failed' });
    await app.health({
      message:
        /Job .*run: failed \(BackoffLimitExceeded\), pod run-\w+: container main crashed with exit code 9\. .* -c main(;|$)/,
    });
    await app.health({ message: /pod web-\S+: a volume needs the Secret keys, which does not exist/ });

    const quota = await app.create(manifest('v1/ResourceQuota', 'small', { spec: { hard: { pods: '1' } } }));
    await cluster.client.patchStatus(quota, { hard: { pods: '1' }, used: { pods: '2' } });
    await app.sync([version(5, 'other')]);
    const { status } = await app.health({
      message: /other: cannot create pods: the ResourceQuota small is used up/,
    });
    expect(JSON.stringify(status)).not.toContain(LEAK);
  });

  test("reads pods with the track's rights alone", async () => {
    const app = await start([version(1)], { timeout: '2s', serviceAccountName: 'deployer' });
    await createAccount(cluster, { name: 'deployer', namespace: app.namespace }, [
      rule(['deployments', 'gittrackobjects/finalizers']),
    ]);
    await cluster.requestSync(app.track);
    await app.setPods(1, CRASHING);
    const track = await app.health({
      reason: 'HealthTimeout',
      message: /ServiceAccount \S+\/deployer may not list pods/,
    });
    expect(JSON.stringify(track.status)).not.toContain('exit code');
  });

  test('is as healthy as its inner tracks', async () => {
    const app = commandsFor(cluster)(await newApp(cluster));
    const inner = gitTrack({
      name: 'inner',
      namespace: app.namespace,
      repository: app.repository,
      subPath: 'inner',
      timeout: '2s',
    });
    await app.start({ ...filesOf([inner], 'root'), ...filesOf([version(1)], 'inner') }, { subPath: 'root' });
    const failing = await cluster.waitCondition(app.track, 'Healthy', {
      status: 'False',
      message: /GitTrack .*inner: .*web/,
    });
    expect(failing.status.lastHealthyRevision).toBeUndefined();
    const [{ metadata }] = await cluster.client.list(app.ref('Pod'));
    await cluster.client.patchStatus(app.ref('Pod', metadata.name), READY);
    await cluster.waitCondition(app.track, 'Healthy', { status: 'True' });
  });
});
