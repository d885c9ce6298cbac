// A hotfix outlasts the loss of its track, and a suspension.
import { beforeAll, describe, expect, test } from 'vitest';
import { ORPHAN } from '../../support/deletion.ts';
import { configMap, deployment, eventually, filesOf, secret, useCluster } from '../../support/index.ts';
import { createPruneScene } from '../../support/pruning.ts';

const cluster = useCluster();
beforeAll(() => cluster.startController().then(() => undefined));

const IN_GIT = { first: 'git', second: 'git', third: 'git' };
const FILES = filesOf([configMap('settings', IN_GIT), secret('token', IN_GIT)]);
const EDITOR = { fieldManager: 'kubectl-edit' };

async function hotfix(scene, key) {
  await cluster.client.patch(scene.named('Secret', 'token'), { data: { [key]: btoa('hotfix') } }, EDITOR);
  await cluster.client.patch(scene.named('ConfigMap', 'settings'), { data: { [key]: 'hotfix' } }, EDITOR);
}

/** A report that names the newest hotfix shows that the controller has looked since, and has left them all. */
async function expectReported(scene, ...keys) {
  await cluster.waitCondition(scene.named('GitTrackObject', 'configmap-settings'), 'ObjectInSync', {
    reason: 'DriftDetected',
    message: new RegExp(keys.at(-1)),
  });
  const [settings, token] = [await scene.get('ConfigMap', 'settings'), await scene.get('Secret', 'token')];
  for (const key of keys) expect([settings.data[key], atob(token.data[key])]).toEqual(['hotfix', 'hotfix']);
}

async function orphan(track) {
  await cluster.client.delete(track, ORPHAN);
  await cluster.waitGone(track);
}

describe.concurrent('after an orphan delete of the track', () => {
  test.for(['running', 'suspended'])(
    'a hotfix made under Report while it was %s stays, also across a restart',
    async (state) => {
      const scene = await createPruneScene(cluster, FILES);
      const controller = await scene.startOwnController();
      const track = await scene.startTrack({ driftPolicy: 'Report' });
      if (state === 'suspended') {
        await cluster.client.patch(track, { spec: { suspend: true } });
        await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
      }
      await hotfix(scene, 'first');
      if (state === 'running') await expectReported(scene, 'first');

      await orphan(track);
      await hotfix(scene, 'second');
      await expectReported(scene, 'first', 'second');

      await controller.kill();
      await hotfix(scene, 'third');
      await controller.start();
      await expectReported(scene, 'first', 'second', 'third');
    },
  );

  test('a hotfix stays when the policy became Report later, and when a new Report track adopts it', async () => {
    const scene = await createPruneScene(cluster, FILES);
    const track = await scene.startTrack();
    await cluster.client.patch(track, { spec: { driftPolicy: 'Report' } });
    await cluster.waitReady(track);
    await hotfix(scene, 'first');
    await expectReported(scene, 'first');

    await orphan(track);
    const renamed = await scene.createTrack({ name: 'renamed', driftPolicy: 'Report' });
    await scene.waitManagedBy(renamed, configMap('settings'));
    await scene.waitManagedBy(renamed, secret('token'));
    await hotfix(scene, 'second');
    await expectReported(scene, 'first', 'second');
  });

  test('an edit is reverted when the policy had gone back to Revert', async () => {
    const scene = await createPruneScene(cluster, FILES);
    const track = await scene.startTrack({ driftPolicy: 'Report' });
    await cluster.client.patch(track, { spec: { driftPolicy: 'Revert' } });
    await cluster.waitReady(track);
    await orphan(track);
    await hotfix(scene, 'first');
    await eventually(async () => expect((await scene.get('ConfigMap', 'settings')).data).toEqual(IN_GIT));
  });
});

test('a hotfix that is in Git by the time of a resume is never undone, and other drift is', async () => {
  const scene = await createPruneScene(cluster, filesOf([deployment('web'), configMap('other')]));
  await scene.startOwnController();
  const track = await scene.startTrack();
  await cluster.client.patch(track, { spec: { suspend: true } });
  await cluster.waitCondition(track, 'Ready', { reason: 'Suspended' });
  const fixed = deployment('web', { image: 'app:fixed' });
  const image = [{ op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'app:fixed' }];
  const { metadata } = await cluster.client.patch(scene.located(fixed), image, {
    fieldManager: 'kubectl-set',
  });
  await cluster.client.patch(scene.named('ConfigMap', 'other'), { data: { key: 'edited' } });
  const revision = await scene.repository.commit(filesOf([fixed]));

  await cluster.client.patch(track, { spec: { suspend: false } });
  await cluster.waitReady(track, revision);
  expect((await scene.get('Deployment', 'web')).metadata.generation).toBe(metadata.generation);
  await eventually(async () =>
    expect((await scene.get('ConfigMap', 'other')).data).toEqual({ key: 'value' }),
  );
});
