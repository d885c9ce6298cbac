import { createHmac } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { startApiProxy } from '../../support/api-proxy.ts';
import {
  configMap,
  deployment,
  eventually,
  filesOf,
  ref,
  reservePort,
  secret,
  toYaml,
  useCluster,
} from '../../support/index.ts';

const SHARD = 'faros.pusher.com/shard';
const MANAGED_BY = 'faros.pusher.com/managed-by';
const REQUESTED_AT = 'faros.pusher.com/reconcile-requested-at';
const SECRET = 'webhook-secret';

const cluster = useCluster();
let main, standby, blue, green;

async function start(shard: string, awaited: RegExp) {
  const proxy = await startApiProxy(cluster);
  const address = `127.0.0.1:${(await reservePort()).number}`;
  const args = [
    '--leader-election',
    `--shard=${shard}`,
    `--webhook-bind-address=${address}`,
    `--webhook-secret-file=${path.join(cluster.dir, 'webhook')}`,
  ];
  const controller = await cluster.startController({ args, kubeconfig: proxy.kubeconfig });
  await eventually(() => controller.logs.some(({ message }) => awaited.test(message)));
  const writesIn = (namespace: string) =>
    proxy.requests.filter((request) => request.isWrite && request.namespace === namespace);
  return Object.assign(controller, { proxy, writesIn, webhook: `http://${address}/` });
}

beforeAll(async () => {
  writeFileSync(path.join(cluster.dir, 'webhook'), `${SECRET}\n`);
  [main, blue, green] = await Promise.all(['', 'blue', 'green'].map((shard) => start(shard, /^Leading/)));
  standby = await start('', /^Standing by/);
});
afterAll(() => [main, standby, blue, green].forEach((controller) => controller?.proxy.stop()));

const labelsFor = (shard?: string) => (shard ? { [SHARD]: shard } : undefined);

