// Failures that other sync controllers have had in public.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { randomBytes } from 'node:crypto';
import pLimit from 'p-limit';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import { latch } from '../../support/latch.ts';
import {
  configMap,
  crd,
  eventually,
  filesOf,
  isWrite,
  manifest,
  ref,
  secret,
  soak,
  useCluster,
  USERS,
} from '../../support/index.ts';
import { SHORT_FENCE } from '../../support/two-tracks.ts';

const cluster = useCluster();
let proxy;
beforeEach(async () => {
  proxy = await startApiProxy(cluster);
});
// Each test judges all that its controller sends, so none leaves a track to the next.
afterEach(async () => {
  proxy.intercept = cluster.git.intercept = undefined;
  for (const kind of ['GitTrack', 'ClusterGitTrack'])
    for (const track of await cluster.client.list(ref(kind))) await cluster.client.delete(track);
  await eventually(async () => (await cluster.client.list(ref('GitTrackObject'))).length === 0);
  proxy.stop();
});

const start = (args = [], options = {}) =>
  cluster.startController({ kubeconfig: proxy.kubeconfig, args: [SHORT_FENCE, ...args], ...options });
const trackOf = async (objects, fields) =>
  cluster.createTrack({ repository: await cluster.createRepository(filesOf(objects)), ...fields });
const polls = () => cluster.git.requests.filter(({ method }) => method === 'GET').length;

describe('the probes', () => {
  const probes = async (controller) => [
    await controller.probe('/healthz'),
    await controller.probe('/readyz'),
  ];

  test('say alive but not ready until the caches are filled, and pass through an outage after that', async () => {
    proxy.intercept = ({ cut }) => cut();
    const controller = await start([], { ready: false });
    await eventually(() => proxy.requests.length > 0);
    expect(await probes(controller)).toEqual([200, 503]);

    const list = latch();
    proxy.intercept = async ({ request, forward }) => {
      if (request.resource === 'gittrackobjects') await list.opened;
      await forward();
    };
    const others = ['gittracks', 'clustergittracks', 'clustergittrackobjects', 'namespaces'];
    await eventually(() => others.every((resource) => proxy.watches(resource).length > 0));
    expect(await probes(controller)).toEqual([200, 503]);
    list.open();
    await controller.waitReady();

    proxy.intercept = ({ cut }) => cut();
    proxy.cutAll();
    await eventually(() => controller.logs.some(({ message }) => message.startsWith('Cannot watch')));
    expect(await probes(controller)).toEqual([200, 200]);
    expect(controller.errors()).toEqual([]);
  });

  test('pass while Git hangs, in the middle of a large clone, and while a track fails', async () => {
    const controller = await start();
    const [refs, pack] = [latch(), latch()];
    let cloned = 0;
    cluster.git.intercept = async ({ serve }) => {
      await refs.opened;
      await serve(async function* (body) {
        for await (const chunk of body) {
          if ((cloned += chunk.length) > 4e6) await pack.opened;
          yield chunk;
        }
      });
    };
    const repository = await cluster.createRepository({ 'large.bin': randomBytes(8e6), 'bad.yaml': '{' });
    repository.filters = false;
    const track = await cluster.createTrack({ namespace: await cluster.createNamespace(), repository });
    await cluster.waitCondition(track, 'Ready', { status: 'False', message: /Fetching/ });
    expect(await probes(controller)).toEqual([200, 200]);
    refs.open();
    await eventually(() => cloned > 4e6);
    expect(await probes(controller)).toEqual([200, 200]);
    pack.open();
    await cluster.waitCondition(track, 'Stalled', { status: 'True', reason: 'ErrorParsingFiles' });
    expect(await probes(controller)).toEqual([200, 200]);
  });
});

test('behind a proxy that ends each watch at once, the log says so, and a new track is still synced', async () => {
  const controller = await start();
  proxy.intercept = ({ request, response, forward }) =>
    request.verb === 'watch' ? response.end() : forward();
  proxy.cutAll();
  const track = await trackOf([configMap('seen')], { namespace: await cluster.createNamespace() });
  await eventually(() =>
    expect(controller.logs).toContainEqual(
      expect.objectContaining({
        level: 'warn',
        message: expect.stringMatching(/^Each watch of GitTracks ends at once/),
      }),
    ),
  );
  await cluster.waitReady(track);
});

