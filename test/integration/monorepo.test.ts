import { expect, test } from 'vitest';
import { configMap, filesOf, isWrite, useCluster, USERS } from '../support/index.ts';

const cluster = useCluster();

test('tracks on one repository share a download and a poll, and a commit costs the others one status write each', async () => {
  await cluster.startController();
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
  expect(cluster.git.requests.filter(({ method }) => method === 'POST')).toHaveLength(1);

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
});