describe('shards', () => {
  const objects = [configMap('a'), deployment('web'), secret('key')];
  const KINDS = ['GitTrackObject', 'ConfigMap', 'Deployment', 'Secret'];
  const uidsIn = (namespace: string) => Promise.all(KINDS.map((kind) => cluster.uids(ref(kind, namespace))));

  /** Waits until `owner` has the ConfigMap `a`, and shows that it alone reverts it. */
  async function expectHandledBy(owner, managedBy: string, namespace: string) {
    const resource = ref('ConfigMap', namespace, 'a');
    await eventually(async () =>
      expect((await cluster.client.get(resource)).metadata.labels[MANAGED_BY]).toBe(managedBy),
    );
    const all = [main, standby, blue, green];
    const counts = () =>
      all.map((one) => one.writesIn(namespace).filter(({ resource }) => resource === 'configmaps').length);
    const before = counts();
    await cluster.client.patch(resource, { data: { key: 'drifted' } });
    await eventually(async () => expect((await cluster.client.get(resource)).data).toEqual({ key: 'value' }));
    expect(counts().map((count, index) => count > before[index])).toEqual(all.map((one) => one === owner));
  }

  function expectNoHarm(namespace: string) {
    for (const controller of [main, blue, green]) {
      expect(controller.writesIn(namespace).filter(({ verb }) => verb === 'delete')).toEqual([]);
      expect(controller.errors(namespace)).toEqual([]);
    }
  }

  test('each leads under a Lease of its own', async () => {
    const leases = await cluster.client.list(ref('Lease', 'default'));
    expect(leases.map(({ metadata }) => metadata.name)).toEqual([
      'gittrack',
      'gittrack-blue',
      'gittrack-green',
    ]);
    expect(new Set(leases.map(({ spec }) => spec.holderIdentity)).size).toBe(3);
  });

  test('each writes, fetches and reports on its own tracks alone', async () => {
    const [repository, unserved] = await Promise.all(
      [1, 2].map(() => cluster.createRepository(filesOf(objects))),
    );
    const create = async (shard, repository) =>
      cluster.createTrack({
        namespace: await cluster.createNamespace(),
        repository,
        labels: labelsFor(shard),
      });
    const stray = await create('red', unserved);
    const tracks = await Promise.all([undefined, 'blue', 'green'].map((shard) => create(shard, repository)));
    for (const [index, track] of tracks.entries()) {
      await cluster.waitReady(track);
      const { namespace } = track.metadata;
      for (const [other, controller] of [main, blue, green].entries()) {
        expect(controller.writesIn(namespace).length > 0).toBe(other === index);
        expect(await controller.metrics('gittrack_ready', { namespace })).toHaveLength(
          Number(other === index),
        );
      }
    }
    expect((await cluster.client.get(stray)).metadata.resourceVersion).toBe(stray.metadata.resourceVersion);
    expect(
      cluster.git.requests.filter((request) => unserved.url.endsWith(`/${request.repository}.git`)),
    ).toEqual([]);
  });

  test('a track that changes shard takes its children along, and nothing is deleted or restarted', async () => {
    const namespace = await cluster.createNamespace();
    const repository = await cluster.createRepository(filesOf(objects));
    const track = await cluster.createTrack({ namespace, repository, labels: labelsFor('blue') });
    await cluster.waitReady(track);
    const before = await uidsIn(namespace);

    for (const [shard, owner, managedBy] of [
      ['green', green, 'gittrack.green'],
      [null, main, 'gittrack'],
      ['blue', blue, 'gittrack.blue'],
    ]) {
      await cluster.client.patch(track, { metadata: { labels: { [SHARD]: shard } } });
      await expectHandledBy(owner, managedBy, namespace);
      await eventually(async () => {
        const labels = async (kind) =>
          (await cluster.client.list(ref(kind, namespace))).map(({ metadata }) => metadata.labels ?? {});
        expect((await labels('GitTrackObject')).map((one) => one[SHARD] ?? null)).toEqual([
          shard,
          shard,
          shard,
        ]);
        for (const kind of KINDS.slice(1))
          expect(await labels(kind)).toMatchObject([{ [MANAGED_BY]: managedBy }]);
      });
      await cluster.sync(track);
    }
    expect(await uidsIn(namespace)).toEqual(before);
    expect((await cluster.client.get(ref('Deployment', namespace, 'web'))).metadata.generation).toBe(1);
    await cluster.waitUnfenced(track);
    await cluster.expectQuiet({ namespace });
    expectNoHarm(namespace);
  });

  test('a track that changes shard in the middle of its first sync converges', async () => {
    const namespace = await cluster.createNamespace();
    const repository = await cluster.createRepository(
      filesOf([configMap('a'), ...Array.from({ length: 40 }, (_, index) => configMap(`c${index}`))]),
    );
    const track = await cluster.createTrack({ namespace, repository, labels: labelsFor('blue') });
    await eventually(() => blue.writesIn(namespace).some(({ resource }) => resource === 'gittrackobjects'));
    await cluster.client.patch(track, { metadata: { labels: labelsFor('green') } });
    await cluster.sync(track);
    await eventually(async () =>
      expect(
        await cluster.client.list(ref('ConfigMap', namespace), {
          labelSelector: `${MANAGED_BY}=gittrack.green`,
        }),
      ).toHaveLength(41),
    );
    await expectHandledBy(green, 'gittrack.green', namespace);
    await cluster.waitUnfenced(track);
    expectNoHarm(namespace);
  });

  test.each(['giver', 'taker'])(
    'objects that move between shards keep their UIDs when the %s sees the commit first',
    async (first) => {
      const namespace = await cluster.createNamespace();
      const staying = { 'left/l.yaml': toYaml(configMap('l')), 'right/r.yaml': toYaml(configMap('r')) };
      const repository = await cluster.createRepository({ ...staying, ...filesOf(objects, 'left') });
      const create = (name, shard) =>
        cluster.createTrack({
          namespace,
          repository,
          name,
          subPath: name,
          labels: labelsFor(shard),
          interval: '1h',
          prune: 'Always',
        });
      const [giver, taker] = [await create('left', 'blue'), await create('right', 'green')];
      for (const track of [giver, taker]) await cluster.waitReady(track);
      const before = await uidsIn(namespace);

      const sha = await repository.commit({ left: null, ...staying, ...filesOf(objects, 'right') });
      await cluster.requestSync(first === 'giver' ? giver : taker);
      for (const track of [giver, taker]) await cluster.waitReady(track, sha);
      const child = await cluster.client.get(ref('GitTrackObject', namespace, 'configmap-a'));
      expect(child.metadata).toMatchObject({
        ownerReferences: [{ name: 'right' }],
        labels: labelsFor('green'),
      });
      await expectHandledBy(green, 'gittrack.green', namespace);
      expect(await uidsIn(namespace)).toEqual(before);
      expectNoHarm(namespace);
    },
  );
});