test('an event reaches only its own object, among equal names in other namespaces, scopes, kinds and groups', async () => {
  for (const group of ['one.example', 'two.example']) await cluster.client.create(crd('Twin', { group }));
  await start();
  const [here, there] = [await cluster.createNamespace(), await cluster.createNamespace()];
  const twins = ['one', 'two'].map((group) => manifest(`${group}.example/v1/Twin`, 'same'));
  const files = {
    ...filesOf([configMap('same'), secret('same'), manifest('Role', 'same'), twins[0]]),
    ...filesOf([twins[1]], 'two'),
  };
  const tracks = [
    await cluster.createTrack({ namespace: here, repository: await cluster.createRepository(files) }),
    await trackOf([configMap('same')], { namespace: there }),
    await trackOf([manifest('ClusterRole', 'same')], {}),
  ];
  for (const track of tracks) await cluster.waitReady(track);
  for (const track of tracks) await cluster.waitUnfenced(track);

  const victims = [
    [ref('ConfigMap', here, 'same'), `/api/v1/namespaces/${here}/configmaps/same`],
    [ref('ConfigMap', there, 'same'), `/api/v1/namespaces/${there}/configmaps/same`],
    [ref('ClusterRole', undefined, 'same'), '/apis/rbac.authorization.k8s.io/v1/clusterroles/same'],
    [ref('two.example/v1/Twin', here, 'same'), `/apis/two.example/v1/namespaces/${here}/twins/same`],
  ];
  const quiet = () => eventually(() => cluster.expectQuiet({ ms: 500 }));
  await quiet();
  for (const [victim, url] of victims) {
    const { metadata } = await cluster.client.get(victim);
    const own = [metadata.name, metadata.ownerReferences[0].name, 'app'];
    const sent = cluster.audit(USERS.controller);
    await cluster.client.delete(victim);
    expect((await cluster.waitFor(victim)).metadata.ownerReferences).toEqual(metadata.ownerReferences);
    await quiet();
    const named = sent().filter(({ name, resource }) => name && resource !== 'events');
    expect(
      named.filter(({ namespace, name }) => namespace !== metadata.namespace || !own.includes(name)),
    ).toEqual([]);
    expect(new Set(named.filter(({ name }) => name === 'same').map(({ uri }) => uri.split('?')[0]))).toEqual(
      new Set([url]),
    );
  }
});

describe('a missing namespace, an unknown kind and a 403, on tracks that poll every second,', () => {
  async function startFailing(name: string, args = []) {
    const namespace = await cluster.createNamespace();
    await cluster.client.create(manifest('ServiceAccount', { name: 'powerless', namespace }));
    await start(args);
    const sent = cluster.audit(USERS.controller);
    const tracks = await Promise.all([
      trackOf([configMap({ name: 'homeless', namespace: name })], { interval: '1s' }),
      trackOf([manifest(`${name}.example/v1/Late`, 'unknown')], { name: 'kind', namespace, interval: '1s' }),
      trackOf([configMap('forbidden')], { namespace, interval: '1s', serviceAccountName: 'powerless' }),
    ]);
    for (const track of tracks) await cluster.waitCondition(track, 'Stalled', { status: 'True' });
    return { sent, tracks, namespace };
  }

  test('thin out, and end without waiting for their turn when the namespace and the CRD appear', async () => {
    const { sent, tracks } = await startFailing('late');
    const timesOf = (code: number) =>
      sent().flatMap((entry) => (isWrite(entry) && entry.code === code ? entry.time : []));
    const before = polls();
    await eventually(() => polls() >= before + 3 * 9 && timesOf(404).length >= 3 && timesOf(403).length >= 3);

    const discoveries = sent().flatMap(({ uri, time }) => (uri.startsWith('/apis?') ? time : []));
    const schedules = [
      [timesOf(404), [1000, 5000, 25_000, 125_000]],
      [timesOf(403), [1000, 5000, 25_000, 125_000]],
      [discoveries, [0, 400, 1600, 6400, 25_600, 60_000]],
    ];
    for (const [times, leastGaps] of schedules)
      for (const [index, time] of times.slice(1).entries())
        expect(time - times[index]).toBeGreaterThanOrEqual(leastGaps[index] - 5);

    // By their backoff alone, both would wait about 25 s more.
    await cluster.client.create(manifest('Namespace', 'late'));
    await cluster.client.create(crd('Late', { group: 'late.example' }));
    await Promise.all(
      tracks.slice(0, 2).map((track) => cluster.waitReady(track, undefined, { timeout: 18_000 })),
    );
  });

  test.runIf(soak)('settle at one request a minute each at most, over ten minutes (soak only)', async () => {
    const { namespace } = await startFailing('never', ['--attach-fence=2m']);
    await sleep(200_000);
    const sent = cluster.audit(USERS.controller);
    await sleep(600_000);
    const causeOf = (entry) =>
      !entry.resource ? 'kind' : entry.namespace === namespace ? 'forbidden' : 'namespace';
    const counts = { namespace: 0, kind: 0, forbidden: 0 };
    // A watch that has been silent is renewed, after a list of one object, whether or not anything fails.
    const isForWatch = ({ verb, uri }) => verb === 'watch' || (verb === 'list' && /\blimit=1&/.test(uri));
    for (const entry of sent()) if (!isForWatch(entry)) counts[causeOf(entry)]++;
    console.table(counts);
    expect(Object.entries(counts).filter(([, count]) => count < 1 || count > 10)).toEqual([]);
  });
});

