// Controllers that each handle one kind of track, and so do not watch the other's.
import { beforeAll, expect, test } from 'vitest';
import { createScene, ownerUids, without } from '../../support/deletion.ts';
import { configMap, filesOf, useCluster } from '../../support/index.ts';

const cluster = useCluster();
beforeAll(() =>
  Promise.all(
    ['--clustergittrack-mode', '--gittrack-mode'].map((flag) =>
      cluster.startController({ args: [`${flag}=Disabled`] }),
    ),
  ).then(() => undefined),
);

test.for([
  ['team', 'platform'],
  ['platform', 'team'],
])('one commit moves an object from the %s track to the %s track, and keeps it', async ([from, to]) => {
  const moved = [configMap('moved')];
  const scene = await createScene(cluster, {
    ...filesOf([configMap('team')], 'team'),
    ...filesOf([configMap('platform')], 'platform'),
    ...filesOf(moved, from),
  });
  const { namespace, repository } = scene;
  const tracks = {
    team: await scene.createTrack({ subPath: 'team', interval: '1h' }),
    platform: await cluster.createTrack({
      name: namespace,
      repository,
      subPath: 'platform',
      defaultNamespace: namespace,
      interval: '1h',
    }),
  };
  for (const track of Object.values(tracks)) await cluster.waitReady(track);
  const before = await scene.uids();

  const revision = await repository.commit({ ...without(moved, from), ...filesOf(moved, to) });
  await cluster.sync(tracks[from], revision);
  await cluster.waitReady(tracks[to], revision);
  await scene.expectSurvivors(before);
  expect(ownerUids(await scene.get('GitTrackObject', 'configmap-moved'))).toEqual([tracks[to].metadata.uid]);
});