describe('a push event', () => {
  async function push({ webhook }, url: string, key = SECRET) {
    const body = JSON.stringify({ repository: { clone_url: url }, after: '0'.repeat(40) });
    const signature = createHmac('sha256', key).update(body).digest('hex');
    const headers = {
      'content-type': 'application/json',
      'x-github-event': 'push',
      'x-hub-signature-256': `sha256=${signature}`,
    };
    return (await fetch(webhook, { method: 'POST', headers, body })).status;
  }

  /** Tracks of one repository that would not poll again by themselves. */
  async function setUp(...shards) {
    const repository = await cluster.createRepository(filesOf([configMap('a')]));
    const tracks = [];
    for (const shard of shards) {
      const namespace = await cluster.createNamespace();
      tracks.push(
        await cluster.createTrack({ namespace, repository, labels: labelsFor(shard), interval: '1h' }),
      );
    }
    for (const track of tracks) await cluster.waitReady(track);
    const commit = (key: string) => repository.commit(filesOf([configMap('a', { key })]));
    const polls = () =>
      cluster.git.requests.filter(
        ({ method, repository: name }) => method === 'GET' && repository.url.endsWith(`/${name}.git`),
      ).length;
    const annotated = async () =>
      (await Promise.all(tracks.map((track) => cluster.client.get(track)))).filter(
        ({ metadata }) => metadata.annotations?.[REQUESTED_AT],
      );
    return { repository, tracks, commit, polls, annotated };
  }

  test('at the leader is fetched with no write to the track, in every spelling of the URL', async () => {
    const { repository, tracks, commit, annotated } = await setUp(undefined);
    const name = new URL(repository.url).pathname.slice(1, -'.git'.length);
    // These are only compared. The fetch goes to the track's own URL.
    for (const url of [
      repository.url,
      `git@127.0.0.1:${name}.git`,
      `ssh://git@127.0.0.1:2222/${name}`,
      `https://127.0.0.1/${name.toUpperCase()}/`,
    ]) {
      const sha = await commit(url);
      expect(await push(main, url)).toBe(202);
      await cluster.waitReady(tracks[0], sha);
    }
    expect(await annotated()).toEqual([]);
  });

  test.each([
    ['a standby', () => standby],
    ['another shard', () => green],
  ])('at %s reaches the tracks of every shard, with one write for each poll', async (_where, receiver) => {
    const { repository, tracks, commit, annotated } = await setUp(undefined, undefined, 'blue');
    // This one shares the URL, but takes no part in the poll, so it must not be the one that is asked.
    await cluster.createTrack({
      namespace: tracks[0].metadata.namespace,
      name: 'paused',
      repository,
      suspend: true,
    });
    const sha = await commit('new');
    expect(await push(receiver(), repository.url)).toBe(202);
    for (const track of tracks) await cluster.waitReady(track, sha);
    expect(await annotated()).toHaveLength(2);
  });

  test.each([
    ['the leader', () => main],
    ['a standby', () => standby],
  ])(
    'in a burst at %s costs a fetch a second at most, and the last is not lost',
    async (_where, receiver) => {
      const { repository, tracks, commit, polls } = await setUp(undefined);
      const [before, began] = [polls(), performance.now()];
      await Promise.all(Array.from({ length: 50 }, () => push(receiver(), repository.url)));
      const sha = await commit('last');
      await push(receiver(), repository.url);
      await cluster.waitReady(tracks[0], sha);
      expect(polls() - before).toBeLessThanOrEqual(1 + Math.ceil((performance.now() - began) / 1000));
    },
  );

  test('is logged without its credentials, and counted by whether a track names the repository', async () => {
    const { repository } = await setUp('green');
    const counts = () =>
      Promise.all(
        ['matched', 'unmatched'].map(
          async (result) => (await green.metrics('gittrack_push_events_total', { result }))[0].value,
        ),
      );
    const [matched, unmatched] = await counts();
    const fork = repository.url.replace('.git', '-fork.git');
    await push(green, repository.url.replace('//', '//me:hunter2@'));
    await push(green, fork);
    await push(green, fork, 'guess');
    expect(await counts()).toEqual([matched + 1, unmatched + 1]);
    await eventually(() =>
      expect(green.logs.filter((entry) => [repository.url, fork].includes(entry.repository))).toMatchObject([
        { level: 'info', message: 'Received a push', tracks: 1 },
        { level: 'info', message: expect.stringContaining('no track names'), tracks: 0 },
      ]),
    );
  });

  test('with a wrong signature, or for another repository, fetches nothing', async () => {
    const [ours, other] = await Promise.all([setUp('green'), setUp('green')]);
    const before = ours.polls();
    expect(await push(green, ours.repository.url, 'guess')).toBe(401);
    expect(await push(green, ours.repository.url.replace('.git', '-fork.git'))).toBe(202);
    const sha = await other.commit('new');
    await push(green, other.repository.url);
    await cluster.waitReady(other.tracks[0], sha);
    expect(ours.polls()).toBe(before);
  });
});