test('the retries, watches, polls, clones and metric series of a deleted track are dropped', async () => {
  const clones = path.join(cluster.dir, 'clones');
  const controller = await start([`--repository-dir=${clones}`]);
  const namespace = await cluster.createNamespace();
  const objects = [configMap('good'), secret('good'), configMap('refused', { 'bad key': 'x' })];
  const track = await trackOf(objects, { namespace, interval: '1s' });
  await cluster.waitCondition(track, 'Stalled', { status: 'True', reason: 'ObjectsNotInSync' });
  await cluster.client.delete(await cluster.waitFor(ref('ConfigMap', namespace, 'good')));
  await eventually(
    async () => (await controller.metrics('gittrack_drift_reverts_total', { namespace }))[0]?.value > 0,
  );
  const held = async () => ({
    watches: proxy.watches('configmaps').length + proxy.watches('secrets').length,
    packs: readdirSync(clones, { recursive: true }).some((name) => name.endsWith('.pack')),
    series: (await controller.metrics(undefined, { namespace })).length > 0,
  });
  await eventually(async () => expect(await held()).toEqual({ watches: 2, packs: true, series: true }));

  await cluster.client.delete(track);
  await eventually(async () => expect(await held()).toEqual({ watches: 0, packs: false, series: false }));
  const activity = async () => [
    polls(),
    await controller.metrics('controller_runtime_reconcile_time_seconds_count'),
  ];
  await eventually(async () => {
    const before = await activity();
    await sleep(2500);
    expect(await activity()).toEqual(before);
  });
  const queues = await controller.metrics('controller_runtime_reconcile_queue_length');
  expect(queues.map(({ value }) => value)).toEqual([0, 0]);
});

const SPREAD = soak ? 200 : 80;

test(`a Secret in each of ${SPREAD} namespaces converges through kill -9, and a restart at rest writes nothing`, async () => {
  const limit = pLimit(8);
  const namespaces = await Promise.all(
    Array.from({ length: SPREAD }, () => limit(() => cluster.createNamespace())),
  );
  const controller = await start();
  const secrets = () => cluster.client.list(ref('Secret'), { fieldSelector: 'metadata.name=shared' });
  const uids = async () => (await secrets()).map(({ metadata }) => metadata.uid);
  let written = 0;
  const probed = [];
  proxy.intercept = async ({ request, forward }) => {
    // A controller that did not wait for its caches would have ample time to act without them.
    if (request.verb === 'list' && /secrets|objects/.test(request.resource)) await sleep(500);
    const count = request.isWrite && request.resource === 'secrets' && ++written;
    if (count % (SPREAD / 4) === 1) probed.push(await controller.probe('/healthz').catch(() => 'killed'));
    await forward({ beforeReply: () => count === Math.round(SPREAD * 0.45) && controller.kill() });
  };
  const track = await trackOf(
    namespaces.map((namespace) => secret({ name: 'shared', namespace })),
    {},
  );
  await controller.exited();
  const early = await uids();
  expect(early.length).toBeLessThan(SPREAD);

  await controller.start();
  await cluster.waitReady(track);
  await cluster.waitUnfenced(track);
  const all = await uids();
  expect(all).toHaveLength(SPREAD);
  expect(all).toEqual(expect.arrayContaining(early));
  expect(probed.filter((code) => code === 200).length).toBeGreaterThanOrEqual(3);

  await controller.kill();
  const atRest = cluster.audit(USERS.controller);
  const before = cluster.git.requests.length;
  await controller.start();
  await eventually(() => proxy.watches('secrets').length > 0 && cluster.git.requests.length >= before + 2);
  await cluster.expectQuiet({ ms: 3000 });
  expect(atRest().filter(isWrite)).toEqual([]);
  // A revert needs the values from Git and every cache, so the silence was not that of a stuck start.
  const canary = ref('Secret', namespaces.at(-1), 'shared');
  await cluster.client.patch(canary, { data: { password: btoa('by hand') } });
  await eventually(async () => (await cluster.client.get(canary)).data.password === btoa('value'));
  expect(
    atRest().filter(
      ({ resource, name, namespace }) => resource === 'secrets' && name && namespace !== namespaces.at(-1),
    ),
  ).toEqual([]);
  expect(await uids()).toEqual(all);
  expect(controller.errors()).toEqual([]);
});
