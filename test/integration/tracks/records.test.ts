// Among many tracks, those that a commit does not touch record it in turn.
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { makeHealthy } from '../../support/hooks.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  gitTrack,
  isWrite,
  ref,
  useCluster,
  USERS,
} from '../../support/index.ts';

const cluster = useCluster();
const BYSTANDERS = Array.from({ length: 100 }, (_, index) => `team${index}`);
const ROLLING_OUT = ['rolling', 'second'];
const UNHEALTHY = [...BYSTANDERS.slice(-30), ...ROLLING_OUT];
let controller, namespace, repository;

const named = (name: string) => ref('GitTrack', namespace, name);
const folder = (name: string, key = 'one') => filesOf([configMap(name, { key })], name);
const fields = (name: string) => ({ repository, name, subPath: name, interval: '1h' });

async function ready(names: string[], revision?: string) {
  for (const name of names) await cluster.waitReady(named(name), revision, { timeout: 180_000 });
}

async function bystandersWithout(revision: string) {
  const tracks = await cluster.client.list(ref('GitTrack', namespace));
  return tracks.filter(
    ({ metadata, status }) => BYSTANDERS.includes(metadata.name) && status?.revision !== revision,
  );
}

/** A commit of a later second than the last puts each track in line at once, with no pass. */
async function untilNextSecond() {
  const seconds = Number(await repository.git('log', '-1', '--format=%ct'));
  await eventually(() => Date.now() / 1000 > seconds + 1.1);
}

/** A slow machine only makes the writes fewer. */
function watchPace() {
  const [requests, began] = [cluster.audit(USERS.controller), performance.now()];
  return () => {
    const records = requests().filter(
      (entry) => isWrite(entry) && entry.subresource && BYSTANDERS.includes(entry.name),
    );
    expect(records.length).toBeLessThanOrEqual(2 + (8 * (performance.now() - began)) / 1000);
  };
}

beforeAll(async () => {
  controller = await cluster.startController();
  namespace = await cluster.createNamespace();
  const last = {
    asked: {},
    base: {},
    app: { dependsOn: [{ name: 'middle' }] },
    root: {},
    reset: {},
    lagging: {},
    rolling: {},
    first: {},
    second: { dependsOn: [{ name: 'first' }] },
  };
  const others = Object.entries({ ...last, middle: { dependsOn: [{ name: 'base' }] } });
  const folders = [...BYSTANDERS, ...others.map(([name]) => name), 'stays', 'goes'].map((name) =>
    folder(name),
  );
  repository = await cluster.createRepository(Object.assign({}, ...folders));
  const inner = ['stays', 'goes'].map((name) => gitTrack({ namespace, ...fields(name) }));
  await repository.commit({
    // No pod runs here, so these are Ready and not healthy.
    ...Object.assign({}, ...UNHEALTHY.map((name) => filesOf([deployment(name)], name))),
    ...filesOf(inner, 'root'),
    ...filesOf([configMap('spare')], 'reset'),
    ...filesOf([configMap('extra')], 'lagging'),
  });
  for (const name of BYSTANDERS) await cluster.createTrack({ namespace, ...fields(name) });
  await ready(BYSTANDERS);
  // These come last in every line.
  for (const [name, spec] of others) await cluster.createTrack({ namespace, ...fields(name), ...spec });
  await ready(others.map(([name]) => name));
  await Promise.all(inner.map((track) => cluster.waitFor(track)));
  await ready(['stays', 'goes']);
}, 240_000);

test('a track records a commit out of turn when it is asked to, when a dependent or a prune waits for it, or with news of its health', async () => {
  const expectPace = watchPace();
  const revision = await repository.commit({
    ...folder('app', 'two'),
    [`root/${namespace}/gittrack-goes.yaml`]: null,
  });
  await cluster.sync(named('asked'), revision);
  await ready(['app', 'root'], revision);
  for (const name of ROLLING_OUT) {
    await makeHealthy(cluster, ref('Deployment', namespace, name));
    const { status } = await cluster.waitCondition(named(name), 'Healthy', { status: 'True' });
    expect(status).toMatchObject({ revision, latestChange: { state: 'Healthy' } });
  }
  expect((await bystandersWithout(revision)).length).toBeGreaterThan(0);
  expectPace();
  await cluster.waitGone(named('goes'));
});

