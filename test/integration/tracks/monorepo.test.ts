import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { configMap, filesOf, isWrite, ref, toYaml, useCluster, USERS } from '../../support/index.ts';
import { PADDING } from '../../support/sources.ts';

const cluster = useCluster();
let controller;
beforeAll(async () => {
  controller = await cluster.startController();
});

test('tracks on one repository share a download and a poll, and a commit costs the others one status write each', async () => {
  const namespace = await cluster.createNamespace();
  const names = Array.from({ length: 12 }, (_, index) => `team${index}`);
  const repository = await cluster.createRepository(
    Object.assign({}, ...names.map((name) => filesOf([configMap(name)], name))),
  );
  const tracks = await Promise.all(
    names.map((name) => cluster.createTrack({ namespace, repository, name, subPath: name, interval: '1h' })),
  );
  for (const track of tracks) await cluster.waitReady(track);
  for (const track of tracks) await cluster.waitUnfenced(track);
  // One for the folders, and one for the files.
  expect(cluster.git.requests.filter(({ method }) => method === 'POST')).toHaveLength(2);

  const [requests, gitRequests] = [cluster.audit(USERS.controller), cluster.git.requests.length];
  const revision = await repository.commit(filesOf([configMap('team5', { key: 'new' })], 'team5'));
  await cluster.requestSync(tracks[5]);
  for (const track of tracks) await cluster.waitReady(track, revision);
  await cluster.expectQuiet();

  expect(cluster.git.requests.slice(gitRequests).map(({ method }) => method)).toEqual(['GET', 'POST']);
  const others = requests().filter((entry) => isWrite(entry) && !entry.name?.includes('team5'));
  expect(others.map(({ name, subresource }) => `${name}/${subresource}`).sort()).toEqual(
    names
      .filter((name) => name !== 'team5')
      .map((name) => `${name}/status`)
      .sort(),
  );
  for (const track of tracks) await cluster.client.delete(track);
});

const large = (name: string, key = 'one') => PADDING + toYaml(configMap(name, { key }));
const UNFETCHED = { status: 'False', reason: 'ErrorFetchingFiles', message: /cannot fetch .* HTTP 503/ };

/** Commits still come. A request for files, which alone has no depth, fails. Returns how many have. */
function failFiles() {
  let failed = 0;
  cluster.git.intercept = async ({ request, response, serve }) => {
    if (request.method === 'GET' || (await request.body).includes('deepen')) return serve();
    failed++;
    response.writeHead(503).end();
  };
  onTestFinished(() => void (cluster.git.intercept = undefined));
  return () => failed;
}

test('a file that does not come changes and prunes nothing, also after a restart, and is asked for ever less often', async () => {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository({ 'a.yaml': large('a'), ...filesOf([configMap('old')]) });
  const track = await cluster.createTrack({ namespace, repository, interval: '1h' });
  await cluster.waitReady(track);
  const before = await cluster.client.list(ref('ConfigMap', namespace));

  const failed = failFiles();
  await repository.commit({
    'b.yaml': large('b'),
    'configmap-old.yaml': null,
    ...filesOf([configMap('new')]),
  });
  await cluster.requestSync(track);
  await cluster.waitCondition(track, 'Ready', UNFETCHED);
  await cluster.waitCondition(track, 'Stalled', { status: 'True' });
  await cluster.expectQuiet({
    namespace,
    ms: 2500,
    except: ({ resource }) => resource === 'gittracks' || resource === 'events',
  });
  expect(failed()).toBeLessThanOrEqual(4);

  await controller.restart();
  await cluster.requestSync(track);
  await cluster.waitCondition(track, 'Ready', UNFETCHED);
  expect(await cluster.client.list(ref('ConfigMap', namespace))).toEqual(before);

  cluster.git.intercept = undefined;
  await cluster.waitReady(track);
  await cluster.waitGone(ref('ConfigMap', namespace, 'old'));
  await cluster.client.delete(track);
});

/** Two Ready tracks on one repository. The left one has the ConfigMap that the test will take from it. */
async function twoNeighbours(leaving: string) {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository({
    ...filesOf([configMap('stays'), configMap(leaving)], 'left'),
    ...filesOf([configMap('other')], 'right'),
  });
  const create = (name: string) =>
    cluster.createTrack({ namespace, repository, name, subPath: name, interval: '1h' });
  const [left, right] = [await create('left'), await create('right')];
  for (const track of [left, right]) await cluster.waitReady(track);
  return { namespace, repository, left, right };
}

test("an object that has moved to a neighbour's file is not pruned while that file does not come", async () => {
  const { namespace, repository, left, right } = await twoNeighbours('moves');
  const uids = await cluster.uids(ref('ConfigMap', namespace));

  failFiles();
  const revision = await repository.commit({
    'left/configmap-moves.yaml': null,
    'right/moves.yaml': large('moves'),
  });
  await cluster.requestSync(left);
  await cluster.waitCondition(left, 'Ready', UNFETCHED);
  cluster.git.intercept = undefined;
  for (const track of [left, right]) await cluster.waitReady(track, revision);
  expect(await cluster.uids(ref('ConfigMap', namespace))).toEqual(uids);
  for (const track of [left, right]) await cluster.client.delete(track);
});

test("a neighbour's file that is too large holds up a track's prune, but not its other changes", async () => {
  const { namespace, repository, left, right } = await twoNeighbours('dropped');

  await repository.commit({
    'left/configmap-dropped.yaml': null,
    ...filesOf([configMap('new')], 'left'),
    'right/huge.yaml': Buffer.alloc(129 * 2 ** 20),
  });
  await cluster.requestSync(left);
  await cluster.waitCondition(right, 'Ready', { status: 'False', message: /larger than the limit/ });
  const names = async () =>
    (await cluster.client.list(ref('ConfigMap', namespace))).map(({ metadata }) => metadata.name);
  await expect.poll(names).toContain('new');
  await cluster.waitCondition(left, 'Ready', { status: 'False', message: /GitTrack .*right/ });
  expect(await names()).toContain('dropped');

  const revision = await repository.commit({ 'right/huge.yaml': null });
  await cluster.requestSync(left);
  for (const track of [left, right]) await cluster.waitReady(track, revision);
  expect(await names()).not.toContain('dropped');
  for (const track of [left, right]) await cluster.client.delete(track);
});

test('a rollback to a revision whose files do not come waits for them', async () => {
  const namespace = await cluster.createNamespace();
  const repository = await cluster.createRepository({ 'a.yaml': large('a') });
  const track = await cluster.createTrack({ namespace, repository, interval: '1h' });
  await cluster.waitReady(track);
  await cluster.sync(track, await repository.commit({ 'a.yaml': toYaml(configMap('a', { key: 'two' })) }));
  const before = await cluster.client.list(ref('ConfigMap', namespace));

  await controller.stop();
  await cluster.runGittrack(['rollback', track.metadata.name, '-n', namespace, '--yes']);
  failFiles();
  await controller.start();
  await cluster.waitCondition(track, 'Ready', { status: 'False', message: UNFETCHED.message });
  expect(await cluster.client.list(ref('ConfigMap', namespace))).toEqual(before);
  cluster.git.intercept = undefined;
  await expect
    .poll(() => cluster.client.get(ref('ConfigMap', namespace, 'a')), { timeout: 60_000 })
    .toMatchObject({ data: { key: 'one' } });
});
