import { beforeAll, describe, expect, test } from 'vitest';
import { endOfJob, newApp, syncedApp } from '../../support/app.ts';
import {
  conditionOf,
  configMap,
  deployment,
  eventually,
  filesOf,
  isWrite,
  job,
  manifest,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

/** There is no kubelet, so this stands in for a rollout that has ended. */
async function rollOut(app, available = 1) {
  const { metadata } = await cluster.waitFor(app.ref('Deployment', 'web'));
  const counts = { replicas: 1, updatedReplicas: 1, readyReplicas: available, availableReplicas: available };
  await cluster.client.patchStatus(app.ref('Deployment', 'web'), {
    observedGeneration: metadata.generation,
    ...counts,
  });
}

async function waiting(objects, spec = {}) {
  const app = await newApp(cluster);
  await app.start(objects, { wait: true, interval: '1h', ...spec });
  await app.notReady({ reason: /WaitingForHealth|HealthTimeout/ });
  return app;
}

const holding = (track) =>
  track.status.conditions.flatMap(({ type, status }) => (status === 'True' ? type : []));

describe.concurrent('spec.wait', () => {
  test('is off by default: Ready needs no health', async () => {
    const app = await syncedApp(cluster, [deployment('web')]);
    expect(conditionOf(await app.ready(), 'Healthy').status).toBe('Unknown');
    await cluster.client.patch(app.track, { spec: { wait: true } });
    await app.notReady({ reason: 'WaitingForHealth' });
    await cluster.client.patch(app.track, { spec: { wait: false } });
    expect(conditionOf(await app.ready(), 'Healthy').status).toBe('Unknown');
  });

  test('holds Ready back, names what lags, and follows health by watch alone', async () => {
    const app = await waiting([configMap('a'), deployment('web')]);
    const message = new RegExp(`^Not healthy yet: Deployment ${app.namespace}/web: [^;]+$`);
    const track = await cluster.waitCondition(app.track, 'Healthy', { status: 'False', message });
    expect(holding(track)).toContain('Reconciling');
    await app.expectQuiet();

    const requests = app.audit();
    await rollOut(app);
    expect(holding(await app.ready())).toContain('Healthy');
    await rollOut(app, 0);
    await app.notReady({ reason: 'WaitingForHealth' });
    expect(
      requests()
        .filter(({ subresource }) => subresource !== 'status')
        .filter(({ resource }) => resource !== 'events'),
    ).toEqual([]);
  });

  test('does not take the health of the previous rollout for that of a new commit', async () => {
    const app = await waiting([deployment('web')]);
    await rollOut(app);
    await app.ready();
    const readyAt = new Set();
    await cluster.client.watch(
      app.track,
      (_type, track) => holding(track).includes('Ready') && readyAt.add(track.status.revision),
    );
    const revision = await app.push([deployment('web', { image: 'app:2' })]);
    await app.notReady({ reason: 'WaitingForHealth' });
    expect(readyAt).not.toContain(revision);
    await rollOut(app);
    await cluster.waitReady(app.track, revision);
  });

  test('ends Stalled after spec.timeout, and still turns Ready on recovery', async () => {
    const app = await waiting([deployment('web')], { timeout: '2s' });
    const track = await cluster.waitCondition(app.track, 'Stalled', {
      status: 'True',
      reason: 'HealthTimeout',
    });
    expect(conditionOf(track, 'Healthy').message).toMatch(/^Not healthy after 2s: Deployment/);
    await app.expectQuiet();
    await rollOut(app);
    await app.ready();
  });

  test('is interrupted by a new commit', async () => {
    const app = await waiting([configMap('a'), deployment('web')], { timeout: '1h', prune: 'Always' });
    await app.sync({ 'deployment-web.yaml': null, ...filesOf([configMap('a', { key: 'fixed' })]) });
    expect((await app.get('ConfigMap', 'a')).data).toEqual({ key: 'fixed' });
  });

  test('takes a running Job for unhealthy, and a failed Pod for Stalled at once', async () => {
    const pod = manifest('Pod', 'once', { spec: { containers: [{ name: 'main', image: 'app' }] } });
    const app = await waiting([job('run'), pod]);
    await cluster.waitFor(app.ref('Pod', 'once'));
    await cluster.client.patchStatus(app.ref('Pod', 'once'), { phase: 'Failed' });
    await cluster.waitCondition(app.track, 'Stalled', {
      status: 'True',
      reason: 'Unhealthy',
      message: /Pod .*once/,
    });
    await app.push({ 'pod-once.yaml': null });
    await cluster.waitCondition(app.track, 'Healthy', { reason: 'WaitingForHealth', message: /Job .*run/ });
    await cluster.client.patchStatus(app.ref('Job', 'run'), endOfJob('Complete'));
    await app.ready();
  });

  test('holds no worker: a track syncs while more tracks wait than there are workers', async () => {
    const app = await newApp(cluster);
    const names = Array.from({ length: 50 }, (_, index) => `waiting-${index}`);
    await app.repository.commit(Object.assign({}, ...names.map((name) => filesOf([job(name)], name))));
    const { namespace, repository } = app;
    const tracks = await Promise.all(
      names.map((name) => cluster.createTrack({ namespace, repository, name, subPath: name, wait: true })),
    );
    for (const track of tracks) await cluster.waitCondition(track, 'Ready', { reason: 'WaitingForHealth' });
    const other = await syncedApp(cluster, [configMap('a')]);
    expect(await other.names('ConfigMap')).toEqual(['a']);
  });
});

describe.concurrent('spec.dependsOn', () => {
  const blocked = (track, message) =>
    cluster.waitCondition(track, 'Ready', { status: 'False', reason: 'DependencyNotReady', message });

  /** Returns a function that makes a track of the folder with its name. Nothing is polled. */
  async function monorepo(app, files) {
    await app.repository.commit(files);
    const { namespace, repository } = app;
    return (name, dependencies = [], spec = {}) =>
      cluster.createTrack({
        namespace,
        repository,
        name,
        subPath: name,
        interval: '1h',
        dependsOn: dependencies.map((name) => ({ name })),
        ...spec,
      });
  }

  test('applies nothing until the dependency exists and is Ready, and each commit in that order', async () => {
    const app = await newApp(cluster);
    const version = (image) => ({
      ...filesOf([deployment('web', { image })], 'first'),
      ...filesOf([configMap('a', { image })], 'second'),
    });
    const track = await monorepo(app, version('app:1'));
    const second = await track('second', ['first']);
    await blocked(second, /first, which does not exist/);
    const first = await track('first', [], { wait: true });
    await cluster.waitCondition(first, 'Ready', { reason: 'WaitingForHealth' });
    await blocked(second, /first, which is not Ready/);
    expect(await app.names('ConfigMap')).toEqual([]);
    await rollOut(app);
    await cluster.waitReady(second);

    const revision = await app.repository.commit(version('app:2'));
    await cluster.requestSync(second);
    await cluster.waitCondition(first, 'Ready', { reason: 'WaitingForHealth' });
    await blocked(second, /first/);
    expect((await app.get('ConfigMap', 'a')).data).toEqual({ image: 'app:1' });
    await rollOut(app);
    await cluster.waitReady(second, revision);
    expect(controller.errors(app.namespace)).toEqual([]);
  });

  test('leaves a track Ready that a commit does not touch, and still holds back the tracks behind it', async () => {
    const app = await newApp(cluster);
    const version = (image) => ({
      ...filesOf([deployment('web', { image })], 'first'),
      ...filesOf([configMap('untouched')], 'second'),
      ...filesOf([configMap('last', { image })], 'third'),
    });
    const track = await monorepo(app, version('app:1'));
    const [second, third] = [await track('second', ['first']), await track('third', ['second'])];
    const first = await track('first', [], { wait: true });
    await rollOut(app);
    await cluster.waitReady(third);
    await cluster.waitUnfenced(second);

    const requests = cluster.audit(USERS.controller);
    const revision = await app.repository.commit(version('app:2'));
    await cluster.requestSync(first);
    await cluster.waitCondition(first, 'Ready', { reason: 'WaitingForHealth' });
    await blocked(third, /second, which has not applied/);
    expect((await app.get('ConfigMap', 'last')).data).toEqual({ image: 'app:1' });
    await rollOut(app);
    await cluster.waitReady(third, revision);
    const isOfSecond = ({ namespace, name }) => namespace === app.namespace && name === 'second';
    await eventually(() => expect(requests().filter(isOfSecond).filter(isWrite)).toHaveLength(1));
  });

  test('leaves an applied track Ready, and its drift reverted, when the dependency goes', async () => {
    const app = await newApp(cluster);
    const track = await monorepo(app, {
      ...filesOf([configMap('a')], 'first'),
      ...filesOf([configMap('b')], 'second'),
    });
    const [first, second] = [await track('first'), await track('second', ['first'])];
    await cluster.waitReady(second);
    await cluster.client.delete(first);
    await cluster.waitGone(first);
    await cluster.client.patch(app.ref('ConfigMap', 'b'), { data: { key: 'edited' } });
    await app.waitFor('ConfigMap', 'b', { data: { key: 'value' } });
    expect(holding(await cluster.sync(second))).toContain('Ready');
  });
});