test('a step back to between the recorded commit and an unrecorded one holds the prune', async () => {
  await cluster.sync(named('reset'));
  await untilNextSecond();
  const between = await repository.commit({ 'reset/configmap-spare.yaml': null });
  const newest = await repository.commit(filesOf([configMap('spare')], 'reset'));
  await cluster.sync(named('asked'), newest);
  await repository.git('push', '--force', 'origin', `${between}:refs/heads/main`);
  await cluster.requestSync(named('reset'));
  await cluster.waitCondition(named('reset'), 'Ready', { reason: 'PruneHeld', message: /went back/ });
});

test('every track records the newest commit in the end, also across a restart', async () => {
  // A step back is recorded at once, so that of the last test must be over for all.
  const settled = await repository.commit({ 'README.md': '' });
  await cluster.sync(named('asked'), settled);
  await ready(
    [...BYSTANDERS, 'base', 'middle', 'app', 'root', 'stays', 'reset', 'lagging', ...ROLLING_OUT],
    settled,
  );
  const revision = await repository.commit(folder('asked', 'two'));
  await cluster.sync(named('asked'), revision);
  await controller.stop();
  // The count must begin before the first turn, whose write may come much later.
  const expectPace = watchPace();
  await controller.start();
  await ready(BYSTANDERS, revision);
  expectPace();
  await ready(['base', 'middle', 'app', 'stays'], revision);
});

test('a step back from an unrecorded commit holds the prune also across a restart', async () => {
  await cluster.sync(named('lagging'));
  const between = await repository.commit({ 'lagging/configmap-extra.yaml': null });
  const newest = await repository.commit(filesOf([configMap('extra')], 'lagging'));
  await cluster.sync(named('asked'), newest);
  await controller.stop();
  await repository.git('push', '--force', 'origin', `${between}:refs/heads/main`);
  await controller.start();
  await cluster.waitCondition(named('lagging'), 'Ready', { reason: 'PruneHeld', message: /went back/ });
});

test('after a return to the recorded commit, a new input is not taken for a step back, which runs no hook', async () => {
  const variables = await cluster.client.create({
    ...ref('ConfigMap', namespace, 'variables'),
    data: { word: 'one' },
  });
  const recorded = await repository.commit(folder('varied', '${word}'));
  const substitute = { from: [{ kind: 'ConfigMap', name: 'variables' }] };
  const track = await cluster.createTrack({ namespace, ...fields('varied'), substitute });
  await cluster.waitReady(track, recorded);
  await untilNextSecond();
  await cluster.sync(named('asked'), await repository.commit({ 'README.md': 'a mistake' }));
  await repository.git('push', '--force', 'origin', `${recorded}:refs/heads/main`);
  await cluster.sync(track, recorded);

  await cluster.client.patch(variables, { data: { word: 'two' } });
  const applied = ref('ConfigMap', namespace, 'varied');
  await eventually(async () => (await cluster.client.get(applied)).data.key === 'two');
  await cluster.waitReady(track, recorded);
  expect((await cluster.client.get(track)).status.wentBack).toBeUndefined();
});

test('requests that come faster than a fetch do not starve a track', async () => {
  const own = await cluster.createRepository(folder('busy'));
  const track = await cluster.createTrack({ namespace, ...fields('busy'), repository: own });
  await cluster.waitReady(track);
  cluster.git.intercept = async ({ serve }) => {
    await cluster.requestSync(track);
    return serve();
  };
  onTestFinished(() => void (cluster.git.intercept = undefined));
  const revision = await own.commit(folder('busy', 'two'));
  await cluster.requestSync(track);
  await eventually(async () => (await cluster.client.get(track)).status.revision === revision);
  cluster.git.intercept = undefined;
  await cluster.waitReady(track, revision);
});
